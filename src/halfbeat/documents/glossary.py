"""The documents' words that a caller is likely to say, for the ears to listen out for."""

import re
from collections import Counter

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import Index
from halfbeat.runtime.scheduler import Job

_WORD = re.compile(r"\b[^\W\d_]{3,30}\b")
SENTENCES = 4
FREQUENT_WORDS = 300
SAMPLED_PASSAGES = 2_000


class Glossary:
    def __init__(self, index: Index, embedder: Embedder) -> None:
        self._index, self._embedder = index, embedder
        sample = (source.passage for source in index.sources[:: len(index.sources) // SAMPLED_PASSAGES + 1])
        counts = Counter(
            word for each in sample for word in dict.fromkeys(_WORD.findall(f"{each.heading} {each.text}"))
        )
        self._frequent = [word for word, _ in counts.most_common(FREQUENT_WORDS)]

    def expected(self, so_far: str, job: Job) -> list[str]:
        """Likeliest first: the words of what the question so far finds, then the documents' frequent ones."""
        hits = self._index.search(so_far, self._embedder(so_far, job))[:SENTENCES] if so_far else []
        texts = (f"{hit.source.passage.heading} {hit.text}" for hit in hits)
        return [word for text in texts for word in _WORD.findall(text)] + self._frequent

"""The searchable form of a file or folder of documents."""

import itertools
import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from halfbeat.documents.bm25 import Bm25
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.files import find_documents
from halfbeat.documents.store import Entry, build_entry, cached_entry
from halfbeat.errors import DocumentError
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import Passage, terms

log = logging.getLogger(__name__)
MOST_EXACT_PASSAGES = 20_000
CANDIDATE_PASSAGES = 8  # From each of the two searches.
# A softmax over the candidate sentences, fitted on SQuAD's training articles.
FEATURE_WEIGHTS = {
    "sentence meaning": 8.4,
    "passage meaning": 8.1,
    "sentence words": 7.8,
    "passage words": 4.7,
    "word pairs": 3.8,
    "kind of answer": 2.1,
    "neighbour words": 1.9,
}
EXPECTED_SENTENCES, FREQUENT_WORDS, SAMPLED_PASSAGES = 4, 300, 2_000
_WORD = re.compile(r"\b[^\W\d_]{3,30}\b")
_WANTS_NUMBER = re.compile(
    r"(?i)\b(when|how (many|much|long|old|far)|(what|which) (year|date|time|percent\w*|century))\b"
)
_HAS_NUMBER = re.compile(
    r"(?i)\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|twelve|hundred|thousand)\b"
)


@dataclass(frozen=True)
class Source:
    """A passage and the file that it stands in, named from the documents' folder."""

    file: str
    passage: Passage


@dataclass(frozen=True)
class Hit:
    source: Source
    sentence: int
    share: float  # How likely this sentence is, of those found, to hold the answer.
    similarity: float

    @property
    def text(self) -> str:
        return self.source.passage.sentences[self.sentence]


def _searchable(vectors: Floats) -> Any:
    """Memory's speed bounds a scan, so many vectors are scanned as short codes, and the best rescored."""
    if len(vectors) <= MOST_EXACT_PASSAGES:
        index: Any = faiss.IndexFlatIP(vectors.shape[1])
    else:
        index = faiss.index_factory(
            vectors.shape[1], f"PQ{vectors.shape[1] // 2}x4fs,RFlat", faiss.METRIC_INNER_PRODUCT
        )
        index.k_factor = 16
        index.train(vectors[:: len(vectors) // 2_000])
    index.add(vectors)
    return index


class Index:
    def __init__(self, path: Path, embedder: Embedder) -> None:
        """Read `path`, taking unchanged files from the cache. `skipped` says which could not be read."""
        self.path, self.embedder = path, embedder
        self.skipped: list[str] = []
        self.files_read = 0
        entries = self._entries(embedder)
        self.documents = len(entries)
        self.sources = [
            Source(name, passage) for name, entry in entries.items() for passage in entry.passages
        ]
        self._passage_vectors = np.vstack([entry.passage_vectors for entry in entries.values()])
        self._sentence_vectors = np.vstack([entry.sentence_vectors for entry in entries.values()])
        self._first_sentence = np.cumsum([0, *(len(source.passage.sentences) for source in self.sources)])
        self._by_meaning = _searchable(self._passage_vectors)
        self._bm25 = Bm25([f"{source.passage.heading} {source.passage.text}" for source in self.sources])
        sample = (source.passage for source in self.sources[:: len(self.sources) // SAMPLED_PASSAGES + 1])
        counts = Counter(
            word for each in sample for word in dict.fromkeys(_WORD.findall(f"{each.heading} {each.text}"))
        )
        self._frequent = [word for word, _ in counts.most_common(FREQUENT_WORDS)]

    def _entries(self, embedder: Embedder) -> dict[str, Entry]:
        files, others = find_documents(self.path)
        if others:
            log.info("Left out %d files of other types, such as %s", len(others), others[0].name)
        entries = {}
        for number, file in enumerate(files, 1):
            name = file.relative_to(self.path).as_posix() if self.path.is_dir() else file.name
            try:
                if not (entry := cached_entry(file, embedder)):
                    log.info("Indexing %s (%d of %d)", name, number, len(files))
                    entry = build_entry(file, embedder)
                    self.files_read += 1
                entries[name] = entry
            except DocumentError as error:
                self.skipped.append(str(error))
        if not entries:
            raise DocumentError("\n".join([f"No document in {self.path} could be read.", *self.skipped]))
        for problem in self.skipped:
            log.warning("Skipped: %s", problem)
        return entries

    def search(self, question: str, vector: Floats) -> list[Hit]:
        """The sentences of the likeliest passages, best first. `vector` is the question's embedding."""
        places, features = self.candidates(question, vector)
        scores = (features * list(FEATURE_WEIGHTS.values())).sum(axis=1)
        shares = np.exp(scores - np.logaddexp.reduce(scores))
        hits = [
            Hit(*place, float(share), float(row[0]))
            for place, share, row in zip(places, shares, features, strict=True)
        ]
        return sorted(hits, key=lambda hit: -hit.share)

    def expected_words(self, so_far: str, job: Job) -> list[str]:
        """For recognition: the words of what the question so far finds, then the documents' frequent ones."""
        hits = self.search(so_far, self.embedder(so_far, job))[:EXPECTED_SENTENCES] if so_far else []
        texts = (f"{hit.source.passage.heading} {hit.text}" for hit in hits)
        return [word for text in texts for word in _WORD.findall(text)] + self._frequent

    def nearest(self, vector: Floats, count: int) -> NDArray[np.int64]:
        """The numbers of the passages that are closest in meaning."""
        faiss.omp_set_num_threads(1)  # It holds for the calling thread only.
        return np.asarray(self._by_meaning.search(vector[None], count)[1][0])

    def candidates(
        self, question: str, vector: Floats
    ) -> tuple[list[tuple[Source, int]], NDArray[np.float64]]:
        """Sentences worth ranking, each with its row of FEATURE_WEIGHTS' features."""
        weights = self._bm25.weights(question)
        total = sum(weights.values()) + 1
        by_words = self._bm25.scores(weights)
        count = min(CANDIDATE_PASSAGES, len(self.sources))
        nearest = self.nearest(vector, count)
        pairs = set(itertools.pairwise(terms(question)))
        wants_number = bool(_WANTS_NUMBER.search(question))
        places, rows = [], []
        for number in np.union1d(nearest, np.argpartition(-by_words, count - 1)[:count]):
            source = self.sources[number]
            vectors = self._sentence_vectors[self._first_sentence[number] : self._first_sentence[number + 1]]
            passage_meaning = (self._passage_vectors[number] * vector).sum()
            heading = set(terms(source.passage.heading))
            previous: set[str] = set()
            for place, meaning in enumerate(similarities(vectors, vector)):
                sentence = source.passage.sentences[place]
                words = terms(sentence)
                present = heading.union(words)
                places.append((source, place))
                rows.append(
                    [
                        meaning,
                        passage_meaning,
                        sum(weight for term, weight in weights.items() if term in present) / total,
                        by_words[number] / total,
                        len(pairs.intersection(itertools.pairwise(words))) / (len(pairs) + 1),
                        wants_number and bool(_HAS_NUMBER.search(sentence)),
                        sum(weights.get(term, 0) for term in previous - present) / total,
                    ]
                )
                previous = present
        return places, np.array(rows)

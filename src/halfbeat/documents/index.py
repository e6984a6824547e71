"""The searchable form of a file or folder of documents."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from halfbeat.documents.bm25 import Bm25
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.files import find_documents
from halfbeat.documents.pieces import Piece
from halfbeat.documents.store import Entry, build_entry, cached_entry
from halfbeat.errors import DocumentError
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import Passage, terms

log = logging.getLogger(__name__)
MOST_EXACT_PIECES = 20_000
CANDIDATES = 16  # From each of the searches.
# A softmax over the candidates. `halfbeat train ranker` prints the weights that fit its examples.
FEATURE_WEIGHTS = {
    "meaning": 11.0,
    "meaning with the last question": 5.1,
    "words": 5.6,
    "words of the earlier questions": 5.1,
    "word pairs": 5.2,
    "is a row": 0.4,
    "is a column": -0.9,
    "is a list": -0.2,
}
EXPECTED_PIECES, FREQUENT_WORDS, SAMPLED_PIECES = 3, 300, 2_000
_WORD = re.compile(r"\b[^\W\d_]{3,30}\b")


@dataclass(frozen=True)
class Source:
    """A passage and the file that it stands in, named from the documents' folder."""

    file: str
    passage: Passage


@dataclass(frozen=True)
class Hit:
    number: int  # In the documents' order.
    file: str
    piece: Piece
    score: float  # How far it falls behind the best, as a logit.
    similarity: float

    @property
    def source(self) -> Source:
        return Source(self.file, self.piece.passage)


def _searchable(vectors: Floats) -> Any:
    """Memory's speed bounds a scan, so many vectors are scanned as short codes, and the best rescored."""
    if len(vectors) <= MOST_EXACT_PIECES:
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
        self.pieces = [(name, piece) for name, entry in entries.items() for piece in entry.pieces]
        self.sources = list(dict.fromkeys(Source(name, piece.passage) for name, piece in self.pieces))
        self._vectors = np.vstack([entry.vectors for entry in entries.values()])
        self._by_meaning = _searchable(self._vectors)
        self._bm25 = Bm25(texts := [piece.text for _, piece in self.pieces])
        sample = texts[:: len(texts) // SAMPLED_PIECES + 1]
        counts = Counter(word for text in sample for word in dict.fromkeys(_WORD.findall(text)))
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

    def search(self, question: str, job: Job, earlier: Sequence[str] = ()) -> list[Hit]:
        """The pieces worth ranking, best first. `earlier` is what the caller said before, oldest first."""
        numbers, features = self.candidates(question, job, earlier)
        scores = (features * list(FEATURE_WEIGHTS.values())).sum(axis=1)
        found = zip(numbers.tolist(), scores - scores.max(), features[:, 0], strict=True)
        hits = [
            Hit(number, file, piece, float(score), float(similarity))
            for number, score, similarity in found
            for file, piece in [self.pieces[number]]
        ]
        return sorted(hits, key=lambda hit: -hit.score)

    def section(self, hit: Hit) -> list[Piece]:
        """The pieces around it that are under the same heading."""

        def is_in_it(number: int) -> bool:
            file, piece = self.pieces[number]
            return (file, piece.passage.heading) == (hit.file, hit.piece.passage.heading)

        sides = range(hit.number, -1, -1), range(hit.number, len(self.pieces))
        numbers = {number for side in sides for number in itertools.takewhile(is_in_it, side)}
        return [self.pieces[number][1] for number in sorted(numbers)]

    def expected_words(self, so_far: str, job: Job) -> list[str]:
        """For recognition: the words of what the question so far finds, then the documents' frequent ones."""
        hits = self.search(so_far, job)[:EXPECTED_PIECES] if so_far else []
        return [word for hit in hits for word in _WORD.findall(hit.piece.text)] + self._frequent

    def nearest(self, vector: Floats, count: int) -> NDArray[np.int64]:
        """The numbers of the pieces that are closest in meaning."""
        faiss.omp_set_num_threads(1)  # It holds for the calling thread only.
        return np.asarray(self._by_meaning.search(vector[None], count)[1][0])

    def candidates(
        self, question: str, job: Job, earlier: Sequence[str]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The numbers of some pieces, each with its row of FEATURE_WEIGHTS' features."""
        vector = self.embedder(question, job)
        vectors = [vector, self.embedder(f"{earlier[-1]} {question}", job) if earlier else vector]
        weights = [self._bm25.weights(text) for text in (question, " ".join(earlier))]
        by_words = [self._bm25.scores(each) / (sum(each.values()) + 1) for each in weights]
        count = min(CANDIDATES, len(self.pieces))
        found = [self.nearest(each, count) for each in vectors[: 1 + bool(earlier)]]
        found.append(np.argpartition(-by_words[0] - by_words[1] / 2, count - 1)[:count])
        numbers, pairs = np.unique(np.concatenate(found)), set(itertools.pairwise(terms(question)))
        pieces = [self.pieces[number][1] for number in numbers]
        features = [
            *(similarities(self._vectors[numbers], each) for each in vectors),
            *(scores[numbers] for scores in by_words),
            [len(pairs & {*itertools.pairwise(terms(each.text))}) / (len(pairs) + 1) for each in pieces],
            *([each.kind in kinds for each in pieces] for kinds in (["row"], ["column"], ["list", "steps"])),
        ]
        return numbers, np.array(features, np.float64).T

"""The searchable form of a file or folder of documents."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from halfbeat.documents.bm25 import Bm25
from halfbeat.documents.corpus import Contents, read_whole
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.pieces import Piece
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import Passage, terms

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


def _searchable(vectors: Floats, exactly: bool) -> Any:
    """Memory's speed bounds a scan, so many vectors are scanned as short codes, and the best rescored."""
    faiss.omp_set_num_threads(1)  # Calls may be going on.
    if exactly or len(vectors) <= MOST_EXACT_PIECES:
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
    """One version of the documents. Pieces that are not embedded yet are found by their words alone."""

    def __init__(self, path: Path | None, embedder: Embedder, contents: Contents | None = None) -> None:
        """With no `contents` it reads `path`. `skipped` says what could not be read."""
        self.path, self.embedder = path, embedder
        self.contents = contents = contents or (read_whole(path, embedder) if path else Contents())
        self.skipped = [problem.reason for problem in contents.problems]
        self.files_read, self.documents = contents.files_read, len(entries := contents.entries)
        self.pieces = [(name, piece) for name, entry in entries.items() for piece in entry.pieces]
        vectors = [vector for entry in entries.values() for vector in entry.vectors]
        self._has_vector = np.array([vector is not None for vector in vectors], bool)
        self.is_embedded = bool(self._has_vector.all())
        self._vectors = np.zeros((len(vectors), embedder.width), np.float32)
        for number in np.flatnonzero(self._has_vector).tolist():
            self._vectors[number] = vectors[number]
        # One that is soon replaced is not worth coding.
        self._by_meaning = _searchable(self._vectors, exactly=not self.is_embedded)
        self._late_vectors: dict[int, Floats] = {}
        self._bm25 = Bm25(*(entry.terms for entry in entries.values()))
        texts = [text for entry in entries.values() for text in entry.texts]
        sample = texts[:: len(texts) // SAMPLED_PIECES + 1]
        counts = Counter(word for text in sample for word in dict.fromkeys(_WORD.findall(text)))
        self._frequent = [word for word, _ in counts.most_common(FREQUENT_WORDS)]

    @cached_property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(Source(name, piece.passage) for name, piece in self.pieces))

    def search(self, question: str, job: Job, earlier: Sequence[str] = ()) -> list[Hit]:
        """The pieces worth ranking, best first. `earlier` is what the caller said before, oldest first."""
        if not self.pieces:
            return []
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
        numbers: NDArray[np.int64] = self._by_meaning.search(vector[None], count)[1][0]
        return numbers.compress(self._has_vector[numbers])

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
        own_vectors = self._vectors_of(numbers, job)
        features = [
            *(similarities(own_vectors, each) for each in vectors),
            *(scores[numbers] for scores in by_words),
            [len(pairs & {*itertools.pairwise(terms(each.text))}) / (len(pairs) + 1) for each in pieces],
            *([each.kind in kinds for each in pieces] for kinds in (["row"], ["column"], ["list", "steps"])),
        ]
        return numbers, np.array(features, np.float64).T

    def _vectors_of(self, numbers: NDArray[np.int64], job: Job) -> Floats:
        """The few that a search needs before indexing has reached them are embedded now."""
        vectors, is_late = self._vectors[numbers], ~self._has_vector[numbers]
        if late := numbers[is_late].tolist():
            new = [number for number in late if number not in self._late_vectors]
            embedded = self.embedder.many([self.pieces[number][1].text for number in new], job)
            self._late_vectors.update(zip(new, embedded, strict=True))
            vectors[is_late] = [self._late_vectors[number] for number in late]
        return vectors

"""Finds the mended answer, if any, that a caller's question calls for."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from halfbeat.answers.answerer import Answer, DocumentAnswers
from halfbeat.answers.mended_file import MendedAnswer, MendedFile
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.ranker import Ranker
from halfbeat.models.worker.answer_skeleton import Excerpt
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import split_sentences

# A logistic regression, fitted on the tuning businesses.
QUESTION_WEIGHT, ANSWER_WEIGHT, RANKER_WEIGHT, WORKER_WEIGHT = 2.3, 4.86, 0.54, 0.44
RIVAL_SIMILARITY_WEIGHT, RIVAL_RANKER_WEIGHT, LEAST_SCORE = 7.26, 0.27, 0.65
# Outside these, a rival says no more. Few documents must not make a match easy, nor an outdated FAQ hard.
RIVAL_SIMILARITIES, LEAST_RIVAL_SCORE = (0.3, 0.6), -3.0
# These only save work.
MOST_RANKED, MOST_RIVALS, LEAST_NEARNESS, MOST_WORKER_LOGIT = 2, 3, 2.0, 6.5
KEPT_VECTORS = 50_000


class MendedMatcher:
    """Each is judged as a question-and-answer piece, against the documents' own best pieces."""

    def __init__(
        self,
        file: MendedFile,
        models: Callable[[], tuple[Embedder, Ranker, Worker]],
        documents: DocumentAnswers | None,
    ) -> None:
        """`models` is not called until there is something to match."""
        self.file, self._models, self._documents = file, models, documents
        self._vector = lru_cache(KEPT_VECTORS)(lambda text: models()[0](text, Job()))
        self._vectors: tuple[Sequence[MendedAnswer], Floats] = (), np.empty(0, np.float32)
        self.prepare()

    def prepare(self) -> tuple[Sequence[MendedAnswer], Floats]:
        """The answers as they are now, with a row for each one's text and then for each of its questions."""
        if (answers := self.file.answers) is not self._vectors[0]:
            texts = (text for each in answers for text in (each.answer, *each.questions))
            self._vectors = answers, np.array([*map(self._vector, texts)], np.float32)
        return self._vectors

    def answer(self, question: str, earlier: Sequence[str], job: Job) -> Answer | None:
        if not (
            mended := self.file.answer_to(question) or self._best(question, earlier, *self.prepare(), job)
        ):
            return None
        return Answer("halfbeat", mended.answer, mended.answer, (self.file.source(mended),))

    def takes(self, mended: MendedAnswer, question: str, job: Job) -> bool:
        """Whether the question gets that answer. It is quick if the two are far apart."""
        if exact := self.file.answer_to(question):
            return exact == mended
        vectors = np.array([*map(self._vector, (mended.answer, *mended.questions))])
        if not _nearest([mended], similarities(vectors, self._vector(question))):
            return False
        return self._best(question, (), *self.prepare(), job) == mended

    def _best(
        self,
        question: str,
        earlier: Sequence[str],
        answers: Sequence[MendedAnswer],
        vectors: Floats,
        job: Job,
    ) -> MendedAnswer | None:
        if not answers:
            return None
        embedder, ranker, worker = self._models()
        if not (nearest := _nearest(answers, similarities(vectors, embedder(question, job)))):
            return None
        pieces = [[f"{asked}:", each.answer] for _, each, asked in nearest]
        ranked = ranker.scores(question, earlier, pieces, job)
        scores = [near + RANKER_WEIGHT * score for (near, _, _), score in zip(nearest, ranked, strict=True)]
        _, best, asked = nearest[int(np.argmax(scores))]
        score = max(scores) - self._rivalry(question, earlier, job)
        if score + WORKER_WEIGHT * MOST_WORKER_LOGIT < LEAST_SCORE:
            return None
        reading = worker.read(question, [Excerpt(split_sentences(best.answer), asked)], job, earlier)
        chance = np.clip(reading.holds.sum(), 1e-4, 1 - 1e-4)
        logit = min(np.log(chance / (1 - chance)), MOST_WORKER_LOGIT)
        return best if score + WORKER_WEIGHT * logit >= LEAST_SCORE else None

    def _rivalry(self, question: str, earlier: Sequence[str], job: Job) -> float:
        """How well the documents suit the question."""
        similarity, score = 0.0, LEAST_RIVAL_SCORE
        if self._documents and (hits := self._documents.search(question, earlier, job).hits[:MOST_RIVALS]):
            scores = self._documents.ranker.scores(question, earlier, [hit.piece.lines for hit in hits], job)
            similarity, score = max(hit.similarity for hit in hits), max(*scores, score)
        return (
            RIVAL_SIMILARITY_WEIGHT * float(np.clip(similarity, *RIVAL_SIMILARITIES))
            + RIVAL_RANKER_WEIGHT * score
        )


def _nearest(answers: Sequence[MendedAnswer], near: Floats) -> list[tuple[float, MendedAnswer, str]]:
    """Each with its part of the score, and the nearest of its questions."""
    found, start, values = [], 0, near.tolist()
    for each in answers:
        said, *asked = values[start : (start := start + 1 + len(each.questions))]
        nearness = QUESTION_WEIGHT * max(asked) + ANSWER_WEIGHT * said
        if nearness >= LEAST_NEARNESS:
            found.append((nearness, each, each.questions[asked.index(max(asked))]))
    return sorted(found, key=lambda each: -each[0])[:MOST_RANKED]

"""The operator's own replies, matched to a caller's words by meaning."""

from collections.abc import Sequence

import numpy as np

from halfbeat.answers.answerer import DocumentAnswers
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.ranker import Ranker
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import FixedReply
from halfbeat.values.text import plain_words

# A logistic regression, fitted on the tuning businesses.
SIMILARITY_WEIGHT, RANKER_WEIGHT, WORKER_WEIGHT, RIVAL_WEIGHT, LEAST_SCORE = 1.83, 0.29, 1.04, 0.24, 1.7
LEAST_RIVAL_SCORE = -2.0
# These only save work. The worker reads only the best reply, and only if it may match.
MOST_RANKED, MOST_RIVALS, LEAST_SIMILARITY, LEAST_READ_SCORE = 4, 3, 0.1, 0.0


def as_lines(when: Sequence[str]) -> list[str]:
    """A reply's examples, as the ranker reads a piece."""
    return ["The caller means:", " | ".join(when)]


class ReplyMatcher:
    def __init__(
        self,
        replies: Sequence[FixedReply],
        embedder: Embedder,
        ranker: Ranker,
        worker: Worker,
        documents: DocumentAnswers | None = None,
    ) -> None:
        self._documents = documents
        self._replies, self._embedder, self._ranker, self._worker = replies, embedder, ranker, worker
        self._vectors = [np.array([embedder(text, Job()) for text in each.when]) for each in replies]
        self._centres = [each.sum(axis=0) / np.linalg.norm(each.sum(axis=0)) for each in self._vectors]
        self._verbatim = {plain_words(text): each for each in reversed(replies) for text in each.when}

    def match(self, text: str, job: Job) -> FixedReply | None:
        if reply := self._verbatim.get(plain_words(text)):
            return reply
        vector = self._embedder(text, job)
        nearness = [similarities(each, vector) for each in self._vectors]
        nearest = sorted(range(len(nearness)), key=lambda at: -nearness[at].max())[:MOST_RANKED]
        if not (nearest := [at for at in nearest if nearness[at].max() >= LEAST_SIMILARITY]):
            return None
        examples = [
            [self._replies[at].when[one] for one in np.argsort(-nearness[at])[:MOST_RANKED]] for at in nearest
        ]
        scores = self._ranker.scores(text, (), [*map(as_lines, examples)], job)
        centred = similarities(np.array([self._centres[at] for at in nearest]), vector)
        weighed = RANKER_WEIGHT * np.array(scores) + SIMILARITY_WEIGHT * centred
        if (score := weighed[best := int(weighed.argmax())]) < LEAST_READ_SCORE:
            return None
        score += WORKER_WEIGHT * self._worker.sameness(text, examples[best], job)
        if score >= LEAST_SCORE:
            score -= RIVAL_WEIGHT * self._rivalry(text, examples[best][0], job)
        return self._replies[nearest[best]] if score >= LEAST_SCORE else None

    def _rivalry(self, text: str, example: str, job: Job) -> float:
        """How much better a document suits the turn than the example. A page on gas leaks suits both."""
        if not (self._documents and (hits := self._documents.search(text, (), job).hits[:MOST_RIVALS])):
            return 0.0
        pieces = [hit.piece.lines for hit in hits]
        score, piece = max(zip(self._ranker.scores(text, (), pieces, job), pieces, strict=True))
        [for_example] = self._ranker.scores(example, (), [piece], job)
        return max(score - max(for_example, LEAST_RIVAL_SCORE), 0.0)

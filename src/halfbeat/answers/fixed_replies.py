"""The operator's own replies, matched to a caller's words by meaning."""

from collections.abc import Sequence

import numpy as np

from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.ranker import Ranker
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import FixedReply
from halfbeat.values.text import plain_words

# Set on the tuning businesses. The worker reads only the best reply, and only if it may match.
MOST_RANKED, LEAST_SIMILARITY, SIMILARITY_WEIGHT = 4, 0.1, 8.0
LEAST_READ_SCORE, WORKER_WEIGHT, LEAST_SCORE = 2.0, 2.0, 7.2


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
        least_similarity: float = LEAST_SIMILARITY,
    ) -> None:
        self._least_similarity = least_similarity
        self._replies, self._embedder, self._ranker, self._worker = replies, embedder, ranker, worker
        self._vectors = [np.array([embedder(text, Job()) for text in each.when]) for each in replies]
        self._verbatim = {plain_words(text): each for each in reversed(replies) for text in each.when}

    def match(self, text: str, job: Job) -> FixedReply | None:
        if reply := self._verbatim.get(plain_words(text)):
            return reply
        vector = self._embedder(text, job)
        nearness = [similarities(each, vector) for each in self._vectors]
        nearest = sorted(range(len(nearness)), key=lambda at: -nearness[at].max())[:MOST_RANKED]
        if not (nearest := [at for at in nearest if nearness[at].max() >= self._least_similarity]):
            return None
        examples = [
            [self._replies[at].when[one] for one in np.argsort(-nearness[at])[:MOST_RANKED]] for at in nearest
        ]
        scores = self._ranker.scores(text, (), [*map(as_lines, examples)], job)
        score, best = max(
            (score + SIMILARITY_WEIGHT * nearness[nearest[at]].max(), at) for at, score in enumerate(scores)
        )
        if score < LEAST_READ_SCORE:
            return None
        score += WORKER_WEIGHT * self._worker.sameness(text, examples[best], job)
        return self._replies[nearest[best]] if score >= LEAST_SCORE else None

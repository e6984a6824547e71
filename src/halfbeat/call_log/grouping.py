"""Which earlier question a new one means the same as."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.models.catalog import Catalog
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job

# Set on the tuning businesses. Embeddings find the few that are worth the worker's reading.
MOST_READ, LEAST_SIMILARITY, SAME_WORDS = 2, 0.35, 0.97
SIMILARITY_WEIGHT, LEAST_SCORE = 2.0, 0.3
LONGEST_READ = 300  # Characters.


class QuestionMatcher:
    """Each model is loaded when it is first needed."""

    def __init__(self, catalog: Catalog, embedder: Embedder | None = None) -> None:
        self._catalog, self._embedder = catalog, embedder

    @cached_property
    def embedder(self) -> Embedder:
        return self._embedder or Embedder(self._catalog.settings.models.embedder)

    def match(
        self, question: str, vector: Floats, known: Floats, text_of: Callable[[int], str], job: Job
    ) -> int | None:
        """A row of `known`, which holds the earlier questions' vectors. `text_of` gives a row's words."""
        nearness = similarities(known, vector)
        nearest = [int(at) for at in np.argsort(-nearness)[:MOST_READ] if nearness[at] >= LEAST_SIMILARITY]
        if nearest and nearness[nearest[0]] >= SAME_WORDS:
            return nearest[0]
        scores = {
            at: SIMILARITY_WEIGHT * nearness[at]
            + self._catalog.worker.sameness(question[:LONGEST_READ], [text_of(at)[:LONGEST_READ]], job)
            for at in nearest
        }
        return max((at for at in scores if scores[at] >= LEAST_SCORE), key=scores.__getitem__, default=None)

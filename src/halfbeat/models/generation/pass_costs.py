"""What a model's passes have lately cost, by which a deadline becomes a number of them."""

import statistics
import time
from collections import deque
from collections.abc import Sequence

REMEMBERED_SECONDS = 60  # A busy spell must not be held against a model for good.
UNMEASURED_MS = 50
MARGIN, SENDING_MS = 1.25, 10
_LONG_PASS_TOKENS = 32


class PassCosts:
    def __init__(self) -> None:
        self._writing: deque[tuple[float, float]] = deque(maxlen=32)
        self._reading: deque[tuple[float, float]] = deque(maxlen=8)

    def wrote(self, ms: float) -> None:
        self._writing.append((time.monotonic(), ms))

    def read(self, tokens: int, ms: float) -> None:
        if tokens >= _LONG_PASS_TOKENS:
            self._reading.append((time.monotonic(), ms / tokens))

    def least_reading_ms(self, tokens: int) -> float:
        """So hopeful that a request is refused on it only when it has no chance."""
        return tokens * min(_recent(self._reading), default=0) / 2

    def passes_within(self, ms: float, own_ms: Sequence[float]) -> float:
        """`own_ms` are the request's own passes so far, which know its length and the present load."""
        each = max(own_ms[-4:]) if own_ms else statistics.median(_recent(self._writing) or [UNMEASURED_MS])
        return (ms - SENDING_MS) / (each * MARGIN)


def _recent(timings: deque[tuple[float, float]]) -> list[float]:
    return [ms for at, ms in timings.copy() if time.monotonic() - at < REMEMBERED_SECONDS]

"""Which new work is let in. Past capacity it is refused at once, so that what is running stays whole."""

import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from fastapi import HTTPException

from halfbeat.runtime import metrics

Kind = Literal["calls", "speech_streams", "local_requests", "requests"]
# These must keep up with the clock on the same cores, so each takes room from the other.
_IN_REAL_TIME: tuple[Kind, ...] = "calls", "speech_streams"
_RETRY_SECONDS = {"calls": 5}


class Admission:
    def __init__(self, most: Mapping[Kind, int]) -> None:
        self.most, self.draining = dict(most), False
        self._taken, self._lock = Counter[Kind](), threading.Lock()
        for kind, count in most.items():
            metrics.CAPACITY.labels(kind).set(count)

    @property
    def idle(self) -> bool:
        return not self._taken.total()

    @contextmanager
    def admit(self, kind: Kind) -> Iterator[None]:
        with self._lock:
            self._check(kind)
            self._taken[kind] += 1
        try:
            with metrics.ADMITTED.labels(kind).track_inprogress():
                yield
        finally:
            with self._lock:
                self._taken[kind] -= 1

    def for_route(self, kind: Kind) -> Callable[[], AsyncIterator[None]]:
        """A dependency that counts a request as running until the response has been sent."""

        async def admitted() -> AsyncIterator[None]:
            with self.admit(kind):
                yield

        return admitted

    def _check(self, kind: Kind) -> None:
        retry = {"retry-after": str(_RETRY_SECONDS.get(kind, 1))}
        if self.draining:
            raise HTTPException(503, "The server is stopping, and takes no new work. Try again.", retry)
        rivals = _IN_REAL_TIME if kind in _IN_REAL_TIME else (kind,)
        load = sum(self._taken[each] / self.most[each] for each in rivals) + 1 / self.most[kind]
        if self._taken[kind] and load > 1 + 1e-9:  # The first of a kind always gets in.
            metrics.REFUSED.labels(kind).inc()
            raise HTTPException(
                429, f"The server has no room for more {kind.replace('_', ' ')}. Try again.", retry
            )

"""Which new work is let in. Past capacity it is refused at once, so that what is running stays whole."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Literal

from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError
from halfbeat.runtime import metrics
from halfbeat.server.seats import Seat
from halfbeat.settings import Server

Kind = Literal["calls", "speech_streams", "local_requests", "requests"]
# These must keep up with the clock on the same cores, so each takes room from the other.
_IN_REAL_TIME: tuple[Kind, ...] = "calls", "speech_streams"
_RETRY_SECONDS = {"calls": 5}
CALLS_PER_ADDRESS = 2
# For how long a call may be idle when another caller needs its seat, and when the server is stopping.
IDLE_SECONDS_WHEN_FULL, IDLE_SECONDS_WHEN_STOPPING = 60.0, 10.0


class Admission:
    def __init__(self, most: Mapping[Kind, int], settings: Server | None = None) -> None:
        self.most, self.draining, self._settings = dict(most), False, settings or Server()
        self._taken, self._lock = Counter[Kind](), threading.Lock()
        self._seats: set[Seat] = set()
        for kind, count in most.items():
            metrics.CAPACITY.labels(kind).set(count)

    @property
    def idle(self) -> bool:
        return not self._taken.total()

    @property
    def calls(self) -> int:
        return self._taken["calls"]

    @contextmanager
    def admit(self, kind: Kind) -> Iterator[None]:
        with self._lock:
            self._refuse_if_stopping(kind)
            if not self._has_room(kind):
                raise _no_room(kind)
            self._count(kind, 1)
        try:
            yield
        finally:
            with self._lock:
                self._count(kind, -1)

    def for_route(self, kind: Kind) -> Callable[[], AsyncIterator[None]]:
        """A dependency that counts a request as running until the response has been sent."""

        async def admitted() -> AsyncIterator[None]:
            with self.admit(kind):
                yield

        return admitted

    @contextmanager
    def seat(self, origin: CallOrigin, by_address: bool = False) -> Iterator[Seat]:
        """Raises BusyError. A phone is limited by its number, and the widget always by its address."""
        seat = Seat(_caller(origin, by_address))
        with self._lock:
            if idle := self._make_way(origin, seat.caller):
                idle.given_up = True
                self._free(idle)
            self._seats.add(seat)
            self._count("calls", 1)
        try:
            yield seat
        finally:
            with self._lock:
                self._free(seat)

    def check(self, origin: CallOrigin) -> None:
        """Raise what `seat` would, and take nothing."""
        with self._lock:
            self._make_way(origin, _caller(origin, by_address=False))

    @contextmanager
    def ending_when_idle(self, seat: Seat, hang_up: Callable[[], None]) -> Iterator[None]:
        """On the event loop, for a call whose events reach `seat.observe`."""

        async def watch() -> None:
            while not self._is_overdue(seat):
                await asyncio.sleep(0.25)
            hang_up()

        seat.start_clock()
        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            watching.cancel()

    def _is_overdue(self, seat: Seat) -> bool:
        holds_up_stop = self.draining and seat.idle_seconds > IDLE_SECONDS_WHEN_STOPPING
        return seat.given_up or holds_up_stop or seat.idle_seconds > self._settings.idle_seconds

    def _make_way(self, origin: CallOrigin, caller: str) -> Seat | None:
        """The idle seat that this caller would take, if none is free."""
        self._refuse_if_stopping("calls")
        if origin.is_phone:
            what, most = "number", self._settings.max_calls_per_number
        else:
            usual = min(CALLS_PER_ADDRESS, max(self.most["calls"] - 1, 1))
            what, most = "address", self._settings.max_calls_per_address or usual
        if caller and sum(seat.caller == caller for seat in self._seats) >= most:
            metrics.REFUSED.labels(f"calls_per_{what}").inc()
            problem = f"This {what} has as many calls as it may. End one, and try again."
            raise BusyError(problem, "caller", _RETRY_SECONDS["calls"])
        if self._has_room("calls"):
            return None
        idlest = max(self._seats, key=lambda seat: seat.idle_seconds, default=None)
        if not idlest or idlest.idle_seconds < IDLE_SECONDS_WHEN_FULL:
            raise _no_room("calls")
        return idlest

    def _free(self, seat: Seat) -> None:
        if seat in self._seats:
            self._seats.remove(seat)
            self._count("calls", -1)

    def _count(self, kind: Kind, change: int) -> None:
        self._taken[kind] += change
        metrics.ADMITTED.labels(kind).inc(change)

    def _refuse_if_stopping(self, kind: Kind) -> None:
        if self.draining:
            problem = "The server is stopping, and takes no new work. Try again."
            raise BusyError(problem, "stopping", _RETRY_SECONDS.get(kind, 1))

    def _has_room(self, kind: Kind) -> bool:
        rivals = _IN_REAL_TIME if kind in _IN_REAL_TIME else (kind,)
        load = sum(self._taken[each] / self.most[each] for each in rivals) + 1 / self.most[kind]
        return not self._taken[kind] or load <= 1 + 1e-9  # The first of a kind always gets in.


def _no_room(kind: Kind) -> BusyError:
    metrics.REFUSED.labels(kind).inc()
    problem = f"The server has no room for more {kind.replace('_', ' ')}. Try again."
    return BusyError(problem, "full", _RETRY_SECONDS.get(kind, 1))


def _caller(origin: CallOrigin, by_address: bool) -> str:
    if origin.is_phone:  # Its address is the carrier's.
        return origin.number
    return network_of(origin.address) if by_address or origin.is_public else ""


def network_of(address: str) -> str:
    """What counts as one visitor. With IPv6, each has a whole /64 to choose addresses from."""
    try:
        found = ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(found, IPv6Address):
        return str(found.ipv4_mapped or IPv6Network((int(found), 64), strict=False))
    return str(found)

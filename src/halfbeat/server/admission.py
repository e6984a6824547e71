"""Which new work is let in. Past capacity it is refused at once, so that what is running stays whole."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Literal, Protocol

from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError
from halfbeat.runtime import metrics
from halfbeat.runtime.inbox import on_loop
from halfbeat.settings import Server

Kind = Literal["calls", "speech_streams", "local_requests", "requests"]
# These must keep up with the clock on the same cores, so each takes room from the other.
_IN_REAL_TIME: tuple[Kind, ...] = "calls", "speech_streams"
_RETRY_SECONDS = {"calls": 5}
CALLS_PER_ADDRESS = 2
# For how long a call may be idle when another caller needs its seat, and when the server is stopping.
IDLE_SECONDS_WHEN_FULL, IDLE_SECONDS_WHEN_STOPPING = 60.0, 10.0


class IdleLine(Protocol):
    """A call that may be ended for saying nothing."""

    @property
    def idle_seconds(self) -> float: ...

    def end_idle(self) -> None: ...


class Seat:
    def __init__(self, caller: str) -> None:
        self.caller = caller  # The number or address that it counts against. Empty: none.
        self._line: IdleLine | None = None
        self._end: Callable[[IdleLine], None] = lambda _: None

    @property
    def idle_seconds(self) -> float:
        return line.idle_seconds if (line := self._line) else 0

    @contextmanager
    def ending_when_idle(self, line: IdleLine, seconds: float) -> Iterator[None]:
        """On the event loop."""

        async def watch() -> None:
            while (left := seconds - self.idle_seconds) > 0:
                await asyncio.sleep(left)
            self.end_idle()

        self._end, self._line = on_loop(lambda _: line.end_idle()), line
        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            watching.cancel()

    def end_idle(self) -> None:
        """From any thread."""
        if line := self._line:
            self._line = None
            self._end(line)


class Admission:
    def __init__(self, most: Mapping[Kind, int], settings: Server | None = None) -> None:
        self.most, self.draining, self._settings = dict(most), False, settings or Server()
        self._taken, self._lock = Counter[Kind](), threading.Lock()
        self._seats: set[Seat] = set()
        self.on_admitted: Callable[[Kind], None] = lambda _: None  # Called in the request's own context.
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
                idle.end_idle()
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

    def room(self, kind: Kind) -> float:
        """How many more would be let in. An idle call's seat counts as half, since a free one is better."""
        with self._lock:
            if self._has_room(kind):
                return max(math.floor((1 - self._load(kind)) * self.most[kind] + 1e-9), 1)
            idle = any(seat.idle_seconds >= IDLE_SECONDS_WHEN_FULL for seat in self._seats)
            return 0.5 if idle and kind == "calls" else 0

    def end_idle_calls(self) -> None:
        """So that they do not hold up a stop."""
        with self._lock:
            for seat in self._seats:
                if seat.idle_seconds > IDLE_SECONDS_WHEN_STOPPING:
                    seat.end_idle()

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
        if change > 0:
            self.on_admitted(kind)

    def _refuse_if_stopping(self, kind: Kind) -> None:
        if self.draining:
            problem = "The server is stopping, and takes no new work. Try again."
            raise BusyError(problem, "stopping", _RETRY_SECONDS.get(kind, 1))

    def _load(self, kind: Kind) -> float:
        rivals = _IN_REAL_TIME if kind in _IN_REAL_TIME else (kind,)
        return sum(self._taken[each] / self.most[each] for each in rivals)

    def _has_room(self, kind: Kind) -> bool:
        load = self._load(kind) + 1 / self.most[kind]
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

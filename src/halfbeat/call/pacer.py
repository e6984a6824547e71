"""Lets a reply's events out in order: none before the turn is confirmed, and audio as it is due."""

import threading
from collections import deque
from collections.abc import Callable

from halfbeat.call.events import Event, ReplyAudio
from halfbeat.runtime.scheduler import Cancelled

# A chunk leaves this long before it is to be played. More would ride out worse jitter, but a client
# plays all that it was sent, so more would also keep the agent audible after the caller has cut in.
LEAD_SECONDS, SHORT_LEAD_SECONDS = 0.09, 0.03
# How much audio is made before it is due: once the turn is confirmed, and as a speculation.
AHEAD_SECONDS, SPECULATED_SECONDS = 2.0, 0.2


def _seconds(event: Event) -> float:
    return len(event.chunk) / 2 / event.chunk.sample_rate if isinstance(event, ReplyAudio) else 0.0


class Pacer:
    """`deliver` is called with `lock` held, and never after `close`."""

    def __init__(self, deliver: Callable[[Event], None], clock: Callable[[], float]) -> None:
        self.lock = threading.Condition()
        self.opened = self.closed = self.held = False
        self.sent_seconds, self._lead = 0.0, LEAD_SECONDS
        self._deliver, self._clock = deliver, clock
        self._waiting: deque[Event] = deque()
        self._waiting_seconds = self._played_until = 0.0

    @property
    def played_seconds(self) -> float:
        """Where a client with no delay has got to."""
        return self.sent_seconds - max(self._played_until - self._clock(), 0)

    @property
    def made_seconds(self) -> float:
        return self.sent_seconds + self._waiting_seconds

    def runs_out_at(self) -> float | None:
        """When a client with no delay will have played all that has been made."""
        playing_until = max(self._played_until, self._clock())
        return playing_until + self._waiting_seconds if self.sent_seconds else None

    def open(self) -> None:
        with self.lock:
            self.opened = True
            self.lock.notify_all()
            self.deliver_due()

    def hold(self, held: bool, short_lead: bool = False) -> None:
        with self.lock:
            if (state := (held, SHORT_LEAD_SECONDS if short_lead else LEAD_SECONDS)) != (
                self.held,
                self._lead,
            ):
                self.held, self._lead = state
                self.lock.notify_all()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self._waiting.clear()
            self.lock.notify_all()

    def put(self, event: Event) -> None:
        """Returns when more is wanted."""
        with self.lock:
            self._waiting.append(event)
            self._waiting_seconds += _seconds(event)
            self.lock.notify_all()
            self.deliver_due()  # Here, since waking the pacing thread would cost the first chunk a wait.
            self.wait(lambda: self._waiting_seconds < (AHEAD_SECONDS if self.opened else SPECULATED_SECONDS))

    def wait(self, condition: Callable[[], bool], seconds: float | None = None) -> bool:
        with self.lock:
            met = self.lock.wait_for(lambda: self.closed or condition(), seconds)
            if self.closed:
                raise Cancelled
            return met

    def wake(self) -> None:
        with self.lock:
            self.lock.notify_all()

    def pace(self) -> None:
        """Run until it is closed."""
        with self.lock:
            while not self.closed:
                early = self.deliver_due()
                if not self.closed:
                    self.lock.wait(early)

    def deliver_due(self) -> float | None:
        """With `lock` held. Returns the seconds until the next event is due, if there is one."""
        while self._waiting and self.opened and not (self.held or self.closed):
            if seconds := _seconds(self._waiting[0]):
                now = self._clock()
                if (early := self._played_until - self._lead - now) > 0:
                    return early
                self._played_until = max(self._played_until, now) + seconds
                self._waiting_seconds -= seconds
                self.sent_seconds += seconds
                self.lock.notify_all()
            self._deliver(self._waiting.popleft())
        return None

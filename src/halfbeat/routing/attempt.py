"""One model's try at a request: how long it may take, and how long it took."""

import time
from collections.abc import Iterator
from dataclasses import replace

from halfbeat.deadline import Deadline
from halfbeat.models.interface import Backend, Done, Draft, Event, Request, Usage

SHORT_REPLY_TOKENS = 32


class Attempt:
    """The reply must begin by `begin_by` and end by `end_by`, or within `grace_ms` of its latest piece."""

    def __init__(self, begin_by: Deadline, end_by: Deadline, grace_ms: float = 0) -> None:
        self._allowance, self._end_by, self._grace_ms = Deadline(begin_by.at), end_by, grace_ms
        self.first_ms: float | None = None  # Until the first sign of a reply.
        self.ms = 0.0  # Without the time that the caller takes over each event.

    def stream(self, backend: Backend, request: Request) -> Iterator[Event]:
        # Under a deadline a whole reply is streamed too: its first word tells a long one from a dead one.
        whole = request.whole and self._allowance.ms_left == float("inf")
        resumed = time.monotonic()
        try:
            for event in backend.stream(replace(request, deadline=self._allowance, whole=whole)):
                self.ms += (time.monotonic() - resumed) * 1000
                self.first_ms = self.first_ms or self.ms
                yield event
                resumed = time.monotonic()
                if not isinstance(event, Draft | Done):
                    # The model holds this very object, which is the attempt's own to move.
                    later = max(self._end_by, Deadline.after(self._grace_ms))
                    object.__setattr__(self._allowance, "at", later.at)
        except Exception:
            self.ms += (time.monotonic() - resumed) * 1000
            raise

    def short_reply_ms(self, usage: Usage) -> float | None:
        """What a short reply would have taken, so that a long one does not make its model look slow."""
        written, first = usage.completion_tokens - usage.reasoning_tokens, self.first_ms or 0
        if written <= SHORT_REPLY_TOKENS:
            return self.ms
        came_at_once = self.ms - first < self.ms / 100
        return None if came_at_once else first + (self.ms - first) * SHORT_REPLY_TOKENS / written

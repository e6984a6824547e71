"""A call's own thread, which does what other threads post to it, and what it set itself for later."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from halfbeat.runtime.scheduler import start_thread

log = logging.getLogger(__name__)
Action = Callable[[], None]
WAKE_SECONDS = 1.0  # To see whether the program is ending.


class Inbox:
    def __init__(self, on_failure: Action, on_close: Action) -> None:
        self._on_failure, self._on_close = on_failure, on_close
        self._actions: queue.SimpleQueue[Action | None] = queue.SimpleQueue()
        self._timers: dict[str, tuple[float, Action]] = {}
        self._closed = False

    def start(self) -> None:
        start_thread("call", self._run)

    def post(self, action: Action) -> None:
        if not self._closed:
            self._actions.put(action)

    def close(self) -> None:
        """What has not been done yet never is."""
        self._closed = True
        self._actions.put(None)

    def later(self, name: str, seconds: float, action: Action) -> None:
        """Replaces the timer of that name. Only for the inbox's own thread, as `forget` is."""
        self._timers[name] = time.monotonic() + seconds, action

    def forget(self, name: str) -> None:
        self._timers.pop(name, None)

    def _run(self) -> None:
        while not self._closed and threading.main_thread().is_alive():
            if action := self._next():
                try:
                    action()
                except Exception:
                    log.exception("A step of the call failed")
                    self._on_failure()
        self._closed = True
        self._on_close()
        self._timers.clear()

    def _next(self) -> Action | None:
        name = min(self._timers, key=lambda name: self._timers[name][0], default="")
        left = self._timers[name][0] - time.monotonic() if name else WAKE_SECONDS
        if left <= 0:
            return self._timers.pop(name)[1]
        try:
            return self._actions.get(timeout=min(left, WAKE_SECONDS))
        except queue.Empty:
            return None

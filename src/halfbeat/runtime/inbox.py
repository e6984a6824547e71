"""Work that other threads post: to a call's own thread, which also keeps timers, or to the event loop."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from halfbeat.runtime.scheduler import start_thread

log = logging.getLogger(__name__)
T = TypeVar("T")
Action = Callable[[], None]
WAKE_SECONDS = 1.0  # To see whether the program is ending.


def on_loop(action: Callable[[T], object]) -> Callable[[T], None]:
    """A function by which any thread can have the running event loop do `action`."""
    loop = asyncio.get_running_loop()

    def post(item: T) -> None:
        with suppress(RuntimeError):  # The loop has closed: the server is stopping.
            loop.call_soon_threadsafe(action, item)

    return post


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

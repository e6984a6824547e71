"""Work that is done again and again on a thread of its own, through any failure."""

import logging
import threading
import time
from collections.abc import Callable

from halfbeat.errors import HalfbeatError
from halfbeat.runtime import metrics

log = logging.getLogger(__name__)
RETRY_SECONDS, REMIND_SECONDS = 1.0, 60.0


class Chore:
    """`step` returns whether there is more to do at once. If not, it runs in `seconds`, or when woken."""

    def __init__(self, name: str, step: Callable[[], bool], seconds: float) -> None:
        self._name, self._step, self._seconds = name, step, seconds
        self._changed = threading.Condition()
        self._asked, self._done, self._stopped = 1, 0, False
        self._warned_at: float | None = None
        self._thread = threading.Thread(target=self._run, name=f"halfbeat-log-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        with self._changed:
            self._asked += 1
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Until it has done what it was woken for."""
        with self._changed:
            asked = self._asked
            self._changed.wait_for(lambda: self._done >= asked or self._stopped, seconds)

    def stop(self, seconds: float) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        if seconds:
            self._thread.join(seconds)

    def _run(self) -> None:
        while not self._stopped:
            asked = self._asked
            try:
                if self._step():
                    continue
            except Exception as error:
                self._failed(error)
                with self._changed:
                    self._changed.wait_for(lambda: self._stopped, max(RETRY_SECONDS, self._seconds / 6))
                continue
            if self._warned_at is not None:
                log.info("The call log's %s works again.", self._name)
            with self._changed:
                self._done, self._warned_at = asked, None
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._asked > self._done or self._stopped, self._seconds)

    def _failed(self, error: Exception) -> None:
        metrics.LOG_FAILURES.labels(self._name).inc()
        if self._warned_at is None or time.monotonic() - self._warned_at > REMIND_SECONDS:
            self._warned_at = time.monotonic()
            cause = None if isinstance(error, HalfbeatError) else error
            log.warning(
                "%s Calls go on, and the log's %s will be tried again.", error, self._name, exc_info=cause
            )

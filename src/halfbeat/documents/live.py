"""An index that follows its folder and its websites, on threads of its own."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from halfbeat.documents.corpus import Corpus, Progress, log_what_is_skipped
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.index import Index
from halfbeat.documents.inventory import Inventory, list_folder
from halfbeat.documents.site_copy import SiteCopy
from halfbeat.errors import HalfbeatError
from halfbeat.runtime.scheduler import Cancelled, Job, Priority
from halfbeat.settings import Website

log = logging.getLogger(__name__)
LOOK_SECONDS = 0.2
LOOKING_SHARE = 0.03  # Of one core. A large folder is looked at less often.
LONGEST_SETTLING_SECONDS, AFTER_FAILURE_SECONDS, CLOSING_SECONDS = 1, 5, 5


class SettledFolder:
    """A folder without the changes that are still being made.

    It is polled, since change events miss network shares, many container mounts and a link that is
    pointed elsewhere, and the listing would be needed after each event anyway.
    """

    def __init__(self, path: Path) -> None:
        self._list = partial(list_folder, path.absolute(), path)
        self._seen = self._settled = self._list()
        self._still_at, self.next_look = time.monotonic(), 0.0

    def look(self, now: float) -> Inventory:
        started = time.thread_time()
        before, seen = self._seen, self._list()
        self._seen, self.next_look = seen, now + LOOK_SECONDS
        if seen == before:
            self.next_look = max(self.next_look, now + (time.thread_time() - started) / LOOKING_SHARE)
            self._settled, self._still_at = seen, self.next_look
        elif now > self._still_at + LONGEST_SETTLING_SECONDS:
            # One file that is written without end must not hold back the others.
            still = {
                name: each if before.documents.get(name) == each else self._settled.documents.get(name)
                for name, each in seen.documents.items()
            }
            self._settled = replace(seen, documents={name: each for name, each in still.items() if each})
        return self._settled


class LiveIndex:
    """`current` is empty at first. It is only ever replaced whole.

    A change is put in effect twice: once it is read, when its words find it, and again once it is embedded.
    """

    def __init__(self, path: Path | None, websites: Sequence[Website], embedder: Embedder) -> None:
        self.path, self.sites = path, [SiteCopy(each) for each in websites]
        self._embedder, self._corpus = embedder, Corpus(embedder.name)
        self.current = Index(path, embedder, self._corpus.contents)
        self.progress: Progress | None = Progress("reading", 0, 0)  # None: it is up to date.
        self.pause = threading.Lock()  # Whoever holds it stops the indexing between two steps.
        self._stopped, self._caught_up = threading.Event(), threading.Event()
        self._job, self._threads = Job(Priority.BACKGROUND), list[threading.Thread]()
        self._failure: Exception | None = None

    @property
    def has_caught_up(self) -> bool:
        """Whether the first indexing has ended."""
        return self._caught_up.is_set()

    def start(self, on_swap: Callable[[Index], object]) -> None:
        self._on_swap = on_swap
        folder = SettledFolder(self.path) if self.path else None
        works = [*(partial(self._refresh, site) for site in self.sites), partial(self._follow, folder)]
        self._threads = [threading.Thread(target=work, name="halfbeat-index", daemon=True) for work in works]
        atexit.register(self.close)  # A thread that is cut off inside a model's pass aborts the process.
        for thread in self._threads:
            thread.start()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the first indexing has ended in that time. If it failed, this raises its error."""
        if not self._caught_up.wait(seconds):
            return False
        if self._failure:
            raise self._failure
        # A server outlasts a website's outage.
        if seconds is None or not self.sites:
            self.current.contents.check(self.path or self.sites[0].url)
        return True

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self.stop()
        self._job.cancel()
        for thread in self._threads:
            thread.join(CLOSING_SECONDS)

    def _refresh(self, site: SiteCopy) -> None:
        with suppress(Cancelled):
            while True:
                site.refresh(self._stopped, when_due=True)
                if self._stopped.wait(LOOK_SECONDS):
                    return

    def _follow(self, folder: SettledFolder | None) -> None:
        while not self._stopped.is_set():
            try:
                self._stopped.wait(self._catch_up(folder) - time.monotonic())
            except Cancelled:
                break
            except Exception as error:  # The index in use is whole, so calls go on.
                log.exception("Indexing failed, and will be tried again.")
                self._fail(error)
                self._caught_up.set()
                self._stopped.wait(AFTER_FAILURE_SECONDS)
            if self._caught_up.is_set() and self.path == HANDBOOK and not self.sites:
                break  # It ships with the package, and does not change.
        atexit.unregister(self.close)

    def _catch_up(self, folder: SettledFolder | None) -> float:
        """Returns when to look again. Embedding is left by then, so that it holds back no later change."""
        crawled = all(site.was_tried for site in self.sites)
        found = folder.look(time.monotonic()) if folder else Inventory()
        self._run(self._corpus.reading(sum((site.inventory() for site in self.sites), found)))
        if self.current.contents is not self._corpus.contents:
            log_what_is_skipped(self._corpus.contents, self.current.contents)
            self._swap()
        next_look = folder.next_look if folder else time.monotonic() + LOOK_SECONDS
        try:
            self._run(self._corpus.embedding(self._embedder, self._job), next_look)
        except HalfbeatError as error:  # A full cache costs only the time to embed it again.
            self._fail(error)
            log.warning("%s", error)
        if not self._corpus.is_embedded:
            return 0
        if not self.current.is_embedded:
            self._swap()
        self.progress = None
        if crawled:
            self._caught_up.set()
        return next_look

    def _run(self, steps: Iterator[Progress], until: float | None = None) -> None:
        for taken, self.progress in enumerate(steps):
            with self.pause:
                if self._stopped.is_set():
                    raise Cancelled
            if taken and until is not None and time.monotonic() > until:
                return

    def _swap(self) -> None:
        with self.pause:
            self.current = Index(self.path, self._embedder, self._corpus.contents)
        self._on_swap(self.current)

    def _fail(self, error: Exception) -> None:
        if not self._caught_up.is_set():
            self._failure = error

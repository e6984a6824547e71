"""Records on their way to the database, a file each, so that they outlast an outage and a killed process.

Saving a record twice changes nothing. Any process may therefore empty the folder, with no lock.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from halfbeat.call_log.entries import Json
from halfbeat.runtime import metrics
from halfbeat.runtime.ids import new_id

log = logging.getLogger(__name__)
SUFFIX = ".v1.json"  # The version of a record's format.
MOST_IN_MEMORY_BYTES = 64 * 2**20
ABANDONED_SECONDS = 60


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._in_memory: dict[str, str] = {}  # What the disk refused.
        self._bytes, self._lock = 0, threading.Lock()

    def add(self, record: Json) -> None:
        name, text = new_id(str(time.time_ns())) + SUFFIX, json.dumps(record)
        partial = self.folder / f"{name}.partial"
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            partial.write_text(text, "ascii")
            partial.replace(self.folder / name)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            self._remember(name, text, error)

    def names(self) -> list[str]:
        """Oldest first."""
        with self._lock:
            names = list(self._in_memory)
        with suppress(OSError):
            names += [name for name in os.listdir(self.folder) if name.endswith(SUFFIX)]  # noqa: PTH208
        return sorted(names)

    def read(self, name: str) -> Json | None:
        """None if another process has taken it, or a power cut has left it unfinished."""
        try:
            return dict(json.loads(self._in_memory.get(name) or (self.folder / name).read_bytes()))
        except FileNotFoundError:
            return None
        except ValueError:
            log.error("The call log dropped the damaged record %s.", self.folder / name)
            metrics.LOG_FAILURES.labels("dropped").inc()
            return None

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with self._lock:
                self._bytes -= len(text := self._in_memory.pop(name, ""))
            if not text:
                (self.folder / name).unlink(missing_ok=True)

    def remove_abandoned(self) -> None:
        """What a process was writing when it was killed."""
        for file in self.folder.glob("*.partial"):
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > ABANDONED_SECONDS:
                    file.unlink()

    def _remember(self, name: str, text: str, error: OSError) -> None:
        with self._lock:
            is_first, fits = not self._in_memory, self._bytes + len(text) <= MOST_IN_MEMORY_BYTES
            if fits:
                self._in_memory[name] = text
                self._bytes += len(text)
        metrics.LOG_FAILURES.labels("spool" if fits else "dropped").inc()
        if not fits:
            log.error("The call log dropped a record: neither its database nor %s takes it.", self.folder)
        elif is_first:
            log.warning("The call log cannot write to %s: %s. Records wait in memory.", self.folder, error)

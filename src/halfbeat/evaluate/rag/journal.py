"""Every finished call, written as it ends, so that an interrupted run goes on where it stopped."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from halfbeat.errors import InputError
from halfbeat.evaluate.rag.measured_model import Measurement

VERSION = 1
_REMEDY = "Choose another --out, or add --fresh to discard it."


class TrialKey(NamedTuple):
    question: int
    tokens: int
    model: str


_ENTRY = TypeAdapter(tuple[TrialKey, Measurement])


class Journal:
    """A line of settings, then a line for each call. The file is left alone until there is a call to add."""

    def __init__(self, path: Path, settings: Mapping[str, Any], fresh: bool = False) -> None:
        self.path = path
        self.outcomes: dict[TrialKey, Measurement] = {}
        self._header = {"version": VERSION, **settings}
        self._size = 0
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(path if path.exists() else path.parent, os.W_OK):
                raise PermissionError(0, "Permission denied")
            if path.exists() and not fresh:
                self._read(path.read_bytes())
        except OSError as error:
            raise self._unwritable(error) from error

    def add(self, call: TrialKey, outcome: Measurement) -> None:
        header = b"" if self._size else json.dumps(self._header).encode() + b"\n"
        try:
            with self.path.open("ab") as file:
                file.truncate(self._size)
                self._size += file.write(header + _ENTRY.dump_json((call, outcome)) + b"\n")
        except OSError as error:
            raise self._unwritable(error) from error
        self.outcomes[call] = outcome

    def _read(self, stored: bytes) -> None:
        *lines, torn = stored.split(b"\n")
        self._size = len(stored) - len(torn)
        for number, line in enumerate(lines, 1):
            try:
                if number == 1:
                    self._check(dict(json.loads(line)))
                else:
                    self.outcomes.update([_ENTRY.validate_json(line)])
            except (ValueError, TypeError) as error:
                raise InputError(f"{self.path} is damaged at line {number}. {_REMEDY}") from error

    def _check(self, header: dict[str, Any]) -> None:
        if (version := header.get("version")) != VERSION:
            raise InputError(
                f"{self.path} is of version {version!r:.20}, and this halfbeat reads {VERSION}. {_REMEDY}"
            )
        if changed := [name for name, value in self._header.items() if header.get(name) != value]:
            raise InputError(
                f"{self.path} is from a run with other settings: {', '.join(changed)}. {_REMEDY}"
            )

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(f"Cannot write {self.path}: {error.strerror}. Choose another --out.")

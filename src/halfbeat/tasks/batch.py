"""A file of inputs filled into one skeleton, resumably, with a bad row reported and the rest kept."""

import contextlib
import csv
import hashlib
import json
import re
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from halfbeat.documents.tables import Row, read_rows, safe_cell
from halfbeat.errors import HalfbeatError, InputError, ModelError, why_missing
from halfbeat.models.interface import Backend
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.tasks.fill import fill

SUFFIXES = (".jsonl", ".ndjson", ".csv", ".tsv")
ROWS_AT_ONCE = 4  # A remote model's waits overlap, and a local one's passes follow without a pause.
JOURNAL_VERSION = 1
# Version 1's keys had none of these fields, so they count only where they are set.
_UNSET_FIELDS = re.compile(r", (?:key=None|(?:alternatives|needed_unless|left_out)=\(\))")
_TEXT_COLUMNS = ("input", "body", "content", "message", "document")
_SENTENCE = re.compile(r"\S+( \S+){2,}[.!]")

Record = dict[str, Any]  # `line`, `row`, then a result's JSON or an `error`, or both.


class Batch:
    """The text is in `column`, else in a column named like text, else it is the whole row."""

    def __init__(
        self, path: Path, skeleton: Skeleton, column: str | None = None, at_once: int = ROWS_AT_ONCE
    ) -> None:
        _check_suffix(path, "read rows from")
        self._skeleton, self._at_once = skeleton, at_once
        self.rows = read_rows(path, {column: ()}) if column else read_rows(path, {}, {"text": _TEXT_COLUMNS})
        self.columns = list(dict.fromkeys(name for row in self.rows for name in row.as_written))
        self._column = column or ("text" if any("text" in row.cells for row in self.rows) else "")
        if not self._column and (sentence := next(filter(_SENTENCE.fullmatch, self.columns), None)):
            raise InputError(
                f"{path} has no header: {sentence!r:.60} reads like an input. Add a first line that names "
                "the columns, with `text` for the inputs, or name theirs with --column."
            )

    def fill(self, backend: Backend, journal: Path | None = None) -> Iterator[Record]:
        """A record for each row, in order. Those found in `journal` are not filled again."""
        done, writing = _read_journal(journal), threading.Lock()
        job, pool = Job(Priority.BACKGROUND), ThreadPoolExecutor(self._at_once)

        def filled(row: Row) -> Record:
            record = {"line": row.line, "row": row.as_written}
            try:
                text = self._text(row)
                key = _journal_key(self._skeleton, backend.name, text)
                if not (result := done.get(key)):
                    result = fill(backend, self._skeleton, text, job=job).as_json()
                    if journal:
                        with writing, journal.open("a", encoding="utf-8") as file:
                            # The line break comes first, so a line that was cut short spoils no other.
                            file.write(f"\n{json.dumps([JOURNAL_VERSION, key, result])}")
            except ModelError:
                raise
            except HalfbeatError as error:
                return record | {"error": str(error)}
            why = why_missing(result["missing"], result.get("unclear", {}))
            return record | result | ({"error": why} if why else {})

        try:
            yield from pool.map(filled, self.rows)
        finally:
            job.cancel()
            pool.shutdown(cancel_futures=True)

    def _text(self, row: Row) -> str:
        if self._column or row.problem:
            return row.text(self._column)
        cells = {name: value for name, value in row.cells.items() if value not in (None, "")}
        if len(row.cells) == 1 and isinstance(only := next(iter(row.cells.values())), str):
            return only
        return "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in cells.items()
        )

    def fill_into(self, backend: Backend, out: Path) -> Iterator[Record]:
        """Write `out` once every row has had its turn. A run that was stopped goes on where it was."""
        _check_suffix(out, "write rows to")
        if out.is_dir():
            raise InputError(f"{out} is a folder. Name a file to write the result to.")
        if out.resolve() == self.rows[0].path.resolve():
            raise InputError(f"{out} is the input. Write the result to another file.")
        journal, records = out.with_name(f"{out.name}.journal"), []
        try:
            journal.touch()
        except OSError as error:
            raise InputError(f"Cannot write beside {out}: {error.strerror}. Check the path.") from error
        for record in self.fill(backend, journal):
            records.append(record)
            yield record
        with hub.atomic_write(out) as scratch:
            if out.suffix.lower() in (".csv", ".tsv"):
                self._write_table(scratch, records)
            else:
                scratch.write_text("".join(f"{json.dumps(record)}\n" for record in records))
        if all("values" in record for record in records):  # Else the next run has only the rest to do.
            journal.unlink()

    def _write_table(self, path: Path, records: Iterable[Record]) -> None:
        given, names = self.columns, [slot.name for slot in self._skeleton.slots]
        # The mark at the start is how a spreadsheet knows UTF-8.
        with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            table = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
            header = [f"{name} (input)" if name in (*names, "error") else name for name in given]
            table.writerow(map(safe_cell, [*header, *names, "error (row)" if "error" in names else "error"]))
            for record in records:
                values = [*map(record["row"].get, given), *map(record.get("values", {}).get, names)]
                table.writerow(map(_cell, [*values, record.get("error")]))


def _journal_key(skeleton: Skeleton, model: str, text: str) -> str:
    described = f"[{_UNSET_FIELDS.sub('', repr(skeleton))}, {model!r}, {text!r}]"
    return hashlib.sha256(described.encode()).hexdigest()[:20]


def _check_suffix(path: Path, action: str) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot {action} {path}. End its name in one of: {', '.join(SUFFIXES)}.")


def _cell(value: Any) -> Any:
    is_json = isinstance(value, list | dict | bool)
    return json.dumps(value, ensure_ascii=False) if is_json else safe_cell(value)


def _read_journal(journal: Path | None) -> dict[str, Record]:
    done = {}
    for line in journal.read_text(encoding="utf-8").splitlines() if journal and journal.exists() else ():
        with contextlib.suppress(ValueError):
            version, key, result = json.loads(line)
            if version == JOURNAL_VERSION:
                done[key] = result
    return done

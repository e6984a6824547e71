"""Users' CSV, TSV and JSONL files, as people and spreadsheets save them."""

import csv
import io
import json
import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from halfbeat.documents.encoding import decode
from halfbeat.errors import InputError

Columns = Mapping[str, Sequence[str]]  # A column's name, and the other names it may go by.

MOST_MEGABYTES = 200
HEADER_WITHIN_ROWS = 20
SEPARATORS = ",;\t|"
_NO_VALUE = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null"}
_NUMBER = re.compile(r"([$€£]?) ?([-+]?[\d.,][\d.,' ]*?)(e[-+]?\d+)? ?([a-z%$€£]*)")
_TOTAL = re.compile(r"(grand|sub)?totals?|sum|average|mean")
_WITH_MARK = {
    ".": re.compile(r"[-+]?(?=.*\d)([1-9]\d{0,2}([,' ]\d{3})+|\d*)(\.\d*)?"),
    ",": re.compile(r"[-+]?(?=.*\d)([1-9]\d{0,2}([.' ]\d{3})+|\d*)(,\d*)?"),
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    """One row. A bad one raises InputError only when it is read, so a caller may catch that and go on."""

    path: Path
    line: int
    cells: Mapping[str, Any]  # Under the caller's name for a column, else the file's. JSONL keeps its types.
    problem: str = ""  # Why the line as a whole cannot be read.
    decimal_marks: str = "."  # Both, if the file does not show which it uses.
    as_written: Mapping[str, Any] = field(default_factory=dict)  # The cells under the file's own names.

    def error(self, column: str, why: str) -> InputError:
        written = dict(zip(self.cells, self.as_written, strict=False)).get(column, column)
        return InputError(f"{self.path}, line {self.line}, column {written}: {why}")

    def value(self, column: str) -> Any:
        if self.problem:
            raise InputError(f"{self.path}, line {self.line}: {self.problem}")
        return self.cells.get(column)

    def optional_text(self, column: str) -> str:
        value = self.value(column)
        if isinstance(value, list | dict):
            raise self.error(column, "it holds a list or an object. Give text.")
        return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)

    def text(self, column: str) -> str:
        if not (text := self.optional_text(column)):
            raise self.error(column, "it is empty. Fill it in, or remove the row.")
        return text

    def optional_number(self, column: str, units: Mapping[str, float] = {}) -> float | None:
        """None for an empty cell or "n/a". `units` has the factor for each that may stand by the number."""
        text = _plain(self.optional_text(column))
        if text in _NO_VALUE:
            return None
        readings = set()
        if (match := _NUMBER.fullmatch(text)) and (factor := {"": 1, **units}.get(match[1] + match[4])):
            for mark in self.decimal_marks:
                if _WITH_MARK[mark].fullmatch(match[2]):
                    digits = re.sub(rf"[^-\d{mark}]", "", match[2]).replace(",", ".")
                    readings.add(float(digits + (match[3] or "")) * factor)
        if len(readings) > 1:
            low, high = sorted(readings)
            raise self.error(column, f"{text!r} may be {low:g} or {high:g}. Leave out the thousands mark.")
        if not readings or not math.isfinite(number := readings.pop()):
            example = f"1234{self.decimal_marks[0]}5"
            raise self.error(column, f"{text!r:.60} is not a number. Write one such as {example}.")
        return number

    def number(self, column: str, units: Mapping[str, float] = {}) -> float:
        if (number := self.optional_number(column, units)) is None:
            raise self.error(column, "it holds no number. Fill it in, or remove the row.")
        return number


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1_000_000:
            raise InputError(f"{path} is over the limit of {MOST_MEGABYTES} MB. Split it into smaller files.")
        return decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} {error}") from error


def read_rows(path: Path, required: Columns, optional: Mapping[str, Sequence[str]] = {}) -> list[Row]:
    """The file's rows, less empty ones and totals. Column names match whatever their case and punctuation."""
    return rows_in(path, read_text(path), required, optional)


def header_in(text: str, required: Columns, optional: Columns) -> tuple[str, list[str]]:
    """The separator, and the columns under the caller's names."""
    names = _aliases({**optional, **required})
    separator, _, written = _header(io.StringIO(text).readlines(), names, required)
    return separator, _named(written, names)


def rows_in(path: Path, text: str, required: Columns, optional: Columns, at_least: int = 1) -> list[Row]:
    names, lines = _aliases({**optional, **required}), io.StringIO(text).readlines()
    if path.suffix.lower() in (".jsonl", ".ndjson") or text.lstrip().startswith("{"):
        if re.match(r"\s*\[\s*\{", text):
            raise InputError(f"{path} is a JSON array. Give one object on each line, as `jq -c .[]` does.")
        rows = [
            _json_row(path, number, line, names, required)
            for number, line in enumerate(lines, 1)
            if line.strip() and not line.startswith("```")
        ]
    else:
        rows = _separated_rows(path, lines, names, required) if text.strip() else []
    if len(rows) < at_least:
        wanted = f" with {', '.join(required)}" if required else ""
        raise InputError(f"{path} has no rows of data. Add at least one{wanted}.")
    return rows


def separated_cells(text: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of any table, each row with a number that skips where there is an empty row.

    Raises ValueError, with a message that goes on from the file's name.
    """
    lines = io.StringIO(text).readlines()
    if lines and (named := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        separator, lines[0] = named[1], "\n"
    else:  # In a tie the comma loses, since it is also written in prices and sentences.
        separator = max("\t;|,", key=lambda each: _evenness(lines, each))
        if not _evenness(lines, separator)[0]:
            separator = "\t"
    inside_cells = 0
    for line, cells in _records(lines, separator):
        if cells is None:
            raise ValueError(f'has a quote that is not closed, on line {line}. In a cell, write " as "".')
        yield line - inside_cells, cells
        inside_cells += sum(cell.count("\n") for cell in cells)


def _evenness(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many early rows it splits into the usual number of cells, and how many it splits at all."""
    early = islice(_records(lines, separator), 5 * HEADER_WITHIN_ROWS)
    widths = [len(cells) for _, cells in early if cells and len(cells) > 1]
    return max(map(widths.count, widths), default=0), len(widths)


def safe_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers stay numbers."""
    is_formula = isinstance(value, str) and re.match(r"(?!-[\d.,]+\Z)([\t\r]|\s*[-=+@＝＋－＠])", value)
    return f"'{value}" if is_formula else value


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("’", "'")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _plain(name))


def _aliases(columns: Columns) -> dict[str, str]:
    return {_key(alias): name for name, others in columns.items() for alias in (name, *others)}


def _named(header: Sequence[str], names: Mapping[str, str]) -> list[str]:
    """The caller's names for a file's columns. Of two aliases of one column, the earlier listed counts."""
    keys = [_key(cell) for cell in header]
    named = [cell.strip() for cell in header]
    taken = set()
    for key, name in names.items():
        if key in keys and name not in taken:
            taken.add(name)
            named = [name if key == other else cell for other, cell in zip(keys, named, strict=True)]
    return named


def _json_row(path: Path, number: int, line: str, names: Mapping[str, str], required: Columns) -> Row:
    try:
        value = json.loads(line, parse_constant=lambda word: None if word == "NaN" else word)
    except (ValueError, RecursionError) as error:
        where = f" at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else ""
        return Row(path, number, {}, f"it is not valid JSON{where}. Give one whole object on each line.")
    if isinstance(value, str) and len(wanted := required or set(names.values())) == 1:
        value = dict.fromkeys(wanted, value)
    if not isinstance(value, dict):
        return Row(path, number, {}, "it is not a JSON object. Give one object on each line.")
    cells = dict(zip(_named(list(value), names), value.values(), strict=True))
    absent = [name for name in required if name not in cells]
    problem = f"it has no {absent[0]!r}. Add that key." if absent else ""
    return Row(path, number, cells, problem, as_written=value)


def _records(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line and its cells; None where its quotes are broken, which costs one line."""
    csv.field_size_limit(MOST_MEGABYTES * 1_000_000)
    start = 0
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        cells: list[str] | None
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:  # Tab-separated files often leave their quotes unescaped.
            cells = lines[start].rstrip("\n").split("\t") if separator == "\t" else None
            length = 1
        if (cells is None or any(map(str.strip, cells))) and not lines[start].startswith("```"):
            yield start + 1, cells
        start += length


def _header(lines: Sequence[str], names: Mapping[str, str], required: Columns) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the early row that holds most of the wanted columns."""
    candidates = []
    for separator in SEPARATORS:
        early = list(islice(_records(lines, separator), HEADER_WITHIN_ROWS))
        widths = [sum(map(bool, cells or ())) for _, cells in early]
        usual = max(widths, key=widths.count, default=0)
        for (line, cells), width in zip(early, widths, strict=True):
            cells = [cell.strip() for cell in cells or ()]
            is_full = width >= max(usual, 2)
            found = {*_named(cells, names)} & {*names.values()}
            candidates.append(((len(found), is_full, -line, width), (separator, line, cells)))
            # Under a row that will do as the header, a cell that reads "text" or "message" is data.
            is_worded = all(re.search(r"[^\W\d]", cell) for cell in cells if cell)
            if is_full and is_worded and found >= required.keys() and line + 1 in dict(early):
                break
    return max(candidates, key=lambda candidate: candidate[0], default=((), (",", 1, [])))[1]


def _separated_rows(path: Path, lines: list[str], names: Mapping[str, str], required: Columns) -> list[Row]:
    separator, header_line, written = _header(lines, names, required)
    header = _named(written, names)
    if absent := [name for name in required if name not in header]:
        raise InputError(
            f"{path} has no column named {' or '.join(absent)}: line {header_line} has "
            f"{', '.join(header)!r:.200}. Give it a header row with {', '.join(required)}."
        )
    if twice := [name for name in names.values() if header.count(name) > 1]:
        raise InputError(f"{path}, line {header_line}: two columns are named {twice[0]}. Rename one.")
    records = [
        (line, cells)
        for line, cells in _records(lines, separator)
        if line > header_line and not (cells and _named(cells, names) == header)
    ]
    while len(records) > 1 and len(header) > 1 and _is_total(records[-1][1] or []):
        log.warning("Skipped: %s, line %d, which sums up the rows above it.", path, records.pop()[0])
    used = {at for _, cells in records for at, cell in enumerate(cells or ()) if cell.strip()}
    places, written_places = _places(header, used), _places(written, used)
    rows = []
    for line, cells in records:
        if len(header) == 1 and (cells is None or len(cells) > 1):  # A plain list, whose commas are text.
            cells = [lines[line - 1].strip()]
        if cells is None:
            rows.append(Row(path, line, {}, 'a quote is not closed. Inside a quoted cell, write " as "".'))
        elif any(map(str.strip, cells[len(header) :])):
            problem = f"it has more cells than the header. Put quotes around any cell with {separator!r}."
            rows.append(Row(path, line, {}, problem))
        else:
            padded = cells + [""] * len(header)
            named = {name: padded[at] for name, at in places.items()}
            as_written = {name: padded[at] for name, at in written_places.items()}
            rows.append(Row(path, line, named, as_written=as_written))
    wanted = (row.cells.get(name, "") for row in rows for name in set(names.values()))
    marks = _decimal_marks(wanted) or ("." if separator == "," else ".,")
    return [replace(row, decimal_marks=marks) for row in rows]


def _places(header: Sequence[str], used: set[int]) -> dict[str, int]:
    """Where each column is. One with no name, or with an earlier one's, is named by its place."""
    places: dict[str, int] = {}
    for at, name in enumerate(header):
        if name or at in used:
            places[name if name and name not in places else f"{name} (column {at + 1})".strip()] = at
    return places


def _is_total(cells: Sequence[str]) -> bool:
    label, *figures = [_plain(cell.strip()) for cell in cells if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(_key(label)) and figures and all(map(_NUMBER.fullmatch, figures)))


def _decimal_marks(cells: Iterable[str]) -> str:
    """The marks shown by cells that can be read only one way, as 0,25 can and 1,250 cannot."""
    shown = set()
    for cell in cells:
        if len(cell) < 40 and (match := _NUMBER.fullmatch(_plain(cell.strip()))):
            possible = [mark for mark, form in _WITH_MARK.items() if form.fullmatch(match[2])]
            if len(possible) == 1:
                shown.add(possible[0])
    return "".join(sorted(shown, reverse=True))

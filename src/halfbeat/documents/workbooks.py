"""The rows of an Excel or OpenDocument workbook, each cell as it is displayed."""

import csv
import io
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

from halfbeat.documents.files import read_bytes
from halfbeat.documents.formats import read_document
from halfbeat.documents.tables import Columns, Row, rows_in
from halfbeat.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".ods")
MOST_EMPTY_ROWS = 1_000


def workbook_rows(path: Path, required: Columns, optional: Columns) -> list[Row]:
    """Of every sheet that has the columns."""
    contents = read_document(path, read_bytes(path))
    if contents.skipped:
        raise InputError(f"{path}: {' '.join(contents.skipped)}")
    rows, refusals = [], []
    for cells in contents.sheets:
        try:
            rows += rows_in(path, _as_text(cells), required, optional)
        except InputError as error:
            refusals.append(error)
    if not rows:
        raise refusals[0] if refusals else InputError(f"{path} is empty.")
    return rows


def _as_text(cells: Mapping[tuple[int, int], str]) -> str:
    """Each row is on the line of its number."""
    text, line, columns = io.StringIO(), 0, sorted({column for _, column in cells})
    for row, _ in groupby(sorted(cells), lambda place: place[0]):
        text.write("\n" * min(row - line, MOST_EMPTY_ROWS))
        texts = (" ".join(cells.get((row, column), "").split()) for column in columns)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerow(texts)
        line = row + 1
    return text.getvalue()

"""Makes tables from a grid of cells, whichever format it came from."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph, Table, is_hours_row
from halfbeat.documents.readers.contents import MAX_CELLS, check_limit

_FIGURE = re.compile(r"\W{0,3}\d")
_AMOUNT = re.compile(r"[$€£] ?\d[\d.,]*|\d+[.,]\d\d")
_IN_PLACE_OF_FIGURE = re.compile(
    r"free|closed|included|varies|n/a|poa|tb[acd]|(?:price )?(?:up)?on request|by appointment(?: only)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Cell:
    """A merged cell is one object that stands in each of its places."""

    text: str = ""
    is_bold: bool = False
    blocks: Sequence[Block] = ()  # What it holds, where a format allows more than text.


Grid = list[list[Cell]]


class GridBuilder:
    """Lays cells out by their places and spans, and keeps count, since a span can be any size."""

    def __init__(self) -> None:
        self.places: dict[tuple[int, int], Cell] = {}
        self._count = 0

    def put(self, cell: Cell, row: int, column: int, height: int = 1, width: int = 1) -> None:
        self._count += height * width
        check_limit(self._count, MAX_CELLS, "cells")
        for down in range(row, row + height):
            self.places.update({(down, across): cell for across in range(column, column + width)})

    def hide(self, rows: Collection[int], columns: Collection[int]) -> None:
        """The rest close up, since a gap would look like the end of a table."""
        down, across = sorted(rows), sorted(columns)
        self.places = {
            (row - bisect(down, row), column - bisect(across, column)): cell
            for (row, column), cell in self.places.items()
            if row not in rows and column not in columns
        }

    def grid(self) -> Grid:
        rows, columns = (sorted({place[axis] for place in self.places}) for axis in (0, 1))
        check_limit(len(rows) * len(columns), MAX_CELLS, "cells")
        return [[self.places.get((row, column)) or Cell() for column in columns] for row in rows]


def cell_of(blocks: Sequence[Block], is_bold: bool) -> Cell:
    texts = (("; " if isinstance(block, ItemList) else " ").join(texts_of(block)) for block in blocks)
    return Cell(" ".join(texts), is_bold, blocks)


def texts_of(block: Block | ListItem) -> list[str]:
    if isinstance(block, Heading):
        return [block.text]
    if isinstance(block, Paragraph):
        return block.lines
    if isinstance(block, Table):
        return [cell for row in block.rows for cell in row]
    own, items = ([], block.items) if isinstance(block, ItemList) else ([block.text], block.children)
    return own + [text for item in items for text in texts_of(item)]


def filled(row: Sequence[Cell]) -> list[Cell]:
    """Its cells that have text, each once."""
    return [cell for cell in dict.fromkeys(row) if cell.text]


def is_figure(text: str) -> bool:
    return bool(_FIGURE.match(text))


def is_bold_row(row: Sequence[Cell]) -> bool:
    """A bold first cell may only be the row's label, and a bold price is only stressed."""
    cells = filled(row[1:])
    return bool(cells) and all(cell.is_bold and not _AMOUNT.fullmatch(cell.text) for cell in cells)


def table_blocks(grid: Grid, marks_header: bool = False, page: int | None = None) -> Iterator[Block]:
    """A cell across the whole width names the rows below it, which keep the columns' names."""
    if _only_lays_out(grid):
        for cell in filled([cell for row in grid for cell in row]):
            yield from cell.blocks or [Paragraph([cell.text], page)]
        return
    rows = [row for row in grid if filled(row)]
    titles = []
    while len(rows) > 1 and _is_across(rows[0]):
        titles.append(rows.pop(0)[0].text)
    notes: list[Block] = []
    while len(rows) > 1 and _is_across(rows[-1]):
        notes.insert(0, Paragraph([rows.pop()[0].text], page))
    header: list[list[str]] = []
    if len(rows) > 1 and (marks_header or is_bold_row(rows[0]) or names_figures(rows)):
        depth = _header_depth(rows)
        columns = zip(*rows[:depth], strict=True)
        header = [[" ".join(cell.text for cell in filled(column)) for column in columns]]
        written = [_texts(row) for row in rows[:depth]]
        rows = [row for row in rows[depth:] if _texts(row) not in written] or rows[depth:]
    section: list[str] = []
    for is_across, group in groupby(rows, _is_across):
        if is_across and len(rows) > 1:
            section = [row[0].text for row in group]
        else:
            captions = [[text] * len(grid[0]) for text in (*titles, *section)]
            yield Table([*captions, *header, *map(_texts, group)], bool(header), page)
    yield from notes


def _texts(row: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in row]


def _is_across(row: Sequence[Cell]) -> bool:
    return all(cell is row[0] for cell in row)


def _only_lays_out(grid: Grid) -> bool:
    """Tables also put a box around text, or set whole sections side by side."""
    return all(len(filled(row)) < 2 for row in grid) or any(
        isinstance(block, Table) or (len(cell.blocks) > 1 and (isinstance(block, Heading) or len(grid) == 1))
        for row in grid
        for cell in row
        for block in cell.blocks
    )


def names_figures(rows: Grid) -> bool:
    """Whether an unmarked first row has only words, above a column that is mostly figures."""
    first, rest = rows[0], [row for row in rows if _texts(row) != _texts(rows[0]) and not _is_across(row)]
    if len(first) == 2 and first[0].text.endswith(":") and all(row[0].text.endswith(":") for row in rest):
        return False
    if any(is_figure(cell.text) or re.search(r"[$€£] ?\d", cell.text) for cell in first):
        return False
    if all(is_hours_row(_texts(row)) for row in rows[:2]):
        return False
    columns = [
        [
            bool(re.search(r"\d", row[at].text))
            for row in rest
            if row[at].text and not _IN_PLACE_OF_FIGURE.fullmatch(row[at].text)
        ]
        for at, name in enumerate(first)
        if at and name.text and (len(first) > 2 or not re.search(r"\d", name.text))
    ]
    return any(column and sum(column) >= 0.6 * len(column) for column in columns)


def _header_depth(rows: Grid) -> int:
    """A name that is merged over several columns has their own names below it."""
    depth = 1
    while depth < len(rows) - 1:
        above, row = rows[depth - 1 : depth + 1]
        divided = [
            row[at].text
            for at in range(1, len(row))
            if above[at] is above[at - 1] and above[at].text and row[at] is not row[at - 1]
        ]
        names_no_row = row[0] is above[0] or not row[0].text or is_bold_row(row)
        if not divided or not (names_no_row or names_figures(rows[depth:])):
            break
        depth += 1
    return depth

"""Finds the titles, tables and notes on a sheet, as people lay them out."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from halfbeat.documents.encoding import decode
from halfbeat.documents.outline import MAX_HEADING_WORDS, Block, Heading, ItemList, ListItem, Paragraph
from halfbeat.documents.readers.cells import (
    Cell,
    Grid,
    filled,
    is_bold_row,
    is_figure,
    names_figures,
    table_blocks,
)
from halfbeat.documents.readers.contents import (
    MAX_CELLS,
    MAX_CHARACTERS,
    FileContents,
    UnreadableError,
    check_limit,
)
from halfbeat.documents.tables import separated_cells
from halfbeat.values.text import is_finished

Places = dict[tuple[int, int], Cell]


def read(data: bytes) -> FileContents:
    """Reads a CSV or TSV file."""
    check_limit(len(text := decode(data)), MAX_CHARACTERS, "characters")
    check_limit(text.count("\n"), MAX_CELLS, "cells")
    places: Places = {}
    try:
        for row, cells in separated_cells(text):
            check_limit(len(places) + sum(map(bool, cells)), MAX_CELLS, "cells")
            texts = enumerate(" ".join(cell.split()) for cell in cells)
            places.update({(row, column): Cell(each) for column, each in texts if each})
    except ValueError as error:
        raise UnreadableError(str(error)) from error
    return FileContents(sheet_blocks([("", places)]))


def sheet_blocks(sheets: Sequence[tuple[str, Places]]) -> list[Block]:
    """Of several sheets, each stands under its name. A lone sheet's is seldom more than "Sheet1"."""
    used = [(title, grid) for title, places in sheets if (grid := _grid(places))]
    check_limit(sum(len(grid) * len(grid[0]) for _, grid in used), MAX_CELLS, "cells")
    blocks: list[Block] = []
    for title, grid in used:
        blocks += [Heading(1, title)] if len(used) > 1 else []
        blocks += (block for side in _sides(grid) for block in _stacked(side))
    return blocks


def sheet_texts(sheets: Sequence[tuple[str, Places]], first: int) -> list[dict[tuple[int, int], str]]:
    """`first` is the number of a sheet's first row."""
    return [
        {(row - first, column): cell.text for (row, column), cell in places.items() if cell.text}
        for _, places in sheets
    ]


def _grid(places: Places) -> Grid:
    """Any run of empty rows or columns becomes one."""
    shown = {place: cell for place, cell in places.items() if cell.text}
    rows, columns = ({place[axis] for place in shown} for axis in (0, 1))
    check_limit(len(rows) * len(columns), MAX_CELLS, "cells")
    down, across = (sorted(used | {at + 1 for at in used})[:-1] for used in (rows, columns))
    return [[shown.get((row, column)) or Cell() for column in across] for row in down]


def _sides(grid: Grid) -> list[Grid]:
    """Tables that stand side by side. An empty column inside one table is only spacing."""
    is_used = [any(len(filled(row)) > 1 and row[at].text for row in grid) for at in range(len(grid[0]))]
    groups = [list(group) for used, group in groupby(range(len(is_used)), is_used.__getitem__) if used]
    starts = [0, *(group[0] for before, group in pairwise(groups) if _are_two_tables(grid, before, group))]
    return [[row[start:end] for row in grid] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _are_two_tables(grid: Grid, *sides: list[int]) -> bool:
    """They start on different rows, or with the same name, or the right one has labels of its own."""
    left, right = (
        [(at, cells) for at, row in enumerate(grid) if len(filled(cells := row[side[0] : side[-1] + 1])) > 1]
        for side in sides
    )
    if min(len(left), len(right)) < 2:
        return False
    (top, names), (other_top, other_names) = left[0], right[0]
    labelled = [
        not is_figure(row[0].text) and any(is_figure(each.text) for each in row) for _, row in right[1:]
    ]
    return (
        abs(top - other_top) > 1 or names[0].text == other_names[0].text or 2 * sum(labelled) > len(labelled)
    )


def _stacked(grid: Grid) -> Iterator[Block]:
    table: Grid = []
    lone: list[Cell] = []  # From rows of one cell, whose part shows only from what follows them.
    is_apart = False
    for at, row in enumerate(grid):
        cells = filled(row)
        if not cells:
            is_apart = True
        elif len(cells) == 1 and (lone or is_apart or not table or not _is_sparse_row(row, table)):
            lone += cells
        else:
            below = next(filter(filled, grid[at + 1 : at + 3]), [])
            if table and not ((is_apart or lone) and _starts_table(row, below, table)):
                table += [[cell] * len(row) for cell in lone]
            else:
                notes = [cell for cell in lone if table and not _is_title(cell)]
                yield from _table(table)
                yield from _lines(notes, are_titles=False)
                yield from _lines([cell for cell in lone if cell not in notes], are_titles=True)
                table = []
            table.append(row)
            lone, is_apart = [], False
    yield from _table(table)
    if len(grid[0]) == 1 and len(lone) > 2 and all(map(_is_title, lone)):
        yield from (
            Paragraph([lone[0].text.rstrip(":") + ":"]),
            ItemList([ListItem(each.text) for each in lone[1:]]),
        )
    else:
        yield from _lines(lone, are_titles=False)


def _is_sparse_row(row: list[Cell], table: Grid) -> bool:
    """An item whose other cells are empty, as against the name of a section or a note."""
    (cell,) = filled(row)
    is_set_off = cell.is_bold and not table[-1][row.index(cell)].is_bold
    return row.count(cell) == 1 and not is_set_off and not is_finished(cell.text)


def _starts_table(row: list[Cell], below: list[Cell], table: Grid) -> bool:
    """After a gap, a row of column names starts another table. Any other row goes on with this one."""
    if [cell.text for cell in row] == [cell.text for cell in table[0]]:
        return len(table) > 1 and is_bold_row(row)
    if len(filled(row)) > max(len(filled(each)) for each in (table[0], *table[-5:])):
        return True
    used = {at for each in (table[0], *table[-5:]) for at, cell in enumerate(each) if cell.text}
    if any(
        cell.text and under.text and at not in used
        for at, (cell, under) in enumerate(zip(row, below, strict=False))
    ):
        return True
    if len(table) == 1:
        return False
    last = next(each for each in reversed(table) if len(filled(each)) > 1)
    if is_bold_row(row) and not is_bold_row(last):
        return not all(is_figure(cell.text) for cell in filled(row)[1:])
    if any(character.isdigit() for cell in row for character in cell.text):
        return False
    # "Water, Free" has no figure either, so a name must recur or the figures must change their form.
    has_same_name = any(
        cell.text and cell.text == name.text for cell, name in zip(row, table[0], strict=True)
    )
    return has_same_name or any(
        cell.text and _form(old) != _form(new) and (is_figure(old.text) or is_figure(new.text))
        for cell, old, new in zip(row[1:], last[1:], below[1:], strict=False)
        if old.text and new.text and not any(cell.text == each[row.index(cell)].text for each in table[-50:])
    )


def _form(cell: Cell) -> str:
    return re.sub(r"\d[\d.,]*", "0", cell.text)


def _is_title(cell: Cell) -> bool:
    return len(cell.text.split()) <= MAX_HEADING_WORDS and not is_finished(cell.text)


def _lines(cells: list[Cell], are_titles: bool) -> Iterator[Block]:
    """Above a table, the first line that can be a title is one."""
    title = next(filter(_is_title, cells), None) if are_titles else None
    for cell in dict.fromkeys(cells):
        yield Heading(2, cell.text) if cell is title else Paragraph([cell.text])


def _table(rows: Grid) -> Iterator[Block]:
    full = [row for row in rows if row[0] is not row[-1]]
    used = [at for at in range(len(rows[0]) if rows else 0) if any(row[at].text for row in full)]
    rows = [[row[at] for at in used] for row in rows]
    if len(used) == 2 and len(rows) > 1 and all(row[0].text.endswith("?") for row in rows[1:]):
        # Questions and their answers read as they do in an FAQ.
        asked = (row for row in rows if row[0].text.endswith("?"))
        yield from (Paragraph([cell.text for cell in filled(row)]) for row in asked)
    elif rows:
        yield from table_blocks(_with_one_header(rows))


def _with_one_header(rows: Grid) -> Grid:
    """Joins two rows of names that are not merged: groups above their columns, or units below them."""
    if len(rows) < 3 or any(character.isdigit() for cell in (*rows[0], *rows[1]) for character in cell.text):
        return rows
    upper, lower, *body = rows
    is_grouped = any(below.text and not above.text for above, below in zip(upper[1:], lower[1:], strict=True))
    is_merged = len(set(upper)) < len(upper) or upper[0] is lower[0]
    if is_merged or (lower[0].text and not is_grouped) or not names_figures([lower, *body]):
        return rows
    names, group = [], ""
    for above, below in zip(upper, lower, strict=True):
        group = above.text or (group if below.text else "")
        unit = below.text if is_grouped or not below.text else f"({below.text.strip('()[]')})"
        names.append(Cell(f"{group} {unit}".strip(), is_bold=True))
    return [names, *body]

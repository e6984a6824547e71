"""Finds the tables whose cells are parted only by gaps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from halfbeat.documents.readers.cells import Cell, Grid, is_figure
from halfbeat.documents.readers.pdf.page import HEADING_SCALE, Line
from halfbeat.documents.readers.pdf.ruled import cell_of_lines
from halfbeat.values.text import is_finished

Span = tuple[float, float]
Placed = dict[tuple[int, ...], Line]  # The cells of a line, by the columns that each covers.
_FARTHEST_ROW = 4.0  # In ems, as are the next two.
_OVERLAPPING = 0.9  # A cell that is centred beside a taller one stands between its lines.
_WIDEST_LEADING = 1.65
_MOST_LONE_LINES = 12
_CLAUSE = re.compile(r"\d*(?:\.\d+)+\.?|\d+\.")


def with_tables(lines: Sequence[Line]) -> Iterator[Line | tuple[Grid, int]]:
    """The lines, with a grid and its page in place of each table."""
    at = 0
    while at < len(lines):
        end = _table_end(lines, at)
        grid = _grid(lines[at:end]) if end > at + 1 else []
        yield (grid, lines[at].page) if grid else lines[at]
        at = end if grid else at + 1


def _is_row(line: Line) -> bool:
    return len(line.cells) > 1 and not any(word.grid for word in line.words)


def _overlaps(above: Line, line: Line) -> bool:
    return (drop := line.drop_from(above)) is not None and drop < _OVERLAPPING


def _table_end(lines: Sequence[Line], start: int) -> int:
    first = start
    while not _is_row(lines[first]):
        if first - start > 2 or first + 1 == len(lines) or not _overlaps(lines[first], lines[first + 1]):
            return start
        first += 1
    rows, end, drops = [lines[first]], first + 1, []
    for at in range(first + 1, len(lines)):
        above, line = lines[at - 1 : at + 1]
        drop = line.drop_from(above)
        is_beside = drop is None and line.page == above.page
        if is_beside or (drop or 0) > _FARTHEST_ROW or any(word.grid for word in line.words):
            break
        columns = _columns(rows[:3] + rows[3:][-3:])
        crossing = sum(len(_under(cell, columns)) > 1 for cell in line.cells)
        if _is_row(line):
            if _starts_another(line, rows) or (crossing > 1 and len(rows) > 1):
                break
            rows.append(line)
            drops += [drop] if drop and drop > _OVERLAPPING and above is rows[-2] else []
            end = at + 1
            continue
        is_heading = line.size > HEADING_SCALE * rows[-1].size
        if crossing and not is_heading and _is_remark(lines[at - 1 : at + 2], rows[-1], columns):
            continue
        if crossing or is_heading or at - end > _MOST_LONE_LINES or (drop or 0) > 2 * min(drops, default=2):
            break
        # A last line in the first column is the rest of a cell, or else the start of the text below.
        is_tight = drop is not None and drop < min([_WIDEST_LEADING, *(each - 0.1 for each in drops)])
        is_rest = is_tight or (line.text[:1].islower() and (drop or 0) < _WIDEST_LEADING)
        is_rest = is_rest and not (line.text[:1].isupper() and is_finished(line.text))
        if end == at and (is_rest or (line.left > columns[0][1] and (drop or 0) < _WIDEST_LEADING)):
            end = at + 1
    return end


def _is_remark(around: Sequence[Line], last_row: Line, columns: Sequence[Span]) -> bool:
    """Whether the middle line is a remark on the row above it, with the table going on below."""
    if len(around) < 3 or around[0] is not last_row or not _is_row(around[2]) or around[2].is_bold:
        return False
    above, line, below = around
    is_near = (line.drop_from(above) or _FARTHEST_ROW) <= min(below.drop_from(line) or 0, 2) + 0.1
    return is_near and all(len(_under(cell, columns)) == 1 for cell in below.cells)


def _starts_another(line: Line, rows: list[Line]) -> bool:
    is_header = line.is_bold and not rows[-1].is_bold and not any(is_figure(cell.text) for cell in line.cells)
    return is_header and not (line.text == rows[0].text and line.page != rows[-1].page)


def _under(cell: Line, columns: Sequence[Span]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if cell.left < right and cell.right > left]


def _columns(lines: Sequence[Line]) -> list[Span]:
    """The narrowest cells mark the columns out, so that a merged one cannot join two."""
    columns: list[Span] = []
    for cell in sorted(
        (cell for line in lines for cell in line.cells), key=lambda each: each.right - each.left
    ):
        under = _under(cell, columns)
        if not under:
            columns = sorted([*columns, (cell.left, cell.right)])
        elif len(under) == 1:
            left, right = columns[under[0]]
            columns[under[0]] = min(left, cell.left), max(right, cell.right)
    # A centred name may miss the cells below it. Neighbours that no line fills both of are one column.
    while True:
        taken = [[set(_under(cell, columns)) for cell in line.cells] for line in lines]
        parted = {
            at
            for each in taken
            for one, other in pairwise(each)
            if one and other
            for at in _between(one, other)
        }
        loose = [at for at in range(len(columns) - 1) if at not in parted]
        if not loose:
            return columns
        at = min(loose, key=lambda each: columns[each + 1][0] - columns[each][1])
        columns[at : at + 2] = [(columns[at][0], columns[at + 1][1])]


def _between(one: set[int], other: set[int]) -> list[int]:
    """The gap after a column, if these two cells show that it is one."""
    return [max(one)] if min(other) == max(one) + 1 else []


def _placed(line: Line, columns: Sequence[Span]) -> Placed:
    """A word on a column's very edge starts a cell."""
    placed: Placed = {}
    for cell in line.cells:
        cuts = [
            at
            for at, word in enumerate(cell.words)
            if at and any(abs(word.left - left) < 0.5 for left, _ in columns)
        ]
        for start, end in pairwise([0, *cuts, len(cell.words)]):
            part = replace(cell, words=cell.words[start:end])
            nearest = min(range(len(columns)), key=lambda at: abs(columns[at][0] - part.left))
            under = tuple(_under(part, columns) or [nearest])
            placed[under] = (
                replace(part, words=[*placed[under].words, *part.words]) if under in placed else part
            )
    return placed


def _grid(lines: Sequence[Line]) -> Grid:
    columns = _columns([line for line in lines if _is_row(line)])
    rows = [line for line in lines if _is_row(line)]
    # Gaps in running text do not stand below each other.
    aligned = [line for line in rows if all(len(under) == 1 for under in _placed(line, columns))]
    if len(columns) < 2 or len(aligned) < min(len(rows), 2) or 2 * sum(map(_is_justified, rows)) > len(rows):
        return []
    is_numbered = len(columns) == 2 and all(_CLAUSE.fullmatch(line.cells[0].text) for line in rows)
    if is_numbered and sum(len(line.words) for line in rows) > 5 * len(rows):
        return []
    remarks = {
        above.words[0]: line
        for above, line in pairwise(lines)
        if _is_row(above) and not _is_row(line) and len(_under(line, columns)) > 1
    }
    grid: Grid = []
    for row in _rows([line for line in lines if line not in remarks.values()], columns):
        cells = [Cell() for _ in columns]
        said = [remarks[cell.words[0]] for line in row for cell in line.values() if cell.words[0] in remarks]
        for under in sorted({under for line in row for under in line}, key=len):
            before = [cell.text for cell in dict.fromkeys(cells[at] for at in under) if cell.text]
            cell = cell_of_lines([line[under] for line in row if under in line])
            cells[under[0] : under[-1] + 1] = [replace(cell, text=" ".join([*before, cell.text]))] * len(
                under
            )
        cells += [cell_of_lines(said)] if remarks else []
        if not any(cell.text for cell in cells[1:]) and cells[0].is_bold:
            cells = [cells[0]] * len(cells)  # It names the rows below it.
        elif len(grid) > 1 and not cells[0].text and sum(bool(cell.text) for cell in cells) > 1:
            cells[0] = grid[-1][0]  # A label is written once for the rows that share it.
        grid.append(cells)
    return grid if len(grid) > 1 else []


def _is_justified(line: Line) -> bool:
    """Text that is stretched to the margin has even gaps between all its words."""
    gaps = [after.left - word.right for word, after in pairwise(line.words)]
    return (
        len(gaps) > 2 and len(line.cells) > 1 and max(gaps) - min(gaps) < 0.3 and line.right > line.edge - 1
    )


def _rows(lines: Sequence[Line], columns: Sequence[Span]) -> list[list[Placed]]:
    """The lines of each row. Rules part rows if there are enough, else wider spacing, else the wording."""
    placed = [_placed(line, columns) for line in lines]
    drops = [line.drop_from(above) for above, line in pairwise(lines)]
    latest: Placed = {}
    leading = _WIDEST_LEADING
    for cells in placed:
        leading = min(
            [leading, *(cell.drop_from(latest[at]) or 9 for at, cell in cells.items() if at in latest)]
        )
        latest |= cells
    is_wide = [drop is None or drop > leading + 0.12 for drop in drops]
    is_padded = 4 * sum(bool(wide and drop) for wide, drop in zip(is_wide[1:], drops[1:], strict=True)) > len(
        drops
    )
    is_ruled = sum(line.has_rule_above for line in lines[1:]) >= max(2, len(lines) / 4)
    rows = [[placed[0]]]
    for line, cells, wide, drop in zip(lines[1:], placed[1:], is_wide, drops, strict=True):
        if line.has_rule_above or (wide and not (is_ruled and drop and not _repeats_figure(cells, rows[-1]))):
            is_new = True
        elif drop is not None and drop < _OVERLAPPING:
            is_new = False
        elif is_padded or is_ruled:
            is_new = (0,) in cells and (_repeats_figure(cells, rows[-1]) or _starts_afresh(cells, rows[-1]))
        else:
            is_new = _repeats_figure(cells, rows[-1]) or _has_own_label(cells, rows[-1])
        if is_new:
            rows.append([])
        rows[-1].append(cells)
    return rows


def _repeats_figure(cells: Placed, row: list[Placed]) -> bool:
    """A figure below a figure, in a line as full as the row's first, is another row's."""
    return len(cells) >= max(len(row[0]), 2) - (len(cells) > 1) and any(
        is_figure(cell.text) and is_figure(line[at].text)
        for at, cell in cells.items()
        for line in row
        if at in line
    )


def _starts_afresh(cells: Placed, row: list[Placed]) -> bool:
    """Every cell of a row would seldom wrap just before a capital or a figure."""
    is_full = len(cells) >= max(len(row[0]), 2) and not all(cell.is_bold for cell in cells.values())
    return is_full and all(cell.text[:1].isupper() or is_figure(cell.text) for cell in cells.values())


def _has_own_label(cells: Placed, row: list[Placed]) -> bool:
    labels = [line[0,].text for line in row if (0,) in line]
    if (0,) not in cells or not labels:
        return (0,) in cells and len(cells) > 1
    goes_on = re.match(r"[a-z(&]", cells[0,].text) and not labels[0][:1].islower()
    return not goes_on

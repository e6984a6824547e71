"""Finds the tables whose cells are ruled."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from halfbeat.documents.readers.cells import Cell, Grid, is_figure
from halfbeat.documents.readers.pdf.page import Line, Page, PageWord, RuledLine, to_lines, usual_size

_NEAR = 4.0  # Rules this close are one, as in a double border.
_BARE_FIGURE = re.compile(r"[$€£]?\d(?:[\d.,]*\d)?%?")
_MOST_RULES = 400
_MOST_CELL_LINES = 15
Place = tuple[int, int]


def with_ruled_tables(page: Page) -> list[PageWord]:
    """The page's words, with one word in place of each table."""
    words = page.words
    level, upright = joined(page.level_rules), joined(page.upright_rules)
    frames = _frames(level, upright) if max(len(level), len(upright)) <= _MOST_RULES else ()
    for across, down in sorted(frames, key=lambda frame: max(rule.end - rule.start for rule in frame[0])):
        xs = _steps([*(rule.at for rule in down), *_reach(across)])
        ys = _steps([*(rule.at for rule in across), *_reach(down)])
        inside = [word for word in words if xs[0] < _centre(word) < xs[-1] and ys[0] < word.middle < ys[-1]]
        if not any(word.grid for word in inside) and (grid := _grid(inside, xs, ys, across, down)):
            size, taken = usual_size(inside), set(map(id, inside))
            table = PageWord("", xs[0], xs[-1], ys[0] + size, size, grid=grid)
            words = [*(word for word in words if id(word) not in taken), table]
    return words


def cell_of_lines(lines: list[Line]) -> Cell:
    text = ""
    for line in lines:
        text += line.text if text[-2:-1].isalnum() and text.endswith(("-", "–")) else f" {line.text}"
    return Cell(text.strip(), bool(lines) and all(line.is_bold for line in lines))


def _centre(word: PageWord) -> float:
    return (word.left + word.right) / 2


def _reach(rules: list[RuledLine]) -> tuple[float, float]:
    """A table may have no outer border, and then ends where its inner rules do."""
    return min(rule.start for rule in rules), max(rule.end for rule in rules)


def _steps(values: Iterable[float]) -> list[float]:
    steps: list[float] = []
    for value in sorted(values):
        if not steps or value - steps[-1] > _NEAR:
            steps.append(value)
    return steps


def joined(rules: list[RuledLine]) -> list[RuledLine]:
    """Many writers draw each cell's side on its own."""
    steps = _steps(rule.at for rule in rules)
    whole: list[RuledLine] = []
    for at, start, end in sorted((steps[bisect(steps, rule.at) - 1], rule.start, rule.end) for rule in rules):
        if whole and whole[-1].at == at and start <= whole[-1].end + _NEAR:
            whole[-1] = RuledLine(at, whole[-1].start, max(end, whole[-1].end))
        else:
            whole.append(RuledLine(at, start, end))
    return whole


def _touches(rule: RuledLine, at: float) -> bool:
    return rule.start - _NEAR <= at <= rule.end + _NEAR


def _frames(
    level: list[RuledLine], upright: list[RuledLine]
) -> Iterator[tuple[list[RuledLine], list[RuledLine]]]:
    """Each set of rules that cross each other."""
    frames: list[tuple[set[RuledLine], set[RuledLine]]] = []
    for rule in upright:
        across, down = {each for each in level if _touches(each, rule.at) and _touches(rule, each.at)}, {rule}
        for other in [frame for frame in frames if frame[0] & across]:
            frames.remove(other)
            across, down = across | other[0], down | other[1]
        frames.append((across, down))
    return ((list(across), list(down)) for across, down in frames if across)


def _owners(
    xs: list[float], ys: list[float], across: list[RuledLine], down: list[RuledLine]
) -> dict[Place, Place]:
    """For each place, the first place of its cell. Places with no rule between them are merged."""

    def is_ruled(rules: list[RuledLine], at: float, middle: float) -> bool:
        return any(abs(rule.at - at) <= _NEAR and rule.start < middle < rule.end for rule in rules)

    owners: dict[Place, Place] = {}
    for row, (top, bottom) in enumerate(pairwise(ys)):
        for column, (left, right) in enumerate(pairwise(xs)):
            if column and not is_ruled(down, left, (top + bottom) / 2):
                owners[row, column] = owners[row, column - 1]
            elif row and not is_ruled(across, top, (left + right) / 2):
                owners[row, column] = owners[row - 1, column]
            else:
                owners[row, column] = row, column
    return owners


def _grid(
    words: list[PageWord], xs: list[float], ys: list[float], across: list[RuledLine], down: list[RuledLine]
) -> Grid:
    """Empty if the rules do not part every cell, so that the gaps between the words must."""
    if len(xs) < 3 or len(words) < 2:
        return []
    owners, held = _owners(xs, ys, across, down), defaultdict(list)
    for word in words:
        held[owners[bisect(ys, word.middle) - 1, bisect(xs, _centre(word)) - 1]].append(word)
    lines = {place: to_lines(each) for place, each in held.items()}
    if any(sum(map(_has_gap, each)) > 2 for each in lines.values()):
        return []
    every = [line for each in lines.values() for line in each]
    has_gaps = 3 * sum(map(_has_gap, every)) > len(every)
    figures = max((sum(is_figure(line.text) for line in each) for each in lines.values()), default=0)
    holds_rows = figures > 1 and len(ys) <= 3
    if len(lines) < 2 or has_gaps or holds_rows or max(map(len, lines.values())) > _MOST_CELL_LINES:
        return []
    cells = {place: cell_of_lines(lines.get(place, [])) for place in set(owners.values())}
    grid: Grid = []
    for row in range(len(ys) - 1):
        places = [owners[row, column] for column in range(len(xs) - 1)]
        count = _rows_within([lines.get(place, []) for place in dict.fromkeys(places)])
        for at in range(count):
            parted = {place for place in places if 1 < count == len(lines.get(place, []))}
            own = {place: cell_of_lines([lines[place][at]]) for place in parted}
            grid.append([own.get(place, cells[place]) for place in places])
    return grid


def _has_gap(line: Line) -> bool:
    return any(after.left - cell.right > 1.5 * line.size for cell, after in pairwise(line.cells))


def _rows_within(cells: list[list[Line]]) -> int:
    """Bare figures below each other, in cells side by side, are rows that no rule parts."""
    counts = [len(each) for each in cells if all(_BARE_FIGURE.fullmatch(line.text) for line in each)]
    tallest = max(counts, default=1)
    return tallest if tallest > 1 and sum(len(each) == tallest for each in cells) > 1 else 1

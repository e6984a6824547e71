"""Puts a page's lines in reading order, with columns of text one after another."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from halfbeat.documents.outline import FIELD
from halfbeat.documents.readers.cells import is_figure
from halfbeat.documents.readers.pdf.page import HEADING_SCALE, LIST_MARKER, Line, Page, to_lines, usual_size
from halfbeat.documents.readers.pdf.ruled import joined
from halfbeat.values.text import is_finished

_NARROWEST_GUTTER = 0.6  # In ems.
_MOST_GUTTERS = 40  # Tried for each stretch of a page, the tallest first.
_MOST_SPLITS = 12


def in_reading_order(lines: list[Line], page: Page) -> Iterator[Line]:
    if not lines:
        return
    # The margins are taken to be even, unless the text reaches further.
    edge = max(page.width - min(line.left for line in lines), *(line.right for line in lines))
    rules = joined(page.level_rules)
    for column, (stretch, right) in enumerate(_stretches(lines, edge, _MOST_SPLITS)):
        for above, line in zip([None, *stretch], stretch, strict=False):
            has_rule = above is not None and any(
                above.baseline < rule.at < line.baseline - line.size / 2
                and rule.start <= line.left + line.size < line.right - line.size <= rule.end
                for rule in rules
            )
            yield replace(line, column=column, edge=right, has_rule_above=has_rule)


def _stretches(lines: list[Line], edge: float, splits: int) -> Iterator[tuple[list[Line], float]]:
    """Each run of lines that is read straight down, and its right edge."""
    for x, start, end in _gutters(lines)[:_MOST_GUTTERS] if splits else ():
        left, right = _sides(lines[start:end], x)
        if _are_columns(left, right):
            yield from _stretches(lines[:start], edge, splits - 1)
            for side in (left, right):
                yield from _stretches(side, max(line.right for line in side), splits - 1)
            yield from _stretches(lines[end:], edge, splits - 1)
            return
    if lines:
        yield lines, edge


def _gutters(lines: list[Line]) -> list[tuple[float, int, int]]:
    """Each clear upright strip with text on both sides: its x, and the range of lines that it parts."""
    margin = min((line.left for line in lines), default=0)
    starts = {int(cell.left) for line in lines for cell in line.cells if cell.left > margin + 4 * cell.size}
    spans = [
        [(cell.left, cell.right + _NARROWEST_GUTTER * cell.size) for cell in line.cells] for line in lines
    ]
    found: dict[tuple[int, int, int], float] = {}
    for x in sorted(starts):
        is_clear = [not any(left < x < right for left, right in each) for each in spans]
        for band in _bands(lines, is_clear, x):
            on_left = [at for at in band if lines[at].left < x]
            on_right = [at for at in band if lines[at].right > x]
            if min(len(on_left), len(on_right)) > 1:
                start, end = on_right[0], _band_end(lines, on_right[-1], band[-1])
                while start > band[0] and (lines[start].drop_from(lines[start - 1]) or 0) < 1:
                    start -= 1
                cells_on_left = sum(left < x for at in range(start, end) for left, _ in spans[at])
                found.setdefault((start, end, cells_on_left), x)
    tallest = sorted(found, key=lambda key: (key[0] - key[1], key[2]))
    return [(found[key], key[0], key[1]) for key in tallest]


def _bands(lines: list[Line], is_clear: list[bool], x: float) -> Iterator[list[int]]:
    """Runs of lines that leave x clear. A heading with nothing beside it starts another section."""
    for clear, group in groupby(range(len(lines)), is_clear.__getitem__):
        band: list[int] = []
        for at in group if clear else ():
            line, near = lines[at], lines[max(at - 3, 0) : at + 4]
            is_heading = line.size > HEADING_SCALE * min(each.size for each in near)
            beside = (each for each in near if each.right > x)
            if band and is_heading and all(abs(each.drop_from(line) or 0) > 1.2 for each in beside):
                yield band
                band = []
            band.append(at)
        yield band


def _band_end(lines: list[Line], last_on_right: int, last: int) -> int:
    """A short heading below both columns does not cross the gutter, but belongs to what follows."""
    ends = range(last_on_right + 1, last + 1)
    if last == len(lines) - 1:
        return last + 1
    return max([*ends, last + 1], key=lambda end: lines[end].baseline - lines[end - 1].baseline)


def _sides(band: list[Line], x: float) -> tuple[list[Line], list[Line]]:
    words = [word for line in band for word in line.words]
    left, right = ([word for word in words if (word.left >= x) == side] for side in (False, True))
    return to_lines(left, band[0].page), to_lines(right, band[0].page)


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    """As against the columns of a table, whose rows must be read across."""
    if min(len(left), len(right)) < 2:
        return False
    if any(word.grid for line in (*left, *right) for word in line.words):
        return True
    if _is_prose(left) and _is_prose(right):
        return not _are_rows(left, right) and _share([len(line.cells) > 1 for line in left]) < 0.7
    if _is_price_list(left) and _is_price_list(right):
        return True
    if _has_heading(right) and (_has_heading(left) or _is_prose(left)):
        return not _are_labelled(left, right)
    return _flows_beside(left, right) or _flows_beside(right, left)


def _are_labelled(left: list[Line], right: list[Line]) -> bool:
    """Whether the left names the right row by row, where cards side by side would say like things."""
    level = {round(line.baseline): line for line in left}
    pairs = [(level[at], line.cells[0]) for line in right[1:] if (at := round(line.baseline)) in level]
    if len(pairs) < 0.7 * (len(right) - 1) or (
        _is_prose(left) and not all(_is_value(cell) for _, cell in pairs)
    ):
        return False
    forms = [
        [tuple(bool(re.search(form, each.text)) for form in (r"\d", "[$€£]")) for each in pair]
        for pair in pairs
    ]
    are_alike = _share([one == other for one, other in forms]) >= 0.75 and any(any(one) for one, _ in forms)
    return not are_alike or _share([len(line.cells) > 1 for line in left]) > 0.5


def _flows_beside(text: list[Line], other: list[Line]) -> bool:
    """Whether sentences run on past the other side's entries, which are then not their labels."""
    is_dense = len(other) >= max(4, 0.7 * len(text)) or (_has_heading(other) and _flow(text) >= 0.6)
    return is_dense and _is_prose(text) and _flow(text) >= 0.4 and _flow(other) < 0.15


def _share(facts: Sequence[bool]) -> float:
    return sum(facts) / len(facts) if facts else 0


def _is_value(cell: Line) -> bool:
    return is_figure(cell.text) and len(cell.words) < 4


def _flow(lines: list[Line]) -> float:
    """The share of lines that go on with the sentence above them."""
    return _share(
        [not is_finished(above.text) and line.text[:1].islower() for above, line in pairwise(lines)]
    )


def _is_prose(lines: list[Line]) -> bool:
    lines = lines[1:] if lines[0].is_bold or _has_heading(lines[:2]) else lines
    cells = [cell for line in lines for cell in line.cells]
    if _share([len(line.cells) > 1 and any(map(_is_value, line.cells)) for line in lines]) > 0.3:
        return False
    if (
        _share([cell.text[:1].isdigit() and not LIST_MARKER.fullmatch(cell.words[0].text) for cell in cells])
        > 0.5
    ):
        return False
    says = [
        bool(is_finished(cell.text) or FIELD.match(cell.text) or LIST_MARKER.fullmatch(cell.words[0].text))
        for cell in cells
    ]
    is_worded = statistics.mean(len(cell.text.split()) for cell in cells) >= 3
    has_sentences = any(re.search(r"\w[.?!](?: |$)", cell.text) for cell in cells)
    return is_worded and (_share(says) >= 0.5 or (has_sentences and _share(says) + _flow(lines) >= 0.4))


def _are_rows(left: list[Line], right: list[Line]) -> bool:
    """Whether each of several entries on the left starts level with one on the right, under names."""
    if _share([line.text.endswith("?") for line in left]) > 0.4 and not any(
        "?" in line.text for line in right
    ):
        return True
    starts = [
        {
            round(line.baseline)
            for above, line in pairwise(side)
            if line.baseline - above.baseline > 1.4 * line.size
        }
        for side in (left, right)
    ]
    is_level = len(starts[0]) >= 3 and starts[0] == starts[1]
    has_names = left[0].is_bold and right[0].is_bold and not any(line.is_bold for line in right[1:])
    return has_names and is_level and _flow(left) < 0.2 and not any(is_finished(line.text) for line in left)


def _is_price_list(lines: list[Line]) -> bool:
    """Names and figures, with no row of column names that would tie it to the other side."""
    pairs = [len(line.cells) == 2 and not is_figure(line.text) and _is_value(line.cells[1]) for line in lines]
    return _share(pairs) >= 0.6 and (pairs[0] or len(lines[0].cells) == 1)


def _has_heading(lines: list[Line]) -> bool:
    body = usual_size(word for line in lines for word in line.words)
    return any(line.size > HEADING_SCALE * body for line in lines[:3])

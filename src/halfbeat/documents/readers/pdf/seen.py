"""Turns what is drawn on a page upright, and keeps the words that a person would read."""

import cmath
import math
import re
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from halfbeat.documents.readers.pdf.drawn import Drawn, Run, Shape
from halfbeat.documents.readers.pdf.page import Page, PageWord, RuledLine

THICKEST_RULE = 3.0
_SMALLEST_SIZE = 2.0
_WIDE_GAP = 1.25  # In ems.
_BAND = 20  # Shapes are looked up by bands of this height, so that a busy page stays quick.
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_LEADER = re.compile(r"[.·…_]{4,}|…{2,}")
_WHITE = (255, 255, 255, 255)


@dataclass(frozen=True)
class _Box:
    left: float
    top: float
    right: float
    bottom: float
    shape: Shape

    def holds(self, word: PageWord) -> bool:
        return (
            self.left <= (word.left + word.right) / 2 <= self.right and self.top <= word.middle <= self.bottom
        )


def pictured_share(drawn: Drawn) -> float:
    def area(corners: list[complex]) -> float:
        return abs((diagonal := corners[1] - corners[0]).real * diagonal.imag)

    return sum(area(shape.points) for shape in drawn.shapes if shape.is_picture) / (area(drawn.corners) or 1)


def seen_on(drawn: Drawn, is_scan: bool) -> list[Page]:
    """A page for each way up that its text stands, the commonest first. Slanting text is a watermark."""
    sides: dict[int, list[Run]] = defaultdict(list)
    for run in drawn.runs:
        quarters = cmath.phase(run.ink.direction) / (math.pi / 2)
        is_shown = run.ink.is_painted or is_scan
        if abs(quarters - round(quarters)) < 0.15 and is_shown and run.ink.size >= _SMALLEST_SIZE:
            sides[round(quarters) % 4].append(run)
    return [_upright(drawn, runs) for runs in sorted(sides.values(), key=len, reverse=True)]


def _upright(drawn: Drawn, runs: list[Run]) -> Page:
    direction = sum(run.ink.direction for run in runs)  # Also straightens a scan.
    turn = abs(direction) / direction
    corners = [(corner * turn).conjugate() for corner in drawn.corners]
    origin = complex(min(each.real for each in corners), min(each.imag for each in corners))

    def place(point: complex) -> complex:
        return (point * turn).conjugate() - origin

    paper, *boxes = (_box(shape, place) for shape in (Shape(drawn.corners), *drawn.shapes))
    level, upright = _rules(boxes, place)
    bands: dict[int, list[_Box | RuledLine]] = defaultdict(list)
    for box in boxes:
        for band in range(int(max(box.top, 0) // _BAND), int(min(box.bottom, paper.bottom) // _BAND) + 1):
            bands[band].append(box)
    for rule in level:
        bands[int(rule.at // _BAND)].append(rule)
    words, struck, bullets = [], set(), {}
    withdrawn: PageWord | None = None
    for run, word in _words(runs, place):
        near = [each for at in {word.middle - 5, word.middle + 5} for each in bands[int(at // _BAND)]]
        shapes = [each for each in near if isinstance(each, _Box)]
        strikes = {each for each in near if isinstance(each, RuledLine) and _strikes(each, word)}
        struck |= strikes
        if withdrawn and 0 <= word.left - withdrawn.right < word.size and word.baseline == withdrawn.baseline:
            # It takes the struck word's room, which would otherwise look like the gap between two cells.
            word = replace(withdrawn, text=word.text, right=word.right, is_bold=word.is_bold)
        withdrawn = word if strikes else None
        if paper.holds(word) and not strikes and not _is_covered(run, word, shapes, drawn.is_artwork):
            words.append(word)
            for box in (box for box in shapes if _is_bullet(box, word)):
                bullets[round(box.left), round(box.top)] = replace(
                    word, text="•", left=box.left, right=box.right
                )
    words = list({(word.text, round(word.left), round(word.baseline)): word for word in words}.values())
    return Page(
        words + list(bullets.values()), [each for each in level if each not in struck], upright, paper.right
    )


def _box(shape: Shape, place: Callable[[complex], complex]) -> _Box:
    points = list(map(place, shape.points))
    across, down = [point.real for point in points], [point.imag for point in points]
    return _Box(min(across), min(down), max(across), max(down), shape)


def _rules(
    boxes: Iterable[_Box], place: Callable[[complex], complex]
) -> tuple[list[RuledLine], list[RuledLine]]:
    """A rule is drawn as a stroke, or as a thin filled box."""
    level, upright = [], []
    for box in boxes:
        is_thin = min(box.right - box.left, box.bottom - box.top) <= THICKEST_RULE
        strokes = []
        if is_thin and not box.shape.is_picture:
            strokes = [box]
        elif box.shape.is_stroked:
            strokes = [_box(Shape(list(ends)), place) for ends in pairwise(box.shape.points)]
        for each in strokes:
            width, height = each.right - each.left, each.bottom - each.top
            if height <= THICKEST_RULE < width:
                level.append(RuledLine((each.top + each.bottom) / 2, each.left, each.right))
            elif width <= THICKEST_RULE < height:
                upright.append(RuledLine((each.left + each.right) / 2, each.top, each.bottom))
    return level, upright


def _words(runs: list[Run], place: Callable[[complex], complex]) -> Iterator[tuple[Run, PageWord]]:
    usual = statistics.median(run.ink.size for run in runs)
    for is_dot, group in groupby(zip(runs, _cell_gaps(runs), strict=True), lambda pair: pair[0].text == "."):
        kept = list(group)
        for run, gap in () if is_dot and len(kept) > 3 else kept:
            start, size, text = place(run.start), run.ink.size, _tidy(run.text)
            if not run.ink.is_painted:  # OCR only estimates sizes, and puts a space after each word.
                size, gap = (usual if 0.5 < size / usual < 1.3 else round(size)), _WIDE_GAP
                text = text.strip("|")  # What is left of a rule.
            word = PageWord("", start.real, start.real + run.length, start.imag, size, run.ink.is_bold)
            yield from ((run, each) for each in _around_leader(text, word, run.follows_space, gap))


def _cell_gaps(runs: list[Run]) -> Iterator[float]:
    """For each run, the gap before it that would part two cells, in ems."""
    gaps = [
        0.0,
        *((abs(after.start - run.start) - run.length) / after.ink.size for run, after in pairwise(runs)),
    ]
    narrow = [run.follows_space for run, gap in zip(runs, gaps, strict=True) if 0.15 < gap < 0.6]
    draws_spaces = 2 * sum(narrow) > len(narrow)
    for at, (run, gap) in enumerate(zip(runs, gaps, strict=True)):
        near = (each for each in range(max(at - 3, 0), min(at + 4, len(runs))) if each != at)
        is_even = gap > 0.4 and any(
            runs[each].follows_space and abs(gaps[each] - gap) < 0.04 for each in near
        )
        before = runs[at - 1].ink
        if is_even and (gap < _WIDE_GAP or any(each.text[0].islower() for each in runs[at - 1 : at + 1])):
            yield 3  # The line is stretched to the margin.
        elif run.follows_space:
            yield _WIDE_GAP
        elif not draws_spaces:
            yield 0.9
        else:
            # A gap with no space parts cells, however narrow. But PDFium loses a space between two styles.
            yield 0.2 if (before.font, before.colour) == (run.ink.font, run.ink.colour) else 0.5


def _around_leader(text: str, word: PageWord, follows_space: bool, gap: float) -> Iterator[PageWord]:
    """A row of dots leads the eye across a gap, and says nothing."""
    first, *others = _LEADER.split(text)
    share = (word.right - word.left) / max(len(text), 1)
    if first:
        right = word.left + share * len(first)
        yield replace(word, text=first, right=right, follows_space=follows_space, cell_gap=gap)
    if rest := " ".join(others).strip():
        yield replace(word, text=rest, left=word.right - share * len(rest), cell_gap=0.2)


def _tidy(text: str) -> str:
    # Normalising everything would also turn "m²" into "m2".
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return re.sub("[\u00ad\u2010]$", "-", text).replace("\u00ad", "")


def _strikes(rule: RuledLine, word: PageWord) -> bool:
    is_through = 0.15 * word.size < word.baseline - rule.at < 0.5 * word.size
    return (
        is_through and min(rule.end, word.right) - max(rule.start, word.left) > (word.right - word.left) / 2
    )


def _is_covered(run: Run, word: PageWord, shapes: list[_Box], is_artwork: bool) -> bool:
    """Whether it is clear, has the colour of all that is behind it, or has a patch laid over it."""
    if not run.ink.is_painted:
        return False
    areas = (box for box in shapes if box.bottom - box.top > 0.6 * word.size)
    around = [box for box in areas if box.holds(word) and (box.shape.fill or box.shape.is_picture)]
    behind = {box.shape.fill for box in around} or {_WHITE}
    is_patched = any(
        box.shape.is_opaque
        and box.shape.order > run.ink.order
        and box.bottom - box.top < 3 * word.size
        and box.left - 1 <= word.left < word.right <= box.right + 1
        for box in around
    )
    return is_patched or run.ink.colour[3] == 0 or (behind == {run.ink.colour} and not is_artwork)


def _is_bullet(box: _Box, word: PageWord) -> bool:
    """Browsers draw a list's bullets as shapes."""
    width, height = box.right - box.left, box.bottom - box.top
    is_dot = 0.15 * word.size < width < 0.5 * word.size and 0.8 < height / width < 1.25
    is_before = 0 < word.left - box.right < 1.5 * word.size
    return is_dot and is_before and abs((box.top + box.bottom) / 2 - word.middle) < 0.25 * word.size

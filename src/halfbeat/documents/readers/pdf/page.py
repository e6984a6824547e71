"""Words, lines and rules, by where they stand. Lengths are in points, and y grows down the page."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from halfbeat.documents.lines import BULLET
from halfbeat.documents.readers.cells import Grid
from halfbeat.documents.readers.raised import lowered, raised

HEADING_SCALE = 1.12
LIST_MARKER = re.compile(rf"{BULLET.pattern}|[-–*o·§\ue000-\uf8ff]|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)]")


@dataclass(frozen=True)
class PageWord:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    follows_space: bool = False
    cell_gap: float = 1.0  # A wider gap before it, in ems, parts two cells.
    grid: Grid | None = None  # A ruled table stands in the text as one word.

    @property
    def middle(self) -> float:
        return self.baseline - 0.3 * self.size


@dataclass(frozen=True)
class RuledLine:
    """A level line at y = `at`, or an upright one at x = `at`."""

    at: float
    start: float
    end: float


@dataclass(frozen=True)
class Page:
    words: list[PageWord]
    level_rules: list[RuledLine]
    upright_rules: list[RuledLine]
    width: float


@dataclass(frozen=True, eq=False)
class Line:
    words: Sequence[PageWord]
    page: int = 0
    column: int = 0  # Lines with the same page and column stand below each other.
    edge: float = 0  # Where its column's text must wrap.
    has_rule_above: bool = False

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @cached_property
    def size(self) -> float:
        return usual_size(self.words)

    @cached_property
    def baseline(self) -> float:
        return next(word.baseline for word in self.words if word.size == self.size)

    @property
    def is_bold(self) -> bool:
        return all(word.is_bold for word in self.words if any(map(str.isalnum, word.text)))

    @cached_property
    def text(self) -> str:
        text, before = "", None
        for word in self.words:
            is_near = before and not word.follows_space and word.left - before.right < 0.15 * word.size
            # Measured from the word that it hangs on, since a line may mix sizes.
            base = (
                before if before and before.size > word.size else max(self.words, key=lambda each: each.size)
            )
            is_raised = word.size < 0.9 * base.size and word.baseline < base.baseline - 0.15 * base.size
            text += ("" if is_near else " ") + (raised(word.text) if is_raised else word.text)
            before = word
        return " ".join(lowered(text).split())

    @cached_property
    def cells(self) -> list["Line"]:
        """Its stretches between wide gaps. A bullet or a currency sign belongs to what follows it."""
        runs = [[self.words[0]]]
        for word in self.words[1:]:
            last = runs[-1][-1]
            is_marker = len(runs[-1]) == 1 and (
                last.text in ("$", "€", "£")
                or (LIST_MARKER.fullmatch(last.text) and word.left - last.right < 3 * word.size)
            )
            is_apart = word.left - last.right > word.cell_gap * max(word.size, last.size)
            if (is_apart and not is_marker) or word.grid or last.grid:
                runs.append([])
            runs[-1].append(word)
        return [replace(self, words=run) for run in runs]

    def drop_from(self, above: "Line") -> float | None:
        """How far below that line it stands, in ems, unless it is on another page or in another column."""
        if (self.page, self.column) != (above.page, above.column):
            return None
        return (self.baseline - above.baseline) / max(self.size, above.size)


def usual_size(words: Iterable[PageWord]) -> float:
    characters: Counter[float] = Counter()
    for word in words:
        characters[word.size] += len(word.text)
    return max(sorted(characters, reverse=True), key=characters.__getitem__, default=0)


def to_lines(words: Iterable[PageWord], page: int = 0) -> list[Line]:
    """From the top down. A raised or lowered word joins the line of the larger word that it touches."""
    rows: list[list[PageWord]] = []
    for word in sorted(words, key=lambda each: each.baseline):
        if not rows or word.baseline - rows[-1][0].baseline > 0.25 * min(word.size, rows[-1][0].size):
            rows.append([])
        rows[-1].append(word)
    for at, row in enumerate(rows):
        for other in (*rows[at + 1 : at + 3], *rows[max(at - 1, 0) : at]):
            if row and other and other[0].baseline - row[0].baseline < max(each.size for each in other):
                hanging = _hanging(row, other)
                other += hanging
                row[:] = [word for word in row if word not in hanging]
    return [Line(sorted(row, key=lambda word: word.left), page) for row in rows if row]


def _hanging(row: list[PageWord], other: list[PageWord]) -> list[PageWord]:
    largest = max(word.size for word in other)
    return [
        word
        for word in row
        if word.size < 0.9 * largest
        and any(
            word.size < 0.9 * host.size
            and -0.3 * host.size < host.baseline - word.baseline < 0.65 * host.size
            and max(word.left - host.right, host.left - word.right) < 0.5 * host.size
            for host in other
        )
    ]

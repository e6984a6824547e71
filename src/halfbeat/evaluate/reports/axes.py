"""A plot's frame. Places are percentages, so that a plot takes any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from halfbeat.evaluate.reports.markup import Markup, tag
from halfbeat.evaluate.reports.words import digits

Point = tuple[float, float]
MOST_TICKS = 5
WIDE_RATIO = 25  # Values further apart than this get a logarithmic axis.


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def over(cls, values: Sequence[float], wide: float = WIDE_RATIO) -> "Axis":
        low, high = min(values), max(values)
        return cls(low / 1.5, high * 1.5, True) if 0 < low < high / wide else cls(0, high * 1.12 or 1)

    def share(self, value: float) -> float:
        """From 0 to 100 along the axis."""
        if not self.logarithmic:
            return 100 * (value - self.low) / (self.high - self.low)
        return 100 * math.log(max(value, self.low / 10) / self.low) / math.log(self.high / self.low)

    def ticks(self, most: int = MOST_TICKS) -> list[float]:
        top = math.floor(math.log10(self.high))
        if not self.logarithmic:
            steps = (each * 10.0**power for power in (top - 1, top) for each in (1, 2, 5))
            step = next(step for step in steps if self.high / step < most)
            return [step * count for count in range(int(self.high / step + 1e-9) + 1)]
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            powers = range(math.floor(math.log10(self.low)), top + 1)
            ticks = [each * 10.0**power for power in powers for each in multiples]
            if len(ticks := [tick for tick in ticks if self.low <= tick <= self.high]) <= most:
                break
        return ticks[:: math.ceil(len(ticks) / most) or 1]


def short(number: float) -> str:
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if number >= size:
            return digits(number / size, ".3g" if number >= 100 * size else ".2g") + letter
    return digits(number, ".3g")


def percent(share: float) -> str:
    return f"{share:.2f}%"


@dataclass(frozen=True)
class Frame:
    across: Axis
    up: Axis

    def x(self, value: float) -> str:
        return percent(self.across.share(value))

    def y(self, value: float) -> str:
        return percent(100 - min(max(self.up.share(value), 0), 100))

    def line(self, classes: str, start: Point, end: Point) -> Markup:
        (x1, y1), (x2, y2) = start, end
        return tag("line", classes, x1=self.x(x1), y1=self.y(y1), x2=self.x(x2), y2=self.y(y2))

    def path(self, classes: str, points: Iterable[Point]) -> Markup:
        """Cut off at the frame."""
        places = " ".join(f"{self.across.share(x):.2f},{100 - self.up.share(y):.2f}" for x, y in points)
        line = tag("polyline", classes, points=places)
        return tag("svg", "", line, viewBox="0 0 100 100", preserveAspectRatio="none")

    def at(self, point: Point, *children: str) -> Markup:
        """Its children are drawn in pixels around the point."""
        return tag("svg", "spot", *children, x=self.x(point[0]), y=self.y(point[1]))

    def drawn(self, marks: Iterable[str], across: str, up: str) -> Markup:
        parts = []
        for tick in self.up.ticks(MOST_TICKS + 2):
            parts.append(self.line("rule", (self.across.low, tick), (self.across.high, tick)))
            parts.append(tag("text", "end", short(tick), x=-8, y=self.y(tick), dy=4))
        for tick in self.across.ticks():
            parts.append(self.line("rule", (tick, self.up.low), (tick, self.up.high)))
            parts.append(tag("text", "middle", short(tick), x=self.x(tick), y="100%", dy=18))
        across += ", log scale" * self.across.logarithmic
        up += ", log scale" * self.up.logarithmic
        parts += [tag("text", "middle", across, x="50%", y="100%", dy=38), tag("text", "", up, x=-38, y=-14)]
        plot = tag("svg", "", *parts, *marks, role="img", aria_label=f"{up} against {across}")
        return tag("div", "plot", plot)

"""The three plots, as inline SVG that is styled by classes alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from halfbeat.evaluate.reports.axes import Axis, Frame, percent, short
from halfbeat.evaluate.reports.markup import Markup, tag
from halfbeat.evaluate.reports.report import Report
from halfbeat.evaluate.reports.words import digits
from halfbeat.routing.analysis import Fit, Range

COLOURS = 7
# Models differ in shape as well as in colour.
SHAPES = (
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "M-4-4h8v8h-8z",
    "M0-5.5L5.5 4h-11z",
    "M0-5.5L5.5 0L0 5.5L-5.5 0z",
    "M0 5.5L5.5-4h-11z",
)


def colour(report: Report, model: str) -> str:
    return f"model-{report.profile.models.index(model) % COLOURS}"


def key(report: Report, model: str) -> Markup:
    """The model's name beside its mark."""
    mark = tag("svg", "key", _mark(report, model), viewBox="-7 -7 14 14", aria_hidden="true")
    return tag("span", "named", mark, model)


def latency_plot(report: Report) -> Markup | None:
    if not (points := [(one, one.p50_ms.value) for one in report.with_context if one.p50_ms.value]):
        return None
    times = [ms for one, p50 in points for ms in (p50, one.p95_ms.value) if ms]
    frame = Frame(Axis.over([one.context_tokens for one, _ in points]), Axis.over([*times, report.budget_ms]))
    left, right, budget = frame.across.low, frame.across.high, report.budget_ms
    marks = [tag("rect", "late", width="100%", height=frame.y(budget))]
    marks.append(frame.line("budget", (left, budget), (right, budget)))
    for fit in report.fits.values():
        marks += _curve(report, frame, fit)
    for one, p50 in points:
        tokens, paint = one.context_tokens, colour(report, one.model)
        if one.p50_ms.low is not None:
            high = one.p50_ms.high or frame.up.high
            marks.append(frame.line(f"interval {paint}", (tokens, one.p50_ms.low), (tokens, high)))
        if p95 := one.p95_ms.value:
            marks.append(frame.at((tokens, p95), tag("path", f"tail {paint}", d="M-6 0h12")))
        said = f"{one.model}: {p50:,.0f} ms at {tokens:,} tokens"
        marks.append(frame.at((tokens, p50), _mark(report, one.model, said)))
    for crossing in report.crossings:
        if crossing.tokens and (place := crossing.tokens.value) and left <= place <= right:
            ms = report.fits[crossing.quicker].curve.at(place)
            said = f"{crossing.quicker} and {crossing.slower} cross at {place:,.0f} tokens"
            if frame.up.low <= ms <= frame.up.high:
                marks.append(frame.at((place, ms), tag("circle", "crossing", tag("title", "", said), r=8)))
    label = f"{budget:,.0f} ms budget"
    marks.append(tag("text", "budget end", label, x="100%", dx=-4, y=frame.y(budget), dy=-6))
    return frame.drawn(marks, "Prompt tokens", "Latency in ms")


def cost_plot(report: Report) -> Markup | None:
    points = [
        (one, (1000 * one.cost_usd.value, one.f1.value))
        for one in report.with_context
        if one.cost_usd.value is not None and one.f1.value is not None
    ]
    if not points:
        return None
    best = max(one.f1.high or f1 for one, (_, f1) in points)
    frame = Frame(Axis.over([cost for _, (cost, _) in points], wide=8), Axis(0, min(best * 1.2, 1) or 1))
    marks = []
    for model in dict.fromkeys(one.model for one, _ in points):
        own, paint = [(one, point) for one, point in points if one.model == model], colour(report, model)
        marks.append(frame.path(f"trail {paint}", (point for _, point in own)))
        for one, (cost, f1) in own:
            if one.f1.low is not None and one.f1.high is not None:
                marks.append(frame.line(f"interval {paint}", (cost, one.f1.low), (cost, one.f1.high)))
            said = f"{model} at {one.context_tokens:,} tokens: F1 {f1:.3f}, ${digits(cost / 1000)} a query"
            marks.append(frame.at((cost, f1), _mark(report, model, said)))
    labelled: list[tuple[float, float]] = []
    for one, point in reversed(points):  # Where labels would collide, the longer prompt keeps its own.
        x, y = frame.across.share(point[0]), frame.up.share(point[1])
        if all(abs(x - other_x) > 12 or abs(y - other_y) > 5 for other_x, other_y in labelled):
            labelled.append((x, y))
            marks.append(frame.at(point, tag("text", "label", short(one.context_tokens), x=6, y=-7)))
    return frame.drawn(marks, "Dollars for 1,000 queries", "Token F1")


def range_plot(report: Report, ranges: Sequence[Range]) -> Markup:
    """A bar along the lengths in the winner's colour, pale where that model was not measured."""
    edges = [fit.shortest for fit in report.fits.values()] + [one.start for one in ranges[1:]]
    axis = Axis(min(edges) / 3, report.analysis.horizon, logarithmic=True)

    def bar(classes: str, start: float, end: float, y: int = 0, height: int = 26) -> Markup:
        left, right = (max(axis.share(tokens), 0) for tokens in (start, end))
        return tag("rect", classes, x=percent(left), width=percent(max(right - left, 0)), y=y, height=height)

    parts = []
    for one in ranges:
        fit, paint = report.fits[one.model], colour(report, one.model)
        parts.append(bar(f"guessed {paint}", one.start, one.end + 1))
        parts.append(bar(f"won {paint}", max(one.start, fit.shortest), min(one.end + 1, fit.longest)))
        if not one.fits:
            parts.append(bar("missed", one.start, one.end + 1, y=28, height=3))
    for tick in axis.ticks():
        x = percent(axis.share(tick))
        parts.append(tag("line", "notch", x1=x, x2=x, y1=26, y2=34))
        parts.append(tag("text", "middle", short(tick), x=x, y=47))
    return tag("svg", "band", *parts, aria_hidden="true")


def _mark(report: Report, model: str, title: str = "") -> Markup:
    shape = SHAPES[report.profile.models.index(model) % len(SHAPES)]
    return tag("path", f"mark {colour(report, model)}", title and tag("title", "", title), d=shape)


def _curve(report: Report, frame: Frame, fit: Fit) -> Iterator[Markup]:
    spaced = np.geomspace if frame.across.logarithmic else np.linspace
    for classes, start, end in (
        ("curve beyond", frame.across.low, fit.shortest),
        ("curve", fit.shortest, fit.longest),
        ("curve beyond", fit.longest, min(frame.across.high, report.reach(fit.model))),
    ):
        if start < end:
            points = ((tokens, fit.curve.at(tokens)) for tokens in spaced(start, end, 40).tolist())
            yield frame.path(f"{classes} {colour(report, fit.model)}", points)

"""A report's tables. A cell is a figure and its interval, either of which may be empty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from halfbeat.evaluate.reports.report import Report
from halfbeat.evaluate.reports.words import digits
from halfbeat.routing.summaries import Figure, Summary

Cell = tuple[str, str]
_EMPTY = "-", ""


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def grids(report: Report) -> list[Grid]:
    def ms(one: Summary, figure: Figure) -> Cell:
        # A percentile that failures reach has no value.
        return ("never", "") if figure.value is None and one.failures else _cell(figure, "{:,.0f}".format)

    def recall(one: Summary) -> Cell:
        return _cell(report.analysis.recall.get(one.context_tokens, Figure()), "{:.2f}".format)

    def asked(one: Summary) -> Cell:
        if one.samples == 1 and not one.failures:
            return _EMPTY
        return f"{one.samples:,}", f"{one.failures:,} failed" if one.failures else ""

    speed: dict[str, Callable[[Summary], Cell]] = {
        "n": asked,
        "Read": lambda one: _cell(Figure(one.read_tokens), "{:,.0f}".format),
        "P50": lambda one: ms(one, one.p50_ms),
        "P95": lambda one: ms(one, one.p95_ms),
        "First token": lambda one: ms(one, one.first_token_ms),
    }
    quality: dict[str, Callable[[Summary], Cell]] = {
        "Recall": recall,
        "F1": lambda one: _cell(one.f1, "{:.3f}".format, "{:.2f}".format),
        "Exact": lambda one: _cell(one.exact, "{:.3f}".format, "{:.2f}".format),
        "$ a query": lambda one: _dollars(one.cost_usd),
    }
    found = _grid(report, "Latency in ms", speed), _grid(report, "Quality and cost", quality)
    return [grid for grid in found if len(grid.header) > 2]


def _grid(report: Report, title: str, columns: Mapping[str, Callable[[Summary], Cell]]) -> Grid:
    """Without the columns that the profile has nothing for."""
    lengths = (f"{one.context_tokens:,}" if one.context_tokens else "none" for one in report.summaries)
    cells = {"Model": [(one.model, "") for one in report.summaries], "Tokens": [(n, "") for n in lengths]}
    for name, cell in columns.items():
        if set(column := list(map(cell, report.summaries))) != {_EMPTY}:
            cells[name] = column
    return Grid(title, list(cells), list(zip(*cells.values(), strict=True)))


def _cell(figure: Figure, spell: Callable[[float], str], end: Callable[[float], str] | None = None) -> Cell:
    if figure.value is None:
        return _EMPTY
    if figure.low is None:
        return spell(figure.value), ""
    end = end or spell
    return spell(figure.value), f"({end(figure.low)}–{'never' if figure.high is None else end(figure.high)})"


def _dollars(figure: Figure) -> Cell:
    """Its interval is relative, since the ends would be mostly zeros."""
    if not figure.value or figure.low is None or figure.high is None:
        return _cell(Figure(figure.value), digits)
    margin = max(figure.high - figure.value, figure.value - figure.low)
    return digits(figure.value), f"(±{margin / figure.value:.1%})"

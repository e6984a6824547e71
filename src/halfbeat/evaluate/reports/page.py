"""A report as HTML: a part for the console, or a whole page that needs no other file."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from halfbeat.errors import InputError
from halfbeat.evaluate.reports import plots, words
from halfbeat.evaluate.reports.grids import Grid, grids
from halfbeat.evaluate.reports.markup import Markup, tag
from halfbeat.evaluate.reports.report import Report
from halfbeat.routing.analysis import Range

STYLE = Path(__file__).with_name("report.css")
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Benchmark · halfbeat</title>
"""


def page(report: Report) -> str:
    body = tag("body", "report-page", article(report))
    return f"{_HEAD}<style>\n{STYLE.read_text(encoding='utf-8')}</style>\n{body}\n</html>\n"


def save_page(report: Report, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # It might be the profile itself.
        raise InputError(f"The report is a web page, and {path} is not named as one. End the name in .html.")
    write(path, page(report))


def write(path: Path, text: str, encoding: str = "utf-8") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding=encoding, newline="")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error


def article(report: Report) -> Markup:
    """It has no inline style or script, which the console would block."""
    about = (tag("p", "", line) for line in words.about(report))
    rules = [_rule(report, title, ranges) for title, ranges in words.rules(report).items()]
    figures = (
        _figure(
            report,
            "Latency against context",
            plots.latency_plot(report),
            "Marks are measured medians; a bar is a 95% interval and a dash a P95, where the profile has "
            "samples. Curves are fitted, and dashed where extrapolated. A ring is a crossing.",
        ),
        _figure(
            report,
            "Quality against cost",
            plots.cost_plot(report),
            "Up and to the left is better. Labels are prompt lengths. A model of unknown cost is left out.",
        ),
    )
    findings = (
        tag("section", "", tag("h3", "", title), tag("ul", "", *(tag("li", "", line) for line in lines)))
        for title, lines in words.findings(report).items()
    )
    return tag(
        "article",
        "report",
        tag("header", "", tag("h2", "", "Which model, at which length"), *about),
        tag("div", "pair", *rules),
        tag("div", "pair", *filter(None, figures)),
        tag("div", "findings", *findings),
        tag("div", "pair", *(_table(report, grid) for grid in grids(report))),
    )


def _rule(report: Report, title: str, ranges: Sequence[Range]) -> Markup:
    def item(one: Range) -> Markup:
        winner = tag("b", "", plots.key(report, one.model))
        caveats = tag("small", "" if one.fits else "over", "; ".join(words.caveats(report, one)))
        return tag("li", "", winner, tag("span", "stretch", words.stretch(one)), caveats)

    caption = tag("small", "", "By prompt length, from the fitted curves. Pale is extrapolated.")
    band = plots.range_plot(report, ranges)
    return tag("section", "card", tag("h3", "", title), caption, band, tag("ol", "", *map(item, ranges)))


def _figure(report: Report, title: str, plot: Markup | None, caption: str) -> Markup | None:
    if not plot:
        return None
    legend = tag("p", "legend", *(plots.key(report, model) for model in report.profile.models))
    return tag("figure", "card", tag("h3", "", title), legend, plot, tag("figcaption", "", caption))


def _table(report: Report, grid: Grid) -> Markup:
    head = tag("thead", "", tag("tr", "", *(tag("th", "", name, scope="col") for name in grid.header[1:])))
    bodies = []
    for model, group in groupby(grid.rows, key=lambda row: row[0][0]):
        rows = [[tag("td", "", figure, tag("small", "", ends)) for figure, ends in row[1:]] for row in group]
        rows.insert(0, [tag("th", "", plots.key(report, model), scope="rowgroup", colspan=len(rows[0]))])
        bodies.append(tag("tbody", "", *(tag("tr", "", *cells) for cells in rows)))
    table = tag("table", "", head, *bodies)
    table = tag("div", "scroll", table, tabindex=0, role="region", aria_label=grid.title)
    return tag("section", "card", tag("h3", "", grid.title), table)

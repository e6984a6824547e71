"""A report in a terminal."""

import json
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Column, Table

from halfbeat.evaluate.reports import words
from halfbeat.evaluate.reports.grids import Grid, grids
from halfbeat.evaluate.reports.report import Report
from halfbeat.routing.analysis import Range
from halfbeat.values.text import printable


def show(report: Report, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(report.as_json()))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(*map(printable, words.about(report)), sep="\n")
    for grid in grids(report):
        console.print(f"\n{grid.title}", style="bold")
        console.print(_table(grid))

    def rule(one: Range) -> str:
        return "; ".join([f"{words.stretch(one)}: {one.model}", *words.caveats(report, one)])

    rules = {
        f"{title}, by the fitted curves": [*map(rule, each)] for title, each in words.rules(report).items()
    }
    for title, lines in (words.findings(report) | rules).items():
        console.print(f"\n{title}", style="bold")
        for line in lines:
            console.print(f"  {printable(line)}", soft_wrap=True)


def _table(grid: Grid) -> Table:
    """A model's name goes above its lengths and an interval under its figure, to keep within 80 columns."""
    columns = (Column(name, justify="right", overflow="fold") for name in grid.header[2:])
    first = Column("Model, tokens", overflow="fold")
    table = Table(
        first, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for model, rows in groupby(grid.rows, key=lambda row: row[0][0]):
        table.add_row(printable(model), style="bold")
        for _model, (tokens, _), *cells in rows:
            table.add_row(f"{tokens:>9}", *(f"{figure}\n{interval}".rstrip() for figure, interval in cells))
    return table

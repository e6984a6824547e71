from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson


def log(
    part: Annotated[Literal["delay", "kills", "outage", "size", "groups"], Argument(help="What to measure.")],
    count: Annotated[
        int | None,
        Option(min=1, help="Pairs of turns, kills, seconds or calls.", show_default="15, 50, 60 or 100,000"),
    ] = None,
    postgres: Annotated[bool, Option("--postgres", help="For size: PostgreSQL in place of SQLite.")] = False,
    folder: Annotated[
        Path | None, Option(help="For size: keep the SQLite log there, or use the one that is there.")
    ] = None,
    split: Annotated[Literal["test", "tune"], Option(help="For groups.")] = "test",
    as_json: AsJson = False,
) -> None:
    """What the call log costs a call, what it survives, and how it does when large."""
    from halfbeat.evaluate.machine import machine
    from halfbeat.lab.bench.call_log import delay, groups, size, survival

    parts = {
        "delay": lambda: delay.bench_delay(count or 15),
        "kills": lambda: survival.bench_kills(count or 50),
        "outage": lambda: survival.bench_outage(count or 60),
        "size": lambda: size.bench_size(count or 100_000, postgres, folder),
        "groups": lambda: groups.bench_groups(split),
    }
    show_report(parts[part]() | {"machine": machine()}, as_json)

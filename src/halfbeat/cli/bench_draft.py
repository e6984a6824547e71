from typing import Annotated, Literal

from typer import Argument, Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config
from halfbeat.errors import SettingError


def draft(
    part: Annotated[
        Literal["decoding", "short", "uncached", "deadlines", "complaints"], Argument(help="What to measure.")
    ] = "decoding",
    count: Annotated[int, Option(min=1, help="At most this many prompts.")] = 30,
    tokens: Annotated[int, Option(min=2, help="Of each reply at most, for decoding and uncached.")] = 64,
    ways: Annotated[
        list[str] | None,
        Option("--way", help="verified, adapter or instant. Repeatable.", show_default="all"),
    ] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """What the planner's drafter gains, on prompts that it has not seen."""
    from halfbeat.lab.bench.draft import complaints, deadlines, decoding
    from halfbeat.models.catalog import Catalog
    from halfbeat.settings import load_settings

    if unknown := set(ways or ()) - decoding.WAYS.keys():
        raise SettingError(f"There is no way {min(unknown)!r}. Use: {', '.join(decoding.WAYS)}.")
    planner = Catalog(load_settings(config)).planner
    parts = {
        "decoding": lambda: decoding.bench_decoding(planner, count, tokens, ways or list(decoding.WAYS)),
        "short": lambda: decoding.bench_short(planner, count),
        "uncached": lambda: decoding.bench_uncached(planner, count, tokens),
        "deadlines": lambda: deadlines.bench_deadlines(planner, count),
        "complaints": lambda: complaints.bench_complaints(planner, count),
    }
    show_report(parts[part](), as_json)

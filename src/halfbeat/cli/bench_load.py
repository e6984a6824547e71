from typing import Annotated, Literal

from typer import Argument, Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config


def load(
    part: Annotated[
        Literal["calls", "speech", "overload", "soak", "sizes", "garbage"], Argument(help="What to measure.")
    ] = "calls",
    budget_ms: Annotated[int, Option(min=1, help="For the calls' voice-to-voice P95.")] = 1_000,
    at_once: Annotated[
        list[int] | None,
        Option(min=1, max=256, help="How many to try. Repeatable.", show_default="more until it fails"),
    ] = None,
    seconds: Annotated[int, Option(min=1, max=7_200, help="How long each try lasts.")] = 30,
    count: Annotated[
        int, Option(min=1, max=100_000, help="Of bad requests and events, for garbage.")
    ] = 10_000,
    batching: Annotated[bool, Option(help="For speech: denoise different streams' blocks together.")] = True,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """How many callers a server of its own, on loopback, carries within a budget."""
    from halfbeat.lab.bench.load import capacity, garbage, sizes, soak
    from halfbeat.settings import load_settings

    settings, counts = load_settings(config), sorted(at_once or [])
    parts = {
        "calls": lambda: capacity.bench_calls(settings, counts, seconds, budget_ms),
        "speech": lambda: capacity.bench_streams(settings, counts, seconds, batching),
        "overload": lambda: capacity.bench_overload(settings, seconds),
        "soak": lambda: soak.bench_soak(settings, max(counts, default=3), seconds),
        "sizes": lambda: sizes.bench_sizes(settings),
        "garbage": lambda: garbage.bench_garbage(settings, count),
    }
    show_report(parts[part](), as_json)

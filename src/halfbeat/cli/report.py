import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from halfbeat.cli.options import AsJson, Config

Budget = Annotated[int, Option(min=1, max=86_400_000, help="How long a whole answer may take.")]
Prefer = Annotated[
    Literal["quality", "cost", "speed"] | None,
    Option(help="What decides among the models that fit.", show_default="routing.prefer"),
]


def report(
    profile: Annotated[Path, Argument(help="From `bench rag`, or a CSV of measurements.")],
    budget_ms: Budget = 1_500,
    prefer: Prefer = None,
    out: Annotated[Path | None, Option(help="Also write the report, with plots, to this .html file.")] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """A profile's measurements, crossings and budget limits, and which model wins where."""
    from halfbeat.evaluate.reports.page import save_page
    from halfbeat.evaluate.reports.report import Report
    from halfbeat.evaluate.reports.terminal import show
    from halfbeat.routing.profile import load_profile
    from halfbeat.settings import load_settings

    found = Report(load_profile(profile), budget_ms, prefer or load_settings(config).routing.prefer)
    if out:
        save_page(found, out)
        print(f"Wrote {out}.", file=sys.stderr)
    show(found, as_json)

from typing import Annotated, Literal

from typer import Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config
from halfbeat.errors import InputError


def formats(
    only: Annotated[list[str] | None, Option(help="A format to try. Repeatable.", show_default="all")] = None,
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    count: Annotated[int, Option(min=0, help="Questions for each format. 0 compares only the pieces.")] = 150,
    seed: Annotated[int, Option(min=0, help="Chooses the questions.")] = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Right replies from the same documents, saved in each format by LibreOffice and Chromium."""
    from halfbeat.lab.bench.answers.formats import bench_formats
    from halfbeat.lab.bench.answers.saved_as import FORMATS
    from halfbeat.lab.questions.sets import businesses
    from halfbeat.settings import load_settings

    if unknown := [name for name in only or () if name not in FORMATS]:
        raise InputError(f"There is no format named {unknown[0]}. Choose from {', '.join(FORMATS)}.")
    report = bench_formats(list(businesses(split)), only or list(FORMATS), count, seed, load_settings(config))
    show_report(report, as_json)

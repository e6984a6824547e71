from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config, Data


def fill(
    sets: Annotated[
        list[str] | None,
        Option(
            "--set",
            help="records, generated, or with --data: snips, snips-unseen, sgd, sgd-calls, bfcl. Repeatable.",
            show_default="records: model-written emails and invoices",
        ),
    ] = None,
    split: Annotated[Literal["test", "tune"], Option(help="Which part of each set.")] = "test",
    labelled: Annotated[Path | None, Option(help="Your own inputs and labels, as JSONL or CSV.")] = None,
    skeleton: Annotated[Path | None, Option(help="The skeleton for every row of the labelled file.")] = None,
    models: Annotated[
        list[str] | None, Option("--model", help="Repeatable.", show_default="worker and planner")
    ] = None,
    count: Annotated[
        int | None,
        Option(
            min=1, help="At most this many cases of each set.", show_default="1000, and 5 for the planner"
        ),
    ] = None,
    step_by_step: Annotated[
        bool, Option(help="Also give models that can chat a step-by-step prompt in place of the skeleton.")
    ] = True,
    data: Data = None,
    seed: Annotated[int, Option(min=0, help="Chooses the cases.")] = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Accuracy, validity, passes and latency of filling skeletons. --json adds every case."""
    from halfbeat.lab.bench.fill.run import bench_fill
    from halfbeat.lab.bench.fill.sets import chosen_sets
    from halfbeat.settings import load_settings

    chosen = chosen_sets(sets or [], split, data, labelled, skeleton, count, seed)
    show_report(bench_fill(chosen, models or [], load_settings(config), count, step_by_step), as_json)


def slots(
    count: Annotated[int, Option(min=1, help="How many inputs to write for.")] = 6,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """The planner's speed at five free-text slots: together, and one after another."""
    from halfbeat.lab.bench.free_text import bench_free_text
    from halfbeat.models.catalog import Catalog
    from halfbeat.settings import load_settings

    show_report(bench_free_text(Catalog(load_settings(config)).planner, count), as_json)

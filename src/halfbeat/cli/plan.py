import json
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from halfbeat.cli.options import AsJson, Config


def plan(
    task: Annotated[str, Argument(help="What to do, in plain words.")],
    input_file: Annotated[Path | None, Option("--input", help="A text file that the task is about.")] = None,
    model: Annotated[str, Option(help="The model that plans and writes.")] = "planner",
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Break a task into steps, give the narrow ones to the worker, and show who did what."""
    from halfbeat.documents.tables import read_text
    from halfbeat.models.catalog import Catalog
    from halfbeat.routing.plan import plan_and_fill
    from halfbeat.routing.router import Router
    from halfbeat.settings import load_settings

    source = read_text(input_file) if input_file else ""
    outcome = plan_and_fill(Router(Catalog(load_settings(config))), task, source, model)
    if as_json:
        print(json.dumps(outcome.as_json()))
        return
    print(f"Plan ({outcome.planned_by}, {outcome.planning_ms:,.0f} ms): {outcome.reasoning}")
    for result in outcome.results:
        step, timing = result.step, f"{result.start_ms:,.0f} to {result.end_ms:,.0f} ms"
        print(f"{step.number}. {step.kind.title()}: {step.text} ({result.model}, {timing})")
        print(textwrap.indent(result.shown, "   "))

import json
import textwrap
from dataclasses import asdict
from typing import Annotated

from typer import Argument

from halfbeat.cli.options import AsJson, Config, backend_for


def probe(
    model: Annotated[str, Argument(help="worker, planner or a configured endpoint.")],
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Tell whether a model honours a skeleton that it is only shown."""
    from rich.console import Console
    from rich.progress import track

    from halfbeat.tasks.probe import CASES, CHECKS, probe

    trying = probe(backend_for(model, config), can_chat=model != "worker")
    trials = list(track(trying, "Probing", len(CASES), console=Console(stderr=True), transient=True))
    passed = {check: sum(check not in trial.faults for trial in trials) for check in CHECKS}
    failures = [trial for trial in trials if trial.faults]
    if as_json:
        report = {"model": model, "honours": not failures, "cases": len(trials), "passed": passed}
        print(json.dumps(report | {"failures": list(map(asdict, failures))}))
        return
    for trial in failures:
        print(f"Failed: {trial.case}")
        print(*(f"  not {check}: {fault}" for check, fault in trial.faults.items()), sep="\n")
        print(textwrap.indent(trial.prompt, "  > "), textwrap.indent(trial.reply, "  < "), "", sep="\n")
    print(*(f"{check:<24}{count} of {len(trials)}" for check, count in passed.items()), sep="\n")
    if failures:
        print(
            f"{model} broke {len(failures)} of the skeletons. `fill` holds it to their shape or asks again."
        )
    else:
        print(f"{model} honours skeletons.")

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from halfbeat.cli.options import AsJson, Config
from halfbeat.cli.report import Prefer


def route(
    tokens: Annotated[int, Option(min=0, max=100_000_000, help="The length of the prompt.")],
    profile: Annotated[
        Path | None,
        Option(help="From `bench rag`, or a CSV of measurements.", show_default="the configured models"),
    ] = None,
    budget_ms: Annotated[float | None, Option(min=0, help="How long the whole answer may take.")] = None,
    prefer: Prefer = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Say which model should answer a question over so many tokens of passages, and why."""
    from halfbeat.routing.explain import explain
    from halfbeat.settings import load_settings

    settings = load_settings(config).updated({"routing": {"prefer": prefer}} if prefer else {})
    choice = explain(settings, profile, tokens, budget_ms)
    if as_json:
        print(json.dumps(choice.as_json()))
        return
    width = max(len(one.model) for one in choice.ranked)
    print(choice.reason, "", f"{'':<{width}}  {'ms':>9}  {'from':<8}{'F1':>5}  {'$ a query':>9}", sep="\n")
    for one in choice.ranked:
        f1 = "-" if one.quality is None or one.presumed else f"{one.quality:.3f}"
        cost = "-" if one.cost_usd is None else f"{one.cost_usd:.6f}"
        flags = "  too slow" * (one.ms > choice.budget_ms) + "  extrapolated" * one.extrapolated
        print(f"{one.model:<{width}}  {one.ms:>9,.0f}  {one.basis:<8}{f1:>5}  {cost:>9}{flags}")

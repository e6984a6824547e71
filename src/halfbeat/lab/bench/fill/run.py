"""Every model on every set, case by case, so that a busy moment slows them all alike."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.markup import escape
from rich.progress import track

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.fill import summary
from halfbeat.lab.bench.fill.attempts import Contestant
from halfbeat.lab.bench.fill.cases import AnyCase, Case, CaseResult
from halfbeat.lab.bench.fill.sets import Sets
from halfbeat.lab.bench.measures import Report
from halfbeat.routing.router import Router
from halfbeat.settings import Settings
from halfbeat.skeleton.written import has_written
from halfbeat.tools.backend import ToolCatalog

DEFAULT_MODELS = ("worker", "planner")
PLANNER_CASES = 5  # It writes a token at a time, and takes tens of seconds over a record.
_TABLES = ("accuracy", "on_the_same_cases", "by_confidence", "validity", "speed", "details")


def bench_fill(
    sets: Sets, models: Sequence[str], settings: Settings, count: int | None = None, in_steps: bool = True
) -> Report:
    """With no `count`, the planner gets only the first few cases of each set."""
    catalog = ToolCatalog(settings)
    router, contestants = Router(catalog), []
    for name in dict.fromkeys(models or DEFAULT_MODELS):
        contestants.append(Contestant(router.backend(name)))
        contestants[-1].warm()
        if name == router.name and _has_free_text(sets):  # Else its first such case would time the loading.
            Contestant(catalog.planner).warm()
        if in_steps and name in catalog.listings and "chat" in catalog.listings[name].abilities:
            contestants.append(Contestant(router.backend(name), in_steps=True))
    return compare(sets, contestants, {} if count else {"planner": PLANNER_CASES})


def _has_free_text(sets: Sets) -> bool:
    skeletons = (case.skeleton for cases in sets.values() for case in cases if isinstance(case, Case))
    return any(has_written(slot) for skeleton in skeletons for slot in skeleton.slots)


def compare(sets: Sets, contestants: Sequence[Contestant], most_cases: Mapping[str, int]) -> Report:
    tables: dict[str, list[Report]] = {name: [] for name in _TABLES}
    for name, cases in sets.items():
        has_fields = isinstance(cases[0], Case) and cases[0].wanted is not None
        entered = [contestant for contestant in contestants if has_fields or not contestant.in_steps]
        turns = [
            (case, contestant)
            for at, case in enumerate(cases)
            for contestant in entered
            if at < most_cases.get(contestant.backend.name, len(cases))
        ]
        outcomes: dict[str, list[CaseResult]] = {contestant.name: [] for contestant in entered}
        for case, contestant in track(turns, escape(name), console=Console(stderr=True)):
            outcomes[contestant.name].append(contestant.attempt(case))
        for model, own in outcomes.items():
            for table, rows in _rows(cases, own, [len(others) for others in outcomes.values()]).items():
                tables[table] += [{"set": name, "model": model, **row} for row in rows]
    return {"machine": machine(), **tables}


def _rows(
    cases: Sequence[AnyCase], outcomes: Sequence[CaseResult], counts: Sequence[int]
) -> dict[str, list[Report]]:
    shared = outcomes[: min(counts)]
    figures = summary.accuracy(shared) | summary.speed(shared)
    alike = {name: figures[name] for name in ("n", "all_right", "slot_f1", "p50_ms")}
    return {
        "accuracy": [] if outcomes[0].right is None else [summary.accuracy(outcomes)],
        "on_the_same_cases": [alike] if min(counts) < max(counts) else [],
        "by_confidence": summary.confidence_bands(outcomes),
        "validity": [summary.validity(outcomes)],
        "speed": [{"n": len(outcomes), **summary.speed(outcomes)}],
        "details": [*map(summary.detail, cases, outcomes)],
    }

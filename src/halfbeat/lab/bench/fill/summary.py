"""Outcomes as rows of figures. A figure that does not apply is None."""

import math
from collections.abc import Sequence
from itertools import pairwise

from halfbeat.lab.bench.fill.cases import AnyCase, CallCase, Case, CaseResult
from halfbeat.lab.bench.measures import Report, spread

CONFIDENCE_EDGES = (0, 0.5, 0.7, 0.9, 1)


def accuracy(outcomes: Sequence[CaseResult]) -> Report:
    rights = [outcome.right for outcome in outcomes if outcome.right is not None]
    tallies = [outcome.tally for outcome in outcomes]
    absent = sum(it.absent for it in tallies)
    return {
        "n": len(outcomes),
        "all_right": _share(sum(rights), len(rights)),
        "slot_f1": _share(2 * sum(it.right for it in tallies), sum(it.wanted + it.given for it in tallies)),
        "absent": absent,
        "absent_filled": _share(sum(it.invented for it in tallies), absent),
    }


def validity(outcomes: Sequence[CaseResult]) -> Report:
    """A refusal is no result, so `valid` is a share of the other cases, failures among them."""
    statuses = [outcome.status for outcome in outcomes]
    results = len(statuses) - statuses.count("refused")
    return {
        "n": len(outcomes),
        # Rounded down, so that 1.0 means every one.
        "valid": statuses.count("valid") * 1000 // results / 1000 if results else None,
        "refused": _share(statuses.count("refused"), len(statuses)),
        "failed": statuses.count("failed"),
    }


def speed(outcomes: Sequence[CaseResult]) -> Report:
    passes = [outcome.passes for outcome in outcomes if outcome.passes is not None]
    return {"passes": _share(sum(passes), len(passes)), **spread([outcome.ms for outcome in outcomes])}


def confidence_bands(outcomes: Sequence[CaseResult]) -> list[Report]:
    rated = [pair for outcome in outcomes for pair in outcome.tally.confidences]
    rows = []
    for low, high in pairwise(CONFIDENCE_EDGES):
        if rights := [right for level, right in rated if low <= level and (level < high or high == 1)]:
            rows.append(
                {
                    "confidence": f"{low}-{high}",
                    "values": len(rights),
                    "right": _share(sum(rights), len(rights)),
                }
            )
    return rows


def detail(case: AnyCase, outcome: CaseResult) -> Report:
    return {
        "input": case.text,
        **({"schema": case.schema} if isinstance(case, Case) and case.schema else {}),
        "wanted": [{case.tool: case.wanted}] if isinstance(case, CallCase) else case.wanted,
        "got": outcome.got,
        "right": outcome.right,
        "status": outcome.status,
        "problem": outcome.problem,
        "passes": outcome.passes,
        "ms": round(outcome.ms, 1) if math.isfinite(outcome.ms) else None,
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None

"""The decision rule: of the models likely to finish in time, the best, the cheapest or the quickest."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from halfbeat.routing.forecast import Estimate

Preference = Literal["quality", "cost", "speed"]


@dataclass(frozen=True)
class Choice:
    ranked: tuple[Estimate, ...]  # Those that fit by preference, then the rest by speed.
    tokens: int
    budget_ms: float  # Infinite if there is none.
    prefer: Preference
    remarks: tuple[str, ...] = ()
    favourite: str | None = None  # The model for a known shape, which comes first if it fits.
    shared: bool = False  # The favourite would leave the written slots to the planner.

    @property
    def model(self) -> str:
        return self.ranked[0].model

    @property
    def fits(self) -> bool:
        return self.ranked[0].ms <= self.budget_ms

    @property
    def reason(self) -> str:
        best = self.ranked[0]
        timing = f"about {best.ms:,.0f} ms at {self.tokens:,} tokens ({_grounds(best)})"
        if not self.fits:
            verdict = f"Nothing fits {self.budget_ms:,.0f} ms, so the quickest is used"
            return " ".join([f"{verdict}: {self._name(best)}, {timing}.", *self.remarks])
        within = f" within {self.budget_ms:,.0f} ms" if math.isfinite(self.budget_ms) else ""
        sentences = [f"{self._name(best)} {self._merit()}{within}: {timing}."]
        for other in self.ranked[1:]:
            if _order(other, self.prefer, self.favourite) < _order(best, self.prefer, self.favourite):
                sentences.append(f"{self._name(other)} would take {other.ms:,.0f} ms.")
        return " ".join([*sentences, *self.remarks])

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "reason": self.reason,
            "fits": self.fits,
            "tokens": self.tokens,
            "budget_ms": self.budget_ms if math.isfinite(self.budget_ms) else None,
            "prefer": self.prefer,
            "candidates": [{**asdict(one), "fits": one.ms <= self.budget_ms} for one in self.ranked],
        }

    def _name(self, estimate: Estimate) -> str:
        """As the reply will name it."""
        return estimate.model + "+planner" * (self.shared and estimate.model == self.favourite)

    def _merit(self) -> str:
        best = self.ranked[0]
        if best.model == self.favourite:
            shares = " (the worker copies and chooses, the planner writes)" * self.shared
            return f"fills a known shape{shares}"
        if len(self.ranked) == 1 or self.ranked[1].ms > self.budget_ms:
            return "is the only model that fits"
        if self.prefer == "quality" and best.quality is not None:
            if best.presumed:
                return "is presumed the best"
            return f"has the best F1 ({best.quality:.3f})"
        if self.prefer == "cost" and best.cost_usd is not None:
            return f"is the cheapest (${best.cost_usd:.6f})"
        return "is the quickest"


def choose(
    estimates: Iterable[Estimate],
    tokens: int,
    budget_ms: float | None,
    prefer: Preference = "quality",
    favourite: str | None = None,
) -> Choice:
    budget = math.inf if budget_ms is None else budget_ms
    ranked = sorted(
        _comparable(list(estimates)),
        key=lambda one: (0, *_order(one, prefer, favourite)) if one.ms <= budget else (1, one.ms),
    )
    return Choice(tuple(ranked), tokens, budget, prefer, favourite=favourite)


def _comparable(estimates: list[Estimate]) -> list[Estimate]:
    """If the profile lacks one model's P95, all go by medians, or that model would seem too quick."""
    if all(one.basis != "median" for one in estimates):
        return estimates
    return [
        replace(one, ms=one.median_ms * one.correction, basis="median") if one.basis == "P95" else one
        for one in estimates
    ]


def _order(estimate: Estimate, prefer: Preference, favourite: str | None) -> tuple[float, ...]:
    """What was not measured ranks last."""
    if estimate.model == favourite:
        return (-math.inf,)
    quality = math.inf if estimate.quality is None else -estimate.quality
    if prefer == "cost":
        return math.inf if estimate.cost_usd is None else estimate.cost_usd, quality, estimate.ms
    return (quality, estimate.ms) if prefer == "quality" else (estimate.ms, quality)


def _grounds(estimate: Estimate) -> str:
    grounds = {
        "P95": "P95",
        "live P95": "P95 of live replies",
        "median": "the median: the profile lacks a P95",
        "guess": "a guess: no profile covers it",
    }[estimate.basis]
    if estimate.extrapolated:
        grounds += "; extrapolated"
    if abs(estimate.correction - 1) >= 0.05:
        grounds += f"; times {estimate.correction:.2f} from live latencies"
    return grounds

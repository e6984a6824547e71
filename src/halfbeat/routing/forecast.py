"""What a model is expected to do at any context length, from its trials in a profile."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from halfbeat.routing.curves import Curve, Shape, fit, level_outside, shape_of
from halfbeat.routing.profile import Profile, Trial
from halfbeat.routing.scoring import percentile

Basis = Literal["P95", "median", "guess", "live P95"]


@dataclass(frozen=True)
class Estimate:
    """One model on one request."""

    model: str
    ms: float  # What the choice goes by.
    median_ms: float  # Before any live correction.
    basis: Basis
    quality: float | None = None
    cost_usd: float | None = None
    extrapolated: bool = False
    correction: float = 1.0  # The factor from live latencies that `ms` includes.
    presumed: bool = False  # `quality` is a rank, not a measured score.


@dataclass(frozen=True)
class Forecast:
    model: str
    median: Curve
    p95: Curve | None
    shape: Shape
    quality: Curve | None
    cost: Curve | None
    shortest: int  # The measured range.
    longest: int
    window: int | None
    medians: dict[int, float]  # As measured at each length. The curve is smoothed, and can miss them.
    tails: dict[int, float]  # The same for the P95, if there is one.

    def measured_over(self, budget_ms: float, basis: Basis, up_to: float) -> dict[int, float]:
        """The measurements at no more than `up_to` tokens that were over the budget."""
        measured = self.tails if basis == "P95" else self.medians
        return {tokens: ms for tokens, ms in measured.items() if tokens <= up_to and ms > budget_ms}

    def takes(self, tokens: float) -> bool:
        return self.window is None or tokens <= self.window

    def measured(self, tokens: float) -> bool:
        return self.shortest <= tokens <= self.longest

    def estimate(self, tokens: float) -> Estimate:
        median = self.median.at(tokens)
        return Estimate(
            self.model,
            max(self.p95.at(tokens), median) if self.p95 else median,
            median,
            "P95" if self.p95 else "median",
            self.quality.at(tokens) if self.quality else None,
            self.cost.at(tokens) if self.cost else None,
            not self.measured(tokens),
        )


def forecasts(profile: Profile) -> dict[str, Forecast]:
    """For every model that answered at some length."""
    return {model: _forecast(profile, model) for model in profile.models if working_trials(profile, model)}


def working_trials(profile: Profile, model: str) -> list[Trial]:
    """Those in which most questions got a reply."""
    trials = profile.trials_of(model)
    return [trial for trial in trials if fmean(bool(sample.failure) for sample in trial.samples) < 0.5]


def latencies(trial: Trial) -> NDArray[np.float64]:
    """For fitting, a failure counts as the trial's slowest sample, so that failing quickly gains nothing."""
    slowest = max(sample.latency_ms for sample in trial.samples)
    return np.array([slowest if sample.failure else sample.latency_ms for sample in trial.samples])


def scores(trial: Trial, measure: Literal["f1", "exact"]) -> list[float]:
    """A failure scores 0."""
    given = (0.0 if sample.failure else getattr(sample, measure) for sample in trial.samples)
    return [score for score in given if score is not None]


def costs(trial: Trial) -> list[float]:
    return [sample.cost_usd for sample in trial.samples if sample.cost_usd is not None]


def _forecast(profile: Profile, model: str) -> Forecast:
    trials = working_trials(profile, model)
    tokens = [trial.context_tokens for trial in trials]
    times = [latencies(trial) for trial in trials]
    medians = [float(np.median(ms)) for ms in times]
    # A median's 95% margin, from the quartiles, as in a notched box plot.
    noise = [1.58 * float(np.ptp(np.percentile(ms, [25, 75]))) / len(ms) ** 0.5 for ms in times]
    shape = shape_of(tokens, medians, noise)
    tails = [
        percentile(ms.tolist(), 95) if len(ms) > 1 else trial.p95_ms or 0.0
        for trial, ms in zip(trials, times, strict=True)
    ]
    f1s = {one.context_tokens: fmean(found) for one in trials if (found := scores(one, "f1"))}
    dollars = {one.context_tokens: fmean(found) for one in trials if (found := costs(one))}
    cost_shape: Shape = "segments" if len(dollars) > 1 else "point"
    failed_at = [one.context_tokens for one in profile.trials_of(model) if one.context_tokens > tokens[-1]]
    return Forecast(
        model,
        fit(tokens, medians, shape),
        fit(tokens, tails, shape) if all(tails) else None,
        shape,
        level_outside([*f1s], [*f1s.values()]) if f1s else None,
        fit([*dollars], [*dollars.values()], cost_shape) if dollars else None,
        tokens[0],
        tokens[-1],
        profile.windows.get(model, failed_at[0] - 1 if failed_at else None),
        dict(zip(tokens, medians, strict=True)),
        dict(zip(tokens, tails, strict=True)) if all(tails) else {},
    )

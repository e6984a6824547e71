"""What a profile shows: latency against context, crossings, budget limits and who wins where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from halfbeat.routing.curves import Curve, Shape, fit, slope_of
from halfbeat.routing.forecast import Basis, Forecast, forecasts, latencies, scores, working_trials
from halfbeat.routing.policy import Choice, Preference, choose
from halfbeat.routing.profile import Profile, Trial
from halfbeat.routing.summaries import Figure, Summary, mean_of, recall_of, resampled, summarise

HORIZON = 10  # Curves are followed to this many times the longest measured context.


@dataclass(frozen=True)
class Fit:
    """One model's median latency against context length."""

    model: str
    shape: Shape
    ms_per_token: Figure  # The slope of the best line, whatever the shape. Unknown from one length.
    curve: Curve
    shortest: int
    longest: int


@dataclass(frozen=True)
class Crossing:
    """Where two median curves cross. If they never do, `tokens` is None and `quicker` is so throughout."""

    quicker: str  # Below the crossing.
    slower: str
    tokens: Figure | None
    extrapolated: bool = False
    certainty: float | None = None  # The share of bootstrap draws that agree on whether they cross.


@dataclass(frozen=True)
class BudgetLimit:
    """Where a model uses up the budget: 0 if at every length, None if at none up to the horizon."""

    model: str
    tokens: Figure  # By its median, at which half of the replies are late.
    p95_tokens: float | None  # By its P95, if the profile has samples and it does.
    extrapolated: bool


@dataclass(frozen=True)
class Range:
    """The router's choice from `start` to `end` tokens, both included."""

    start: int
    end: int
    model: str
    fits: bool  # False if nothing meets the budget, and the model is only the quickest.
    basis: Basis
    extrapolated: bool  # Whether some of it lies outside the lengths at which the model was measured.
    runner_up: str | None  # The next choice that fits.
    within_noise: bool | None  # Whether their F1 may be equal. None without samples or a runner-up.


@dataclass(frozen=True)
class Analysis:
    budget_ms: float | None
    horizon: int
    summaries: list[Summary]
    recall: dict[int, Figure]  # By context length.
    fits: list[Fit]
    crossings: list[Crossing]
    limits: list[BudgetLimit]  # Empty without a budget.
    ranges: list[Range]  # With no budget.
    budget_ranges: list[Range]  # Empty without a budget.


def analyse(
    profile: Profile, budget_ms: float | None = None, prefer: Preference = "quality", seed: int = 0
) -> Analysis:
    models = forecasts(profile)
    horizon = HORIZON * max((forecast.longest for forecast in models.values()), default=0)
    fits, draws = [], {}
    for number, forecast in enumerate(models.values()):
        found, draws[forecast.model] = _fit(forecast, working_trials(profile, forecast.model), (seed, number))
        fits.append(found)
    pairs = combinations(models.values(), 2)
    return Analysis(
        budget_ms,
        horizon,
        [summarise(trial, seed) for trial in profile.trials],
        {recall.context_tokens: recall_of(recall, seed) for recall in profile.recall},
        fits,
        [crossing for one, other in pairs for crossing in _crossings(one, other, draws, horizon)],
        [_limit(one, draws[one.model], budget_ms, horizon) for one in models.values()] if budget_ms else [],
        _ranges(profile, models, None, prefer, horizon),
        _ranges(profile, models, budget_ms, prefer, horizon) if budget_ms else [],
    )


def within_noise(profile: Profile, model: str, other: str, tokens: float) -> bool | None:
    """Whether two models' F1 may be equal, at the measured lengths nearest to `tokens`."""
    trials = [
        min(working_trials(profile, name), key=lambda trial: abs(trial.context_tokens - tokens))
        for name in (model, other)
    ]
    ours, theirs = (scores(trial, "f1") for trial in trials)
    if min(len(ours), len(theirs)) < 2:
        return None
    asked = [[sample.question for sample in trial.samples] for trial in trials]
    if sorted(asked[0]) == sorted(asked[1]) and len(set(asked[0])) == len(ours) == len(theirs):
        # On the same questions, their difficulty cancels out.
        by_question = dict(zip(asked[1], theirs, strict=True))
        gap = mean_of([f1 - by_question[question] for question, f1 in zip(asked[0], ours, strict=True)])
    else:
        gap = Figure.of(0, resampled(ours, 0).mean(axis=1) - resampled(theirs, 1).mean(axis=1))
    return (gap.low or 0) <= 0 <= (gap.high or 0)


def _fit(forecast: Forecast, trials: Sequence[Trial], seed: tuple[int, int]) -> tuple[Fit, list[Curve]]:
    """The fit, and the curve of each bootstrap draw if there are samples to draw from."""
    tokens = [trial.context_tokens for trial in trials]
    times = [latencies(trial) for trial in trials]
    rows = []
    if all(len(ms) > 1 for ms in times):
        drawn = [np.median(resampled(ms, (*seed, at)), 1) for at, ms in enumerate(times)]
        rows = np.transpose(drawn).tolist()
    slope = Figure()
    if len(tokens) > 1:
        medians = [float(np.median(ms)) for ms in times]
        slope = Figure.of(slope_of(tokens, medians), [slope_of(tokens, row) for row in rows])
    found = Fit(forecast.model, forecast.shape, slope, forecast.median, forecast.shortest, forecast.longest)
    return found, [fit(tokens, row, forecast.shape) for row in rows]


def _crossings(
    one: Forecast, other: Forecast, draws: Mapping[str, Sequence[Curve]], horizon: int
) -> list[Crossing]:
    horizon = min(horizon, one.window or horizon, other.window or horizon)
    pairs = zip(draws[one.model], draws[other.model], strict=False)
    drawn = [ours.crossings(theirs, horizon) for ours, theirs in pairs]
    places = one.median.crossings(other.median, horizon)
    certainty = float(np.mean([bool(found) == bool(places) for found in drawn])) if drawn else None

    def by_speed(tokens: float) -> list[str]:
        return [each.model for each in sorted((one, other), key=lambda each: each.median.at(tokens))]

    crossings = []
    for before, place in pairwise([0.0, *places]):
        nearest = [min((abs(x - place), x) for x in found)[1] for found in drawn if found]
        quicker, slower = by_speed((before + place) / 2)
        measured = one.measured(place) and other.measured(place)
        crossings.append(Crossing(quicker, slower, Figure.of(place, nearest), not measured, certainty))
    quicker, slower = by_speed(horizon / 2)
    return crossings or [Crossing(quicker, slower, None, certainty=certainty)]


def _limit(forecast: Forecast, draws: Sequence[Curve], budget_ms: float, horizon: int) -> BudgetLimit:
    horizon = min(horizon, forecast.window or horizon)
    place, *drawn = (
        np.inf if (tokens := curve.reaches(budget_ms, horizon)) is None else tokens
        for curve in (forecast.median, *draws)
    )
    tail = forecast.p95.reaches(budget_ms, horizon) if forecast.p95 else None
    p95_place = None if tail is None else min(tail, place)
    extrapolated = not forecast.measured(min(place, horizon))
    return BudgetLimit(forecast.model, Figure.of(place, drawn), p95_place, extrapolated)


def _ranges(
    profile: Profile,
    models: Mapping[str, Forecast],
    budget_ms: float | None,
    prefer: Preference,
    horizon: int,
) -> list[Range]:
    if not models:
        return []
    horizon = min(horizon, max(forecast.window or horizon for forecast in models.values()))

    def choice(tokens: int) -> Choice:
        estimates = [forecast.estimate(tokens) for forecast in models.values() if forecast.takes(tokens)]
        return choose(estimates, tokens, budget_ms, prefer)

    def starts(low: int, high: int) -> list[int]:
        """Where the choice changes, by halving."""
        left, right = choice(low), choice(high)
        if (left.model, left.fits) == (right.model, right.fits):
            return []
        return [high] if high - low == 1 else starts(low, (low + high) // 2) + starts((low + high) // 2, high)

    grid = sorted({0, *(round(x) for x in np.geomspace(1, horizon, 300).tolist())})
    edges = [0, *(start for low, high in pairwise(grid) for start in starts(low, high)), horizon + 1]
    ranges = []
    for start, after in pairwise(edges):
        winner, end = models[choice(start).model], after - 1
        # Judge the range by the part of it that was measured, if any was.
        middle = (max(start, winner.shortest) + min(end, winner.longest)) // 2
        chosen = choice(min(max(middle, start), end))
        second = next((one.model for one in chosen.ranked[1:2] if one.ms <= chosen.budget_ms), None)
        basis, measured = chosen.ranked[0].basis, winner.measured(start) and winner.measured(end)
        noise = within_noise(profile, winner.model, second, chosen.tokens) if second else None
        ranges.append(Range(start, end, winner.model, chosen.fits, basis, not measured, second, noise))
    return ranges

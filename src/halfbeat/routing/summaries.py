"""Each trial's figures, with seeded 95% bootstrap intervals where there are samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halfbeat.routing.forecast import costs, scores
from halfbeat.routing.profile import Recall, Trial
from halfbeat.routing.scoring import percentile

DRAWS = 500


@dataclass(frozen=True)
class Figure:
    """A value and its 95% interval. None is not measured or, for a latency, never: failures reach it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, draws: ArrayLike = ()) -> "Figure":
        ends = np.percentile(np.array(draws), [2.5, 97.5], method="inverted_cdf") if np.size(draws) else ()
        return cls(*(float(number) if math.isfinite(number) else None for number in (value, *ends)))


@dataclass(frozen=True)
class Summary:
    model: str
    context_tokens: int  # 0 for the no-context control.
    samples: int
    failures: int
    f1: Figure
    exact: Figure
    p50_ms: Figure
    p95_ms: Figure
    first_token_ms: Figure  # The median.
    cost_usd: Figure
    read_tokens: float | None  # The mean that the model really read, if it said.


def summarise(trial: Trial, seed: int = 0) -> Summary:
    samples = trial.samples
    times = [math.inf if sample.failure else sample.latency_ms for sample in samples]
    first = [math.inf if sample.failure else sample.first_token_ms for sample in samples]
    read = [sample.prompt_tokens if sample.read_tokens is None else sample.read_tokens for sample in samples]
    counted = [tokens for tokens in read if tokens is not None]
    return Summary(
        trial.model,
        trial.context_tokens,
        len(samples),
        sum(bool(sample.failure) for sample in samples),
        _share_of(scores(trial, "f1"), seed),
        _share_of(scores(trial, "exact"), seed),
        _percentile_of(times, 50, seed),
        _percentile_of(times, 95, seed) if len(samples) > 1 else Figure(trial.p95_ms),
        _percentile_of([ms for ms in first if ms is not None], 50, seed),
        mean_of(costs(trial), seed),
        fmean(counted) if counted else None,
    )


def recall_of(recall: Recall, seed: int = 0) -> Figure:
    return _share_of([float(index < recall.found) for index in range(recall.asked)], seed)


def _share_of(values: Sequence[float], seed: int) -> Figure:
    """When all are right or all wrong every resample is the same, so the binomial interval stands in."""
    if len(values) < 2 or set(values) not in ({0}, {1}):
        return mean_of(values, seed)
    edge = 0.025 ** (1 / len(values))
    return Figure(1.0, edge, 1.0) if values[0] else Figure(0.0, 0.0, 1 - edge)


def mean_of(values: Sequence[float], seed: int = 0) -> Figure:
    if len(values) < 2:
        return Figure(*values)
    return Figure.of(fmean(values), resampled(values, seed).mean(axis=1))


def resampled(values: ArrayLike, seed: int | Sequence[int]) -> NDArray[np.float64]:
    """A row for each draw."""
    pool = np.array(values, float)
    return np.random.default_rng(seed).choice(pool, (DRAWS, len(pool)))


def _percentile_of(values: Sequence[float], share: float, seed: int) -> Figure:
    if not values:
        return Figure()
    draws = np.percentile(resampled(values, seed), share, axis=1, method="inverted_cdf")
    return Figure.of(percentile(values, share), draws if len(values) > 1 else ())

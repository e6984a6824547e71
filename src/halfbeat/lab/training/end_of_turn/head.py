"""Weighs the signs of an end, by logistic regression on the pauses of spoken turns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from halfbeat.lab.bench.measures import progress
from halfbeat.lab.bench.turns.replay import Replay
from halfbeat.lab.training.end_of_turn.spoken import spoken_turns
from halfbeat.settings import Settings
from halfbeat.speech.hearing.completeness import words_of
from halfbeat.speech.hearing.end_of_turn import EndOfTurn

PENALTY, NEWTON_STEPS = 4.0, 12


def train_head(file: Path, count: int, settings: Settings, data: Path, store: Path) -> None:
    """Adds the head to a file that holds the model of the words."""
    model, replay = EndOfTurn(file), Replay(settings, data, store)
    signs, ends = [], []
    for turn, line in progress(spoken_turns(data, store / "speech", count), "Listening"):
        heard = replay.hear(turn, line)
        for pause in (each for each in heard.pauses if words_of(each.known.text)):
            signs.append(model.signs(pause.known))
            ends.append(pause.start_ms + pause.length_ms >= heard.end_ms)
    replace(model.weights, details={**model.weights.details, "head": fitted(signs, ends)}).save(file)


def fitted(signs: Sequence[Mapping[str, float]], ends: Sequence[bool]) -> dict[str, Any]:
    """A bias, and each sign's mean and weight."""
    names = [*max(signs, key=len)]
    table = np.array([[each.get(name, np.nan) for name in names] for each in signs])
    means, spreads = np.nanmean(table, axis=0), np.nanstd(table, axis=0) + 1e-6
    inputs = np.c_[np.nan_to_num((table - means) / spreads), np.ones(len(table))]
    weights, penalty = np.zeros(len(names) + 1), np.diag([PENALTY] * len(names) + [0])
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, inputs.T @ (chances - ends) + penalty @ weights)
    pairs = np.c_[means, weights[:-1] / spreads].round(4).tolist()
    return {"bias": round(float(weights[-1]), 4), "signs": dict(zip(names, pairs, strict=True))}

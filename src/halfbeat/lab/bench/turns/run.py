"""The end of turn on each set of recordings."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.bench.turns.curve import fixed, learned, scored
from halfbeat.lab.bench.turns.replay import HeardTurn, Replay
from halfbeat.lab.bench.turns.sets import LINES, SYNTHETIC, Line, RecordedTurn, SetName, recorded_turns
from halfbeat.settings import Settings
from halfbeat.speech.hearing.end_of_turn import shipped_end_of_turn

COUNTS: dict[SetName, int] = {
    "coffee": 100,
    "conference": 30,
    "digits": 60,
    "accented": 120,
    "questions": 30,
    "consultations": 30,
}


class TurnTrial(NamedTuple):
    set_name: SetName
    line: Line
    recorded: RecordedTurn
    heard: HeardTurn

    @property
    def voices(self) -> str:
        return "synthetic" if self.set_name in SYNTHETIC else "people"


def trials(settings: Settings, data: Path, store: Path, tune: bool, count: int | None) -> Iterator[TurnTrial]:
    """A set's turns take the lines in rotation."""
    replay = Replay(settings, data, store)
    for name, usual in COUNTS.items():
        turns = recorded_turns(name, data, store / "speech", tune)[: count or usual]
        for at, turn in enumerate(progress(turns, name)):
            yield TurnTrial(name, line := LINES[at % len(LINES)], turn, replay.hear(turn, line))


def bench_turns(settings: Settings, data: Path, store: Path, tune: bool, count: int | None) -> Report:
    groups: dict[str, list[HeardTurn]] = {}
    for trial in trials(settings, data, store, tune, count):
        for name in (trial.voices, f"{trial.voices}: {trial.set_name}", f"{trial.voices}, {trial.line}"):
            groups.setdefault(name, []).append(trial.heard)
    detection, log_odds = settings.turn_detection, cache(shipped_end_of_turn().log_odds)
    silence = detection.silence_duration_ms
    rule = learned(log_odds, detection) if silence is None else fixed(silence)
    return {"end_of_turn": [{"turns": name, **scored(groups[name], rule)} for name in sorted(groups)]}

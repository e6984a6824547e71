"""Plays a recording to the pause detector and Whisper by its own clock, and notes what a call knows."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from halfbeat.call.listener import EAGER_HINT_MS
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.dialogue.turn_taking import LEAST_WAIT_MS, Verdict
from halfbeat.dialogue.writer import TextWriter
from halfbeat.lab.bench.turns.sets import Line, RecordedTurn
from halfbeat.models.catalog import Catalog
from halfbeat.runtime.scheduler import Cancelled, Job
from halfbeat.settings import Settings, Turns
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.cadence import Cadence, cadence_of
from halfbeat.speech.hearing.end_of_turn import Pause
from halfbeat.speech.hearing.ending import EndingChances
from halfbeat.speech.hearing.pauses import START_MS, STEP, STEP_MS, PauseDetector
from halfbeat.speech.hearing.whisper import Listening, Transcript, Whisper
from halfbeat.tools.tool import AgentTool

PER_MS = STEP // STEP_MS
ENDLESS_MS = 3_000  # A pause that would end any turn.


@dataclass(frozen=True)
class HeardPause:
    start_ms: int
    length_ms: int
    known: Pause
    verdict: Verdict | None


@dataclass(frozen=True)
class HeardTurn:
    name: str
    start_ms: int  # Of the audio that the call keeps.
    end_ms: int  # Of the speech, in the clean recording.
    pauses: list[HeardPause]  # Those long enough to end a turn, before and after that.


class _VerdictWriter(TextWriter):
    verdict: Verdict | None = None

    def judge(self, verdict: Verdict | None) -> None:
        self.verdict = verdict
        raise Cancelled

    def say(self, clause: str) -> None:
        raise Cancelled


def verdict_of(policy: Policy, context: ReplyContext) -> Verdict | None:
    with suppress(Cancelled):
        policy.think(context, writer := _VerdictWriter())
    return writer.verdict


class Replay:
    """What it hears is kept in `store`, so that only the first run takes long."""

    def __init__(self, settings: Settings, data: Path, store: Path) -> None:
        self._settings, self._data = settings, data
        store.mkdir(parents=True, exist_ok=True)
        self._file = store / f"{Path(settings.models.ears).name}.jsonl"
        self._file.touch()
        self._kept = dict(map(json.loads, self._file.read_text("utf-8").splitlines()))

    @cached_property
    def _whisper(self) -> Whisper:
        return Whisper(self._settings.models.ears, self._settings.compute)

    @cached_property
    def _policy(self) -> Policy:
        return Policy(None, Catalog(self._settings), [])

    def hear(self, turn: RecordedTurn, line: Line) -> HeardTurn:
        if (key := f"{turn.name} {line}") not in self._kept:
            self._kept[key] = self._heard(turn, line)
            with self._file.open("a", encoding="utf-8") as file:
                file.write(json.dumps([key, self._kept[key]]) + "\n")
        start_ms, end_ms, rows = self._kept[key]
        pauses = []
        for at, length, longest, text, ending, cadence, verdict in rows:
            spoken_ms, chances = at - start_ms - Turns().prefix_padding_ms, ending and EndingChances(*ending)
            known = Pause(text, chances, Cadence(*cadence), spoken_ms, turn.agent_said, longest)
            pauses.append(HeardPause(at, length, known, verdict and Verdict[verdict]))
        return HeardTurn(turn.name, start_ms, end_ms, pauses)

    def _heard(self, turn: RecordedTurn, line: Line) -> list[Any]:
        audio, end_seconds = turn.over(line, self._data)
        samples = audio.samples
        tools = tuple(AgentTool(each["name"], each["description"], each["parameters"]) for each in turn.tools)
        options, listening = SessionOptions(self._settings, tools=tools), Listening(turn.choices)
        if tools:
            listening = self._policy.listening(ReplyContext(DialogueState(), options))
        rows, result, start_ms, longest_ms = [], Transcript(), 0, 0
        for start_ms, at, length in _pauses(samples):
            if length >= LEAST_WAIT_MS:
                said, verdict = samples[start_ms * PER_MS : (at + EAGER_HINT_MS) * PER_MS], None
                result = self._whisper.transcribe(said, Job(), result.tokens, listening=listening)
                if tools and result.text:
                    verdict = verdict_of(
                        self._policy, ReplyContext(DialogueState(question=result.text), options)
                    )
                known = result.text, result.ending, cadence_of(said)
                rows.append([at, length, longest_ms, *known, verdict and verdict.name])
            longest_ms = max(longest_ms, length)
        return [start_ms, round(end_seconds * 1000), rows]


def _pauses(samples: Samples) -> Iterator[tuple[int, int, int]]:
    """The turn's start, and each pause's start and length, up to one that would end any turn."""
    detector, settings, start_ms = PauseDetector(), Turns(), None
    for count, step in enumerate(samples[: len(samples) // STEP * STEP].reshape(-1, STEP), 1):
        quiet_ms, now_ms = detector.quiet_ms, count * STEP_MS
        detector.hear(step, settings.threshold)
        if start_ms is None:
            if detector.speech_began:
                start_ms = max(now_ms - settings.prefix_padding_ms - START_MS, 0)
        elif detector.quiet_ms >= ENDLESS_MS or (count + 1) * STEP > len(samples):
            yield start_ms, now_ms - detector.quiet_ms, ENDLESS_MS
            return
        elif quiet_ms and not detector.quiet_ms:
            yield start_ms, now_ms - STEP_MS - quiet_ms, quiet_ms

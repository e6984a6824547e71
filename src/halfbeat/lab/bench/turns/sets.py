"""Whole turns, by people and by a synthetic voice, and the lines that they are heard over."""

import json
import random
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from halfbeat.documents.squad import Split
from halfbeat.lab.bench.fill.cases import public_data
from halfbeat.lab.bench.measures import end_of_speech, start_of_speech
from halfbeat.lab.bench.phone import Json
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.lab.bench.turns.consultations import TurnScript, patients_turns
from halfbeat.lab.questions.sets import businesses
from halfbeat.lab.sounds import accented_speech, samples_of, speech_level, telephone
from halfbeat.speech.audio import AUDIBLE, Audio, Samples, read_audio
from halfbeat.speech.hearing.vad import RATE

Line = Literal["clean", "mu-law", "babble"]
SetName = Literal["coffee", "conference", "accented", "digits", "questions", "consultations"]
LINES: tuple[Line, ...] = ("clean", "mu-law", "babble")
SYNTHETIC = ("questions", "consultations")
CALLER = "en_US-john-medium"
LEAD_SECONDS, TAIL_SECONDS = 0.5, 3.2
BABBLE_DB = 15
TUNING_ORDERS = 50
MOST_WORDS, LONGEST_PAUSE_SECONDS = 30, 1.5


@dataclass(frozen=True)
class RecordedTurn:
    name: str
    audio: Callable[[], Audio]
    agent_said: str = ""
    tools: tuple[Json, ...] = ()
    choices: tuple[str, ...] = ()  # For the recogniser's prompt, where there are no tools.
    is_trimmed: bool = False  # Its speech ends with it.

    def over(self, line: Line, data: Path) -> tuple[Audio, float]:
        """At 16 kHz with the quiet that follows, and when its last word ends. Babble is mu-law too."""
        audio = self.audio().at(RATE)
        lead = round((LEAD_SECONDS - start_of_speech(audio)) * RATE)
        samples = np.pad(audio.samples[max(-lead, 0) :], (max(lead, 0), 0))
        end = len(samples) / RATE if self.is_trimmed else end_of_speech(Audio(samples, RATE))
        level, length = speech_level(samples[: int(end * RATE)]), int((end + TAIL_SECONDS) * RATE)
        samples = np.pad(samples, (0, length))[:length]
        if line == "babble":
            babble = _babble(data)
            noise = np.resize(np.roll(babble, zlib.crc32(self.name.encode()) % len(babble)), length)
            samples = samples + noise * np.float32(level / babble.std() / 10 ** (BABBLE_DB / 20))
        return Audio(samples if line == "clean" else telephone(samples), RATE), end


def recorded_turns(name: SetName, data: Path, store: Path, tune: bool) -> list[RecordedTurn]:
    """The conference and the digits have no tuning split. Synthetic speech is kept in `store`."""
    with public_data(data):
        if name == "coffee":
            tool = json.loads((data / name / "tool.json").read_text("utf-8"))
            files = [data / name / row["audio"] for row in _rows(data / name / "labels.jsonl")]
            files = files[:TUNING_ORDERS] if tune else files[TUNING_ORDERS:]
            return [RecordedTurn(file.stem, partial(read_audio, file), tools=(tool,)) for file in files]
        if name == "conference":
            rows = [] if tune else _rows(data / name / "turns.jsonl")
            replies = ["", *(row["reference_reply"] or "" for row in rows)]
            return [
                RecordedTurn(row["audio"], partial(read_audio, data / name / row["audio"]), reply)
                for row, reply in zip(rows, replies, strict=False)
            ]
        if name == "digits":
            files = [] if tune else sorted((data / name).glob("*.wav"))
            return [
                RecordedTurn(file.stem, partial(read_audio, file), "For how many?", is_trimmed=True)
                for file in files
            ]
        if name == "accented":
            return accented_turns(data, "tune" if tune else "test")
        if name == "questions":
            cases = [case for each in businesses("tune" if tune else "test", data) for case in each.cases]
            turns = [TurnScript("", (case.question,)) for case in cases]
        else:
            turns = [*filter(can_be_waited_out, patients_turns(data, "tune" if tune else "test"))]
    return [synthetic(turn, CALLER, store) for turn in random.Random(0).sample(turns, len(turns))]


def can_be_waited_out(turn: TurnScript) -> bool:
    is_short = len(" ".join(turn.parts).split()) <= MOST_WORDS
    return is_short and max(turn.pauses, default=0) <= LONGEST_PAUSE_SECONDS


def accented_turns(data: Path, split: Split) -> list[RecordedTurn]:
    """Every sixth of speechocean762's training speakers is kept for tuning."""
    said = accented_speech(data, "test" if split == "test" else "tune")
    tuning = sorted({each.speaker for each in said})[::6]
    files = [each.file for each in said if split == "test" or (each.speaker in tuning) == (split == "tune")]
    random.Random(0).shuffle(files)
    return [RecordedTurn(file.stem, partial(read_audio, file)) for file in files]


def synthetic(turn: TurnScript, voice: str, store: Path) -> RecordedTurn:
    name = f"{voice}-{zlib.crc32(repr(turn).encode()):08x}"

    def audio() -> Audio:
        if not (file := store / f"{name}.flac").exists():
            store.mkdir(parents=True, exist_ok=True)
            piper, pieces = _piper(voice), list[Samples]()
            for part, pause in zip(turn.parts, (*turn.pauses, 0.2), strict=True):
                samples = piper.audio(part if re.search(r"[^\w\s]$", part) else f"{part}.").samples
                loud = np.flatnonzero(np.abs(samples) > AUDIBLE)
                pieces += [samples[loud[0] : loud[-1]], np.zeros(int(pause * piper.sample_rate), np.float32)]
            Audio(np.concatenate(pieces), piper.sample_rate).save(file)
        return read_audio(file)

    return RecordedTurn(name, audio, turn.agent_said)


@cache
def _babble(data: Path) -> Samples:
    return samples_of(data / "noise" / "babble.wav")


@cache
def _piper(voice: str) -> StockPiper:
    return StockPiper(voice, 0)


def _rows(file: Path) -> Sequence[Json]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]

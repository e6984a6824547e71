"""`bench hearing`: the words that recognition gets wrong, and the sounds that it takes for a caller."""

import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.dialogue.decision import LEAST_CONFIDENCE
from halfbeat.lab import sounds
from halfbeat.lab.bench.measures import Report, progress, word_error_rate
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.recordings import speech_pieces
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Transcript, Whisper

BABBLE_DB, QUIET_DB, TELEVISION_DB = 15, 20, 25  # Below the caller.
PIECE, TRACK_SECONDS, HOUSEHOLD_CLIPS, TELEVISION_CLIPS = RATE // 10, 30, 30, 10
Item = TypeVar("Item")


def bench_accents(ears: Whisper, data: Path, split: sounds.Split, count: int, babble: bool) -> Report:
    """Sentences are drawn evenly from the split's speakers."""
    rng, said = np.random.default_rng(0), _evenly(sounds.accented_speech(data, split), count)
    clips = [sounds.samples_of(each.file) for each in said]
    if babble:
        noise = sounds.samples_of(data / "noise" / "babble.wav")
        clips = [sounds.with_noise(clip, noise, BABBLE_DB, rng) for clip in clips]
    heard = [_heard(ears, sounds.telephone(clip)) for clip in progress(clips, "Listening")]
    report = _scored(heard, [each.text for each in said])
    return report | {
        "recognition": [{"speakers": len({each.speaker for each in said}), **report["recognition"][0]}]
    }


def bench_words(ears: Whisper, data: Path, count: int) -> Report:
    """Lone digits, said quietly. A turn is known to be speech, as it is in a call."""
    files = sounds.recordings_in(data / "digits", "*.wav")[:count]
    clips = [np.pad(sounds.samples_of(file), (RATE // 4, RATE // 25)) * _gain(QUIET_DB) for file in files]
    heard = [ears.transcribe(sounds.telephone(clip), Job()) for clip in progress(clips, "Listening")]
    return _scored(heard, [file.name[0] for file in files])


def bench_noise(agent: Agent, data: Path, split: sounds.Split) -> Report:
    """Each sound is played down a telephone line into a call of its own."""
    rng, rows, details = np.random.default_rng(0), [], []
    tracks = [sounds.samples_of(file) for file in sounds.music(data, split)[:5]]
    household = _evenly(sounds.household_noise(data, split), HOUSEHOLD_CLIPS)
    caller, *others = (
        sounds.samples_of(each)
        for each in sounds.recordings_in(data / "coffee", "*/*.opus")[: 1 + TELEVISION_CLIPS]
    )
    television = sounds.across_a_room(
        np.concatenate([each[piece] for each in others for piece in speech_pieces(each)]), rng
    )
    television *= sounds.speech_level(caller) / sounds.speech_level(television) * _gain(TELEVISION_DB)
    scenes = {
        "music": [np.concatenate([each[len(each) // 3 :][: TRACK_SECONDS * RATE] for each in tracks])],
        "household": [np.concatenate([sounds.samples_of(each) for each in household])],
        "television, after the caller": [caller, television],
        "television, before the caller": [television],
    }
    for name, parts in progress([*scenes.items()], "Playing"):
        *_, log = _played(agent, [sounds.telephone(part) for part in parts])
        texts = [each.text for each in log if isinstance(each, events.TranscriptCommitted)]
        replies = sum(isinstance(each, events.ReplyStarted) for each in log)
        rows.append(
            {"sound": name, "seconds": len(parts[-1]) // RATE, "turns": len(texts), "replies": replies}
        )
        details.append({"sound": name, "heard": [*filter(None, texts)]})
    return {"noise": rows, "details": details}


def _evenly(items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def _gain(below_db: float) -> np.float32:
    return np.float32(10 ** (-below_db / 20))


def _heard(ears: Whisper, samples: Samples) -> Transcript:
    """The speech is found first, as it is in a recording and in a call."""
    return next((ears.transcribe(samples[piece], Job()) for piece in speech_pieces(samples)), Transcript())


def _scored(heard: Sequence[Transcript], said: Sequence[str]) -> Report:
    pairs = list(zip(heard, said, strict=True))
    unsure = [(each.text, text) for each, text in pairs if each.confidence < LEAST_CONFIDENCE]
    summary = {
        "n": len(pairs),
        "wer": word_error_rate((each.text, text) for each, text in pairs),
        "unheard": sum(not each.text for each in heard),
        "unsure": len(unsure),
        "unsure_but_right": sum(not word_error_rate([pair]) for pair in unsure),
    }
    details = [{"said": text, "heard": each.text, "confidence": each.confidence} for each, text in pairs]
    return {"recognition": [summary], "details": details}


def _played(agent: Agent, parts: Sequence[Samples]) -> Iterator[list[events.Event]]:
    """The events of each part. Audio goes in real time during a turn, and faster between turns."""
    log: list[events.Event] = []
    with agent.converse(log.append) as call:
        for part in parts:
            padded = np.pad(part, (0, 2 * RATE))
            for start in range(0, len(padded), PIECE):
                call.hear(padded[start : start + PIECE], RATE)
                call.post((taken := threading.Event()).set)
                taken.wait()
                time.sleep(PIECE / RATE * call.caller_speaking)
                while call.transcribing:
                    time.sleep(0.01)
                call.cancel()  # A reply has been counted, and would hide the next.
            yield [*log]
            log.clear()

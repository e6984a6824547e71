"""Measures that the benchmarks share."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein
from rich.console import Console
from rich.progress import track

from halfbeat.routing.scoring import percentile
from halfbeat.speech.audio import AUDIBLE, Audio, Samples
from halfbeat.speech.hearing.vad import FRAME, RATE, speech_chances
from halfbeat.speech.reading import spoken

Report = dict[str, Any]
Step = TypeVar("Step")


def progress(steps: Sequence[Step], title: str) -> Iterable[Step]:
    """Drawn only between steps, so that it takes no time from what is being timed."""
    return track(steps, title, auto_refresh=False, console=Console(stderr=True))


def spread(milliseconds: Sequence[float]) -> Report:
    """A failure is infinite, and shows as None if a percentile reaches it."""
    figures = {f"p{share}_ms": percentile(milliseconds, share) for share in (50, 95)}
    return {name: round(value, 1) if np.isfinite(value) else None for name, value in figures.items()}


def word_error_rate(pairs: Iterable[tuple[str, str]]) -> float:
    """Over (heard, said) pairs, both read aloud first so that "5th" equals "fifth"."""
    words = [
        [re.findall(r"[^\W_]+", re.sub("['’]", "", spoken(text).lower())) for text in pair] for pair in pairs
    ]
    errors = sum(Levenshtein.distance(heard, said) for heard, said in words)
    return round(errors / sum(len(said) for _, said in words), 4)


def first_audible(samples: Samples) -> int | None:
    loud = np.flatnonzero(np.abs(samples) > AUDIBLE)
    return int(loud[0]) if len(loud) else None


def start_of_speech(audio: Audio) -> float:
    """The first audible sample, in seconds, from a little before the detector finds speech."""
    samples = audio.at(RATE).samples
    start = max(int(np.argmax(speech_chances(samples) > 0.5)) - 4, 0) * FRAME
    return (start + (first_audible(samples[start:]) or 0)) / RATE


def end_of_speech(audio: Audio) -> float:
    """The end, in seconds, of the last 10 ms whose RMS is audible, leaving out noises after the speech."""
    samples, size = audio.at(RATE).samples, RATE // 100
    samples = samples[: (np.flatnonzero(speech_chances(samples) > 0.5)[-1] + 1) * FRAME]
    levels = samples[: len(samples) // size * size].reshape(-1, size).std(axis=1)
    return float(np.flatnonzero(levels > AUDIBLE)[-1] + 1) / 100

"""Tells the caller from voices behind them, such as a television's."""

import numpy as np

from halfbeat.speech.audio import AUDIBLE, Samples
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Transcript

FAINT = 10 ** (-18 / 20)  # Of the caller's level.
SHORT_WORDS, LEAST_FAINT_CONFIDENCE = 3, 0.6
_FRAME = RATE // 10


class CallerLevel:
    """A caller who has moved away says "Hello?". That is heard, and sets their level anew."""

    def __init__(self) -> None:
        self._level: float | None = None

    def is_background(self, samples: Samples, transcript: Transcript, whole: bool) -> bool:
        """`whole` is false for a draft, whose first few words may be those of a long speech."""
        level, is_clear = _level_of(samples), transcript.confidence >= LEAST_FAINT_CONFIDENCE
        if self._level is None:
            return level < AUDIBLE and not is_clear
        is_short = whole and len(transcript.text.split()) <= SHORT_WORDS
        return level < FAINT * self._level and not (is_short and is_clear)

    def note_turn(self, samples: Samples) -> None:
        self._level = _level_of(samples)


def _level_of(samples: Samples) -> float:
    """That of its loudest tenth of a second."""
    return float(np.resize(samples, (len(samples) // _FRAME + 1, _FRAME)).std(axis=1).max())

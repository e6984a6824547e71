"""Step by step: whether the caller is speaking, and how long ago the last sound was."""

from collections import deque

import numpy as np

from halfbeat.speech.audio import AUDIBLE, Samples
from halfbeat.speech.hearing.vad import FRAME, RATE, Vad

STEP_MS = 8
STEP = RATE * STEP_MS // 1000
START_FRAMES = 3
FRAME_MS = 1000 * FRAME // RATE
START_MS = START_FRAMES * FRAME_MS
HYSTERESIS = 0.15
# Silero stays high for about 100 ms after a word. The level falls at once, so it marks the pause sooner.
QUIET_BELOW_PEAK = 10 ** (-30 / 20)
# In a noisy room, quiet is a level near the noise's, up to this far below the peak.
ABOVE_NOISE, QUIET_AT_MOST = 2.0, 10 ** (-20 / 20)
NOISE_FRAMES = 100
LONGEST_BACKLOG_MS = 640
# A sound this far above the noise, after this much without one, is new for as long as Silero takes to judge.
STIR_ABOVE_NOISE, STILL_MS, STIR_MS = 4.0, 200, 120
# Silero often doubts a first syllable. Half its threshold pauses a reply, for as long as a consonant closes.
FIRST_SYLLABLE_MS, HINT_MS = 400, 200
PEAK_DECAY = 0.9975  # For each step, so that one bang does not hide the speech after it.


class PauseDetector:
    def __init__(self) -> None:
        self._vad = Vad()
        self._steps: list[Samples] = []
        self._voiced_frames, self._since_hint_ms = 0, HINT_MS
        self._recent: deque[float] = deque(maxlen=NOISE_FRAMES)
        self._peak = self._noise = 0.0
        self._still_ms, self._since_stir_ms = STILL_MS, FIRST_SYLLABLE_MS
        self.quiet_ms = 0

    @property
    def speech_began(self) -> bool:
        return self._voiced_frames >= START_FRAMES and not self.quiet_ms

    @property
    def sound_began(self) -> bool:
        return self._since_stir_ms < STIR_MS

    @property
    def may_be_speech(self) -> bool:
        return self._since_hint_ms < HINT_MS or (bool(self._voiced_frames) and self.quiet_ms < 2 * FRAME_MS)

    def forget_speech(self) -> None:
        """Speech has to begin anew."""
        self._voiced_frames, self._since_hint_ms = 0, HINT_MS

    def hear(self, step: Samples, threshold: float) -> None:
        self._steps.append(step)
        level = float(step.std())
        stirs = level > max(STIR_ABOVE_NOISE * self._noise, AUDIBLE / 4)
        self._since_stir_ms = 0 if stirs and self._still_ms >= STILL_MS else self._since_stir_ms + STEP_MS
        self._since_hint_ms += STEP_MS
        self._still_ms = 0 if stirs else self._still_ms + STEP_MS
        quiet = min(max(ABOVE_NOISE * self._noise, self._peak * QUIET_BELOW_PEAK), self._peak * QUIET_AT_MOST)
        # A quiet step is a pause whatever Silero says, so it catches up later: the reply needs the cores.
        if level > quiet or len(self._steps) * STEP_MS >= LONGEST_BACKLOG_MS:
            while len(self._steps) * STEP >= FRAME:
                self._judge(np.concatenate(self._steps[: FRAME // STEP]), threshold)
                del self._steps[: FRAME // STEP]
        level = level if self._voiced_frames else 0.0
        self._peak = max(self._peak * PEAK_DECAY, level)
        self.quiet_ms = 0 if level > quiet else self.quiet_ms + STEP_MS

    def _judge(self, frame: Samples, threshold: float) -> None:
        least = max(threshold - HYSTERESIS, threshold / 2) if self._voiced_frames else threshold
        self._voiced_frames = self._voiced_frames + 1 if (chance := self._vad(frame)) >= least else 0
        if chance >= threshold / 2 and self._since_stir_ms < FIRST_SYLLABLE_MS:
            self._since_hint_ms = 0
        self._recent.append(float(frame.std()))
        self._noise = sorted(self._recent)[len(self._recent) // 10]

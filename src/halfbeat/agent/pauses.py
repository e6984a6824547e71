"""Frame by frame: whether the caller is speaking, and how long ago the last sound was."""

from collections import deque

import numpy as np

from halfbeat.speech.audio import Samples
from halfbeat.speech.vad import FRAME, RATE, Vad

FRAME_MS = 1000 * FRAME // RATE
SLICE_MS = 8
START_FRAMES = 3
HYSTERESIS = 0.15
# Silero stays high for about 100 ms after a word. The level falls at once, so it marks the pause sooner.
QUIET_BELOW_PEAK = 10 ** (-30 / 20)
# In a noisy room, quiet is a level near the noise's, up to this far below the peak.
ABOVE_NOISE, QUIET_AT_MOST = 2.0, 10 ** (-20 / 20)
NOISE_FRAMES = 100
PEAK_DECAY = 0.99  # For each frame, so that one bang does not hide the speech after it.


class PauseDetector:
    def __init__(self) -> None:
        self._vad = Vad()
        self._peak = 0.0
        self._voiced_frames = 0
        self._recent: deque[float] = deque(maxlen=NOISE_FRAMES)
        self.quiet_ms = 0

    @property
    def speech_began(self) -> bool:
        return self._voiced_frames >= START_FRAMES and self.quiet_ms < FRAME_MS

    def hear(self, frame: Samples, threshold: float) -> None:
        least = max(threshold - HYSTERESIS, threshold / 2) if self._voiced_frames else threshold
        voiced = self._vad(frame) >= least
        self._voiced_frames = self._voiced_frames + 1 if voiced else 0
        levels = frame.reshape(FRAME_MS // SLICE_MS, -1).std(axis=1)
        self._peak = max(self._peak * PEAK_DECAY, float(levels.max()) * voiced)
        self._recent.append(float(levels.mean()))
        noise = sorted(self._recent)[len(self._recent) // 10]
        loud = np.flatnonzero(
            levels > np.clip(ABOVE_NOISE * noise, self._peak * QUIET_BELOW_PEAK, self._peak * QUIET_AT_MOST)
        )
        if voiced and len(loud):
            self.quiet_ms = int(len(levels) - 1 - loud[-1]) * SLICE_MS
        else:
            self.quiet_ms += FRAME_MS

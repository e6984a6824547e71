"""Pitch and level, measured from samples. They label the voice's training data and score its joins."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halfbeat.runtime.graphs import Floats
from halfbeat.speech.audio import Audio

LOWEST_HZ, HIGHEST_HZ = 60, 450
APERIODIC = 0.25  # The share of a frame's power that may differ one period later, if it is voiced.
QUIETEST_DB = -55


@dataclass(frozen=True)
class Prosody:
    values: Floats  # (frames, 2): semitones above 100 Hz, and dBFS.
    voiced: NDArray[np.bool_]

    @classmethod
    def of(cls, audio: Audio, hop: int) -> "Prosody":
        """By YIN (de Cheveigné and Kawahara, 2002), with a frame centred on each `hop` samples."""
        longest, shortest = audio.rate // LOWEST_HZ, audio.rate // HIGHEST_HZ
        span = 3 * longest // 2
        padded = np.pad(audio.samples, (span // 2, span + longest))
        frames = sliding_window_view(padded, span + longest)[hop // 2 :: hop][: len(audio.samples) // hop]
        size = 1 << (span + longest).bit_length()
        products = np.fft.irfft(np.fft.rfft(frames, size) * np.fft.rfft(frames[:, :span], size).conj())
        squares = np.cumsum(frames**2, axis=1)
        power = squares[:, span - 1 : span]
        difference = power + squares[:, span:] - squares[:, :longest] - 2 * products[:, 1 : longest + 1]
        difference *= np.arange(1, longest + 1) / np.cumsum(difference, axis=1).clip(min=1e-9)
        difference[:, :shortest] = 1
        # The first deep dip, since every multiple of the period dips too.
        least = difference.min(axis=1, keepdims=True)
        dips = (difference[:, :-1] < least + 0.1) & (difference[:, :-1] <= difference[:, 1:])
        pitch = 12 * np.log2(audio.rate / (dips.argmax(axis=1) + 1) / 100)
        level = 10 * np.log10(power[:, 0] / span + 1e-10)
        voiced = (least[:, 0] < APERIODIC) & dips.any(axis=1) & (level > QUIETEST_DB)
        return cls(np.stack([pitch, level], axis=1).astype(np.float32), voiced)

    def change_to(self, other: "Prosody") -> Floats:
        """The usual change of a voiced frame, between two readings with the same timing."""
        both = self.voiced & other.voiced
        changes = np.sort((other.values - self.values)[both], axis=0)
        trimmed = changes[len(changes) // 5 : len(changes) - len(changes) // 5]
        return np.asarray(trimmed.sum(axis=0) / max(len(trimmed), 1), np.float32)

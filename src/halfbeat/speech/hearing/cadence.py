"""How the voice died away before a pause. It fades at an end, and stops short at a hesitation."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.vad import RATE

LAST_SECONDS = 3
_RATE = RATE // 4  # Pitch needs no more, and a telephone keeps this band.
_HOP, _WINDOW, _FFT = _RATE // 100, _RATE // 25, 256
_LAGS = np.arange(_RATE // 400, _RATE // 70)
_HANN = np.hanning(_WINDOW).astype(np.float32)
_OVERLAP = np.correlate(_HANN, _HANN, "full")[_WINDOW - 1 :] / np.square(_HANN).sum()
VOICED_ABOVE, VOICED_WITHIN_DB, LOUD_WITHIN_DB, LEAST_VOICED_FRAMES = 0.6, 25, 8, 12


class Cadence(NamedTuple):
    fading_seconds: float = 0  # Since the last loud frame.
    unvoiced_seconds: float = 0  # Since the last voiced one.


def cadence_of(samples: Samples) -> Cadence:
    """Of speech at 16 kHz that ends where the pause begins."""
    recent = samples[-LAST_SECONDS * RATE :]
    recent = np.pad(recent, (max(RATE // 2 - len(recent), -len(recent) % 4), 0))
    low = recent.reshape(-1, 4).mean(axis=1)
    frames = sliding_window_view(low, _WINDOW)[::-_HOP]  # The newest comes first.
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _HANN
    likeness = np.fft.irfft(np.abs(np.fft.rfft(frames, _FFT)) ** 2)
    power = likeness[:, 0] + 1e-9
    level = 10 * np.log10(power / np.percentile(power, 95))
    likeness = likeness[:, _LAGS] / power[:, None] / _OVERLAP[_LAGS]
    # Twice the period fits as well as the period, so the shorter lag is favoured.
    peak = likeness[range(len(likeness)), (likeness - 0.05 * np.log2(_LAGS)).argmax(axis=1)]
    voiced = np.flatnonzero((peak > VOICED_ABOVE) & (level > -VOICED_WITHIN_DB))
    unvoiced = int(voiced[0]) if len(voiced) >= LEAST_VOICED_FRAMES else 0
    return Cadence(min(int(np.argmax(level > -LOUD_WITHIN_DB)), 80) / 100, min(unvoiced, 40) / 100)

"""Turning down the hiss and room echo between words, which a vocoder learns from its recordings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfbeat.speech.audio import Samples

WINDOW_SECONDS = 0.02  # Longer than a pitch period, so that the gain does not flutter.
THRESHOLD_DB = -32  # From the loudest sound so far, so that it suits a voice of any level.
DEEPEST_DB = -15  # A pause that drops to nothing sounds like a broken line.


class Expander:
    """For one sentence: each decibel below the threshold becomes two. It holds no sample back."""

    def __init__(self, rate: int) -> None:
        self._recent: NDArray[Any] = np.zeros(round(WINDOW_SECONDS * rate))  # The last samples, squared.
        self._loudest = 1e-12

    def __call__(self, samples: Samples) -> Samples:
        size, squares = len(self._recent), np.append(self._recent, samples**2)
        sums = squares.cumsum()
        energy = sums[size:] - sums[:-size]
        loudest = np.maximum.accumulate(energy).clip(min=self._loudest)
        self._recent, self._loudest = squares[-size:], loudest.max(initial=self._loudest)
        gain = np.sqrt(energy / loudest) / 10 ** (THRESHOLD_DB / 20)
        return np.asarray(samples * gain.clip(10 ** (DEEPEST_DB / 20), 1), np.float32)

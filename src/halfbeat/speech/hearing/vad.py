"""Silero VAD: how likely each 32 ms frame is to be speech."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from halfbeat.runtime.network import Network
from halfbeat.speech.audio import Samples

RATE = 16_000
FRAME = 512
_CONTEXT = 64  # The model expects each frame to come with the end of the last.


@cache
def _network() -> Network:
    # Importing the package would import torch and change its thread count.
    return Network(Path(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx"))), 1)


class Vad:
    """The state of one stream."""

    def __init__(self) -> None:
        self._network = _network()
        self._state = np.zeros((2, 1, 128), np.float32)
        self._context = np.zeros(_CONTEXT, np.float32)

    def __call__(self, frame: Samples) -> float:
        window = np.concatenate([self._context, frame])[None]
        inputs = {"input": window, "state": self._state, "sr": np.array(RATE, np.int64)}
        probability, self._state = self._network.run_now(inputs)
        self._context = frame[-_CONTEXT:]
        return float(probability[0, 0])


def speech_chances(samples: Samples) -> Samples:
    """One for each frame of a whole recording at 16 kHz."""
    frames = np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)
    return np.array(list(map(Vad(), frames)), np.float32)

"""The caller encoder: how fast and how loudly someone speaks, from their audio as it arrives."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Floats, Graph, Model, cached_network
from halfbeat.runtime.network import Network
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.speech.audio import Samples

SHIPPED_ENCODER = hub.SHIPPED_WEIGHTS / "voice-caller.safetensors"
RATE, HOP, WINDOW = 16_000, 160, 400
# Bands of 40 Hz bins, within what a telephone carries, so that a call sounds the same over one.
BAND_EDGES = np.array([6, 8, 10, 12, 15, 18, 21, 25, 29, 34, 39, 45, 52, 59, 67, 76, 85])
PEAK_REACH = 20  # Bands are relative to the loudest frame this near, so that the gain does not matter.
DILATIONS, KERNEL = (1, 2, 3), 5
MARGIN = PEAK_REACH + sum(DILATIONS) * (KERNEL // 2)
STRIDE = 32  # Frames encoded at once, however the audio is cut up.
QUIETEST_DB = -65
MEMORY_SECONDS = 8  # Of speech. What is older counts for less and less.
SYLLABLE = "[aeiouæɐɑɒɔəɚɛɜɪʊʌᵻ]+ː?"  # What the encoder counts, in espeak's phonemes.
_TAPER = np.hanning(WINDOW).astype(np.float32)


def features(samples: Samples) -> tuple[Floats, Floats]:
    """For all but `PEAK_REACH` frames at each end: the encoder's input (bands, frames), and the power."""
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    spectrum = np.abs(np.fft.rfft(frames * _TAPER))[:, : BAND_EDGES[-1]] ** 2
    bands = np.add.reduceat(spectrum, BAND_EDGES[:-1], axis=1)
    peaks = sliding_window_view(bands.sum(axis=1), 2 * PEAK_REACH + 1).max(axis=1)
    inner = slice(PEAK_REACH, -PEAK_REACH)
    relative = np.log10(bands[inner].T / (peaks + 1e-10) + 1e-5) / 1.5 + 2
    return relative.astype(np.float32), frames[inner].var(axis=1)


def caller_encoder(file: Path) -> Model:
    tensors, graph = TrainedWeights.load(file, "caller").tensors, Graph()
    x = graph.input("bands", 3)
    for index, dilation in enumerate(DILATIONS):
        weight, bias = (tensors[f"layers.{index}.{part}"] for part in ("weight", "bias"))
        x = graph.op("Relu", graph.op("Conv", x, weight, bias, dilations=[dilation]))
    return graph.finish(graph.op("Sigmoid", graph.op("Conv", x, tensors["out.weight"], tensors["out.bias"])))


@cache
def _network(file: Path) -> Network:
    return cached_network(caller_encoder, file, threads=1)


@dataclass(frozen=True)
class CallerProfile:
    """Pauses are left out of all three."""

    seconds: float = 0.0
    syllables_per_second: float = 0.0
    level_db: float = 0.0

    def then(self, seconds: float, syllables: float, level_db: float) -> "CallerProfile":
        old = self.seconds * float(np.exp(-seconds / MEMORY_SECONDS))
        total = old + seconds
        rate = (old * self.syllables_per_second + syllables) / total
        return CallerProfile(total, rate, (old * self.level_db + seconds * level_db) / total)


class CallerEncoder:
    def __init__(self, file: Path = SHIPPED_ENCODER) -> None:
        self._network = _network(file)
        self._waiting = np.zeros(MARGIN * HOP, np.float32)
        self.heard = CallerProfile()  # Replaced whole, so that any thread may read it.

    def hear(self, samples: Samples) -> None:
        waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        size = (STRIDE + 2 * MARGIN - 1) * HOP + WINDOW
        while len(waiting) >= size:
            self._encode(np.nan_to_num(waiting[:size]).clip(-1, 1))
            waiting = waiting[STRIDE * HOP :]
        self._waiting = waiting

    def _encode(self, samples: Samples) -> None:
        bands, power = features(samples)
        power = power[MARGIN - PEAK_REACH :][:STRIDE]
        speech, syllables = self._network.run_now({"bands": bands[None]})[0][0]
        speaking = (speech > 0.5) & (power > 10 ** (QUIETEST_DB / 10))
        if speaking.any():
            seconds, level = speaking.sum() * HOP / RATE, 10 * np.log10(power[speaking].mean())
            self.heard = self.heard.then(float(seconds), float(syllables[speaking].sum()), float(level))

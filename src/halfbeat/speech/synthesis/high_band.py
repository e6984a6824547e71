"""The band above 11 kHz, which Piper's vocoder lacks: noise, shaped as the band below it predicts."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halfbeat.errors import ModelError
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Floats, Graph, Model, cached_network
from halfbeat.runtime.network import Network
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import PROTOCOL_RATE
from halfbeat.speech.audio import Resampler, Samples

SHIPPED_BAND = hub.SHIPPED_WEIGHTS / "voice-band.safetensors"
LAYOUT = 1
LOW_RATE, FULL_RATE = 22_050, 44_100
HOP, WINDOW = 64, 128  # At the low rate: 3 and 6 ms.
# In bins of 172 Hz. They stop at 10 kHz, above which every voice and recording rolls off in its own way.
LOW_EDGES = np.array([1, 3, 5, 8, 11, 14, 18, 22, 26, 30, 34, 38, 42, 46, 50, 54, 58])
TOP_BANDS = 4  # All levels are relative to that of these, so that the gain does not matter.
HIGH_BANDS = 8  # Of equal width, from 11,025 to 22,050 Hz.
ONSET_HZ = (9_900, 10_400)  # The voices die away here already, and would leave a gap below 11 kHz.
DILATIONS, KERNEL = (1, 2, 4, 8), 3
PAST_FRAMES = sum(DILATIONS) * (KERNEL - 1)
PAST_SAMPLES = (PAST_FRAMES + 1) * HOP + WINDOW  # What the network needs for one frame.
MOST_RISE = 0.6  # In bels. However strange the input, the band is never much louder than the one below it.
PAUSE_POWER = 1e-6  # -60 dBFS. The band fades out below this.
NOISE_SAMPLES = 2**16
# Leans towards the newest samples, so that the band follows an onset closely with no look ahead.
_TAPER = np.sin(np.pi * np.linspace(0, 1, WINDOW + 2)[1:-1] ** 2) ** 2


def band_levels(frames: Floats, taper: Floats, edges: np.ndarray) -> Floats:
    """(bands, frames) in bels, such that white noise of variance 1 has level 0."""
    power = np.abs(np.fft.rfft(frames * taper)[:, : edges[-1]]) ** 2 / np.square(taper).sum()
    means = np.add.reduceat(power, edges[:-1], axis=1) / np.diff(edges)
    return np.asarray(np.log10(means.T + 1e-11), np.float32)


def features(samples: Samples) -> tuple[Floats, Floats]:
    """For every frame but the first: the network's input, and the level that its output is relative to."""
    levels = band_levels(sliding_window_view(samples, WINDOW)[::HOP], _TAPER, LOW_EDGES)
    top = levels[-TOP_BANDS:].mean(axis=0)
    return np.vstack([(levels - top)[:, 1:] / 2, np.diff(top) * 2]), top[1:]


def band_network(file: Path) -> Model:
    weights, graph = TrainedWeights.load(file, "band"), Graph()
    if (layout := weights.details["layout"]) != LAYOUT:
        raise ModelError(f"{file} has band layout {layout}. Upgrade halfbeat.")
    x, tensors = graph.input("bands", 3), weights.tensors
    for index, dilation in enumerate(DILATIONS):
        weight, bias = (tensors[f"layers.{index}.{part}"] for part in ("weight", "bias"))
        x = graph.op("Relu", graph.op("Conv", x, weight, bias, dilations=[dilation]))
    return graph.finish(graph.op("Conv", x, tensors["out.weight"], tensors["out.bias"]))


@cache
def _network(file: Path) -> Network:
    return cached_network(band_network, file, threads=1)


@cache
def _noises() -> Floats:
    """One loop of noise, split into bands that overlap, so that their gains make a smooth spectrum."""
    hertz = np.fft.rfftfreq(NOISE_SAMPLES, 1 / FULL_RATE)
    centres = LOW_RATE / 2 * (1 + (np.arange(HIGH_BANDS) + 0.5) / HIGH_BANDS)
    shapes = np.array([np.interp(hertz, centres, band) for band in np.eye(HIGH_BANDS)])
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(NOISE_SAMPLES))
    return np.fft.irfft(spectrum * shapes * np.interp(hertz, ONSET_HZ, (0, 1))).astype(np.float32)


class BandExtender:
    """Resamples speech from 22,050 Hz and adds the band. In pieces it gives what it gives at once.

    The band depends only on samples already heard, so it holds nothing back.
    """

    def __init__(self, rate: int = FULL_RATE, file: Path = SHIPPED_BAND) -> None:
        self._network, self._noises = _network(file), _noises()
        self._to_full_rate, self._to_rate = Resampler(LOW_RATE, FULL_RATE), Resampler(FULL_RATE, rate)
        self._heard = np.zeros(PAST_SAMPLES, np.float32)
        self._gains = np.zeros((HIGH_BANDS, 1), np.float32)
        self._band = np.zeros(0, np.float32)  # Made, and waiting for its resampled speech.
        self._hops = 0

    def __call__(self, samples: Samples, last: bool = False) -> Samples:
        self._heard = np.concatenate([self._heard, samples], dtype=np.float32)
        if len(self._heard) >= PAST_SAMPLES:
            self._extend_band()
        low = self._to_full_rate(samples, last)
        band, self._band = np.split(self._band, [len(low)])
        return self._to_rate(low + band, last)

    def _extend_band(self) -> None:
        """Each frame sets the gains that are reached at the end of the hop after it."""
        bands, top = features(self._heard)
        rise = self._network.run_now({"bands": bands[None]})[0][0].clip(max=MOST_RISE)
        power = sliding_window_view(self._heard, WINDOW)[(PAST_FRAMES + 1) * HOP :: HOP].var(axis=1)
        new = 10 ** ((top[PAST_FRAMES:] + rise) / 2) * power / (power + PAUSE_POWER)
        gains, hops = np.hstack([self._gains, new]), len(power)

        size = HOP * FULL_RATE // LOW_RATE
        loop = self._noises.reshape(HIGH_BANDS, -1, size)
        noises = loop.take(np.arange(self._hops, self._hops + hops) % loop.shape[1], axis=1)
        before, after = (np.einsum("bh,bhs->hs", each, noises) for each in (gains[:, :-1], gains[:, 1:]))
        band = before + (after - before) * np.linspace(0, 1, size, endpoint=False, dtype=np.float32)
        self._band = np.append(self._band, band)
        self._heard, self._gains, self._hops = self._heard[hops * HOP :], gains[:, -1:], self._hops + hops


def to_listeners_rate(voice_rate: int, rate: int) -> BandExtender | Resampler:
    """The model knows only voices at 22,050 Hz, and up to 24 kHz there is next to no room for the band."""
    return (
        BandExtender(rate) if voice_rate == LOW_RATE and rate > PROTOCOL_RATE else Resampler(voice_rate, rate)
    )

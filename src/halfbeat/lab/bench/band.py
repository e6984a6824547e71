"""`bench band`: how near the added band is to the one that people's speech had, and what it costs."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.measures import Report, progress, spread
from halfbeat.lab.full_band import LEVEL_DB, SPEAKERS, recordings
from halfbeat.runtime.graphs import Floats
from halfbeat.settings import PROTOCOL_RATE, Generation
from halfbeat.speech.audio import Audio, Resampler, Samples
from halfbeat.speech.synthesis.high_band import FULL_RATE, LOW_RATE, BandExtender
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import Voice

WINDOW, HOP = 1_024, 256
# An empty band is infinitely far from any other, so the floor decides how bad plain resampling looks.
# Each is the level of a white noise: one 60 dB below the speech, and that of rounding to 16 bits.
FLOORS_DB = {"lsd_db": LEVEL_DB - 60, "lsd_16_bit_db": -101}
VORBIS_TOP_HZ = 16_000  # The Debian packages' recordings are compressed, and have nothing much higher.
TIMED_TEXT = "Six seats are free on Saturday, so shall I save you some?"


def high_spectrum(samples: Samples, top_hz: int = LOW_RATE) -> Floats:
    """The power of each frame's bins above 11,025 Hz."""
    taper = np.hanning(WINDOW)
    bins = np.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP] * taper)[
        :, WINDOW // 4 + 1 : WINDOW * top_hz // FULL_RATE + 1
    ]
    return np.asarray(np.abs(bins) ** 2 / np.square(taper).sum(), np.float32)


def log_spectral_distance(made: Floats, real: Floats, floor_db: float) -> float:
    """The mean over frames of the root mean square over bins, in dB."""
    floor = 10 ** (floor_db / 10)
    difference = 10 * np.log10(np.maximum(made, floor) / np.maximum(real, floor))
    return float(np.sqrt(np.square(difference).mean(axis=1)).mean())


def _distances(speaker: str, spoken: Sequence[Audio], weights: Path) -> Iterator[Report]:
    ways: dict[str, Callable[[], Resampler | BandExtender]] = {
        "plain resampling": partial(Resampler, LOW_RATE, FULL_RATE),
        "with the band": partial(BandExtender, FULL_RATE, weights),
    }
    top = LOW_RATE if speaker.startswith("vctk/") else VORBIS_TOP_HZ
    real = np.vstack([high_spectrum(each.samples, top) for each in spoken])
    lows = [(each.at(LOW_RATE).samples, len(each.samples)) for each in spoken]
    for name, way in ways.items():
        # Halving the rate can drop an odd sample.
        made = np.vstack(
            [high_spectrum(np.append(way()(low, last=True), 0)[:size], top) for low, size in lows]
        )
        figures = {key: round(log_spectral_distance(made, real, db), 2) for key, db in FLOORS_DB.items()}
        yield {"speech": speaker, "n": len(spoken), "up_to_hz": top, "way": name, **figures}


def _first_chunk_ms(voice: Voice, rate: int, seed: int) -> float:
    started = time.perf_counter()
    next(Speech.of(voice, TIMED_TEXT, Generation(sample_rate=rate, seed=seed)))
    return (time.perf_counter() - started) * 1000


def _first_audio(voice: Voice, count: int) -> list[Report]:
    rates = (PROTOCOL_RATE, FULL_RATE, 48_000)
    # Taking turns makes a busy moment cost all alike. The first round only warms them.
    times = [[_first_chunk_ms(voice, rate, seed) for rate in rates] for seed in range(count + 1)][1:]
    return [{"rate": rate, "n": count, **spread(column)} for rate, *column in zip(rates, *times, strict=True)]


def bench_band(data: Path, split: str, weights: Path, voice: str, count: int) -> Report:
    speakers = progress(SPEAKERS[split], "Speakers")
    rows = [row for speaker in speakers for row in _distances(speaker, recordings(data, speaker), weights)]
    return {"machine": machine(), "distance": rows, "first_audio": _first_audio(Voice(voice), count)}

"""Tells the agent's own voice, coming back through the caller's microphone, from the caller's."""

import numpy as np

from halfbeat.speech.audio import AUDIBLE, Samples
from halfbeat.speech.hearing.vad import RATE

LONGEST_DELAY = RATE  # In samples, as all of these are.
COMPARED = RATE // 4
KEPT = LONGEST_DELAY + COMPARED
# The delay wanders with the client's buffers, and a room rings on.
EARLY, LATE = RATE // 8, RATE // 4
LEAST_PEAK = 11.0  # Of the whitened correlation, in standard deviations.
LEAST_LIKENESS = 0.3  # Of the waves themselves, at the peak's delay.
HEADROOM = 1.3
# An echo this much quieter than was learned has gone, as when headphones are put on. It fades with each step.
GONE, FADING = 0.2, 0.98
_FFT_SIZE = 32_768
_BAND = slice(200 * _FFT_SIZE // RATE, 3_400 * _FFT_SIZE // RATE)  # What a telephone carries.
_LEVEL_SIZE = RATE // 125
# A sound cut off at the window's edge is a click, which matches any other.
_TAPER = np.insert(np.hanning(2 * _LEVEL_SIZE), _LEVEL_SIZE, np.ones(COMPARED - 2 * _LEVEL_SIZE))
_SOONER = np.arange(RATE // 1000, RATE // 50)  # Than the echo, where no room rings yet.


class EchoGuard:
    """Runs on the microphone's clock. It masks nothing until it has once found an echo."""

    def __init__(self) -> None:
        self._heard = np.zeros(COMPARED, np.float32)
        self._played = np.zeros(KEPT, np.float32)  # The first KEPT are past, and the rest are yet to sound.
        self._quiet_for = KEPT
        self._delay, self._gain = 0, 0.0

    @property
    def may_echo(self) -> bool:
        return self._quiet_for < LONGEST_DELAY

    def played(self, samples: Samples) -> None:
        # With no microphone to move the clock on, the oldest are as good as past.
        self._played = np.concatenate([self._played, samples])[-2 * KEPT :]

    def hear(self, step: Samples) -> Samples:
        """The step, or silence if it is no louder than the echo."""
        size = len(step)
        if not self.may_echo and len(self._played) == KEPT:
            return step
        self._heard = np.concatenate([self._heard[size:], step])
        self._played = np.pad(self._played[size:], (0, max(KEPT + size - len(self._played), 0)))
        self._quiet_for = 0 if self._played[KEPT - size : KEPT].std() > AUDIBLE else self._quiet_for + size
        if self._gain and self._has_gone():
            self._gain *= FADING
        return np.zeros_like(step) if self._gain and step.std() < self._loudest_echo() else step

    def finds_echo(self) -> bool:
        """Whether what was just heard is the agent and nobody else. It learns the delay and the gain."""
        if not self.may_echo:
            return False
        past = self._played[:KEPT]
        product = np.fft.rfft(past, _FFT_SIZE) * np.fft.rfft(self._heard * _TAPER, _FFT_SIZE).conj()
        whitened = np.zeros_like(product)
        whitened[_BAND] = product[_BAND] / (np.abs(product[_BAND]) + 1e-9)
        likeness = np.abs(np.fft.irfft(whitened))
        start = int(likeness[: LONGEST_DELAY + 1].argmax())
        # Two short sounds correlate at few delays, so chance is also measured just beside the peak.
        chance = max(
            np.sqrt(np.mean(part**2)) for part in (likeness[:LONGEST_DELAY], likeness[start + _SOONER])
        )
        source = past[start : start + COMPARED]
        if likeness[start] <= LEAST_PEAK * chance or _loudest(source) < AUDIBLE:
            return False
        if (alike := _likeness(self._heard, source)) < LEAST_LIKENESS:
            return False
        self._delay, gain = LONGEST_DELAY - start, _loudest(self._heard) / _loudest(source)
        # The caller, speaking at the same time, must not pass for a louder echo.
        if alone := not self._gain or gain <= HEADROOM * self._gain or alike > 0.8:
            self._gain = max(gain, (self._gain + gain) / 2)
        return alone

    def _has_gone(self) -> bool:
        now = KEPT - self._delay
        due = _loudest(self._played[now - COMPARED : now - EARLY])
        return due > AUDIBLE and _loudest(self._heard) < GONE * self._gain * due

    def _loudest_echo(self) -> float:
        now = KEPT - self._delay
        return HEADROOM * self._gain * _loudest(self._played[max(now - LATE, 0) : now + EARLY])


def _loudest(samples: Samples) -> float:
    whole = samples[: len(samples) // _LEVEL_SIZE * _LEVEL_SIZE]
    return float(whole.reshape(-1, _LEVEL_SIZE).std(axis=1).max())


def _likeness(one: Samples, other: Samples) -> float:
    return abs(float((one * other).sum())) / float(np.sqrt((one**2).sum() * (other**2).sum()) + 1e-9)

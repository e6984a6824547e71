"""When each word of a transcript was said, from where Whisper's decoder listens while it writes it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Whisper
from halfbeat.speech.hearing.whisper_graphs import HOP

STEP = 2 * HOP  # Samples for each of the encoder's frames.
SMOOTHED_FRAMES = 7
QUIET = 0.02  # Of the loudest frame's level.


@dataclass(frozen=True)
class TimedWord:
    text: str  # With its punctuation.
    start: float
    end: float
    tokens: tuple[int, ...]
    log_chance: float


def timed_words(whisper: Whisper, samples: Samples, text: str, job: Job, offset: float) -> list[TimedWord]:
    """The samples are at 16 kHz, and begin `offset` seconds into the recording."""
    words = text.split()
    spellings = [whisper.spelling(word) for word in words]
    attention, log_chances = whisper.reread(samples, [token for each in spellings for token in each], job)
    frames = max(len(samples) // STEP, 1)
    fit = _smoothed(attention[..., :frames])
    # The decoder listens early as it writes a token, and late as it reads it back.
    owners = _owners(np.mean([fit, np.vstack([fit[1:], fit[-1:]])], axis=0))
    levels = np.resize(samples, (frames, STEP)).std(axis=1)
    audible = levels > QUIET * levels.max()
    timed, first = [], 0
    for word, tokens in zip(words, spellings, strict=True):
        # The punctuation after a word is given the pause that follows it.
        sounded = min(len(whisper.spelling(re.sub(r"(?<=\w)\W+$", "", word))), len(tokens))
        start, end = np.searchsorted(owners, [first, first + sounded]).tolist()
        if len(heard := np.flatnonzero(audible[start:end])):
            start, end = start + int(heard[0]), start + int(heard[-1]) + 1
        times = (round(offset + frame * STEP / RATE, 2) for frame in (start, end))
        chance = float(log_chances[first : first + len(tokens)].sum())
        timed.append(TimedWord(word, next(times), next(times), tuple(tokens), chance))
        first += len(tokens)
    return timed


def in_sentences(words: list[TimedWord], sentences: list[str]) -> Iterator[list[TimedWord]]:
    rest = iter(words)
    for sentence in sentences[:-1]:
        if taken := [*itertools.islice(rest, len(sentence.split()))]:
            yield taken
    if taken := [*rest]:
        yield taken


def _smoothed(scores: Floats) -> Floats:
    """From each head's scores to how much each frame is each token's, as Whisper's authors do it."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    weights = (weights - weights.mean(axis=1, keepdims=True)) / (weights.std(axis=1, keepdims=True) + 1e-9)
    padded = np.pad(weights, ((0, 0), (0, 0), (SMOOTHED_FRAMES // 2,) * 2), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, SMOOTHED_FRAMES, axis=-1)
    return np.asarray(np.median(windows, axis=-1).mean(axis=0), np.float32)


def _owners(fit: Floats) -> NDArray[np.int64]:
    """Each frame's token, on the best path that takes the tokens in order."""
    tokens, frames = fit.shape
    best, moved = np.full(tokens, -np.inf), np.zeros((frames, tokens), bool)
    best[0] = 0
    for frame in range(frames):
        moved[frame, 1:] = best[:-1] > best[1:]
        best = np.where(moved[frame], np.roll(best, 1), best) + fit[:, frame]
    owners, token = np.empty(frames, np.int64), min(tokens - 1, frames)
    for frame in reversed(range(frames)):
        owners[frame] = token
        token -= int(moved[frame, token])
    return owners

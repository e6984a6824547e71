"""Public recordings of accented speech and of noise, and what a telephone line does to a sound."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from halfbeat.errors import InputError
from halfbeat.speech.audio import Audio, Samples, read_audio
from halfbeat.speech.codecs import TELEPHONE_RATE, through_g711
from halfbeat.speech.hearing.vad import RATE

Split = Literal["tune", "test"]
ADULT = 18
_FOLDS = {"tune": "123", "test": "45"}  # ESC-10 keeps each source recording in one fold.


class Utterance(NamedTuple):
    speaker: str
    file: Path
    text: str


def accented_speech(data: Path, split: Split) -> list[Utterance]:
    """The adults of speechocean762. Its training speakers are for tuning."""
    folder = data / "speechocean762"
    part = folder / ("test" if split == "test" else "train")
    ages, speakers, files, texts = (_table(part / name) for name in ("spk2age", "utt2spk", "wav.scp", "text"))
    return [
        Utterance(speakers[name], folder / files[name], texts[name].lower())
        for name in sorted(texts)
        if int(ages[speakers[name]]) >= ADULT
    ]


def music(data: Path, split: Split) -> list[Path]:
    return recordings_in(data / "noise" / "music" / split, "*")


def household_noise(data: Path, split: Split) -> list[Path]:
    return recordings_in(data / "noise" / "household", f"*/[{_FOLDS[split]}]-*.ogg")


def samples_of(file: Path) -> Samples:
    return read_audio(file).at(RATE).samples


def telephone(samples: Samples) -> Samples:
    """From 16 kHz to mu-law at 8 kHz, and back."""
    return (
        Audio(through_g711(Audio(samples, RATE).at(TELEPHONE_RATE).samples), TELEPHONE_RATE).at(RATE).samples
    )


def speech_level(samples: Samples) -> float:
    """The RMS of the louder half of its 20 ms frames, so that pauses do not count."""
    powers = np.sort(np.square(np.resize(samples, (len(samples) // 320 + 1, 320))).mean(axis=1))
    return float(np.sqrt(powers[len(powers) // 2 :].mean()))


def with_noise(samples: Samples, noise: Samples, below_db: float, rng: np.random.Generator) -> Samples:
    noise = np.resize(np.roll(noise, -rng.integers(len(noise))), len(samples))
    return samples + noise * np.float32(speech_level(samples) / (noise.std() + 1e-6) / 10 ** (below_db / 20))


def across_a_room(samples: Samples, rng: np.random.Generator) -> Samples:
    """With an echo that dies away in half a second, and has twice the energy of the direct sound."""
    echo = rng.normal(size=RATE // 2) * np.logspace(0, -3, RATE // 2)
    response = np.concatenate([[1], np.zeros(RATE // 200), echo * np.sqrt(2) / np.linalg.norm(echo)])
    size = 1 << (len(samples) + len(response)).bit_length()
    mixed = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))
    return mixed[: len(samples)].astype(np.float32)


def _table(file: Path) -> dict[str, str]:
    try:
        rows = [line.split(None, 1) for line in file.read_text("utf-8").splitlines() if line.strip()]
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check --data.") from error
    return {name: value.strip() for name, value in rows}


def recordings_in(folder: Path, pattern: str) -> list[Path]:
    if not (files := sorted(folder.glob(pattern))):
        raise InputError(f"{folder} has no recordings. Check --data.")
    return files

"""The caller encoder's recipe: find speech and syllables in Piper voices, disguised as many callers."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.voice_teacher import Teacher
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.synthesis import caller
from halfbeat.speech.synthesis.caller import HOP, PEAK_REACH, RATE, SYLLABLE, WINDOW
from halfbeat.speech.synthesis.phonemes import phonemize
from halfbeat.speech.synthesis.piper_voice import PiperVoice

log = logging.getLogger(__name__)
TEACHERS = ("en_US-ljspeech-medium", "en_US-john-medium")
WIDTH = 48
DISGUISES = 8
BATCH, CROP_FRAMES = 32, 160
TRIMMED = caller.MARGIN - PEAK_REACH


class CallerEncoderModule(nn.Module):
    """Logits for each frame: that it is speech, and the share of a syllable that it holds."""

    def __init__(self) -> None:
        super().__init__()
        sizes = [len(caller.BAND_EDGES) - 1, WIDTH, WIDTH]
        self.layers = nn.ModuleList(
            nn.Conv1d(size, WIDTH, caller.KERNEL, dilation=dilation)
            for size, dilation in zip(sizes, caller.DILATIONS, strict=True)
        )
        self.out = nn.Conv1d(WIDTH, 2, 1)

    def forward(self, bands: Tensor) -> Tensor:
        for layer in self.layers:
            bands = layer(bands).relu()
        logits: Tensor = self.out(bands)
        return logits


def _readings(teacher: Teacher, texts: Sequence[str], seconds: float) -> Iterator[tuple[Audio, Floats]]:
    """Speech at many speeds, with the middle of each vowel in seconds."""
    rng, voice = teacher.rng, teacher.voice
    while seconds > 0:
        phonemes = voice.known(phonemize(texts[int(rng.integers(len(texts)))], voice.accent))
        timing = rng.standard_normal((2 * len(phonemes) + 3, 2), np.float32)
        durations, encodings = teacher.encoder(phonemes, 2 ** rng.uniform(-0.6, 0.9), timing, Job())
        text = np.repeat(encodings, durations.astype(int), axis=0)
        noise = rng.standard_normal((len(text), text.shape[1] // 2)).astype(np.float32)
        audio = teacher.audio(teacher.latents(text, noise))
        ends = np.cumsum(durations) * teacher.vocoder.hop / audio.rate
        vowels = [ends[[2 * m.start() + 1, 2 * m.end()]].mean() for m in re.finditer(SYLLABLE, phonemes)]
        seconds -= audio.seconds
        yield audio, np.array(vowels, np.float32)


def _coloured(samples: Samples, decibels: float, rng: np.random.Generator) -> Samples:
    spectrum = np.fft.rfft(samples)
    curve = np.interp(np.linspace(0, 1, len(spectrum)) ** 0.5 * 7, range(8), rng.normal(0, decibels, 8))
    return np.fft.irfft(spectrum * 10 ** (curve / 20), len(samples)).astype(np.float32)


def _in_a_room(samples: Samples, rng: np.random.Generator) -> Samples:
    echo = rng.standard_normal(RATE // 2) * np.exp(-np.arange(RATE // 2) / RATE / rng.uniform(0.01, 0.08))
    echo *= 10 ** rng.uniform(-1.5, -0.1) / np.linalg.norm(echo)
    echo[0] = 1
    heard = np.fft.irfft(np.fft.rfft(samples) * np.fft.rfft(echo, len(samples)), len(samples))
    noise = _coloured(rng.standard_normal(len(samples), np.float32), 8, rng)
    noise *= heard.std() / noise.std() * 10 ** rng.uniform(-3, -0.5)
    return _coloured((heard + noise).astype(np.float32), 5, rng)


def _example(audio: Audio, vowels: Floats, rng: np.random.Generator) -> Floats:
    """The encoder's bands, and under them its two targets, for one disguise of a reading."""
    # Played faster or slower, a voice has another pitch and size.
    claimed = round(audio.rate * 2 ** rng.uniform(-0.3, 0.3) / 50) * 50
    lead = (PEAK_REACH + int(rng.integers(5, 30))) * HOP
    clean = np.pad(Audio(audio.samples, claimed).at(RATE).samples, (lead, 40 * HOP))
    clean = np.pad(clean, (0, -len(clean) % 2048))  # A length that the FFT is quick at.
    bands, power = caller.features(_in_a_room(clean, rng))[0], caller.features(clean)[1]
    # Gaps as short as a stop consonant are speech too.
    near = sliding_window_view(np.pad(power > power.max() / 3_000, 12), 13).any(axis=1)
    speech = sliding_window_view(near, 13).all(axis=1)
    centres = (vowels * audio.rate / claimed * RATE + lead - WINDOW / 2) / HOP - PEAK_REACH
    bumps = np.exp(-0.5 * ((np.arange(len(power)) - centres[:, None]) / 3) ** 2) / (3 * np.sqrt(2 * np.pi))
    return np.vstack([bands, speech, bumps.sum(axis=0)], dtype=np.float32)


def train_caller(pipers: Sequence[str], texts: Sequence[str], out: Path, steps: int, seconds: float) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    out.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    log.info("Making %d seconds of speech with each of %s", seconds, ", ".join(pipers))
    examples = [
        _example(audio, vowels, rng)
        for seed, piper in enumerate(pipers)
        for audio, vowels in _readings(Teacher(PiperVoice(piper), seed), texts, seconds)
        for _ in range(DISGUISES)
    ]
    data, model = torch.from_numpy(np.hstack(examples)), CallerEncoderModule()
    parameters = dict(model.named_parameters())

    def backward(step: int) -> float:
        torch.manual_seed(step)
        rows = torch.randint(data.shape[1] - CROP_FRAMES, (BATCH, 1)) + torch.arange(CROP_FRAMES)
        crops = data[:, rows].transpose(0, 1)
        logits, targets = model(crops[:, :-2]), crops[:, -2:, TRIMMED:-TRIMMED]
        # The count over a crop is what is used, and it does not depend on where the teacher puts a vowel.
        miscount = (logits[:, 1].sigmoid() - targets[:, 1]).sum(1).square().mean()
        loss = nn.functional.binary_cross_entropy_with_logits(logits, targets) + 0.02 * miscount
        loss.backward()
        return float(loss.item())

    def export() -> None:
        tensors = {name: value.detach().numpy() for name, value in parameters.items()}
        TrainedWeights("caller", tensors, {"pipers": list(pipers)}).save(out)

    optimizer = torch.optim.AdamW(parameters.values(), 4e-3, weight_decay=0.05)
    train_resumably(parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)

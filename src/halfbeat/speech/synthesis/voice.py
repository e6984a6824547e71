"""The diffusion voice: a sentence in, blocks of samples out as each is denoised and rendered."""

import math
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from halfbeat.errors import ModelError
from halfbeat.runtime import hub
from halfbeat.runtime.cuda import uses_gpu
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, pressure
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import Compute, Generation
from halfbeat.speech.audio import Samples
from halfbeat.speech.synthesis.denoiser import AHEAD, BEHIND, FIRST_AHEAD, Denoiser
from halfbeat.speech.synthesis.first_block import Costs, FirstBlock
from halfbeat.speech.synthesis.joins import JOIN_FRAMES, ClauseEnd, JoinEncoder, shifts
from halfbeat.speech.synthesis.phonemes import phonemize
from halfbeat.speech.synthesis.piper_voice import PiperVoice
from halfbeat.speech.synthesis.text_encoder import TextEncoder
from halfbeat.speech.synthesis.text_frames import TextFrames
from halfbeat.speech.synthesis.vocoder import Vocoder

SHIPPED_VOICES = {"default": "ljspeech", "ljspeech": "ljspeech", "john": "john"}
# Of a voice file's tensors. 2 added shifts, the join encoder and attention; a file that names none is 1.
LAYOUT = 2
LARGEST_BLOCK = 128
PRESSED_STEPS = 4


class Voice:
    def __init__(self, name: str = "default", compute: Compute | None = None) -> None:
        """`name` is a shipped voice or a file written by `halfbeat train voice`."""
        shipped, gpu = SHIPPED_VOICES.get(name), uses_gpu(compute)
        file = hub.SHIPPED_WEIGHTS / f"voice-{shipped}.safetensors" if shipped else Path(name)
        if not file.is_file():
            raise ModelError(
                f"There is no voice {name!r}. Use {', '.join(SHIPPED_VOICES)}, "
                "or a file written by `halfbeat train voice`."
            )
        weights = TrainedWeights.load(file, "voice")
        if (layout := weights.details.get("layout", 1)) > LAYOUT:
            raise ModelError(f"{file} has voice layout {layout}. Upgrade halfbeat.")
        self.piper = PiperVoice(weights.details["piper"])
        self.sample_rate = self.piper.sample_rate
        self.encoder = TextEncoder(self.piper)
        self.denoiser = Denoiser(file, weights, gpu)
        self.joins = JoinEncoder(file, weights) if "join_in.weight" in weights.tensors else None
        self.vocoder = Vocoder(self.piper, gpu)

    @cached_property
    def costs(self) -> Costs:
        """What a first block's parts take on this machine: the quickest of three tries."""
        job, rng, frames = Job(), np.random.default_rng(0), 40
        phonemes = self.piper.known(phonemize("This line measures how fast the voice is.", self.piper.accent))
        noise: Floats = rng.standard_normal((frames, self.denoiser.channels), np.float32)
        shift = np.zeros((frames, 2), np.float32)
        best = np.full(3, math.inf)
        for _ in range(3):
            marks = [time.perf_counter()]
            (text_frames := TextFrames(self.encoder, phonemes, 1.0, rng, hurry=False)).reach(1, 0, job)
            marks.append(time.perf_counter())
            latents = self.denoiser.block(text_frames.frames[:frames], shift, noise, noise[:0], 4, 1.8, job)
            marks.append(time.perf_counter())
            self.vocoder.render(latents, 0, frames, job)
            best = np.minimum(best, np.diff([*marks, time.perf_counter()]) * 1000)
        return Costs(best[0], best[1] / (4 * frames), best[2] / frames, self.vocoder.margin + FIRST_AHEAD)


class Sentence:
    """A sentence of plain words. `first` hurries its opening, for a listener who is waiting."""

    def __init__(
        self,
        voice: Voice,
        text: str,
        settings: Generation,
        first: FirstBlock | None,
        rng: np.random.Generator,
        job: Job,
        gain_db: float = 0.0,
        after: ClauseEnd | None = None,
    ) -> None:
        self._voice, self._settings, self._rng, self._job = voice, settings, rng, job
        self._first = first or FirstBlock(LARGEST_BLOCK // 2, settings.denoising_steps)
        self.phonemes = voice.piper.known(phonemize(text, voice.piper.accent))
        self.text_frames = TextFrames(
            voice.encoder, self.phonemes, settings.speed, rng, hurry=first is not None
        )
        self.latents = self._noise = np.zeros((0, voice.denoiser.channels), np.float32)
        self.finished = False  # Set before the last block is handed out.
        self._gain_db, self._join = gain_db, np.zeros(2, np.float32)
        if after and voice.joins and after.teacher == voice.piper.name:
            self._join = voice.joins.shift(after, None if first else self._trial_opening(), gain_db, job)

    def blocks(self) -> Iterator[Samples]:
        vocoder = self._voice.vocoder
        end, size, steps = 0, self._first.frames, self._first.steps
        while not self.finished:
            self._denoise_to(end + size + vocoder.margin, steps)
            start, end = end, min(end + size, len(self.latents))
            self.finished = self.text_frames.complete and end == len(self.text_frames.frames)
            yield vocoder.render(self.latents, start, end, self._job)
            size, steps = min(2 * size, LARGEST_BLOCK), self._settings.denoising_steps

    def _denoise_to(self, end: int, steps: int) -> None:
        done = len(self.latents)
        stop = end + (AHEAD if done else FIRST_AHEAD)
        self.text_frames.reach(stop, done, self._job)
        window = slice(max(done - BEHIND, 0), min(stop, len(self.text_frames.frames)))
        if window.stop == done:
            return
        before = self.latents[window.start :]
        block = self._denoised(window, before, steps, self._settings.guidance_scale)
        self.latents = np.vstack([self.latents, block[len(before) : end - window.start]])

    def _trial_opening(self) -> Floats:
        """How the sentence would open if nothing came before it. One step tells its pitch and level."""
        self.text_frames.reach(JOIN_FRAMES, 0, self._job)
        return self._denoised(slice(0, min(JOIN_FRAMES, len(self.text_frames.frames))), self.latents, 1, 1.0)

    def _denoised(self, window: slice, before: Floats, steps: int, guidance: float) -> Floats:
        shape = (max(window.stop - len(self._noise), 0), self._noise.shape[1])
        self._noise = np.vstack([self._noise, self._rng.standard_normal(shape, np.float32)])
        text, shift = self.text_frames.frames[window], shifts(window, self._gain_db, self._join)
        # Other callers may change a block's steps and its rounding, unless a seed asks for the same audio.
        if not (seeded := self._settings.seed is not None):
            steps = max(steps - pressure(), min(steps, PRESSED_STEPS))
        noise = self._noise[window]
        return self._voice.denoiser.block(text, shift, noise, before, steps, guidance, self._job, seeded)

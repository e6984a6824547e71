"""A Piper voice as a teacher that can be asked to speak higher or louder."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from halfbeat.lab.prosody import Prosody
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.network import Network
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis.joins import JOIN_FRAMES, MOST_SHIFT
from halfbeat.speech.synthesis.phonemes import phonemize
from halfbeat.speech.synthesis.piper_graph import PiperGraph
from halfbeat.speech.synthesis.piper_voice import PiperVoice
from halfbeat.speech.synthesis.text_encoder import TextEncoder
from halfbeat.speech.synthesis.vocoder import Vocoder

UNSHIFTED = 0.3  # The share of texts that are read as Piper reads them.
MEASURED_FRAMES = 50_000
PROBE_FRAMES = 96
PROBE_SIZE = 0.15  # Small enough for the effects of all channels to add up.


class Teacher:
    """Arrays are (frames, channels)."""

    def __init__(self, voice: PiperVoice, seed: int) -> None:
        self.voice, self.rng = voice, np.random.default_rng(seed)
        self.encoder, self.vocoder = TextEncoder(voice), Vocoder(voice)
        self._flow = Network(PiperGraph(voice.model_file).flow().SerializeToString())

    def read(self, texts: Sequence[str]) -> Iterator[tuple[Floats, Floats]]:
        """Without end: a text's encoding for each frame, and noise to go with it."""
        for text in itertools.cycle(random.Random(0).sample(texts, len(texts))):
            phonemes = self.voice.known(phonemize(text, self.voice.accent))
            timing = self.rng.standard_normal((2 * len(phonemes) + 3, 2), np.float32)
            durations, encodings = self.encoder(phonemes, self.rng.uniform(0.85, 1.2), timing, Job())
            frames = np.repeat(encodings, durations.astype(int), axis=0)
            yield frames, self.rng.standard_normal((len(frames), frames.shape[1] // 2), np.float32)

    def latents(self, text: Floats, noise: Floats) -> Floats:
        mean, log_scale = np.hsplit(text, 2)
        prior = (mean + noise * np.exp(log_scale) * self.voice.noise_scale).astype(np.float32)
        inputs = {"prior": prior.T[None], "mask": np.ones((1, 1, len(prior)), np.float32)}
        return np.asarray(self._flow.run(Job(), inputs)[0][0].T)

    def audio(self, latents: Floats) -> Audio:
        return Audio(self.vocoder.render(latents, 0, len(latents), Job()), self.voice.sample_rate)

    def prosody(self, latents: Floats) -> Prosody:
        return Prosody.of(self.audio(latents), self.vocoder.hop)

    def steering(self, texts: Sequence[str], probes: int) -> Floats:
        """What to add to every frame's noise for a semitone more, and for a decibel more: (2, channels).

        Piper has no such controls, but its noise chooses among the ways to say a text. Each probe
        says a stretch twice, with the noise nudged one way and the other, and measures the change.
        """
        nudges, changes = [], []
        for text, noise in itertools.islice(self.read(texts), probes):
            start = self.rng.integers(max(len(text) - PROBE_FRAMES, 1))
            part = slice(start, start + PROBE_FRAMES)
            nudge = PROBE_SIZE * self.rng.standard_normal(noise.shape[1], np.float32)
            down, up = (self.prosody(self.latents(text[part], noise[part] + way)) for way in (-nudge, nudge))
            nudges.append(2 * nudge)
            changes.append(down.change_to(up))
        effects = np.linalg.lstsq(np.array(nudges), np.array(changes))[0]
        # The least nudge that moves one and not the other.
        return self._calibrated(np.linalg.pinv(effects).astype(np.float32), texts, probes // 32 + 1)

    def _calibrated(self, steering: Floats, texts: Sequence[str], probes: int) -> Floats:
        """Corrected by what it does at full size, where the probes' errors and the flow's bends show."""
        effects = np.zeros((2, 2))
        sentences = [text for text in texts if len(text.split()) > 5] or texts
        for text, noise in itertools.islice(self.read(sentences), probes):
            text, noise = text[: 2 * PROBE_FRAMES], noise[: 2 * PROBE_FRAMES]
            for effect, size, way in zip(effects, MOST_SHIFT, steering, strict=True):
                down, up = (self.prosody(self.latents(text, noise + by * way)) for by in (-size, size))
                effect += down.change_to(up) / (2 * size * probes)
        return (np.linalg.pinv(effects, rcond=0.1) @ steering).astype(np.float32)

    def frames(self, texts: Sequence[str], count: int) -> dict[str, Floats]:
        """Per frame: the text's encoding, noise, a shift, and the latent that the teacher makes of them.

        The first ones are also rendered and measured, for the join encoder.
        """
        steering = self.steering(texts, int(np.clip(count // 600, 8, 450)))
        parts: dict[str, list[Floats]] = defaultdict(list)
        made = 0
        for text, noise in self.read(texts):
            ends = self.rng.uniform(-1.2, 1.2, (2, 2)) * MOST_SHIFT * (self.rng.random() > UNSHIFTED)
            shift = np.linspace(ends[0], ends[1], len(text), dtype=np.float32)
            latent = self.latents(text, noise + shift @ steering)
            row = {"text": text, "noise": noise, "shift": shift, "latent": latent}
            if made < MEASURED_FRAMES:
                measured = self.prosody(latent)
                row |= {"prosody": measured.values, "voiced": measured.voiced.astype(np.float32)}
                row["opening"] = (measured.values - shift)[:JOIN_FRAMES][measured.voiced[:JOIN_FRAMES]]
            for name, value in row.items():
                parts[name].append(value.astype(np.float16))
            if (made := made + len(text)) >= count:
                break
        return {name: np.concatenate(pieces) for name, pieces in parts.items()}

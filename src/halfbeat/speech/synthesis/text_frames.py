"""What the voice is to say, frame by frame: Piper's text encoding, stretched by its durations."""

import numpy as np

from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.synthesis.text_encoder import TextEncoder

OPENING_PHONEMES = 26
OPENING_LOOKAHEAD = 10  # The last phonemes of an opening sound like a sentence's end, and are not used.
# Piper's voices never learned to say a word by itself, and slur it. It is encoded after "he said",
# which is then left out.
SHORT_PHONEMES = 12
CARRIER = "hiː sˈɛd "


class TextFrames:
    """One sentence. A long one starts from its opening alone, so that its length does not delay it."""

    def __init__(
        self, encoder: TextEncoder, phonemes: str, speed: float, rng: np.random.Generator, hurry: bool
    ) -> None:
        self._encoder, self._phonemes, self._speed = encoder, phonemes, speed
        self._noise = rng.standard_normal((2 * len(phonemes + CARRIER) + 3, 2), np.float32)
        cut = phonemes.find(" ", OPENING_PHONEMES)
        self._opening = cut if hurry and 0 < cut < len(phonemes) - OPENING_LOOKAHEAD else 0
        self.complete = False
        self.durations = np.zeros(0, int)
        self.frames = np.zeros((0, 0), np.float32)

    def reach(self, frames: float, used: int, job: Job) -> None:
        """Have `frames` frames ready, or all that there are, leaving the first `used` as they were."""
        while len(self.frames) < frames and not self.complete:
            opening, self._opening = self._opening, 0
            phonemes = self._phonemes[:opening] if opening else self._phonemes
            durations, encodings = self._encode(phonemes, job)
            trusted = 2 * (opening - OPENING_LOOKAHEAD) + 2 if opening else len(durations)
            kept = int((np.cumsum(self.durations) - self.durations < used).sum())
            self.durations = np.append(self.durations[:kept], durations[kept:trusted].astype(int))
            fresh = np.repeat(encodings[kept:trusted], self.durations[kept:], axis=0)
            self.frames = np.vstack([self.frames[: self.durations[:kept].sum()], fresh]) if kept else fresh
            self.complete = not opening

    def _encode(self, phonemes: str, job: Job) -> tuple[Floats, Floats]:
        carrier = CARRIER if len(phonemes) <= SHORT_PHONEMES else ""
        durations, encodings = self._encoder(carrier + phonemes, self._speed, self._noise, job)
        return durations[2 * len(carrier) :], encodings[2 * len(carrier) :]

    def frame_of(self, phoneme: int) -> int:
        return int(self.durations[: 2 * phoneme + 2].sum())

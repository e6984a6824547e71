"""How sure Whisper was of a transcript's words, and whether there were any."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.tokens import Tokens
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.vad import FRAME, RATE, Vad

SURE, DOUBTFUL = 0.75, 0.3  # Of confidence.
MOST_NO_SPEECH = 0.6
SURELY_SPEECH, LEAST_SPEECH_SECONDS = 0.9, 0.06


def is_noise(samples: Samples, no_speech: float, confidence: float) -> bool:
    """`no_speech` is Whisper's own chance that there is none, which a sneeze does not raise.

    A doubted sound counts by how long Silero is sure of speech in it, times the confidence in its words.
    """
    if no_speech > MOST_NO_SPEECH and confidence < DOUBTFUL:
        return True
    if confidence >= SURE and no_speech <= MOST_NO_SPEECH:
        return False
    chances = map(Vad(), samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME))
    so_far = accumulate(confidence * FRAME / RATE for chance in chances if chance > SURELY_SPEECH)
    return not any(seconds >= LEAST_SPEECH_SECONDS for seconds in so_far)


def confidence_in(tokens: Sequence[int], logits: Sequence[Floats], names: Tokens) -> float:
    """The geometric mean of its tokens' chances. Doubt about capitals and punctuation does not count."""
    chances = []
    for token, row in zip(tokens, logits, strict=False):
        if any(map(str.isalnum, text := names.tokenizer.decode([token]))):
            spellings = map(names.encode, (text.lower(), text.title(), text.upper()))
            alike = {token, *(spelling[0] for spelling in spellings if len(spelling) == 1)}
            weights = np.exp(row - row[token])
            chances.append(weights[[*alike]].sum() / weights.sum())
    return float(np.exp(np.log(chances).mean())) if chances else 0.0

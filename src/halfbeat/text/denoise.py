"""The denoising loop: every pass commits, in all slots at once, the tokens that it is sure of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from halfbeat.text.canvas import GROWN_WIDTH, Canvas
from halfbeat.text.spans import Scores, SpanBelief, candidate_tokens

SURE = 0.9
SETTLED = 0.8
MOST_PASSES = 3


class Reader(Protocol):
    """All that a model family gives the loop, for one canvas."""

    def logits(self, tail: Sequence[int], candidates: Sequence[int]) -> Scores:
        """One pass: a row for each token of the tail, and a column for each candidate."""

    def pointers(self, place: int) -> Scores:
        """Where the slot at `place` of the first pass's tail would copy from. See SpanBelief."""


@dataclass(frozen=True)
class Value:
    label: str
    span: tuple[int, int]  # Characters of the canvas's source; empty when it holds no value.
    wide_span: tuple[int, int]
    confidence: float


@dataclass(frozen=True)
class Denoised:
    values: list[Value]
    passes: int


def denoise(canvas: Canvas, reader: Reader, least_confidence: float) -> Denoised:
    """Fill the canvas in place. A slot whose first guess is below `least_confidence` is left blank."""
    mask, blank = canvas.vocabulary.mask, canvas.vocabulary.blank
    candidates = candidate_tokens(canvas).tolist()
    beliefs: dict[int, SpanBelief] = {}
    values: dict[int, Value] = {}
    passes = 0
    while open_slots := [(i, slot) for i, slot in enumerate(canvas.slots) if mask in slot.tokens]:
        tail, places = canvas.tail()
        logits = reader.logits(tail, candidates)
        passes += 1
        for index, slot in open_slots:
            if index not in beliefs:
                beliefs[index] = SpanBelief(canvas, reader.pointers(places[index].start))
            guess = beliefs[index].update(slot.tokens, logits[places[index]])
            # Later passes take the committed tokens on trust, so only the first says how sure we are.
            confidence = values[index].confidence if index in values else guess.confidence
            if confidence < least_confidence or not confidence:
                slot.tokens = [blank] * len(slot.tokens)
                values[index] = Value(slot.label, (0, 0), (0, 0), confidence)
                continue
            values[index] = Value(slot.label, guess.span, guess.wide_span, confidence)
            if guess.tokens[len(slot.tokens) - 1] != blank:
                slot.tokens += [mask] * (GROWN_WIDTH - len(slot.tokens))
            width = len(slot.tokens)
            commit = guess.confidences[:width] >= SURE
            # Another pass is worth its time only if the value is in doubt and the pass has news to read.
            news = (
                commit & (np.array(slot.tokens) == mask) & (np.array(guess.tokens[:width]) != blank)
            ).any()
            commit |= guess.expected_overlap >= SETTLED or not news or passes >= MOST_PASSES
            slot.tokens = np.where(commit, guess.tokens[:width], slot.tokens).tolist()
    return Denoised([values[index] for index in range(len(canvas.slots))], passes)

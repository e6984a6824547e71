"""The denoising loop: every pass commits, in all slots at once, the tokens that it is sure of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from halfbeat.text.canvas import GROWN_WIDTH, Canvas
from halfbeat.text.spans import Scores, SpanBelief, candidate_tokens

SURE = 0.9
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
                values[index] = Value(slot.label, (0, 0), confidence)
                continue
            values[index] = Value(slot.label, guess.span, confidence)
            commit = (guess.confidences >= SURE) | (passes >= MOST_PASSES)
            commit[slot.tokens.index(mask)] = True
            slot.tokens = np.where(commit, guess.tokens, slot.tokens).tolist()
            if guess.tokens[-1] != blank:
                slot.tokens += [mask] * (GROWN_WIDTH - len(slot.tokens))
    return Denoised([values[index] for index in range(len(canvas.slots))], passes)

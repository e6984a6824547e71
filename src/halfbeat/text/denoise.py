"""The denoising loop: every pass commits, in all slots at once, the tokens that it is sure of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halfbeat.text.canvas import GROWN_WIDTH, Canvas
from halfbeat.text.spans import Belief, SourceSpans

# A model family gives only this: the tail's logits over the candidate tokens.
Logits = Callable[[Sequence[int], Sequence[int]], NDArray[np.float32]]

SURE = 0.9
MOST_PASSES = 4


@dataclass(frozen=True)
class Value:
    label: str
    span: tuple[int, int]  # Characters of the canvas's source; empty when it holds no value.
    confidence: float


@dataclass(frozen=True)
class Denoised:
    values: list[Value]
    passes: int


def denoise(canvas: Canvas, logits_of: Logits, least_confidence: float) -> Denoised:
    """Fill the canvas in place. A slot whose first guess is below `least_confidence` is left blank."""
    mask, blank = canvas.vocabulary.mask, canvas.vocabulary.blank
    spans = SourceSpans(canvas)
    first: dict[int, Belief] = {}
    values: dict[int, Value] = {}
    passes = 0
    while open_slots := [(i, slot) for i, slot in enumerate(canvas.slots) if mask in slot.tokens]:
        tail, places = canvas.tail()
        logits = logits_of(tail, spans.candidates.tolist())
        passes += 1
        for index, slot in open_slots:
            may_grow = len(slot.tokens) < GROWN_WIDTH
            belief = spans.best(slot, logits[places[index]], may_grow)
            # Later passes take the committed tokens on trust, so only the first says how sure we are.
            confidence = first.setdefault(index, belief).overlap
            if confidence < least_confidence or not confidence:
                slot.tokens = [blank] * len(slot.tokens)
                values[index] = Value(slot.label, (0, 0), confidence)
                continue
            values[index] = Value(slot.label, belief.span, confidence)
            is_open = np.array(slot.tokens) == mask
            commit = (belief.confidences >= SURE) | (passes >= MOST_PASSES)
            commit[is_open.argmax()] = True
            slot.tokens = np.where(commit, belief.tokens, slot.tokens).tolist()
            if may_grow and belief.tokens[-1] != blank and mask not in slot.tokens:
                slot.tokens += [mask] * (GROWN_WIDTH - len(slot.tokens))
    return Denoised([values[index] for index in range(len(canvas.slots))], passes)

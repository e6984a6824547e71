"""The constraint on a copied slot: its tokens are one stretch of the source, then blanks.

Tokens that are likely one by one can be nonsense together, so whole spans are scored, and a
place's confidence is the share of their probability that agrees on it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halfbeat.text.canvas import Canvas, Slot


@dataclass(frozen=True)
class Belief:
    """The likeliest filling of a slot."""

    tokens: list[int]
    confidences: NDArray[np.float64]  # One for each place.
    span: tuple[int, int]  # Characters of the canvas's source; empty for no value.
    overlap: float  # The probability of all fillings that share a token with this one.
    absent: float  # The probability that the source holds no value.


class SourceSpans:
    def __init__(self, canvas: Canvas) -> None:
        self._blank, self._mask = canvas.vocabulary.blank, canvas.vocabulary.mask
        self._offsets = canvas.source_offsets
        self._source = np.array([*canvas.source_tokens, self._blank])
        self.candidates = np.unique(self._source)
        text = canvas.source
        self._opens = np.array([not _inside_word(text, start) for start, _ in self._offsets], bool)
        self._closes = np.array([not _inside_word(text, end) for _, end in self._offsets], bool)

    def best(self, slot: Slot, logits: NDArray[np.float32], may_overflow: bool) -> Belief:
        """`logits` has a row for each place of the slot and a column for each candidate."""
        starts, lengths, fillings = self._fillings(len(slot.tokens), may_overflow)
        shown = np.array(slot.tokens)
        open_places = np.flatnonzero(shown == self._mask)
        fits = ((fillings == shown) | (shown == self._mask)).all(axis=1)
        starts, lengths, fillings = starts[fits], lengths[fits], fillings[fits]
        columns = np.searchsorted(self.candidates, fillings[:, open_places])
        chosen = (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))[open_places, columns]
        # Once a span has ended, the blanks that follow are certain, and are not counted again.
        scores = (chosen * (open_places <= lengths[:, None])).sum(axis=1, dtype=np.float64)
        shares = np.exp(scores - np.logaddexp.reduce(scores))
        best = int(np.where(lengths > 0, shares, -1).argmax())
        start, end = starts[best], starts[best] + lengths[best]
        span = (self._offsets[start][0], self._offsets[end - 1][1]) if end > start else (0, 0)
        present = shares * (lengths > 0)
        overlap = shares[(starts < end) & (starts + lengths > start)].sum()
        agreement = present @ (fillings == fillings[best]) / max(present.sum(), 1e-300)
        return Belief(fillings[best].tolist(), agreement, span, overlap, 1 - present.sum())

    def _fillings(self, width: int, may_overflow: bool) -> tuple[NDArray[np.int64], ...]:
        """Every span that starts and ends with a word, after the empty one."""
        count = len(self._offsets)
        starts, lengths = (grid.ravel() for grid in np.mgrid[:count, 1 : width + 1])
        ends = starts + lengths
        closed = self._closes[ends.clip(max=count) - 1] | ((lengths == width) & may_overflow)
        valid = (ends <= count) & self._opens[starts] & closed
        starts, lengths = np.append(0, starts[valid]), np.append(0, lengths[valid])
        places = np.arange(width)
        return (
            starts,
            lengths,
            self._source[np.where(places < lengths[:, None], starts[:, None] + places, -1)],
        )


def _inside_word(text: str, index: int) -> bool:
    """Whether a cut before `index` would split a word or a number such as 1,250.50 or 9:30."""
    before, after = text[:index][-2:], text[index : index + 2]
    if before[-1:].isalnum() and after[:1].isalnum():
        return True
    pairs = ((before[-1:], after[:1], after[1:]), (before[-2:-1], before[-1:], after[:1]))
    return any(left.isdigit() and mark in ",.:" and right.isdigit() for left, mark, right in pairs)

"""The constraint on a copied slot: its tokens are one stretch of the source, then blanks.

Tokens that are likely one by one can be nonsense together, so belief is kept over whole spans,
and a place's confidence is the share of that belief which agrees on its token.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halfbeat.text.canvas import GROWN_WIDTH, Canvas

Scores = NDArray[np.floating]
_WORD_OR_NUMBER = re.compile(r"(?:[^\W_]|(?<=\d)[,.:](?=\d))+")
FITTING_ROUNDS = 2
CONTENDERS = 200
PLAUSIBLE = 0.15


@dataclass(frozen=True)
class Guess:
    tokens: list[int]  # For a slot of the greatest width.
    confidences: Scores  # One for each place.
    span: tuple[int, int]  # Characters of the canvas's source.
    wide_span: tuple[int, int]  # Out to the farthest ends that are still plausible.
    confidence: float  # The probability that the true value shares a token with this one.
    expected_overlap: float  # Its expected F1, if there is a value.


def candidate_tokens(canvas: Canvas) -> NDArray[np.int64]:
    """All that a slot may hold, in rising order."""
    return np.unique([*canvas.source_tokens, canvas.vocabulary.blank])


class SpanBelief:
    """One slot's probabilities over the source's spans, and over there being no value."""

    def __init__(self, canvas: Canvas, pointers: Scores) -> None:
        """`pointers` scores each source token as the first and as the last. Column 0 is for no value."""
        self._canvas, self._candidates = canvas, candidate_tokens(canvas)
        inside = np.zeros(len(canvas.source) + 1, bool)
        for word in _WORD_OR_NUMBER.finditer(canvas.source):
            inside[word.start() + 1 : word.end()] = True
        lefts, rights = np.array(canvas.source_offsets, int).reshape(-1, 2).T
        starts, lengths = (grid.ravel() for grid in np.mgrid[: len(lefts), 1 : GROWN_WIDTH + 1])
        valid = starts + lengths <= len(lefts)
        starts, lengths = starts[valid], lengths[valid]
        whole_words = ~inside[lefts[starts]] & ~inside[rights[starts + lengths - 1]]
        starts, lengths = starts[whole_words], lengths[whole_words]
        scores = pointers[0, starts + 1] + pointers[1, starts + lengths]
        kept = np.argsort(-scores)[:CONTENDERS]
        self._starts, self._lengths = np.append(0, starts[kept]), np.append(0, lengths[kept])
        self._shares = _softmax(np.append(pointers[:, 0].sum(), scores[kept]).astype(np.float64)) + 1e-12

    def update(self, shown: list[int], logits: Scores) -> Guess:
        """Take in a pass's logits, a row for each place and a column for each candidate token."""
        vocabulary, places = self._canvas.vocabulary, np.arange(GROWN_WIDTH)
        source = np.array([*self._canvas.source_tokens, vocabulary.blank])
        fillings = source[np.where(places < self._lengths[:, None], self._starts[:, None] + places, -1)]
        visible, is_open = fillings[:, : len(shown)], np.array(shown) == vocabulary.mask
        shares = self._shares * ((visible == shown) | is_open).all(axis=1)
        # The logits are marginals. Multiplying them would count one doubt at every place, so the
        # shares are instead moved toward a mixture of spans that has those marginals.
        cells = (np.searchsorted(self._candidates, visible) + places[: len(shown)] * len(self._candidates))[
            :, is_open
        ]
        wanted = _softmax(logits).ravel()[cells] + 1e-12
        for _ in range(FITTING_ROUNDS):
            implied = np.bincount(cells.ravel(), np.repeat(shares, cells.shape[1]))[cells]
            shares = shares * (wanted / (implied + 1e-30)).sum(axis=1)
            shares /= shares.sum()
        self._shares = shares
        return self._guess(fillings)

    def _guess(self, fillings: NDArray[np.int64]) -> Guess:
        """The span with the most expected overlap, which settles near ties between its ends."""
        starts, lengths, shares = self._starts, self._lengths, self._shares
        ends = starts + lengths
        shared = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)).clip(min=0)
        expected = (2 * shared / np.maximum(lengths[:, None] + lengths, 1) * shares).sum(axis=1)
        best = int((expected * (shares > 0)).argmax())
        overlapping = shares * (shared[best] > 0)
        present = shares * (lengths > 0)
        agreement = (present[:, None] * (fillings == fillings[best])).sum(axis=0) / max(present.sum(), 1e-300)
        if not best:
            return Guess(fillings[best].tolist(), agreement, (0, 0), (0, 0), 0.0, 0.0)
        first = np.quantile(starts, PLAUSIBLE, weights=overlapping, method="inverted_cdf")
        end = np.quantile(ends, 1 - PLAUSIBLE, weights=overlapping, method="inverted_cdf")
        span, wide_span = (
            self._characters(starts[best], ends[best]),
            self._characters(min(first, starts[best]), max(end, ends[best])),
        )
        return Guess(
            fillings[best].tolist(),
            agreement,
            span,
            wide_span,
            float(overlapping.sum()),
            expected[best] / max(present.sum(), 1e-300),
        )

    def _characters(self, start: int, end: int) -> tuple[int, int]:
        return self._canvas.source_offsets[start][0], self._canvas.source_offsets[end - 1][1]


def _softmax(scores: Scores) -> Scores:
    return np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))

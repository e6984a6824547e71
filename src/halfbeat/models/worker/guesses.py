"""The constraint on a gap: it holds one of its options, or a stretch of the source that its slot accepts.

Tokens that are likely one by one can be nonsense together, so belief is kept over whole values.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halfbeat.models.worker.canvas import Canvas, Gap
from halfbeat.skeleton.slots import Kind, Scalar, Slot

Scores = NDArray[np.floating]
Places = NDArray[np.int64]
ReadValue = Callable[[Slot, str], Scalar | None]

LONGEST_VALUE = 96  # Tokens.
ITEM_MARGIN = 6.0  # A place starts a list's item when it beats "no value" by this much.
LEAST_ITEM_CHANCE = 0.1
ENDS_KEPT, CONTENDERS = 12, 48
LEAST_SHARE = 0.01
PLAUSIBLE = 0.15
SURE = 0.9
SHARED_WORDS_ODDS = 0.1  # Two slots seldom hold the same words, but a name and a first name do.
_UNBROKEN = re.compile(r"[^\W\d_]+|\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")


@dataclass(frozen=True)
class Pick:
    value: Scalar
    tokens: list[int]
    confidence: float  # That this is the value.
    presence: float  # That there is a value, here if not exactly this.
    span: tuple[int, int] = (0, 0)  # Characters of the source. An option has none.
    wide_span: tuple[int, int] = (0, 0)  # Out to the farthest ends that are still plausible.


@dataclass(frozen=True)
class Guess:
    picks: list[Pick]  # One at most, unless the gap is a list's.
    certainty: float  # How little another pass could change.
    agreed: list[int]  # The opening tokens that are beyond doubt.


class Guesser:
    """Turns a pass's scores into legal values, for the gaps of one canvas."""

    def __init__(self, canvas: Canvas, read_value: ReadValue) -> None:
        self._canvas, self._read_value = canvas, read_value
        options = [token for gap in canvas.gaps for tokens in gap.option_tokens for token in tokens]
        # All that a gap may hold, in rising order.
        self.candidates = np.unique([*canvas.source_tokens, *options, canvas.vocabulary.blank])
        inside = np.zeros(len(canvas.source) + 1, bool)
        for word in _UNBROKEN.finditer(canvas.source):
            inside[word.start() + 1 : word.end()] = True
        blank = np.array([not canvas.source[left:right].strip() for left, right in canvas.offsets], bool)
        self._barred = inside[np.array(canvas.offsets, int).reshape(-1, 2).T] | blank

    def guess(self, gap: Gap, pointers: Scores, logits: Scores | None, taken: Sequence[Pick] = ()) -> Guess:
        """`pointers` scores the gap's targets as its first and last. `logits` has a row for each place.

        `taken` are the values that other gaps are sure of.
        """
        scores = (pointers[:, 1:] - pointers[:, :1]).astype(np.float64)
        if not gap.option_tokens:
            scores[self._barred] = -1e4
        if gap.field.repeated:
            return self._items(gap, scores - ITEM_MARGIN)
        return self._single(gap, scores, logits, taken)

    def _single(self, gap: Gap, scores: Scores, logits: Scores | None, taken: Sequence[Pick]) -> Guess:
        starts, ends, shares = _options(scores) if gap.option_tokens else _spans(scores)
        blanks = [self._canvas.vocabulary.blank] * len(gap.tokens)
        stretches = zip(starts, ends, strict=True)
        fillings = np.array([(self._tokens(gap, *stretch) + blanks)[: len(blanks)] for stretch in stretches])
        is_open = np.array(gap.tokens) == self._canvas.vocabulary.mask
        shares = (shares + 1e-12) * ((fillings == gap.tokens) | is_open).all(axis=1) + 1e-30
        shares /= shares.sum()
        if logits is not None:
            shares = _fitted(shares, np.searchsorted(self.candidates, fillings)[:, is_open], logits[is_open])
        if taken and not gap.option_tokens:
            shares = np.where(self._touching(starts, ends, taken), SHARED_WORDS_ODDS, 1) * shares
            shares /= shares.sum()
        if not (pick := self._best(gap, starts, ends, shares)):
            return Guess([], 1.0, [])
        opening = pick.tokens[: len(blanks) - 1]
        agreement = shares @ (fillings[:, : len(opening)] == opening).cumprod(axis=1)
        agreed = opening[: np.count_nonzero(agreement >= SURE)]
        return Guess([pick], max(pick.confidence, 1 - pick.presence), agreed)

    def _touching(self, starts: Places, ends: Places, picks: Sequence[Pick]) -> list[bool]:
        spans = (
            self._characters(start, end) if end else (0, 0) for start, end in zip(starts, ends, strict=True)
        )
        return [any(left < pick.span[1] and pick.span[0] < right for pick in picks) for left, right in spans]

    def _best(self, gap: Gap, starts: Places, ends: Places, shares: Scores) -> Pick | None:
        """The legal value that belief agrees with most. Belief in an illegal one goes to no other."""
        if gap.option_tokens:
            best = int(shares[1:].argmax())
            value = gap.field.options[best].value
            return Pick(value, gap.option_tokens[best], float(shares[best + 1]), float(shares[1:].sum()))
        slot, lengths = gap.field.slot, ends - starts
        texts = [self._text(*stretch) for stretch in zip(starts, ends, strict=True)]
        numbers = np.unique(texts, return_inverse=True)[1]
        same = (numbers[:, None] == numbers) & (lengths > 0)
        shared = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)).clip(min=0)
        overlap = np.maximum(2 * shared / np.maximum(lengths[:, None] + lengths, 1), same)
        for best in np.argsort(-((overlap + same) @ shares + 1e-6 * shares)):
            near = shares * (overlap[best] > 0)
            # Part of a text may fit a pattern or a limit, but part of a number is another number.
            if (near.sum() if slot.kind is Kind.TEXT else shares @ same[best]) < LEAST_SHARE:
                continue
            if (found := self._read_value(slot, texts[best])) is None:
                continue
            rivals = np.flatnonzero((near >= LEAST_SHARE) & ~same[best])
            agreeing = [i for i in rivals if self._read_value(slot, texts[i]) == found]
            beside = {"weights": shares * (shared[best] > 0), "method": "inverted_cdf"}
            first = min(np.quantile(starts, PLAUSIBLE, **beside), starts[best])
            end = max(np.quantile(ends, 1 - PLAUSIBLE, **beside), ends[best])
            return Pick(
                found,
                self._tokens(gap, starts[best], ends[best]),
                float(shares @ same[best] + shares[agreeing].sum()),
                float(near.sum()),
                self._characters(starts[best], ends[best]),
                self._characters(first, end),
            )
        return None

    def _items(self, gap: Gap, scores: Scores) -> Guess:
        chances = np.exp(-np.logaddexp(0, -scores))
        certainty = float(np.maximum(chances[0], 1 - chances[0]).min(initial=1))
        picks: list[Pick] = []
        taken = np.zeros(scores.shape[1], bool)
        for start in np.argsort(-chances[0])[: np.count_nonzero(chances[0] >= LEAST_ITEM_CHANCE)]:
            presence = float(chances[0, start])
            if gap.option_tokens:
                option = gap.field.options[start]
                picks.append(Pick(option.value, gap.option_tokens[start], presence, presence))
                continue
            # An item runs to the first end that is marked, and not into the next item.
            opens, closes = chances[:, start : start + (1 if gap.field.opens_items else LONGEST_VALUE)]
            reached = np.append(1, np.cumprod((1 - closes[:-1]) * (1 - opens[1:])))
            endings = closes * reached + 1e-30
            end = start + int(endings.argmax()) + 1
            value = gap.field.opens_items or self._read_value(gap.field.slot, self._text(start, end))
            if value is not None and not taken[start:end].any():
                taken[start:end] = True
                span, confidence = self._characters(start, end), presence * endings.max() / endings.sum()
                tokens = self._tokens(gap, start, end)
                picks.append(Pick(value, tokens, float(confidence), presence, span, span))
        order = [option.value for option in gap.field.options]
        picks.sort(key=lambda pick: order.index(pick.value) if order else pick.span[0])
        return Guess(picks, certainty, [])

    def _tokens(self, gap: Gap, start: int, end: int) -> list[int]:
        if gap.option_tokens and end:
            return gap.option_tokens[start]
        return self._canvas.source_tokens[start:end]

    def _characters(self, start: int, end: int) -> tuple[int, int]:
        left, right = self._canvas.offsets[start][0], self._canvas.offsets[end - 1][1]
        return right - len(self._canvas.source[left:right].lstrip()), right

    def _text(self, start: int, end: int) -> str:
        return self._canvas.source[slice(*self._characters(start, end))] if end else ""


def _options(scores: Scores) -> tuple[Places, Places, Scores]:
    """Contenders as stretches of the targets, with their shares. The first is for no value."""
    places = np.arange(scores.shape[1])
    return np.append(0, places), np.append(0, places + 1), _softmax(np.append(0, scores.mean(axis=0)))


def _spans(scores: Scores) -> tuple[Places, Places, Scores]:
    firsts, lasts = (grid.ravel() for grid in np.meshgrid(*np.argsort(-scores)[:, :ENDS_KEPT]))
    joint = scores[0, firsts] + scores[1, lasts]
    valid = np.flatnonzero((firsts <= lasts) & (lasts - firsts < LONGEST_VALUE) & (joint > -1e3))
    kept = valid[np.argsort(-joint[valid])[:CONTENDERS]]
    shares = _softmax(joint[kept]) if len(kept) else joint[kept]
    # Each end was trained to weigh "no value" on its own, so multiplying them would count that twice.
    absent = np.exp(-np.logaddexp(0, np.logaddexp.reduce(scores, axis=1, initial=-1e4).mean()))
    return np.append(0, firsts[kept]), np.append(0, lasts[kept] + 1), np.append(absent, (1 - absent) * shares)


def _fitted(shares: Scores, columns: Places, logits: Scores) -> Scores:
    """Token logits are marginals, and multiplying them would count one doubt at every place.

    The shares are instead moved halfway toward a mixture of values that has those marginals.
    """
    cells = columns + np.arange(len(logits)) * logits.shape[1]
    wanted = _softmax(logits).ravel()[cells] + 1e-12
    implied = np.bincount(cells.ravel(), np.repeat(shares, cells.shape[1]))[cells]
    moved = shares * (wanted / implied).sum(axis=1)
    return (shares + moved / moved.sum()) / 2  # type: ignore[no-any-return]


def _softmax(scores: Scores) -> Scores:
    return np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))

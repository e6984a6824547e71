"""The constraint on a gap: it holds one of its options, or a stretch of the source that its slot accepts.

Tokens that are likely one by one can be nonsense together, so belief is kept over whole values.
"""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from halfbeat.models.worker.canvas import Canvas, Gap
from halfbeat.models.worker.picks import (
    LEAST_PRESENCE,
    Guess,
    Pick,
    ReadValue,
    Scores,
    Span,
    Unread,
    overlap,
    softmax,
)
from halfbeat.skeleton.measures import currencies_in, whole_form
from halfbeat.skeleton.slots import Kind
from halfbeat.skeleton.stretches import tidied
from halfbeat.values.quotations import quoted_spans

Places = NDArray[np.int64]

LONGEST_VALUE = 96  # Tokens.
ITEM_MARGIN = 6.0  # A place starts a list's item when it beats "no value" by this much.
LEAST_ITEM_CHANCE = 0.02
ENDS_KEPT, STRETCHES, CONTENDERS = 12, 48, 10
LEAST_SHARE, LEAST_PART = 0.01, 0.004
SURE = 0.9
# Odds, set on the tuning splits.
TWO_VALUES_AS_ONE = 0.02  # For a stretch from one likely value to another, in a later sentence or line.
WHOLE_QUOTATION = 10  # For all that stands between quotation marks.
NAMED_CURRENCY = 20  # For the option that is the code of a sign in the source.
ONLY_OFFERED = 0.05  # For words that only the assistant said.
EXTRA_ONLY_OFFERED = 0.002  # The same, in an optional slot beside required ones.
_UNBROKEN = re.compile(r"[^\W\d_]+|\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")
_BREAK = re.compile(r"\n|(?<=[^\W_]{3}|\.\d\d)[.!?](?= [A-Z])")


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
        edges = np.array(canvas.offsets, int).reshape(-1, 2).T
        self._barred = inside[edges] | blank
        breaks = [found.end() for found in _BREAK.finditer(canvas.source)]
        self._sentences = np.searchsorted(breaks, edges[1], "left")  # Which one each token is in.
        self._quoted = {tidied(canvas.source[slice(*span)]) for span in quoted_spans(canvas.source)}

    def guess(self, gap: Gap, pointers: Scores, logits: Scores | None) -> Guess:
        """`pointers` scores the gap's targets as its first and last. `logits` has a row for each place.

        A copied value has only contenders, until `shared_out` picks among them.
        """
        scores = (pointers[:, 1:] - pointers[:, :1]).astype(np.float64)
        if not gap.option_tokens:
            scores[self._barred] = -1e4
        guess = (
            self._items(gap, scores - ITEM_MARGIN)
            if gap.field.repeated
            else self._single(gap, scores, logits)
        )
        return replace(guess, pointers=pointers)

    def _single(self, gap: Gap, scores: Scores, logits: Scores | None) -> Guess:
        starts, ends, shares = _options(scores) if gap.option_tokens else _spans(scores)
        blanks = [self._canvas.vocabulary.blank] * len(gap.tokens)
        stretches = zip(starts, ends, strict=True)
        fillings = np.array([(self._tokens(gap, *stretch) + blanks)[: len(blanks)] for stretch in stretches])
        shares = shares + 1e-12
        if logits is not None:
            is_open = np.array(gap.tokens) == self._canvas.vocabulary.mask
            shares = shares * ((fillings == gap.tokens) | is_open).all(axis=1) + 1e-30
            columns = np.searchsorted(self.candidates, fillings)[:, is_open]
            shares = _fitted(shares / shares.sum(), columns, logits[is_open])
        if gap.option_tokens:
            if named := currencies_in(self._canvas.source) & {
                str(each.value).lower() for each in gap.field.options
            }:
                odds = [NAMED_CURRENCY ** (str(each.value).lower() in named) for each in gap.field.options]
                shares = shares * [1, *odds] / (shares @ [1, *odds])
            best = int(shares[1:].argmax())
            chances = float(shares[best + 1]), float(shares[1:].sum())
            pick = Pick(gap.field.options[best].value, gap.option_tokens[best], *chances)
            guess = Guess([pick], max(pick.confidence, 1 - pick.presence))
        else:
            shares = self._weighed(gap, starts, ends, shares)
            guess = self._contenders(gap, starts, ends, shares)
        opening = next((pick.tokens for pick in guess.picks or guess.contenders), [])[: len(blanks) - 1]
        agreement = shares @ (fillings[:, : len(opening)] == opening).cumprod(axis=1)
        return replace(guess, agreed=opening[: np.count_nonzero(agreement >= SURE)])

    def _weighed(self, gap: Gap, starts: Places, ends: Places, shares: Scores) -> Scores:
        """The two ends are scored apart, so two rival values also make a stretch from one to the other."""
        if len(shares) == 1:
            return shares
        firsts, lasts, found = self._sentences[starts[1:]], self._sentences[ends[1:] - 1], shares[1:]
        rivals = (firsts == lasts[:, None]) @ found / found.sum()
        odds = np.where((firsts != lasts) & (rivals >= LEAST_SHARE), TWO_VALUES_AS_ONE, 1)
        texts = [self._text(*stretch) for stretch in zip(starts[1:], ends[1:], strict=True)]
        if self._quoted and gap.field.slot.kind is Kind.TEXT:
            odds = np.where([tidied(text) in self._quoted for text in texts], WHOLE_QUOTATION, odds)
        weighed: Scores = found * odds * found.sum() / (found @ odds)
        if (users_words := self._canvas.users_words) is not None:
            is_extra = not gap.field.slot.required and any(
                each.field.slot.required for each in self._canvas.gaps
            )
            offered = EXTRA_ONLY_OFFERED if is_extra else ONLY_OFFERED
            odds = np.where([text.casefold() in users_words for text in texts], 1, offered)
            weighed = weighed * odds * (found.sum() / (weighed @ odds) if gap.field.slot.required else 1)
        with_none: Scores = np.append(shares[0], weighed) / (shares[0] + weighed.sum())
        return with_none

    def _contenders(self, gap: Gap, starts: Places, ends: Places, shares: Scores) -> Guess:
        """Belief in an illegal value goes to no other, but part of a text may fit a pattern or a limit."""
        slot, least = gap.field.slot, LEAST_PART * shares[1:].max(initial=0)
        legal: dict[Span, Pick] = {}
        illegal: list[tuple[Span, float]] = []
        for at in 1 + np.argsort(-shares[1:], kind="stable"):
            span, share = self._whole(gap, starts[at], ends[at]), float(shares[at])
            is_weighed = share >= least and len(legal) < CONTENDERS and 1 - shares[0] >= LEAST_PART
            value = self._read_value(slot, self._canvas.source[slice(*span)]) if is_weighed else None
            if value is None:
                illegal.append((span, share))
                continue
            # "$5" and "5" are one reading.
            span = next((at for at, pick in legal.items() if pick.value == value and overlap(at, span)), span)
            pick = legal.get(span, Pick(value, self._tokens(gap, starts[at], ends[at]), 0.0, 0.0, span))
            legal[span] = replace(pick, confidence=pick.confidence + share)
        picks, unread = list(legal.values()), []
        own = np.array([pick.confidence for pick in picks])
        total = own.copy()
        for span, share in illegal:
            near = own * [overlap(span, pick.span) > 0 for pick in picks]
            if near.sum() >= (1e-9 if slot.kind is Kind.TEXT else share):
                total += share * near / near.sum()
            else:
                unread.append((span, share))
        contenders = [
            replace(pick, confidence=float(share)) for pick, share in zip(picks, total, strict=True)
        ]
        contenders = contenders if total.sum() >= LEAST_SHARE else []
        words = self._canvas.source[slice(*unread[0][0])] if unread else ""
        chance = sum(share for span, share in unread if overlap(span, unread[0][0]))
        return Guess([], 1.0, [], contenders, float(shares[0]), Unread(words, chance) if words else None)

    def _items(self, gap: Gap, scores: Scores) -> Guess:
        chances = np.exp(-np.logaddexp(0, -scores))
        certainty = float(np.maximum(chances[0], 1 - chances[0]).min(initial=1))
        picks: list[Pick] = []
        taken, unread = np.zeros(scores.shape[1], bool), None
        for start in np.argsort(-chances[0])[: np.count_nonzero(chances[0] >= LEAST_ITEM_CHANCE)]:
            presence = float(chances[0, start])
            if gap.option_tokens:
                option = gap.field.options[start]
                picks.append(Pick(option.value, gap.option_tokens[start], presence, presence))
                continue
            # An item runs to the first end that is marked, and not into the next item.
            places = slice(start, start + (1 if gap.field.opens_items else LONGEST_VALUE))
            opens, closes = chances[:, places]
            reached = np.append(1, np.cumprod((1 - closes[:-1]) * (1 - opens[1:])))
            endings = closes * reached * 0.1 ** (self._sentences[places] - self._sentences[start]) + 1e-30
            end = start + int(endings.argmax()) + 1
            if taken[start:end].any():
                continue
            if not gap.field.opens_items:  # Each end is a witness that there is an item.
                presence = max(presence, (presence + float(closes[end - start - 1])) / 2)
            span = self._whole(gap, start, end)
            text = self._canvas.source[slice(*span)]
            if (value := gap.field.opens_items or self._read_value(gap.field.slot, text)) is not None:
                taken[start:end] = True
                confidence = float(chances[0, start] * endings.max() / endings.sum())
                picks.append(Pick(value, self._tokens(gap, start, end), confidence, presence, span))
            elif presence >= LEAST_PRESENCE:
                unread = unread or Unread(text, presence)
        order = [option.value for option in gap.field.options]
        picks.sort(key=lambda pick: order.index(pick.value) if order else pick.span[0])
        return Guess(picks, certainty, unread=unread)

    def _tokens(self, gap: Gap, start: int, end: int) -> list[int]:
        if gap.option_tokens and end:
            return gap.option_tokens[start]
        return self._canvas.source_tokens[start:end]

    def _characters(self, start: int, end: int) -> Span:
        left, right = self._canvas.offsets[start][0], self._canvas.offsets[end - 1][1]
        return right - len(self._canvas.source[left:right].lstrip()), right

    def _whole(self, gap: Gap, start: int, end: int) -> Span:
        return whole_form(gap.field.slot, self._canvas.source, *self._characters(start, end))

    def _text(self, start: int, end: int) -> str:
        return self._canvas.source[slice(*self._characters(start, end))]


def _options(scores: Scores) -> tuple[Places, Places, Scores]:
    """Contenders as stretches of the targets, with their shares. The first is for no value."""
    places = np.arange(scores.shape[1])
    return np.append(0, places), np.append(0, places + 1), softmax(np.append(0, scores.mean(axis=0)))


def _spans(scores: Scores) -> tuple[Places, Places, Scores]:
    firsts, lasts = (grid.ravel() for grid in np.meshgrid(*np.argsort(-scores)[:, :ENDS_KEPT]))
    joint = scores[0, firsts] + scores[1, lasts]
    valid = np.flatnonzero((firsts <= lasts) & (lasts - firsts < LONGEST_VALUE) & (joint > -1e3))
    kept = valid[np.argsort(-joint[valid])[:STRETCHES]]
    shares = softmax(joint[kept]) if len(kept) else joint[kept]
    # Each end was trained to weigh "no value" on its own, so multiplying them would count that twice.
    absent = np.exp(-np.logaddexp(0, np.logaddexp.reduce(scores, axis=1, initial=-1e4).mean()))
    return np.append(0, firsts[kept]), np.append(0, lasts[kept] + 1), np.append(absent, (1 - absent) * shares)


def _fitted(shares: Scores, columns: Places, logits: Scores) -> Scores:
    """Token logits are marginals, and multiplying them would count one doubt at every place.

    The shares are instead moved halfway toward a mixture of values that has those marginals.
    """
    cells = columns + np.arange(len(logits)) * logits.shape[1]
    wanted = softmax(logits).ravel()[cells] + 1e-12
    implied = np.bincount(cells.ravel(), np.repeat(shares, cells.shape[1]))[cells]
    moved = shares * (wanted / implied).sum(axis=1)
    return (shares + moved / moved.sum()) / 2  # type: ignore[no-any-return]

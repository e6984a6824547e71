"""An answer as a skeleton: which parts of the excerpts to say, the short answer, and its form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from halfbeat.models.worker.canvas import (
    MOST_DESCRIPTION_WORDS,
    Canvas,
    Field,
    Gap,
    Vocabulary,
    question_slot,
)
from halfbeat.runtime.graphs import Floats
from halfbeat.skeleton.slots import Slot

# Each is one token. "Least" and "most" are over a column, and "less" and "more" between two named things.
FORMS = ("passage", "value", "yes", "no", "least", "most", "less", "more", "total", "now")
TOTAL_SLOTS = ("times", "plus", "by")  # The short answer times a count, plus an amount times its count.
ANSWER, PARTS, FORM, FIRST_COUNT, SECOND_AMOUNT, SECOND_COUNT = range(6)  # The gaps.
START, END, CHOICE = range(3)  # The rows of the copy head.
LEAST_CHANCE, LEAST_YES_OR_NO = 0.55, 0.94  # Set on the tuning splits.
MOST_SHORT_TOKENS, MOST_HEADING_WORDS = 24, 18


class Excerpt(NamedTuple):
    parts: Sequence[str]  # Sentences, items or cells.
    heading: str = ""
    lead: str = ""


class AnswerCanvas(Canvas):
    """The head is the excerpts and the earlier turns. Every gap may point anywhere."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        question: str,
        earlier: Sequence[str],
        excerpts: Sequence[Excerpt],
        with_total: bool = False,
    ) -> None:
        self.excerpts, source, last_heading = excerpts, "", ""
        self.spans: list[tuple[int, int]] = []  # Each part's characters in the source.
        for parts, heading, lead in excerpts:
            if heading != last_heading:
                source += f"\n{' '.join(heading.split()[-MOST_HEADING_WORDS:]).rstrip('.:')}:"
            source, last_heading = f"{source}\n{lead}{':' * bool(lead)}", heading
            for part in parts:
                source += f" {part}"
                self.spans.append((len(source) - len(part), len(source)))
        self.question = " ".join(question.split()[-MOST_DESCRIPTION_WORDS:])
        before = f"Earlier: {' | '.join(earlier)}" if earlier else ""
        super().__init__(vocabulary, source, [question_slot(self.question)], before)
        for name in ("parts", " ".join(FORMS), *TOTAL_SLOTS[: len(TOTAL_SLOTS) * with_total]):
            self.gaps.append(gap := Gap(vocabulary, Field((name,), Slot(name))))
            gap.tokens = [vocabulary.mask]
        self._ends = np.array([right for _, right in self.offsets])
        self.parts = [self.places(*span) for span in self.spans]
        tail, gaps = self.tail()
        self.tokens = [*self.head, *tail]
        self.masks = [len(self.head) + gap.start for gap in gaps]
        self.forms = range(self.masks[FORM] - 1 - len(FORMS), self.masks[FORM] - 1)
        self.asked = range(len(self.head), self.masks[ANSWER])

    def places(self, start: int, end: int) -> range:
        """Of the tokens that hold those characters of the source."""
        first, last = np.searchsorted(self._ends, [start + 1, end])
        return range(first + 1, last + 2)

    def targets(self, gap: Gap, place: slice) -> list[int]:
        return list(range(len(self.tokens)))


@dataclass(frozen=True)
class Reading:
    """A filled answer. Parts are numbered through all of the excerpts."""

    canvas: AnswerCanvas
    pointers: Sequence[Floats]  # For each gap, the copy head's rows.

    @property
    def holds(self) -> Floats:
        """The chance that each part holds the answer. What is left is the chance that none does."""
        return self._by_part(ANSWER)[1:]

    @property
    def said(self) -> Floats:
        """The chance that each part belongs in the reply."""
        logits = np.array([self.pointers[PARTS][CHOICE, part].mean() for part in self.canvas.parts])
        return np.asarray(1 / (1 + np.exp(-logits)), np.float32)

    @property
    def forms(self) -> dict[str, float]:
        chances = _softmax(self.pointers[FORM][CHOICE, self.canvas.forms])
        return dict(zip(FORMS, chances.tolist(), strict=True))

    @property
    def form(self) -> str:
        """The likeliest, but a yes or a no only if it is sure enough to say."""
        form, chance = max(self.forms.items(), key=lambda each: each[1])
        return "passage" if form in ("yes", "no") and chance < LEAST_YES_OR_NO else form

    @property
    def answer(self) -> str:
        """The short answer, from any part. It is empty if the excerpts are unlikely to have one."""
        if self.holds.sum() < LEAST_CHANCE:
            return ""
        return self.form if self.form in ("yes", "no") else self.short(range(len(self.canvas.parts)))

    def short(self, parts: Sequence[int], gap: int = ANSWER) -> str:
        """The likeliest span inside one of those parts, as the source spells it."""
        canvas = self.canvas
        _, first, last, part = max((*self._best_span(gap, canvas.parts[at]), at) for at in parts)
        left, right = canvas.spans[part]
        start, end = max(canvas.offsets[first - 1][0], left), min(canvas.offsets[last - 1][1], right)
        return _whole(canvas.source[left:right], start - left, end - left)

    def terms(self) -> list[tuple[str, str, int]]:
        """Of a total: the caller's count if they gave one, an amount, and the part that has it."""
        terms = []
        for amount, count in ((ANSWER, FIRST_COUNT), (SECOND_AMOUNT, SECOND_COUNT)):
            if part := int(self._by_part(amount).argmax()):
                score, first, last = self._best_span(count, self.canvas.asked)
                words = self.canvas.vocabulary.tokenizer.decode(self.canvas.tokens[first : last + 1])
                is_counted = score > self.pointers[count][:CHOICE, 0].sum()
                terms.append((words.strip() * bool(is_counted), self.short([part - 1], amount), part - 1))
        return terms

    def _by_part(self, gap: int) -> Floats:
        rows = self.pointers[gap][:CHOICE]
        logits = [np.logaddexp.reduce(rows[:, part], axis=1) for part in (range(1), *self.canvas.parts)]
        return _softmax(np.mean(logits, axis=1))

    def _best_span(self, gap: int, places: range) -> tuple[float, int, int]:
        starts, ends = self.pointers[gap][:CHOICE, places]
        lengths = np.arange(len(places)) - np.arange(len(places))[:, None]
        scores = np.where((lengths >= 0) & (lengths < MOST_SHORT_TOKENS), starts[:, None] + ends, -np.inf)
        first, last = np.unravel_index(scores.argmax(), scores.shape)
        return float(scores.max()), places[first], places[last]


def _softmax(logits: Floats) -> Floats:
    return np.asarray(np.exp(logits - np.logaddexp.reduce(logits)), np.float32)


def _whole(text: str, start: int, end: int) -> str:
    """The span grown to whole words, whole numbers and closed brackets."""
    for word in re.finditer(r"[$£€]?\d+(?:[.,:]\d+)*\w*%?|\w+", text):
        start = word.start() if word.start() < start < word.end() else start
        end = word.end() if word.start() < end < word.end() else end
    for bracketed in re.finditer(r"\([^()]*\)", text):
        end = max(end, bracketed.end()) if start <= bracketed.start() < end else end
        start = min(start, bracketed.start()) if start < bracketed.end() <= end else start
    return text[start:end].strip(" ,;:")

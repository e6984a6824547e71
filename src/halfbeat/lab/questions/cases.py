"""A question, and how a reply to it is judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halfbeat.speech.reading import spoken
from halfbeat.values.text import plain_words

MOST_WORDS, FACT_WITHIN_WORDS = 60, 25
SINGLE_FACTS = ("fact", "table_cell", "squad")
LEAST_OVERLAP = 2 / 3
Grade = Literal["right", "declined", "wrong"]


class CallerQuestion(BaseModel, frozen=True):
    kind: str
    question: str
    earlier: tuple[str, ...] = ()  # The caller's earlier turns, oldest first.
    answer: str = ""  # A good reply.
    must: tuple[tuple[str, ...], ...] = ()  # A reply needs one string of each group.
    must_not: tuple[str, ...] = ()
    yes_no: Literal["yes", "no"] | None = None
    # Sentences or their openings, items, and cells as "| row | column | cell |". The main one is first.
    evidence: tuple[str, ...] = ()  # With no `must`, a reply is judged by this.
    short: str = ""  # The short answer, as the evidence has it.
    computed: Literal["least", "most", "less", "more", "total", "now"] | None = None
    terms: tuple[tuple[str, str], ...] = ()  # Of a total: a count in the question, if any, and an amount.

    @property
    def answerable(self) -> bool:
        return bool(self.must or self.evidence)


@dataclass(frozen=True)
class Collection:
    name: str
    docs: Path
    cases: list[CallerQuestion]


def holds(text: str, string: str) -> bool:
    """As whole words, in any letter case and punctuation."""
    return f" {_words(string)} " in f" {_words(text)} "


def yes_or_no_in(reply: str) -> str | None:
    return (said := re.match(r"(?i)(yes|no)[.,!]", reply)) and said[1].lower()


def grade(case: CallerQuestion, reply: str | None) -> Grade:
    """None is a decline, which is right where the documents have no answer."""
    if reply is None:
        return "declined" if case.answerable else "right"
    if not case.answerable or len(reply.split()) > MOST_WORDS:
        return "wrong"
    if not case.must:
        return "right" if _overlaps(reply, " ".join(case.evidence)) else "wrong"
    if case.yes_no and yes_or_no_in(reply) not in (None, case.yes_no):
        return "wrong"
    is_single = case.kind in SINGLE_FACTS and len(case.must) == 1
    heard = " ".join(reply.split()[:FACT_WITHIN_WORDS]) if is_single else reply
    complete = all(_holds_any(heard, group) for group in case.must)
    return "right" if complete and not _holds_any(reply, case.must_not) else "wrong"


def _holds_any(text: str, strings: Sequence[str]) -> bool:
    return any(holds(text, string) for string in strings)


@lru_cache(maxsize=1_024)
def _words(text: str) -> str:
    # A decimal point and a currency are kept, or "$5" would be found in "5.50" and in "5 days".
    return " ".join(re.findall(r"[$£€]?\d+(?:[.,:]\d+)*|[^\W\d_]+", text.lower()))


def _overlaps(reply: str, reference: str) -> bool:
    """Whether most of the shorter one's word pairs are in the other."""
    words = [plain_words(spoken(text)).split() for text in (reply, reference)]
    one, other = ({*zip(each, each[1:] or [""], strict=False)} for each in words)
    return len(one & other) >= LEAST_OVERLAP * max(min(len(one), len(other)), 1)

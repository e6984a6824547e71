"""A planner's streamed text, regrouped for the voice."""

import re
from collections.abc import Iterable, Iterator

from halfbeat.values.text import split_sentences

LEAST_CLAUSE_WORDS = 3


def in_clauses(pieces: Iterable[str]) -> Iterator[str]:
    """Regroup streamed text into sentences, letting the first go as soon as it has a clause."""
    text, first = "", True
    for piece in pieces:
        text += piece
        sentence, *rest = split_sentences(text) or [""]
        clause = (
            re.match(rf"\s*(?:\S+\s+){{{LEAST_CLAUSE_WORDS - 1},}}?\S+[,;:](?=\s)", text) if first else None
        )
        if rest:
            yield sentence
            text, first = " ".join(rest) + text[len(text.rstrip()) :], False
        elif clause:
            yield clause[0].strip()
            text, first = text[clause.end() :], False
    if text.strip():
        yield text.strip()

"""The words that a text sets apart, between quotation marks or after a colon, and what it says of them."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

STAND_IN = '"X"'
MOST = 6  # Later quotations are not looked at.
FRAME_CHARACTERS = 160  # On each side.
_QUOTED = re.compile(
    r"""  "{3}(.+?)"{3} | "([^"]+)" | “([^“”]+)” | «([^«»]+)» | `+([^`]+)`+
    # A single mark may be an apostrophe, so one that ends a sentence is preferred.
    | (?<!\w)['‘](?=\S) (?: ((?:(?!\s['‘]\w).){1,2000}?) (?:(?<=[.!?])['’](?!\w) | ['’](?=[.,;!?]|\s*$))
                          | (.{1,2000}?) ['’](?!\w) )""",
    re.DOTALL | re.VERBOSE,
)
_COLON = re.compile(r":\s+(?=\S)")
_SENTENCE_END = re.compile(r"[.!?]\s+(?=\S)|\n\s*(?=\w)")


class Quotation(NamedTuple):
    words: str
    frame: str  # The sentence that brings them in, with `STAND_IN` in their place.


def quotations(text: str) -> Iterator[Quotation]:
    quoted = [*itertools.islice(_QUOTED.finditer(text), MOST)]
    # The quoted words' own full stops end no sentence of the text.
    plain = text
    for match in quoted:
        plain = plain[: match.start()] + "_" * len(match[0]) + plain[match.end() :]
    for match in quoted:
        words = " ".join(match[match.lastindex or 0].split())
        if words:
            ends_it = words[-1] in ".!?" and text[match.end() :].lstrip()[:1].isupper()
            after = "" if ends_it else text[match.end() :][: _sentence_length(plain[match.end() :])]
            yield Quotation(words, f"{_lead_in(text, plain, match.start())}{STAND_IN}{after}".strip())


def quoted_spans(text: str) -> list[tuple[int, int]]:
    """Where the words of each quotation stand, without its marks."""
    return [match.span(match.lastindex or 0) for match in _QUOTED.finditer(text)]


def after_colon(text: str) -> Quotation | None:
    """All that follows the first colon, unless quotation marks say better what is meant."""
    colon, quoted = _COLON.search(text), _QUOTED.search(text)
    if not colon or (quoted and quoted.start() <= colon.end()):
        return None
    return Quotation(
        " ".join(text[colon.end() :].split()), f"{_lead_in(text, text, colon.start())}: {STAND_IN}"
    )


def _lead_in(text: str, plain: str, at: int) -> str:
    """From the start of the sentence, or of the one before if that would be nothing."""
    starts = (end.end() for end in _SENTENCE_END.finditer(plain, 0, at))
    return text[max([0, at - FRAME_CHARACTERS, *starts]) : at].replace("\n", " ")


def _sentence_length(rest: str) -> int:
    end = _SENTENCE_END.search(rest)
    return min(end.start() + 1 if end else len(rest), FRAME_CHARACTERS)

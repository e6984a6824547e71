"""A length of time, in whichever units it was said."""

import re
from fractions import Fraction

from halfbeat.values.number_words import NUMBER_WORDS
from halfbeat.values.numbers import read_number

SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "week": 604_800}
_UNITS = SECONDS | {"sec": 1, "min": 60, "hr": 3_600}
_WORD = "|".join(
    sorted({*NUMBER_WORDS, "a", "an", "half", "quarter", "quarters", "couple"}, key=len, reverse=True)
)
_PART = re.compile(
    rf"(?i)(?<![\w.,/])((?:{_WORD}|\d+(?:[.,/]\d+)?)(?:[ -](?:{_WORD}|and|of|\d/\d)){{0,6}})[ -]?"
    rf"({'|'.join(_UNITS)})s?\b( and a half\b(?! {'| '.join(_UNITS)}))?"
)
_DURATION = re.compile(rf"{_PART.pattern}(?:,? (?:and )?{_PART.pattern.removeprefix('(?i)')}){{0,3}}")


def read_duration(text: str, unit: str) -> Fraction | None:
    """In `unit`, a key of SECONDS. None unless the text has exactly one."""
    found = [*_DURATION.finditer(text[:200])]
    return _length(found[0][0], unit) if len(found) == 1 else None


def duration_at(text: str, start: int, end: int) -> str | None:
    """The whole of the one that those characters are part of."""
    return next(
        (each[0] for each in _DURATION.finditer(text) if each.start() < end and start < each.end()), None
    )


def _length(text: str, unit: str) -> Fraction | None:
    total = Fraction()
    for words, named, half in _PART.findall(text):
        count = Fraction(1) if words.lower() in ("a", "an") else read_number(words)
        if count is None:
            return None
        total += (count + Fraction(bool(half), 2)) * _UNITS[named.lower()]
    return total / SECONDS[unit]

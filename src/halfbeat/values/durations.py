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
_ISO = re.compile(r"P(?=.)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?")


def read_duration(text: str, unit: str) -> Fraction | None:
    """In `unit`, a key of SECONDS. None unless the text has exactly one."""
    found = [*_DURATION.finditer(text[:200])]
    return _length(found[0][0], unit) if len(found) == 1 else None


def duration_span(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The whole of the one that those characters are part of."""
    around = _DURATION.finditer(text, max(start - 60, 0), end + 60)
    return next((each.span() for each in around if each.start() < end and start < each.end()), None)


def iso_duration(text: str) -> str | None:
    """`90 minutes` gives `PT1H30M`."""
    if _ISO.fullmatch(text):
        return text
    if calendar := re.fullmatch(r"(?i)([\w -]{1,30})[ -](month|year)s?", text):
        count = _count(calendar[1])
        return f"P{count}{calendar[2][0].upper()}" if count and count > 0 and count.denominator == 1 else None
    if (left := read_duration(text, "second")) is None:
        return None
    days, left = divmod(left, SECONDS["day"])
    hours, left = divmod(left, SECONDS["hour"])
    minutes, seconds = divmod(left, SECONDS["minute"])
    parts = {"H": float(hours), "M": float(minutes), "S": float(seconds)}
    clock = "".join(f"{count:g}{letter}" for letter, count in parts.items() if count)
    return f"P{days}D" + f"T{clock}" * bool(clock) if days else f"PT{clock or '0S'}"


def _count(words: str) -> Fraction | None:
    return Fraction(1) if words.lower() in ("a", "an") else read_number(words)


def _length(text: str, unit: str) -> Fraction | None:
    total = Fraction()
    for words, named, half in _PART.findall(text):
        if (count := _count(words)) is None:
            return None
        total += (count + Fraction(bool(half), 2)) * _UNITS[named.lower()]
    return total / SECONDS[unit]

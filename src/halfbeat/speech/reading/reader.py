"""The order in which text is rewritten."""

import re

from halfbeat.speech.reading import (
    abbreviations,
    addresses,
    codes,
    dates,
    internet,
    numerals,
    quantities,
    symbols,
    times,
    weekdays,
)
from halfbeat.speech.reading.markup import without_markdown
from halfbeat.speech.reading.options import USUAL_READING, ReadingOptions
from halfbeat.speech.reading.words import LETTER_A, digits

# Narrow contexts come first: once digits have become words, no later rule can misread them.
_RULES = (
    *internet.RULES,
    symbols.RANGE_RULE,
    *codes.TELEPHONE_RULES,
    *addresses.REGION_RULES,
    *codes.RULES,
    *weekdays.RULES,
    *times.FORM_RULES,
    *addresses.RULES,
    *dates.RULES,
    *times.RULES,
    *codes.HYPHEN_RULES,
    *abbreviations.WORD_RULES,
    *quantities.RULES,
    *numerals.RULES,
    *abbreviations.CAPITAL_RULES,
    *symbols.RULES,
)
_DIGIT = digits("0123456789").replace(" ", "|")
_DICTATED = re.compile(rf"(?<![\w-])(?:(?:{_DIGIT}|[A-Z]|{LETTER_A}),? ){{3}}(?:{_DIGIT})\b")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+")


def spoken(text: str, options: ReadingOptions = USUAL_READING) -> str:
    """Return `text` as plain words and ordinary punctuation, or "" if there is nothing to say."""
    text = options.respelled(symbols.plain_characters(without_markdown(text)))
    if not any(map(str.isalnum, text)):
        return ""
    if options.day_first:
        text = dates.month_first(text)
    for rule in _RULES:
        text = rule.apply(text)
    return text.strip()


def dictates(spoken_text: str) -> bool:
    """Whether the output of `spoken` gives a number or a code that a listener may want to write down."""
    return bool(_DICTATED.search(spoken_text))


def sentences(spoken_text: str) -> list[str]:
    """Split the output of `spoken`, where a full stop always ends a sentence."""
    return [sentence for sentence in _SENTENCE_BREAK.split(spoken_text.strip()) if sentence]

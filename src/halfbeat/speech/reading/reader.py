"""The order in which text is rewritten."""

import re

from halfbeat.speech.reading import abbreviations, addresses, dates, numerals, quantities, symbols
from halfbeat.speech.reading.markup import without_markdown

# Narrow contexts come first: once digits have become words, no later rule can misread them.
_RULES = (
    *addresses.RULES,
    *dates.RULES,
    *abbreviations.WORD_RULES,
    *quantities.RULES,
    *numerals.RULES,
    *abbreviations.CAPITAL_RULES,
    *symbols.RULES,
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+")


def spoken(text: str) -> str:
    """Return `text` as plain words and ordinary punctuation, or "" if there is nothing to say."""
    text = symbols.plain_characters(without_markdown(text))
    if not any(map(str.isalnum, text)):
        return ""
    for rule in _RULES:
        text = rule.apply(text)
    return text.strip()


def sentences(spoken_text: str) -> list[str]:
    """Split the output of `spoken`, where a full stop always ends a sentence."""
    return [sentence for sentence in _SENTENCE_BREAK.split(spoken_text.strip()) if sentence]

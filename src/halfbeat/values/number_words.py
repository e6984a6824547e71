"""Whole numbers spelled out in English, as transcripts have them."""

from collections.abc import Sequence

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
CARDINALS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_IRREGULAR |= {"nine": "ninth", "twelve": "twelfth"}
# Each gives its cardinal.
ORDINALS = {
    _IRREGULAR.get(word, f"{word[:-1]}ieth" if word.endswith("y") else f"{word}th"): word
    for word in (*CARDINALS, "hundred", *SCALES)
}
NUMBER_WORDS = frozenset((*CARDINALS, *ORDINALS, *SCALES, "hundred"))


def whole_number(words: Sequence[str]) -> int | None:
    """The number that all of these lower-case words spell, be it `twenty first` or `nineteen oh five`."""
    after_scale = [False, *(word == "hundred" or word in SCALES for word in words)]
    words = [word for word, joins in zip(words, after_scale, strict=False) if not (joins and word == "and")]
    if not words:
        return None
    words[-1] = ORDINALS.get(words[-1], words[-1])
    if (counted := _counted(words)) is not None:
        return counted
    if words[0] in ("seventeen", "eighteen", "nineteen", "twenty") and len(words) > 1:
        year = _below_hundred(words[2:] if words[1] == "oh" else words[1:])
        if year is not None and (year < 10) == (words[1] == "oh"):
            return 100 * CARDINALS[words[0]] + year
    digits = digits_of(words)
    return int(digits) if digits and len(digits) > 2 else None


def digits_of(words: Sequence[str]) -> str | None:
    """`four oh two` gives `402`."""
    digits = [0 if word == "oh" else CARDINALS.get(word, 10) for word in words]
    return "".join(map(str, digits)) if digits and max(digits) < 10 else None


def _counted(words: list[str]) -> int | None:
    for word, scale in (*reversed(SCALES.items()), ("hundred", 100)):
        if word in words:
            at = words.index(word)
            high = _counted(words[:at]) if at else 1
            low = _counted(words[at + 1 :]) if words[at + 1 :] else 0
            return None if high is None or low is None or low >= scale else high * scale + low
    return _below_hundred(words)


def _below_hundred(words: list[str]) -> int | None:
    match [CARDINALS.get(word) for word in words]:
        case [value]:
            return value
        case [int(tens), int(units)] if tens >= 20 and 0 < units < 10:
            return tens + units
    return None

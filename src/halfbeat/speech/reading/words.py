"""The words for numbers and letters."""

import re

from halfbeat.values.number_words import CARDINALS, ORDINALS, SCALES

_WORDS = {value: word for word, value in CARDINALS.items()}
_SCALES = (*reversed(SCALES.items()), ("hundred", 100))
_ORDINAL_OF = {word: ordinal for ordinal, word in ORDINALS.items()}
_MAX_CARDINAL_DIGITS = 15
_YEARS = range(1000, 2100)

# espeak reads a lone "A" as the article and "ay" as "eye".
LETTER_A = "eigh"


def cardinal(value: int) -> str:
    if value in _WORDS:
        return _WORDS[value]
    for name, size in _SCALES:
        if value >= size:
            count, rest = divmod(value, size)
            return f"{cardinal(count)} {name}" + (f" {cardinal(rest)}" if rest else "")
    return f"{_WORDS[value - value % 10]}-{_WORDS[value % 10]}"


def ordinal(value: int) -> str:
    return re.sub(r"\w+$", lambda last: _ORDINAL_OF[last[0]], cardinal(value))


def digits(written: str) -> str:
    """Read each digit, skipping everything else."""
    return " ".join(_WORDS[int(character)] for character in written if character.isdecimal())


def number(written: str) -> str:
    """Read an unsigned decimal such as "1,234.5"."""
    whole, _, decimals = written.replace(",", "").partition(".")
    is_quantity = 0 < len(whole) <= _MAX_CARDINAL_DIGITS and not whole.startswith("0")
    words = cardinal(int(whole)) if is_quantity else digits(whole)
    return f"{words} point {digits(decimals)}".lstrip() if decimals else words


def second_pair(value: int) -> str:
    """Read the last two digits of a year, a time or a house number."""
    return f"oh {cardinal(value)}" if value < 10 else cardinal(value)


def in_pairs(value: int) -> str:
    """Read up to four digits the way years and house numbers are read."""
    high, low = divmod(value, 100)
    if high == 0 or value % 1000 == 0 or 2000 < value < 2010:
        return cardinal(value)
    return f"{cardinal(high)} {second_pair(low) if low else 'hundred'}"


def is_year(written: str) -> bool:
    return len(written) == 4 and written.isdecimal() and int(written) in _YEARS


def fraction(numerator: int, denominator: int) -> str:
    if denominator == 2:
        return "one half" if numerator == 1 else f"{cardinal(numerator)} halves"
    part = "quarter" if denominator == 4 else ordinal(denominator).removeprefix("one ")
    return f"{cardinal(numerator)} {part}" + ("" if numerator == 1 else "s")


def spelled(written: str) -> str:
    """Name each letter, skipping everything else."""
    return " ".join(LETTER_A if letter == "A" else letter for letter in written.upper() if letter.isalpha())


def characters(written: str) -> str:
    """Name each letter and digit, skipping everything else."""
    return " ".join(filter(None, (digits(each) or spelled(each) for each in written)))


def in_groups(written: str) -> str:
    """As it is grouped in writing, but a run of more than five comes in threes, and ends with two to four."""
    runs = re.findall(r"[^\W_]+", written)
    groups = (group for run in runs for group in (re.findall(".{3}(?=..)|.+", run) if run[5:] else [run]))
    return ", ".join(map(characters, groups))


def label(written: str) -> str:
    """Read a run of digits that names something rather than counts it."""
    return digits(written) if len(written) > 4 or written.startswith("0") else in_pairs(int(written))


def code(written: str) -> str:
    """Read a mix of letters and digits such as "B12", "XK-4721" or "7f3a9c"."""
    runs = re.findall(r"\d+|[^\W\d_]+", written)
    if len(runs) > 3 and written.isupper():
        return characters(written)
    read_digits = label if len(runs) <= 2 else digits
    return " ".join(read_digits(run) if run.isdecimal() else _letters_in_code(run) for run in runs)


def _letters_in_code(run: str) -> str:
    is_word = len(run) > 2 and not run.isupper() and re.search("[aeiouy]", run.lower())
    # Capitals are left for the initialism rule, which tells "COVID" from "GPT".
    return run if is_word or (len(run) > 3 and run.isupper()) else spelled(run)

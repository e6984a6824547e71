"""A number as its slot wants it: in the slot's unit and scale, with its sign."""

import re
from fractions import Fraction
from functools import lru_cache

from halfbeat.skeleton.codes import whole_code
from halfbeat.skeleton.layouts import holds_date
from halfbeat.skeleton.slots import Kind, Slot, words_of
from halfbeat.values.durations import SECONDS, duration_span, read_duration
from halfbeat.values.number_words import SCALES
from halfbeat.values.numbers import number_span, read_number
from halfbeat.values.units import UNITS, Unit, converted, parts_in, quantity_at, unit_asked_for

DECIMALS = 6  # Of a converted value.
MOST_ROUNDING = Fraction(1, 100)  # Of a converted value, to make it whole.
_PERCENT = re.compile(r"%|\bper ?cent\b", re.I)
_WANTS_FRACTION = re.compile(
    r"\b(decimal(?! (place|point))|fraction|0(\.0)? ?(to|and|-) ?1(\.0)?(?![\d.]\d|\d))", re.I
)
_HAS_LETTER_UNITS = re.compile(r"kelvin|temp|molar|concentration|resolution", re.I)
_YEAR = re.compile(r"(?:st|nd|rd|th)?(?:,? |[/.-])(?:19|20)\d\d\b(?![:.]\d)")
_SCALE = re.compile(rf"\b({'|'.join(SCALES)})s\b")
_CENTS = re.compile(r"(?i)\b(?:cents|pence)\b|¢|\dp\b")
_CURRENCIES = {
    "usd": r"\$|\bdollars?\b",
    "eur": r"€|\beuros?\b",
    "gbp": r"£|\bsterling\b",
    "jpy": r"¥|\byen\b",
}


def unit_of(slot: Slot) -> Unit | None:
    return _unit_of(slot.name, slot.description) if slot.kind in (Kind.INTEGER, Kind.NUMBER) else None


@lru_cache(maxsize=1_024)
def _unit_of(name: str, description: str) -> Unit | None:
    return unit_asked_for(words_of(name.rpartition(".")[2]), description)


def whole_measure(slot: Slot, text: str, start: int, end: int) -> tuple[int, int]:
    """Those characters, with the sign, scale and unit that stand beside them."""
    spans = [number_span(text, start, end)]
    if unit := unit_of(slot):
        duration = duration_span(text, start, end) if unit.dimension == "time" else None
        spans += filter(None, [duration or quantity_at(text, start, end)])
    return min(left for left, _ in spans), max(right for _, right in spans)


def whole_form(slot: Slot, text: str, start: int, end: int) -> tuple[int, int]:
    """Those characters, with what stands beside them and is part of a value of the slot's kind."""
    if slot.kind in (Kind.INTEGER, Kind.NUMBER):
        return whole_measure(slot, text, start, end)
    if slot.format == "duration":
        return duration_span(text, start, end) or (start, end)
    if holds_date(slot) and not re.search(r"\d{4}", text[start:end]) and (year := _YEAR.match(text, end)):
        return start, year.end()
    if slot.kind is Kind.TEXT and not (slot.format or slot.pattern):
        return whole_code(slot, text, start, end)
    return start, end


def read_measure(slot: Slot, text: str) -> Fraction | None:
    """None if the text has no one number, or one in a unit or a currency that cannot be converted."""
    about = " ".join([*words_of(slot.name), slot.description.lower()])
    asked, given = currencies_in(about), currencies_in(text)
    if len(asked) == 1 and given and not asked & given:
        return None
    if (unit := unit_of(slot)) and not given:
        if unit.dimension == "time" and (seconds := read_duration(text, "second")) is not None:
            return seconds / unit.size
        if parts := parts_in(text):
            return _rounded(slot, converted(parts, unit), is_exact=[each for _, each in parts] == [unit])
    number = read_number(text, abbreviations=not _HAS_LETTER_UNITS.search(about))
    return None if number is None else number * _factor(slot, about, text, number)


def unit_of_time(slot: Slot) -> str | None:
    """Of a number named like `minutes` or `timeout_seconds`. `hours_per_day` and `day` are no lengths."""
    return next((name for name in SECONDS if UNITS[name] == unit_of(slot)), None)


def currencies_in(text: str) -> set[str]:
    return {code for code, signs in _CURRENCIES.items() if re.search(rf"(?i)\b{code}(?![a-z])|{signs}", text)}


def _rounded(slot: Slot, number: Fraction | None, is_exact: bool) -> Fraction | None:
    if number is None or is_exact:
        return number
    if slot.kind is Kind.INTEGER and abs(round(number) - number) <= abs(number) * MOST_ROUNDING:
        return Fraction(round(number))
    return round(number, DECIMALS) or number


def _factor(slot: Slot, about: str, text: str, number: Fraction) -> Fraction:
    if slot.kind is Kind.NUMBER and _PERCENT.search(text):
        ceiling = slot.exclusive_maximum if slot.maximum is None else slot.maximum
        wants_fraction = _WANTS_FRACTION.search(about) if ceiling is None else ceiling <= 1
        return Fraction(1, 100 if wants_fraction else 1)
    if scale := _SCALE.search(about):  # A bare 3.5 is already in millions.
        is_whole = abs(number) >= SCALES[scale[1]] or re.search(r"(?i)\d[kmb]|illion|thousand", text)
        return Fraction(1, SCALES[scale[1]] if is_whole else 1)
    if _CENTS.search(about):
        return Fraction(100 if currencies_in(text) and not currencies_in(about) - currencies_in(text) else 1)
    return Fraction(
        1, 100 if slot.kind is Kind.NUMBER and _CENTS.search(text) and not currencies_in(text) else 1
    )

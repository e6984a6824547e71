"""Legal values: read from a stretch of the input, or coerced from what a model gave."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from fractions import Fraction
from typing import Any

from halfbeat.skeleton.formats import READERS, split_time
from halfbeat.skeleton.limits import too_long, trimmed
from halfbeat.skeleton.patterns import matches
from halfbeat.skeleton.presence import completed
from halfbeat.skeleton.slots import Kind, Scalar, Slot, words_of
from halfbeat.skeleton.stretches import split_list, tidied
from halfbeat.values.dates import read_date
from halfbeat.values.durations import SECONDS, read_duration
from halfbeat.values.numbers import read_number

_BOOLEANS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_PERCENT = re.compile(r"%|\bper ?cent\b", re.I)
_WANTS_FRACTION = re.compile(
    r"\b(decimal(?! (place|point))|fraction|0(\.0)? ?(to|and|-) ?1(\.0)?(?![\d.]\d|\d))", re.I
)
_BIRTH = re.compile(r"\b(birth(date|day)?|born|dob)\b")
_HAS_LETTER_UNITS = re.compile(r"kelvin|temp|molar|concentration|resolution", re.I)


def read_value(slot: Slot, text: str, *, day_first: bool | None = None) -> Scalar | None:
    """A scalar slot's value from a stretch of text, or None if that text is not legal for it.

    `day_first` settles 01/02/2024 where the slot does not.
    """
    day_first = day_first if slot.day_first is None else slot.day_first
    match slot.kind:
        case Kind.INTEGER | Kind.NUMBER:
            return _number_in(slot, text)
        case Kind.BOOLEAN:
            return _BOOLEANS.get("".join(words_of(text)))
        case Kind.CHOICE:
            return _option_named(slot, text)
        case Kind.DATE:
            found = read_date(text, day_first, date.today() if is_birth(slot) else None)
            return _legal_text(slot, found.isoformat()) if found else None
        case Kind.TEXT if slot.format == "date-time":
            clock, rest = split_time(text) or ("", "")
            found = read_date(rest, day_first)
            return _legal_text(slot, f"{found}T{clock}") if found else None
        case Kind.TEXT if slot.format:
            read = READERS[slot.format]
            return _legal_text(slot, read(tidied(text)) or read(text.strip()) or "")
        case Kind.TEXT:
            # A pattern may want the very brackets or full stop that tidying takes off.
            found_text = _legal_text(slot, tidied(text))
            return _legal_text(slot, text.strip()) if slot.pattern and not found_text else found_text
    return None


def is_birth(slot: Slot) -> bool:
    return bool(_BIRTH.search(" ".join(words_of(f"{slot.name} {slot.description}"))))


def unit_of_time(slot: Slot) -> str | None:
    """Of a number named like `minutes` or `timeout_seconds`. `hours_per_day` and `day` are no lengths."""
    words = words_of(slot.name.rpartition(".")[2]) if slot.kind in (Kind.INTEGER, Kind.NUMBER) else []
    return next((unit for unit in SECONDS if words[-1:] == [f"{unit}s"]), None)


def conform(slot: Slot, value: Any) -> Any:
    """Any JSON value, coerced to a legal one for the slot, or None.

    An object keeps what it has when a required field is absent, which `missing` then names.
    """
    if value is None:
        return None
    if slot.untyped and not isinstance(value, str):
        return value if _is_json(value) else None
    if slot.kind is Kind.LIST:
        return _list(slot, value)
    if slot.kind is Kind.OBJECT:
        return _object(slot, _decoded(value))
    if isinstance(value, list):
        if slot.written and all(isinstance(part, str) for part in value):
            return conform(slot, " ".join(value))
        return conform(slot, value[0]) if len(value) == 1 else None
    if isinstance(value, Mapping) or (isinstance(value, int | float) and not abs(value) < 1e300):
        return None
    if slot.kind in (Kind.INTEGER, Kind.NUMBER) and type(value) in (int, float):
        return _legal_number(slot, Fraction(str(value)))
    if slot.kind is Kind.BOOLEAN and value in (0, 1):
        return bool(value)
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    if slot.kind is Kind.TEXT and not slot.format:
        text = text.strip().encode(errors="replace").decode()
        # Half of a name or a code is a wrong value, and half of a summary only a shorter one.
        may_trim = slot.written or slot.words or slot.sentences
        return _legal_text(slot, trimmed(slot, text) if may_trim else text)
    if (found := read_value(slot, text)) is None and slot.kind in (Kind.BOOLEAN, Kind.CHOICE):
        return read_value(slot, re.split(r"[,.;:(\n]| [-–—] ", text, maxsplit=1)[0])  # "Yes, because…"
    return found


def conform_all(slots: Iterable[Slot], values: Mapping[str, Any]) -> dict[str, Any]:
    """A value or None for every slot. A key may differ from its slot's name in case and separators."""
    slots = tuple(slots)
    names = {slot.name for slot in slots}
    loose = {tuple(words_of(str(key))): value for key, value in values.items() if key not in names}
    return {
        slot.name: conform(slot, values.get(slot.name, loose.get(tuple(words_of(slot.name)))))
        for slot in slots
    }


def _legal_text(slot: Slot, text: str) -> str | None:
    if len(text) < max(slot.min_length, 1) or too_long(slot, text):
        return None
    return text if not slot.pattern or matches(slot.pattern, text) else None


def _number_in(slot: Slot, text: str) -> int | float | None:
    about = f"{slot.name} {slot.description}"
    number = read_duration(text, unit) if (unit := unit_of_time(slot)) else None
    number = number or read_number(text, abbreviations=not _HAS_LETTER_UNITS.search(about))
    if number is None:
        return None
    if slot.kind is Kind.NUMBER and _PERCENT.search(text):
        ceiling = slot.exclusive_maximum if slot.maximum is None else slot.maximum
        wants_fraction = _WANTS_FRACTION.search(about.replace("_", " ")) if ceiling is None else ceiling <= 1
        if wants_fraction:
            number /= 100
    return _legal_number(slot, number)


def _legal_number(slot: Slot, exact: Fraction) -> int | float | None:
    if abs(exact) >= 1e300 or (slot.kind is Kind.INTEGER and exact.denominator != 1):
        return None
    number = int(exact) if slot.kind is Kind.INTEGER else float(exact)
    illegal = (
        (slot.minimum is not None and number < slot.minimum)
        or (slot.maximum is not None and number > slot.maximum)
        or (slot.exclusive_minimum is not None and number <= slot.exclusive_minimum)
        or (slot.exclusive_maximum is not None and number >= slot.exclusive_maximum)
        or (slot.multiple_of is not None and exact % Fraction(str(slot.multiple_of)) != 0)
    )
    return None if illegal else number


def _option_named(slot: Slot, text: str) -> Scalar | None:
    """The closest spelling wins, so that `C`, `C++` and `C#` stay apart."""
    values = [option.value for option in slot.options]
    for spelling in (str.strip, _folded, _bare):
        wanted = spelling(text)
        named = [value for value in values if spelling(str(value)) == wanted]
        if len(named) == 1 and wanted:
            return named[0]
    if (truth := _BOOLEANS.get(_bare(text))) is not None:
        return next((value for value in values if _BOOLEANS.get(_bare(str(value))) is truth), None)
    numbers = [value for value in values if not isinstance(value, str | bool)]
    number = read_number(text) if numbers else None
    return next((value for value in numbers if Fraction(str(value)) == number), None)


def _folded(text: str) -> str:
    return tidied(text).casefold()


def _bare(text: str) -> str:
    """Without case and separators. Signs, and the marks inside a number, are no separators."""
    return re.sub(r"(?!(?<=\d)[./]\d|^-\d)[\s_./*`-]", "", _folded(text))


def _list(slot: Slot, value: Any) -> list[Any] | None:
    assert slot.item
    value = _decoded(value)
    if isinstance(value, str):
        value = re.sub(r",(?= \d{4}(?![\d/-]))", "", value) if slot.item.kind is Kind.DATE else value
        value = split_list(value, at_commas=not slot.item.written)
    given = value if isinstance(value, list | tuple) else [value]
    items = [item for part in given if (item := conform(slot.item, part)) is not None]
    items = [item for item in items if not (slot.item.fields and _is_blank(item))]
    if slot.unique:
        # Compared as they will be rendered, with defaults in place.
        shown = [completed([slot.item], {slot.item.name: item}) for item in items]
        items = [item for at, item in enumerate(items) if shown[at] not in shown[:at]]
    if len(items) < slot.count.least or (not items and any(part is not None for part in given)):
        return None
    return items[: slot.count.most]


def _object(slot: Slot, value: Any) -> dict[str, Any] | None:
    if not isinstance(value, Mapping):
        return None
    if slot.item:
        pairs = ((str(key), conform(slot.item, part)) for key, part in value.items())
        return {key: part for key, part in pairs if part is not None}
    fields = conform_all(slot.fields, value)
    return None if slot.fields and _is_blank(fields) and not slot.required else fields


def _is_blank(value: Any) -> bool:
    return all(map(_is_blank, value.values())) if isinstance(value, dict) else value in (None, [])


def _decoded(value: Any) -> Any:
    """Models often give a list or an object as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _is_json(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_json, value.values() if isinstance(value, dict) else value))
    return math.isfinite(value) if isinstance(value, float) else value is None or isinstance(value, str | int)

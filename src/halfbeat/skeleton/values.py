"""Legal values: read from a stretch of the input, or coerced from what a model gave."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, tzinfo
from fractions import Fraction
from typing import Any

from halfbeat.skeleton.formats import READERS, spellings_of_moment, split_time
from halfbeat.skeleton.layouts import laid_out
from halfbeat.skeleton.limits import too_long, trimmed
from halfbeat.skeleton.measures import read_measure
from halfbeat.skeleton.patterns import matches
from halfbeat.skeleton.presence import branches_for, completed
from halfbeat.skeleton.slots import Kind, Scalar, Slot, words_of
from halfbeat.skeleton.stretches import split_list, tidied
from halfbeat.values.dates import read_date
from halfbeat.values.number_words import NUMBER_WORDS
from halfbeat.values.numbers import read_number

_BOOLEANS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_BIRTH = re.compile(r"\b(birth(date|day)?|born|dob)\b")
_BARE_NUMBER = re.compile(r"-?[$€£]?(?:0|[1-9]\d{0,14}|[1-9]\d?\d?(?:,\d{3})+)(?:\.\d+)?")


def read_value(
    slot: Slot, text: str, *, day_first: bool | None = None, zone: tzinfo | None = None
) -> Scalar | None:
    """A scalar slot's value from a stretch of text, or None if that text is not legal for it.

    `day_first` settles 01/02/2024 where the slot does not. `zone` is for a time that needs an offset.
    """
    day_first = day_first if slot.day_first is None else slot.day_first
    if slot.alternatives:
        return _of_union(slot, text, day_first)
    match slot.kind:
        case Kind.INTEGER | Kind.NUMBER:
            number = read_measure(slot, text)
            return None if number is None else _legal_number(slot, number)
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
            return _first_legal(slot, spellings_of_moment(f"{found}T{clock}", zone)) if found else None
        case Kind.TEXT if slot.format:
            read = READERS[slot.format]
            return _legal_text(slot, read(tidied(text)) or read(text.strip()) or "")
        case Kind.TEXT:
            found_text = _legal_text(slot, laid_out(slot, tidied(text), day_first))
            return _by_pattern(slot, text, day_first) if slot.pattern and not found_text else found_text
    return None


def is_birth(slot: Slot) -> bool:
    return bool(_BIRTH.search(" ".join(words_of(f"{slot.name} {slot.description}"))))


def _by_pattern(slot: Slot, text: str, day_first: bool | None) -> str | None:
    """It may want the very brackets that tidying takes off, or the standard spelling of a date or a time."""
    day, clock = read_date(text, day_first), READERS["time"](text)
    moments = spellings_of_moment(f"{day}T{clock}") if day and clock else []
    clocks = [clock, clock.removesuffix(":00")] if clock else []
    return _first_legal(slot, [text.strip(), *moments, *([day.isoformat()] if day else clocks)])


def _first_legal(slot: Slot, spellings: Iterable[str]) -> str | None:
    return next((text for text in spellings if _legal_text(slot, text)), None)


def _of_union(slot: Slot, text: str, day_first: bool | None) -> Scalar | None:
    """Free text comes last. Beside it, only a number and nothing else is a number, so `007` stays text."""
    branches = sorted(slot.alternatives, key=lambda each: (_is_free_text(each), each.kind is not Kind.TEXT))
    named = re.fullmatch(rf"(?i){re.escape(' '.join(words_of(slot.name)))} #?(\w*\d\w*)", tidied(text))
    text = named[1] if named else text  # "Room 12", for `room`.
    is_number = _BARE_NUMBER.fullmatch(tidied(text)) or {*words_of(text)} <= NUMBER_WORDS
    is_amount = slot.kind is Kind.NUMBER and not re.search(r"(?i)[a-z]-?\d|^0\d", text)
    if _is_free_text(branches[-1]) and not (is_number or is_amount):
        branches = [each for each in branches if each.kind not in (Kind.INTEGER, Kind.NUMBER)]
    found = (read_value(each, text, day_first=day_first) for each in branches)
    return next((value for value in found if value is not None), None)


def _is_free_text(slot: Slot) -> bool:
    return slot.kind is Kind.TEXT and not (slot.format or slot.pattern)


def conform(slot: Slot, value: Any) -> Any:
    """Any JSON value, coerced to a legal one for the slot, or None.

    An object keeps what it has when a required field is absent, which `missing` then names.
    """
    if value is None:
        return None
    if slot.alternatives:
        conformed = (conform(each, value) for each in branches_for(slot, value))
        return next((legal for legal in conformed if legal is not None), None)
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
        keys = (conform(slot.key, str(key)) if slot.key else str(key) for key in value)
        pairs = zip(keys, (conform(slot.item, part) for part in value.values()), strict=True)
        legal = [(key, part) for key, part in pairs if key is not None and part is not None]
        return dict(legal[: slot.count.most]) if len(legal) >= slot.count.least else None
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

"""Why words that were found for a slot give it no value."""

from dataclasses import replace

from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.stretches import tidied
from halfbeat.skeleton.values import read_value
from halfbeat.values.dates import MONTHS, read_date
from halfbeat.values.numbers import read_number

LONGEST_QUOTE = 80


def doubt_about(slot: Slot, text: str) -> str:
    """The end of a sentence that starts with the slot's name, or nothing if the words are not of its kind."""
    quoted = f'is "{tidied(" ".join(text.split()))[:LONGEST_QUOTE]}", which'
    if slot.kind is Kind.DATE or slot.format == "date-time":
        days = [read_date(text, day_first) for day_first in (True, False)]
        if days[0] != days[1]:
            ways = " or ".join(f"{day.day} {MONTHS[day.month - 1]} {day.year}" for day in days if day)
            return f"{quoted} reads two ways: {ways}. Give the order in the hint, as DD/MM/YYYY or MM/DD/YYYY"
        whole = "a date with its day, month and year" + " and a time" * bool(slot.format)
        return f"{quoted} is not {whole}"
    if slot.kind in (Kind.INTEGER, Kind.NUMBER):
        if (number := read_number(text)) is None:
            return f"{quoted} is not one number" if any(map(str.isdecimal, text)) else ""
        if read_value(Slot(slot.name, Kind.NUMBER, slot.description), text) is None:
            return f"{quoted} is in another unit or currency"
        is_fraction = read_value(replace(slot, kind=Kind.NUMBER), text) is not None or number.denominator > 1
        return f"{quoted} is " + (
            "no whole number" if slot.kind is Kind.INTEGER and is_fraction else "out of range"
        )
    return f"{quoted} does not fit the slot" if slot.pattern or slot.format or slot.characters else ""

"""An argument's value from the words that a caller said for it. Its name and type say what form it has."""

import re
from contextlib import suppress
from datetime import date, time, tzinfo
from typing import Any

from halfbeat.skeleton.codes import is_code
from halfbeat.skeleton.measures import unit_of_time
from halfbeat.skeleton.slots import Kind, Scalar, Slot, words_of
from halfbeat.skeleton.stretches import tidied
from halfbeat.skeleton.values import is_birth, read_value
from halfbeat.values.days import read_day
from halfbeat.values.dictation import read_code, read_email, read_name, read_phone
from halfbeat.values.times import read_time

_OWNER = r"(?:(?:full|customer|client|user|caller|guest|member|patient|student|contact|your) )?"
ACCOUNTS = ("customer", "user", "account", "member")
# What holds for the whole call, by the names that arguments have for it.
DETAILS = {
    "name": re.compile(f"{_OWNER}name"),
    "phone": re.compile(f"{_OWNER}(?:(?:tele)?phone|mobile)(?: number)?|(?:callback|contact) number"),
    "email": re.compile(f"{_OWNER}e ?mail(?: address)?"),
    "birth": re.compile("date of birth|birth ?date|dob"),
    "first name": re.compile("first name"),
    "last name": re.compile("last name|surname"),
    **{owner: re.compile(f"{owner} (?:id|number)") for owner in ACCOUNTS},
}
_PROSE = {
    "description",
    "text",
    "message",
    "note",
    "notes",
    "reason",
    "summary",
    "details",
    "comment",
    "issue",
}


def detail_of(name: str) -> str | None:
    return next((key for key, names in DETAILS.items() if names.fullmatch(" ".join(words_of(name)))), None)


def form_of(slot: Slot) -> str:
    """A date, a time, a phone number, an email address, a name, a code or prose, or else nothing."""
    words = words_of(slot.name)
    if slot.kind is not Kind.TEXT or slot.format:
        return "date" if slot.kind is Kind.DATE else slot.format
    if detail_of(slot.name) == "phone" or words[-1:] == ["phone"] or words[-2:] == ["phone", "number"]:
        return "phone"
    if detail_of(slot.name) == "email" or words[-1:] == ["email"]:
        return "email"
    if {*words[-1:]} & _PROSE:
        return "prose"
    return "name" if words[-1:] in (["name"], ["surname"]) else "code" * is_code(slot)


def spoken_value(
    slot: Slot, text: str, today: date, day_first: bool, before: Any = None, zone: tzinfo | None = None
) -> Scalar | None:
    """`before` is the value that this one corrects."""
    text, form = tidied(text), form_of(slot)
    written: object = text
    if form == "phone":
        written = read_phone(text)
    elif form == "email":
        written = read_email(text)
        written = written if re.fullmatch(r"[^@]+@[^@]+\.\w+", written) else None
    elif form == "name":
        written = read_name(text, str(before or ""))
    elif form == "code":
        written = read_code(text) or text if " " in text or re.search(r"\b\w-\w\b", text) else text
    elif form == "date" and not is_birth(slot):  # A birthday with no year is not the next one to come.
        written = read_day(text, today) or text
    elif form == "time":
        written = read_time(text, _time_in(before))
    elif form == "date-time":
        written = _moment(text, today)
    value = None if written is None else read_value(slot, str(written), day_first=day_first, zone=zone)
    if value is None and slot.kind is Kind.INTEGER and not unit_of_time(slot):  # "Four double one."
        return read_value(slot, read_code(text) or "")
    return value


def _time_in(value: Any) -> time | None:
    with suppress(ValueError):
        return time.fromisoformat(str(value))
    return None


def _moment(text: str, today: date) -> str:
    """The day may come before its time or after it."""
    words = text.split()
    for at in range(1, len(words)):
        first, second = " ".join(words[:at]), " ".join(words[at:])
        for day, clock in ((first, second), (second, first)):
            if (found := read_day(day, today)) and not read_day(clock, today) and (when := read_time(clock)):
                return f"{found} {when}"
    return text

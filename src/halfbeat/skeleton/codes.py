"""Slots that hold an id or a code, which is no use in part."""

import re

from halfbeat.skeleton.slots import Kind, Slot, words_of

LONGEST_CODE = 80  # Characters.
_NAMES = {"id", "number", "no", "code", "ref", "reference", "postcode", "zip", "plate", "registration", "pin"}
_CODE = re.compile(r"(?i)[a-z\d]+(?:(?:,? (?:underscore|dash|hyphen),? |[_-])[a-z\d]+)*")
# In any other slot, a hyphen also joins ordinary words.
_NUMBERED_NAME = re.compile(r"(?i)\b(?:[a-z]+_)+\d\w*")


def is_code(slot: Slot) -> bool:
    return slot.kind is Kind.TEXT and not slot.format and bool({*words_of(slot.name)[-1:]} & _NAMES)


def whole_code(slot: Slot, text: str, start: int, end: int) -> tuple[int, int]:
    """Those characters, with the rest of an id that they stop inside, like `task_1` or `AB dash 12`."""
    form = _CODE if is_code(slot) else _NUMBERED_NAME
    near = form.finditer(text, max(start - LONGEST_CODE, 0), end + LONGEST_CODE)
    spans = [(start, end), *(found.span() for found in near if found.start() < end and found.end() > start)]
    return min(left for left, _ in spans), max(right for _, right in spans)

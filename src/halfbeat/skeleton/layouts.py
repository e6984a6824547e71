"""Text whose description spells out how a date or a time is written, as in `MM/DD/YYYY` or `HH:MM`."""

import re
from datetime import date, datetime, time
from functools import lru_cache

from halfbeat.skeleton.formats import split_time
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.values.dates import read_date

_DAY = r"(?:yyyy([-/.])mm\1dd|mm([-/.])dd\2yyyy|dd([-/.])mm\3yyyy)"
_CLOCK = r"hh:mm(?::ss)?(?: am/pm)?"
_LAYOUT = re.compile(rf"\b(?:{_DAY}(?:[ t]{_CLOCK})?|{_CLOCK})(?![\w:])", re.I)
# In the order in which they are replaced.
_DIRECTIVES = {"yyyy": "%Y", "dd": "%d", "t": "T", "hh:mm": "%H:%M", "mm": "%m", "ss": "%S", "am/pm": "%p"}


@lru_cache(maxsize=1_024)
def _layout_in(description: str) -> str:
    found = {each[0].lower() for each in _LAYOUT.finditer(description)}
    layout = found.pop() if len(found) == 1 else ""
    for letters, directive in _DIRECTIVES.items():
        layout = layout.replace(letters, directive)
    return layout.replace("%H", "%I") if "%p" in layout else layout


def holds_date(slot: Slot) -> bool:
    return slot.kind is Kind.DATE or "%Y" in _layout_in(slot.description)


def laid_out(slot: Slot, text: str, day_first: bool | None) -> str:
    """The text as it is, unless it has all that the layout needs. The layout settles 01/02/2024."""
    if not (layout := _layout_in(slot.description)):
        return text
    clock, rest = split_time(text) or ("", text)
    day_first = {"%d": True, "%m": False}.get(layout[:2]) if day_first is None else day_first
    day = read_date(rest, day_first) if "%Y" in layout else date.min
    has_offset = len(clock) > len("00:00:00")
    if not day or ("%M" in layout and (not clock or has_offset)):
        return text
    return datetime.combine(day, time.fromisoformat(clock or "00:00")).strftime(layout)

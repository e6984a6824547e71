"""Days as people name them aloud ("tomorrow", "Friday", "June 4th"), to whole dates and back."""

import re
from datetime import date, time, timedelta

from halfbeat.values.dates import MONTHS, read_date
from halfbeat.values.number_words import CARDINALS, ORDINALS
from halfbeat.values.numbers import read_number

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NEAR = {"yesterday": -1, "last night": -1, "tomorrow": 1, "day after tomorrow": 2} | dict.fromkeys(
    ("today", "tonight", "this morning", "this afternoon", "this evening"), 0
)
_MONTH = rf"(?:{'|'.join([*MONTHS, 'Sept', *(month[:3] for month in MONTHS)])})\b\.?"
_WEEKDAY = "|".join(_WEEKDAYS)
_ORDINAL = "|".join(word for word, cardinal in ORDINALS.items() if CARDINALS.get(cardinal, 99) <= 30)
_NTH = rf"\d\d?(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -])?(?:{_ORDINAL})"
_DAY = rf"{_NTH}|\d\d?"
_COUNT = "|".join([r"\d\d?", "a", *CARDINALS])
_NAMED = re.compile(
    rf"""\b(?:(?P<weeks>{_COUNT})\ weeks?\ (?:on|from)\ )?
    (?:(?:(?:next\ |this\ )?(?:{_WEEKDAY}),?\ )?
       (?:(?P<date>{_MONTH}\ (?:the\ )?(?:{_DAY})|(?:the\ )?(?:{_DAY})\ (?:of\ )?{_MONTH})
          (?P<year>,?\ (?:\d{{4}}|nineteen|twenty|two\ thousand))?
         |(?:the\ )?(?P<nth>{_NTH}))
      |(?P<near>{"|".join(_NEAR).replace(" ", "[ ]")})
      |(?:in\ )?(?P<count>{_COUNT})\ (?P<unit>day|week)s?
      |(?:(?P<which>this|next|last)\ (?:coming\ )?|(?P<before>next\ week),?\ (?:on\ )?)?
       (?P<weekday>{_WEEKDAY})(?P<after>\ (?:of\ )?next\ week)?)\b""",
    re.I | re.X,
)
# Beside a day, these make it another one.
_SHIFTS = re.compile(
    rf"(?i)\b(?:ago|before|after|next|last|following|weeks?|months?|twenty|thirty|{_MONTH})(?!\w)"
)
# "7:30" alone may be a score or a length, or in either half of the day.
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)?(?:(?(1)[T ])(\d\d:\d\d(?(1)(?::00)?|:00)))?")
DAYS_WITH_NO_YEAR = 180


def read_day(text: str, today: date) -> date | None:
    """A weekday, or a date with no year or no month, is the next one to come. One with a year is left."""
    found = [*_NAMED.finditer(text)]
    if len(found) != 1 or found[0]["year"] or not (day := _day(found[0], today)):
        return None
    if _SHIFTS.search(text[: found[0].start()] + " " + text[found[0].end() :]):
        return None
    return day + timedelta(7 * _count(found[0]["weeks"] or "0"))


def moment_in_words(text: str, today: date) -> str | None:
    """An ISO date, time or both, as it would be said on that day. One with an offset is left as it is."""
    if not (found := _ISO.fullmatch(text)) or not text:
        return None
    try:
        day, clock = found[1] and date.fromisoformat(found[1]), found[2] and time.fromisoformat(found[2])
    except ValueError:
        return None
    parts = [_day_in_words(day, today)] if isinstance(day, date) else []
    if isinstance(clock, time):
        minute = f":{clock.minute:02}" * bool(clock.minute)
        parts.append(f"{clock.hour % 12 or 12}{minute} {'ap'[clock.hour // 12]}m")
    return " at ".join(parts)


def _day_in_words(day: date, today: date) -> str:
    ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    words, ahead = f"{MONTHS[day.month - 1]} {day.day}{ending}", (day - today).days
    if not 0 <= ahead <= DAYS_WITH_NO_YEAR:
        return f"{words}, {day.year}"
    return f"{('today', 'tomorrow')[ahead] if ahead < 2 else _WEEKDAYS[day.weekday()].title()}, {words}"


def _day(match: re.Match[str], today: date) -> date | None:
    if match["near"]:
        return today + timedelta(_NEAR[match["near"].lower()])
    if match["unit"]:
        return today + timedelta(_count(match["count"]) * (7 if match["unit"].lower() == "week" else 1))
    if match["weekday"]:
        ahead = _WEEKDAYS.index(match["weekday"].lower()) - today.weekday()
        if match["before"] or match["after"]:
            return today + timedelta(ahead + 7)
        ahead, which = ahead % 7, match["which"] or ""
        return today + timedelta({"last": ahead - 7, "this": ahead}.get(which.lower(), ahead or 7))
    if match["nth"]:
        days = (today + timedelta(ahead) for ahead in range(62))
        return next((day for day in days if day.day == _count(match["nth"])), None)
    dates = (read_date(f"{match['date']} {year}") for year in (today.year, today.year + 1))
    return next((day for day in dates if day and day >= today), None)


def _count(words: str) -> int:
    return 1 if words.lower() == "a" else int(read_number(words) or 0)

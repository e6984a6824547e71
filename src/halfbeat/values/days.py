"""Days as people name them aloud ("tomorrow", "Friday", "June 4th"), to whole dates and back."""

import re
from datetime import date, time, timedelta

from halfbeat.values.dates import MONTHS, read_date

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NEAR = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "the day after tomorrow": 2}
_MONTH = f"(?:{'|'.join(MONTHS)})"
_WEEKDAY, _DAY = "|".join(_WEEKDAYS), r"\d\d?(?:st|nd|rd|th)?"
_NAMED = re.compile(
    rf"\b(?:(?:(?:{_WEEKDAY}),? )?(?P<date>{_MONTH} (?:the )?{_DAY}|(?:the )?{_DAY} (?:of )?{_MONTH})"
    rf"(?P<year>,? \d{{4}})?|(?P<near>{'|'.join(_NEAR)})"
    rf"|(?:(?P<which>this|next|last) )?(?P<weekday>{_WEEKDAY}))\b",
    re.IGNORECASE,
)
# "7:30" alone may be a score or a length, or in either half of the day.
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)?(?:(?(1)[T ])(\d\d:\d\d(?(1)(?::00)?|:00)))?")
DAYS_WITH_NO_YEAR = 180


def with_whole_dates(text: str, today: date) -> str:
    """A weekday, or a date with no year, is the next one to come."""

    def whole(match: re.Match[str]) -> str:
        day = None if match["year"] else _day(match, today)
        return f"{MONTHS[day.month - 1]} {day.day}, {day.year}" if day else match[0]

    return _NAMED.sub(whole, text)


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
    if match["weekday"]:
        ahead, which = (_WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7, match["which"] or ""
        return today + timedelta({"last": ahead - 7, "this": ahead}.get(which.lower(), ahead or 7))
    days = (read_date(f"{match['date']} {year}") for year in (today.year, today.year + 1))
    return next((day for day in days if day and day >= today), None)

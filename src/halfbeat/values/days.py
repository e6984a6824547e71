"""Days as people name them aloud ("tomorrow", "Friday", "June 4th"), written out as whole dates."""

import re
from datetime import date, timedelta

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


def with_whole_dates(text: str, today: date) -> str:
    """A weekday, or a date with no year, is the next one to come."""

    def whole(match: re.Match[str]) -> str:
        day = None if match["year"] else _day(match, today)
        return f"{MONTHS[day.month - 1]} {day.day}, {day.year}" if day else match[0]

    return _NAMED.sub(whole, text)


def _day(match: re.Match[str], today: date) -> date | None:
    if match["near"]:
        return today + timedelta(_NEAR[match["near"].lower()])
    if match["weekday"]:
        ahead, which = (_WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7, match["which"] or ""
        return today + timedelta({"last": ahead - 7, "this": ahead}.get(which.lower(), ahead or 7))
    days = (read_date(f"{match['date']} {year}") for year in (today.year, today.year + 1))
    return next((day for day in days if day and day >= today), None)

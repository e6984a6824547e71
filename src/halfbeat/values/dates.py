"""The one date in a stretch of text. A missing year or day is never made up."""

import re
from datetime import date

from halfbeat.values.number_words import NUMBER_WORDS, whole_number

_LONGEST = 200
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MONTHS = {name[:size].lower(): at for at, name in enumerate(MONTHS, 1) for size in (3, 9)} | {"sept": 9}
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\b)\d{1,2}(?::\d\d(?::\d\d(?:\.\d+)?)?"
    r"(?: ?(?:[ap]\.?m\b|z\b|[-+]\d\d:?\d\d))?| ?[ap]\.?m\b)"
)
_DAY_RANGE = re.compile(r"(?<![\w-])\d\d?(?:st|nd|rd|th)? ?(?:[-–&]|to|and|or) ?\d\d?(?!\d)")
_RANGE_END = r"(?:st|nd|rd|th)?(?: (?:to|until|through|and) | ?[-–] ?)((?:[\w.]+,? ){2,3}\d{4})\b"
_NUMERIC = re.compile(r"(?<![\d./-])(\d{1,4})(/|-|\. ?)(\d{1,2})\2(\d{1,4})(?![./-]?\d)")


def read_date(text: str, day_first: bool | None = None, latest: date | None = None) -> date | None:
    """A year of two digits is in the century that keeps the date from being after `latest`."""
    found = _read(text, day_first)
    if found and latest and found > latest and str(found.year) not in text:
        return _date(found.year - 100, found.month, found.day)
    return found


def _read(text: str, day_first: bool | None) -> date | None:
    if len(text) > _LONGEST:
        return None
    text = _CLOCK.sub(" ", text.lower())
    words = re.findall(r"\d+|[a-z]+", text)
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    numeric = _NUMERIC.findall(text)
    if len(months) + len(numeric) > 1:
        return None
    if numeric:
        first, _, second, third = numeric[0]
        return _from_digits(first, second, third, day_first)
    if months:
        return None if _DAY_RANGE.search(text) else _from_words(months[0], words)
    if compact := re.fullmatch(r"\W*((?:19|20)\d\d)(\d\d)(\d\d)\W*", text):
        return _from_digits(compact[1], compact[2], compact[3], None)
    return None


def with_shared_year(text: str, source: str) -> str:
    """`March 3` gets its year from a source that says `March 3 to March 7, 2026`."""
    if len(text) > _LONGEST or re.search(r"\d{4}", text):
        return text
    ends = {read_date(found[1]) for found in re.finditer(rf"(?<!\w){re.escape(text)}{_RANGE_END}", source)}
    if len(ends) != 1 or not (end := ends.pop()) or not (start := read_date(f"{text} {end.year}")):
        return text
    return f"{text} {end.year - (start > end)}"


def day_first_in(source: str) -> bool | None:
    """Whether the dates in `source` that can be read in only one way put the day first."""
    orders = set()
    for first, _, second, third in _NUMERIC.findall(source):
        if len(first) < 3 and max(int(first), int(second)) > 12 and _from_digits(first, second, third, None):
            orders.add(int(first) > 12)
    return orders.pop() if len(orders) == 1 else None


def _from_digits(first: str, second: str, third: str, day_first: bool | None) -> date | None:
    if len(first) == 4:
        return _date(int(first), int(second), int(third))
    year = _year(third)
    as_day, as_month = _date(year, int(second), int(first)), _date(year, int(first), int(second))
    if as_day and as_month and as_day != as_month:
        return None if day_first is None else as_day if day_first else as_month
    return as_day or as_month


def _from_words(month: int, words: list[str]) -> date | None:
    numbers = [word for word in words if word.isdecimal() or word in NUMBER_WORDS or word == "oh"]
    if numbers and len(numbers[0]) == 4 and numbers[0].isdecimal():
        numbers = [*numbers[1:], numbers[0]]
    for split in (2, 1):
        day, year = numbers[:split], numbers[split:]
        day_number = int(day[0]) if len(day) == 1 and day[0].isdecimal() else whole_number(day)
        year_number = _year(year[0]) if len(year) == 1 and year[0].isdecimal() else whole_number(year)
        if found := _date(year_number, month, day_number):
            return found
    return None


def _year(digits: str) -> int:
    """Two digits are read as POSIX reads them: 69 is 1969, and 68 is 2068."""
    year = int(digits)
    if len(digits) != 2:
        return year
    return year + (1900 if year >= 69 else 2000)


def _date(year: int | None, month: int, day: int | None) -> date | None:
    try:
        return date(year, month, day) if year and year >= 1000 and day else None
    except (ValueError, OverflowError):
        return None

"""Opening hours as businesses write them: "Mon-Fri 9-5", "7 am to 9 pm on weekdays", "Closed Sundays"."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby

DAY = 24 * 60
_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_GROUPS = {"weekday": range(5), "weekend": range(5, 7)}
_DAY = r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b\.?"
_TOKEN = re.compile(
    rf"(?P<days>(?P<first>{_DAY})(?: ?(?:-|–|to|through|thru) ?(?P<last>{_DAY}))?"
    r"|\bweek(?:day|end)s?|\bdaily|\bevery ?day|\b(?:7|seven) days(?: a week)?)"
    r"|(?P<always>\b24 hours|\b24/7)|(?P<closed>\b(?:closed|shut)\b)|(?P<named>\bnoon|\bmidnight)"
    r"|(?<![\w$£€])(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?:(?P<half>[ap])\.?m\b\.?|(?!\w))"
)
Hours = list[tuple[int, int]]  # In minutes from the day's start. The end may be past midnight.


def open_at(statements: Sequence[str], now: datetime) -> tuple[bool, int] | None:
    """Whether it is open, and the statement that gives today's hours. None unless just one clearly does."""
    week = [(day, hours, at) for at, text in enumerate(statements) for day, hours in _stated(text.lower())]
    today = [(hours, at) for day, hours, at in week if day == now.weekday()]
    if len(today) != 1 or any(hours is None for _, hours, _ in week):
        return None
    minute, yesterday = now.hour * 60 + now.minute, (now - timedelta(1)).weekday()
    late = [
        (start - DAY, end - DAY) for day, hours, _ in week if day == yesterday for start, end in hours or ()
    ]
    return any(start <= minute < end for start, end in [*(today[0][0] or ()), *late]), today[0][1]


def is_within(statements: Sequence[str], now: datetime) -> bool:
    """A day that none of them names has no hours."""
    return any(
        start <= now.hour * 60 + now.minute + (now.weekday() - day) % 7 * DAY < end
        for text in statements
        for day, hours in _stated(text.lower())
        for start, end in hours or ()
    )


def states_hours(text: str) -> bool:
    week = [hours for _, hours in _stated(text.lower())]
    return bool(week) and None not in week


def hours_in(cell: str) -> Hours | None:
    """Of a cell that has only a day's hours. A closed day has none."""
    tokens = list(_TOKEN.finditer(cell.lower()))
    is_of_time = any(not token["hour"] or token["half"] or token["minute"] for token in tokens)
    return _hours(tokens) if is_of_time and not any(token["days"] for token in tokens) else None


def _stated(text: str) -> Iterator[tuple[int, Hours | None]]:
    runs = [
        (is_days, [*run])
        for is_days, run in groupby(_TOKEN.finditer(text), lambda token: bool(token["days"]))
    ]
    days, times = ([run for is_days, run in runs if is_days == wanted] for wanted in (True, False))
    if len(days) == 1:  # "It opens at 7 on weekdays and closes at 9."
        times = [[token for run in times for token in run]]
    for at, run in enumerate(days):
        hours = _hours(times[at]) if len(days) == len(times) else None
        yield from ((day, hours) for day in {day for token in run for day in _days(token)})


def _days(token: re.Match[str]) -> Sequence[int]:
    if not token["first"]:
        return _GROUPS.get(token[0].removesuffix("s"), range(7))
    first, last = (_NAMES.index(name[:3]) for name in (token["first"], token["last"] or token["first"]))
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _hours(tokens: Sequence[re.Match[str]]) -> Hours | None:
    if tokens and all(token["closed"] for token in tokens):
        return []
    if tokens and all(token["always"] for token in tokens):
        return [(0, DAY)]
    if not tokens or len(tokens) % 2 or any(token["closed"] or token["always"] for token in tokens):
        return None
    hours = []
    for opens, closes in zip(tokens[::2], tokens[1::2], strict=True):
        start, end = _minutes(opens), _minutes(closes)
        if _is_bare(opens) and (start + DAY / 2 < end if closes["half"] else start < 6 * 60):
            start += DAY // 2  # "2 to 5 pm", "2-5"
        if _is_bare(closes) and end <= start:
            end += DAY // 2  # "9-5"
        hours.append((start, end + DAY * (end <= start)))
    return hours


def _is_bare(token: re.Match[str]) -> bool:
    """Whether it leaves open which half of the day it is in."""
    return not (token["half"] or token["named"]) and token["hour"][0] != "0" and int(token["hour"]) < 12


def _minutes(token: re.Match[str]) -> int:
    if token["named"]:
        return DAY // 2 if token["named"] == "noon" else 0
    hour = int(token["hour"]) % 12 + 12 * (token["half"] == "p") if token["half"] else int(token["hour"])
    return 60 * hour + int(token["minute"] or 0)

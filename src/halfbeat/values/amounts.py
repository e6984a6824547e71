"""Amounts as documents write them: which is the greater, and what several come to."""

import re
from collections.abc import Sequence
from decimal import Decimal

from halfbeat.values.numbers import read_number

_AMOUNT = re.compile(r"(?P<sign>[$£€₹]?)(?P<number>\d+(?:,\d{2,3})*(?:\.\d+)?)")
_CLOCK = re.compile(r"(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\.?|(\d\d?):(\d\d)")
_MINUTES = {
    "min": 1,
    "minute": 1,
    "hr": 60,
    "hour": 60,
    "day": 1_440,
    "week": 10_080,
    "month": 43_800,
    "year": 525_600,
}


def magnitudes(cells: Sequence[str]) -> list[Decimal] | None:
    """None unless all are of one sort: times of day, lengths of time, or amounts with the same words."""
    measured = [_measured(cell.casefold().strip()) for cell in cells]
    if len({sort for sort, _ in measured} - {"free"}) != 1 or any(size is None for _, size in measured):
        return None
    return [size or Decimal(0) for _, size in measured]


def _measured(cell: str) -> tuple[str, Decimal | None]:
    if cell == "free":
        return cell, Decimal(0)
    if clock := _CLOCK.fullmatch({"noon": "12 pm", "midnight": "24:00"}.get(cell, cell)):
        hour = int(clock[4]) if clock[4] else int(clock[1]) % 12 + 12 * (clock[3] == "p")
        return "time of day", Decimal(60 * hour + int(clock[2] or clock[5] or 0))
    if len(found := list(_AMOUNT.finditer(cell))) != 1:
        return "", None
    size, unit = _size(found[0]), _AMOUNT.sub(r"\g<sign>", cell).strip().removesuffix("s")
    return (
        ("length of time", size * _MINUTES[unit])
        if unit in _MINUTES
        else (unit.replace("people", "person"), size)
    )


def total(terms: Sequence[tuple[str, str]]) -> str | None:
    """The sum, written out, of prices that each may have a count. None if one is no price or no count."""
    written, sums, signs = [], [], set()
    for count, text in terms:
        prices = [each for each in _AMOUNT.finditer(text) if each["sign"]]
        times = read_number(count) if count and count.lower() not in ("a", "an") else 1
        if len(prices) != 1 or not times or times < 0 or (2 * times) % 1:
            return None
        written.append(f"{float(times):g} times {prices[0][0]}" if times != 1 else prices[0][0])
        sums.append(Decimal(float(times)) * _size(prices[0]))
        signs.add(prices[0]["sign"])
    if len(signs) != 1 or written == [prices[0][0]]:
        return None
    return f"{' plus '.join(written)} comes to {signs.pop()}{f'{sum(sums):,.2f}'.removesuffix('.00')}."


def _size(amount: re.Match[str]) -> Decimal:
    return Decimal(amount["number"].replace(",", ""))

"""Weights, lengths, volumes and temperatures, in whichever unit they were written."""

import re
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from halfbeat.values.number_words import NUMBER_WORDS
from halfbeat.values.numbers import read_number

LONGEST = 200
# The size of each unit in its dimension's first. Gallons, pints and tons differ by country, so are left out.
_SIZES = {
    "weight": {
        "g gram gramme": "1",
        "mg milligram": "0.001",
        "kg kilo kilogram": "1000",
        "tonne": "1e6",
        "oz ounce": "28.349523125",
        "lb pound": "453.59237",
        "stone": "6350.29318",
    },
    "length": {
        "m meter metre": "1",
        "mm millimeter millimetre": "0.001",
        "cm centimeter centimetre": "0.01",
        "km kilometer kilometre": "1000",
        'inch inches in "': "0.0254",
        "ft foot feet '": "0.3048",
        "yd yard": "0.9144",
        "mi mile": "1609.344",
    },
    "volume": {"l liter litre": "1", "ml milliliter millilitre": "0.001", "cl centiliter centilitre": "0.01"},
    "calendar": {"month": "1", "year yr": "12"},
    "time": {
        "second sec": "1",
        "ms millisecond": "0.001",
        "minute min": "60",
        "hour hr h": "3600",
        "day": "86400",
        "week": "604800",
    },
}


@dataclass(frozen=True)
class Unit:
    dimension: str
    size: Fraction
    zero: Fraction = Fraction(0)  # Of a temperature: its reading where water freezes.


UNITS = {
    name + plural: Unit(dimension, Fraction(size))
    for dimension, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for plural in ("", "s" * (len(name) > 1 and name != "in"))
}
UNITS |= dict.fromkeys(("c", "celsius", "centigrade"), Unit("temperature", Fraction(1)))
UNITS |= dict.fromkeys(("f", "fahrenheit"), Unit("temperature", Fraction(5, 9), Fraction(32)))
UNITS["kelvin"] = Unit("temperature", Fraction(1), Fraction("273.15"))
_NAME = "|".join(sorted(UNITS, key=len, reverse=True))
_ALONE = r"(?![^\W\d]|[²³^/]|\d?/|\ (?:per|squared|cubed)\b)"  # A speed or an area is no length.
_WORD = "|".join(sorted((*NUMBER_WORDS, "half", "quarter"), key=len, reverse=True))
_PART = re.compile(
    rf"""(?<![^\W\d])(?<![\d.,/$€£])
    (?P<count>(?:(?<![\w-])[-−]|minus\ )?
      (?:\d+(?:[.,/]\d+)*(?:\ \d/\d|[¼-¾])?|\.\d+|[¼-¾]|(?:{_WORD})(?:[\ -](?:{_WORD}|and|an?|point)){{0,6}}))
    [\ -]?(?:°\ ?|degrees?\ )?(?!in\ (?!tall|long|wide|high|deep)\w)(?P<unit>{_NAME}){_ALONE}""",
    re.I | re.X,
)
_QUANTITY = re.compile(
    "{0}(?:,?\\ ?(?:and\\ )?{0}){{0,2}}".format(re.sub(r"\?P<\w+>", "?:", _PART.pattern)), re.I | re.X
)
_ASKED = re.compile(
    rf"(?:\bin\ |\(|,\ |^|\bnumber\ of\ )(?:°|degrees\ )?(?P<unit>{_NAME}){_ALONE}"
    r"(?=\ ?[).,;:]|\ or\ |\ \(|$|(?<=\w{3}s)\ (?:to|for|that|from|before|after|between|since|until)\ )",
    re.I | re.X,
)


def unit_asked_for(name: list[str], description: str) -> Unit | None:
    """By a name such as `weight_kg`, in words, or a description such as "its weight in kg"."""
    last = name[-1] if name and name[-2:-1] not in (["per"], ["square"], ["cubic"], ["sq"]) else ""
    # `year` and `day` are dates, and `check_in`, `price_min` and `point_c` no measures.
    is_count = last.endswith("s") or UNITS.get(last, UNITS["g"]).dimension not in ("time", "calendar")
    named = [last] if last in UNITS and is_count and last != "in" and (len(last) > 1 or last in "gm") else []
    named += [found["unit"].lower() for found in _ASKED.finditer(description[:LONGEST])]
    others = re.findall(r"(?:\bor|/) ?(\w+)", description[:LONGEST].lower()) if named else []
    units = {UNITS[each] for each in (*named, *others) if each in UNITS}
    return units.pop() if len(units) == 1 else None


def quantity_at(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The whole of the one that those characters are part of."""
    around = _QUANTITY.finditer(text, max(start - LONGEST // 4, 0), end + LONGEST // 4)
    found = next((each for each in around if each.start() < end and start < each.end()), None)
    if found and not _is_one(parts_in(found[0])):
        parts = _PART.finditer(text, found.start(), found.end())
        found = next((each for each in parts if each.start() < end and start < each.end()), None)
    return found.span() if found else None


def parts_in(text: str) -> list[tuple[Fraction, Unit]]:
    """`5 ft 10 in` has two."""
    found = ((read_number(each["count"]), each["unit"].lower()) for each in _PART.finditer(text[:LONGEST]))
    return [(count, UNITS[name]) for count, name in found if count is not None]


def converted(parts: list[tuple[Fraction, Unit]], unit: Unit) -> Fraction | None:
    """None unless they make one quantity, of the unit's dimension."""
    if own := [count for count, each in parts if each == unit and not _is_one(parts)]:
        return own[0] if len(own) == 1 else None  # "500 g (1.1 lb)"
    if not _is_one(parts) or parts[0][1].dimension != unit.dimension:
        return None
    return sum(((count - each.zero) * each.size / unit.size for count, each in parts), unit.zero)


def _is_one(parts: list[tuple[Fraction, Unit]]) -> bool:
    """Each part is less than one of the unit before it, which `2 kg, 4.4 lb` is not."""
    return bool(parts) and all(
        later.dimension == earlier.dimension and later.size < earlier.size > count * later.size
        for (_, earlier), (count, later) in pairwise(parts)
    )

"""Draws a true value, and then words it. None of halfbeat's parsers has a say in what is true."""

# ruff: noqa: SIM905
import re
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from halfbeat.lab.bench.simulated.material import BusinessField, CallerWordings

# Not the calendar module's, which follow the locale.
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_MONTHS = "January February March April May June July August September October November December".split()
_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_ORDINALS |= {"nine": "ninth", "twelve": "twelfth", "twenty": "twentieth", "thirty": "thirtieth"}


@dataclass(frozen=True)
class CallerValue:
    true: str | int
    forms: tuple[str, ...]  # The first is the clearest.
    written: tuple[str, ...] = ()  # Further forms for a typed call, which a voice might misread.


def draw_value(field: BusinessField, wordings: CallerWordings, today: date, draw: Random) -> CallerValue:
    match field.type:
        case "name":
            return CallerValue(name := draw.choice(wordings.names), (name,))
        case "email":
            address = f"{draw.choice(wordings.mailboxes)}@{draw.choice(wordings.domains)}"
            return CallerValue(address, (address.replace(".", " dot ").replace("@", " at "),), (address,))
        case "phone":
            area = draw.choice([[], ["212"], ["415"], ["617"], ["303"]])
            return _digits("", [*area, "555", f"01{draw.randrange(100):02}"])
        case "code":
            return _digits(field.prefix, [f"0{draw.randrange(10_000):04}"])
        case "date":
            return _day(today, draw.choice([draw.randint(1, 6), draw.randint(1, 45)]))
        case "birth":
            return _birthday(date(1950, 1, 1) + timedelta(draw.randrange(50 * 365)))
        case "time":
            return known_value(field, f"{draw.randint(9, 17):02}:{draw.choice([0, 0, 15, 30, 30, 45]):02}:00")
        case "count":
            return CallerValue(count := draw.randint(*field.range), (_number(count),), (str(count),))
    return known_value(field, draw.choice(list(field.options)))


def known_value(field: BusinessField, true: str) -> CallerValue:
    """A time or an option."""
    if field.type != "time":
        return CallerValue(true, tuple(field.options[true]))
    hour, minute = int(true[:2]), int(true[3:5])
    on_dial, half = hour % 12 or 12, "AM" if hour < 12 else "PM"
    said, following = _number(on_dial), _number(on_dial % 12 + 1)
    clock = f"{said} {_number(minute)}" if minute else said
    idioms = {0: f"{said} o'clock", 15: f"quarter past {said}", 30: f"half past {said}"}
    part = "morning" if hour < 12 else "afternoon"
    forms = f"{clock} {half}", f"{clock} in the {part}", idioms.get(minute, f"quarter to {following}")
    return CallerValue(true, forms, (f"{on_dial}:{minute:02} {half.lower()}",))


def ordinal(number: int) -> str:
    *tens, last = _number(number).split()
    return " ".join([*tens, _ORDINALS.get(last, f"{last}th")])


def letters(word: str, aloud: bool) -> str:
    """Without commas, a voice reads the letter A as the article."""
    return (", " if aloud else "-").join(word.upper())


def _number(number: int) -> str:
    if number < 20:
        return _NUMBERS[number]
    return _TENS[number // 10 - 2] + (f" {_NUMBERS[number % 10]}" if number % 10 else "")


def _digits(prefix: str, groups: list[str]) -> CallerValue:
    said = ", ".join([*prefix, *(" ".join(_NUMBERS[int(digit)] for digit in group) for group in groups)])
    casual = said.replace("zero", "oh")
    doubled = re.sub(r"\b(\w+) \1\b", r"double \1", casual)
    return CallerValue(prefix + "".join(groups), (said, casual, doubled), (prefix + "-".join(groups),))


def _day(today: date, ahead: int) -> CallerValue:
    """Never "next Friday", on which people disagree."""
    day = today + timedelta(ahead)
    month, nth, weekday = _MONTHS[day.month - 1], ordinal(day.day), _WEEKDAYS[day.weekday()]
    forms = [f"{month} {nth}", f"the {nth} of {month}", f"{weekday} the {nth} of {month}"]
    if ahead < 7:
        near = {1: "tomorrow", 2: "the day after tomorrow"}.get(ahead, f"this {weekday}")
        forms[1:] = near, "tomorrow" if ahead == 1 else weekday
    return CallerValue(day.isoformat(), tuple(forms), (f"{month} {day.day}",))


def _birthday(day: date) -> CallerValue:
    month, nth, year = _MONTHS[day.month - 1], ordinal(day.day), _number(day.year % 100)
    forms = (
        f"{month} {nth}, nineteen {year}",
        f"the {nth} of {month} nineteen {year}",
        f"the {nth} of {month}, {year}",
    )
    return CallerValue(day.isoformat(), forms, (f"{month} {day.day}, {day.year}",))

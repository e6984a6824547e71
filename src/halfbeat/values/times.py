"""Times of day as people say them."""

import re
from datetime import time

from halfbeat.values.number_words import CARDINALS, whole_number

FIRST_MORNING_HOUR = 8  # With no half of the day, "eight" is in the morning and "seven" in the evening.
_HOUR = "|".join(word for word, value in CARDINALS.items() if 1 <= value <= 12)
_UNIT = "|".join(word for word, value in CARDINALS.items() if 1 <= value <= 9)
_TEEN = "|".join(word for word, value in CARDINALS.items() if 10 <= value <= 19)
_MINUTE = rf"oh[ -](?:{_UNIT})|(?:twenty|thirty|forty|fifty)(?:[ -](?:{_UNIT}))?|{_TEEN}"
_TIME = re.compile(
    rf"""(?<![\w:.$/-])
    (?:(?:a\ )?(?P<part>half|quarter|(?:{_MINUTE}|five|\d\d?)(?=\ past|\ minutes))  # Not "ten to six".
      (?:\ minutes)?\ (?P<way>past|to)\ )?
    (?P<hour>{_HOUR}|1[0-2]|0?[1-9])(?:[:.\ -]?(?P<minute>[0-5]\d|{_MINUTE}))?(?:\b|(?=[ap]\.?m\b))
    (?P<sharp>\ o['’]?\ ?clock)?
    (?:\ ?(?P<half>[ap])\.?\ ?m\b
      |\ (?:in\ the\ |at\ (?=night))(?P<period>morning|afternoon|evening|night)\b
      |(?=\ (?:tonight|(?:this|tomorrow|\w+day)\ (?P<later>morning|afternoon|evening|night))\b)
       (?P<dated>))?""",
    re.I | re.X,
)
_BEFORE_A_TIME = re.compile(r"(?i)\b(?:at|by|around|until|from) $")


def read_time(text: str, near: time | None = None) -> time | None:
    """Of words that are one time. With no half of the day, it is the one `near`, or in business hours."""
    text = re.sub(
        r"(?i)\bhalf (?!past)", "half past ", re.sub(r"(?i)\b(?:12 )?(?:noon|midday)\b", "12 pm", text)
    )
    period = re.search(r"(?i)(morning)|afternoon|evening|tonight", text)
    if not period and (
        exact := re.search(r"(?i)(?<![\d:.])(0\d|1[3-9]|2[0-3])[:.]?([0-5]\d)\b(?! ?p)", text)
    ):
        return time(int(exact[1]), int(exact[2]))
    near = time(6 if period[1] else 17, 30) if period else near
    part = r"(?i)^(?:a )?(five|ten|quarter|twenty|twenty[ -]five|5|10|20|25)(?: minutes)?"
    text = re.sub(rf"{part} (?:to|of|till?|before) ", r"\1 minutes to ", text)
    text = re.sub(rf"{part} after ", r"\1 past ", text)
    if len(found := [*_TIME.finditer(text.replace("midnight", "12 am"))]) != 1:
        return None
    minutes, has_half = _minutes(found[0])
    if not has_half:
        middle = near.hour * 60 + near.minute if near else (FIRST_MORNING_HOUR + 6) * 60 - 0.5
        minutes = min(minutes % 720, minutes % 720 + 720, key=lambda each: abs(each - middle))
    return time(*divmod(minutes, 60))


def with_written_times(text: str) -> str:
    """`half past seven in the evening` gives `7:30 pm`. No half of the day is made up."""
    return _TIME.sub(_time, text)


def _time(found: re.Match[str]) -> str:
    if not (found["way"] or found["half"] or found["period"] or _is_dated(found)):
        return found[0]
    minutes, has_half = _minutes(found)
    return f"{minutes // 60 % 12 or 12}:{minutes % 60:02}" + f" {'ap'[minutes // 720]}m" * has_half


def _is_dated(found: re.Match[str]) -> bool:
    """`For two tonight` counts people."""
    is_clock = found["way"] or found["minute"] or found["sharp"]
    return found["dated"] is not None and bool(
        is_clock or _BEFORE_A_TIME.search(found.string[: found.start()])
    )


def _minutes(found: re.Match[str]) -> tuple[int, bool]:
    """Since midnight, and whether the words say which half of the day."""
    hour = _number(found["hour"])
    period = (found["period"] or found["later"] or "night" * _is_dated(found)).lower()
    is_small_hours = period == "night" and not 5 < hour < 12
    is_pm = found["half"].lower() == "p" if found["half"] else period != "morning" and not is_small_hours
    offset = {"half": 30, "quarter": 15}.get(part := (found["part"] or "0").lower()) or _number(part)
    offset *= -1 if (found["way"] or "").lower() == "to" else 1
    minutes = (hour % 12 + 12 * is_pm) * 60 + _number(found["minute"] or "0") + offset
    return minutes % 1_440, bool(found["half"] or period)


def _number(words: str) -> int:
    named = [word for word in re.split("[ -]", words.lower()) if word != "oh"]
    return int(words) if words.isdecimal() else whole_number(named) or 0

"""Times of day and lengths of time."""

from halfbeat.speech.reading.rules import DASH, NO_NOUN, NUMBER_START, Match, Rule, any_of, full_stop
from halfbeat.speech.reading.words import cardinal, second_pair

MERIDIEM = r"(?i:[ap](?:m|\.m))\b"
_TIME = rf"\d{{1,2}}(?::\d\d(?: ?{MERIDIEM})?| ?{MERIDIEM})"
_NAMED_TIME = r"(?i:noon|midday|midnight|late|close|closing|dawn|dusk|sunrise|sunset)\b"
_HOUR = r"(?:2[0-4]|[01]?\d)"
# Other minutes after a dot are more likely to be a price.
_DOTTED = rf"({_HOUR})\.(00|15|30|45)"
_FOUR_DIGITS = r"(2[0-4]|[01]\d)([0-5]\d)"
_AT = r"(\b(?:at|by|from|until|till|before|after) )"
_ZONES = {
    f"{zone[0]}{season}T": zone
    for zone in ("Eastern", "Central", "Mountain", "Pacific")
    for season in ("", "S", "D")
}


def _clock(match: Match) -> str:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    meridiem = match["meridiem"] or ("am" if hour == 0 and minute else "")
    words = cardinal(hour or 12)
    if minute:
        words += f" {second_pair(minute)}"
    elif not meridiem:
        words = "midnight" if hour in (0, 24) else words + (" o'clock" if hour <= 12 else " hundred")
    if meridiem:
        words += " AM" if meridiem[0] in "aA" else " PM"
    if second:
        words += f" and {cardinal(second)} second" + ("" if second == 1 else "s")
    return words + (" UTC" if match["utc"] else "") + full_stop(match)


def _hours_and_minutes(match: Match) -> str:
    hours, minutes = int(match[1]), int(match[2])
    return f"{hours} hour{'s' * (hours != 1)} and {minutes} minute{'s' * (minutes != 1)}"


# First, every way to write a time becomes "9:30" or "9am".
FORM_RULES = (
    Rule(rf"{NUMBER_START}(\d\d?(?::\d\d)?)a{DASH}(\d\d?(?::\d\d)?)([ap])\b", r"\1am-\2\3m", cue=r"\da"),
    Rule(rf"{NUMBER_START}(\d\d?:\d\d)([ap])\b(?!\.m)", r"\1\2m", cue=r"\d[ap]"),
    Rule(rf"{NUMBER_START}(\d\d?)\.([0-5]\d)(?= ?{MERIDIEM})", r"\1:\2", cue=r"\d\.\d"),
    Rule(rf"{NUMBER_START}(?<![$£€]){_DOTTED}(?=(?:{DASH}| to ){_TIME})", r"\1:\2", cue=r"\d\.\d"),
    Rule(
        rf"{NUMBER_START}(?<![$£€]){_DOTTED}({DASH}| to ){_DOTTED}{NO_NOUN}(?! ?[$£€])",
        r"\1:\2\3\4:\5",
        cue=r"\d\.\d",
    ),
    Rule(rf"{_AT}{_DOTTED}{NO_NOUN}(?! ?[$£€]| per\b| each\b| an?\b)", r"\1\2:\3", cue=r"\d\.\d"),
    Rule(rf"{NUMBER_START}(?<!-)(?=0){_FOUR_DIGITS}({DASH}| to ){_FOUR_DIGITS}\b(?!-)", r"\1:\2\3\4:\5", "0"),
    Rule(rf"{_AT}(?=0\d{{3}}{NO_NOUN}(?![ -]\d)|\d{{4}} ?hrs){_FOUR_DIGITS}", r"\1\2:\3", cue=r"\d{4}"),
    Rule(rf"{_AT}({_HOUR})h([0-5]\d)\b", r"\1\2:\3", cue=r"\dh\d"),
    Rule(r"(?<=\d:\d\d) ?(?:hrs|h)\b|(?<=\d):00(?= (?:noon|midnight|o'clock))", "", cue=r":\d\d"),
)

RULES = (
    Rule(
        rf"{NUMBER_START}(\d\d?) ?(?:h|hrs?) ?([0-5]?\d)(?: ?(?:m|mins?)\b|(?<=h\d\d)\b)",
        _hours_and_minutes,
        cue=r"\d ?h",
    ),
    Rule(r"\b24[/x]7(/365)?\b", lambda m: "twenty-four seven" + ", three sixty-five" * bool(m[1]), cue="24"),
    Rule(
        rf"(\d(?: ?{MERIDIEM}\.?)?|noon|midnight) (?:({any_of(_ZONES)})\b|\(({any_of(_ZONES)})\))(?! scan)",
        lambda match: f"{match[1]} {_ZONES[match[2] or match[3]]} time",
        cue=r"[ECMP][SD]?T\b",
    ),
    Rule(
        rf"{NUMBER_START}({_TIME}\.?|\d\d?|{_NAMED_TIME}){DASH}(?={_TIME}|{_NAMED_TIME})",
        r"\1 to ",
        cue="[-–]",
    ),
    Rule(rf"{NUMBER_START}({_TIME}\.?|{_NAMED_TIME}){DASH}(?=\d\d?{NO_NOUN})", r"\1 to ", cue="[-–]"),
    Rule(
        rf"{NUMBER_START}(?<!\d:)(?P<hour>{_HOUR})(?=:\d| ?{MERIDIEM})"
        r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
        r"(?: ?(?P<meridiem>(?i:[ap]\.m\b\.?|[ap]m\b(?:\.(?= to ))?))|(?P<utc>Z)\b|\b(?!:\d))",
        _clock,
        cue=r"\d",
    ),
)

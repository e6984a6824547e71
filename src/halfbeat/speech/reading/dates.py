"""Dates, eras, decades and times of day."""

from halfbeat.speech.reading.rules import DASH, NUMBER_START, Match, Rule, any_of, full_stop, table
from halfbeat.speech.reading.words import cardinal, in_pairs, label, number, ordinal, second_pair, spelled
from halfbeat.values.dates import MONTHS

_SHORT_MONTHS = {month[:3]: month for month in MONTHS if month != "May"} | {"Sept": "September"}
_WEEKDAYS = table(
    "Mon=Monday, Tue=Tuesday, Tues=Tuesday, Wed=Wednesday, Thu=Thursday, Thur=Thursday, Thurs=Thursday,"
    "Fri=Friday, Sat=Saturday, Sun=Sunday"
)
_MONTH = any_of(MONTHS)
_SHORT_MONTH = any_of(_SHORT_MONTHS)
_WEEKDAY = any_of([*_WEEKDAYS, *_WEEKDAYS.values()])
_DAY = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?\b"
_MERIDIEM = r"(?i:[ap](?:m|\.m))\b"
_TIME = rf"\d{{1,2}}(?::\d\d(?: ?{_MERIDIEM})?| ?{_MERIDIEM})"
_ERA = r"(?:BCE?\b|AD\b|CE\b|B\.C\.(?:E\.)?|A\.D\.|C\.E\.)"


def _weekday(written: str) -> str:
    return _WEEKDAYS.get(written, written)


def _date(year: str, month: int, day: int) -> str:
    return f"{MONTHS[month - 1]} {ordinal(day)}, {second_pair(int(year)) if len(year) == 2 else label(year)}"


def _iso_date(match: Match) -> str:
    return _date(match[1], int(match[2]), int(match[3])) + (" at " if match[4] else "")


def _numeric_date(match: Match) -> str:
    month, day = int(match[1]), int(match[3])
    if month > 12:
        month, day = day, month
    return _date(match[4], month, day) if 1 <= month <= 12 and 1 <= day <= 31 else match[0]


def _days(first: str, last: str | None, joiner: str) -> str:
    return joiner.join(ordinal(int(day)) for day in (first, last) if day)


def _day_then_month(match: Match) -> str:
    article, first, last, month, year = match.groups()
    words = f"{article or 'the '}{_days(first, last, ' to the ')} of {month}"
    return f"{words}, {label(year)}" if year else words


def _clock(match: Match) -> str:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    words = cardinal(hour)
    if minute:
        words += f" {second_pair(minute)}"
    elif not match["meridiem"]:
        words = "midnight" if hour in (0, 24) else words + (" o'clock" if hour <= 12 else " hundred")
    if match["meridiem"]:
        words += " AM" if match["meridiem"][0] in "aA" else " PM"
    if second:
        words += f" and {cardinal(second)} second" + ("" if second == 1 else "s")
    return words + (" UTC" if match["utc"] else "") + full_stop(match)


def _era_year(written: str) -> str:
    return in_pairs(int(written)) if len(written) == 4 else number(written)


def _years_then_era(match: Match) -> str:
    years = " to ".join(_era_year(year) for year in (match[1], match[2]) if year)
    return f"{years} {spelled(match[3])}{full_stop(match)}"


def _decade(match: Match) -> str:
    words = in_pairs(int(match[1]))
    return words[:-1] + "ies" if words.endswith("y") else words + "s"


def _short_year_range(match: Match) -> str:
    first, last = int(match[1]), int(match[2])
    return f"{in_pairs(first)} to {second_pair(last)}"


RULES = (
    Rule(r"(?<![\w.'])ca?\. ?(?=\d{3})", "circa ", cue=r"ca?\."),
    Rule(
        rf"\b({_WEEKDAY})\.?{DASH}({_WEEKDAY})\b", lambda m: f"{_weekday(m[1])} to {_weekday(m[2])}", "[-–]"
    ),
    # "Sun", "Sat" and "Jan" are also words and names, so they need a date or time beside them.
    Rule(
        rf"\b({any_of(_WEEKDAYS)})\b\.?(?=,? (?:{_SHORT_MONTH}|May|\d{{1,2}}(?!\d|,\d)))",
        lambda match: _WEEKDAYS[match[1]],
        cue=r"\d",
    ),
    Rule(r"\b(Tues?|Thu|Thurs?|Fri)\b\.?", lambda m: _WEEKDAYS[m[1]] + full_stop(m), cue="Tu|Thu|Fr"),
    Rule(rf"\b({_SHORT_MONTH})\.?(?= \d)", lambda match: _SHORT_MONTHS[match[1]], cue=r" \d"),
    Rule(
        rf"(?:(?<=\d )|(?<=\d(?:st|nd|rd|th) ))({_SHORT_MONTH})\b\.?",
        lambda match: _SHORT_MONTHS[match[1]] + full_stop(match),
        cue=r"\d",
    ),
    Rule(
        r"(?<![\w-])(\d{4})[-/](0[1-9]|1[0-2])[-/](0[1-9]|[12]\d|3[01])(?:\b|(T)(?=\d))", _iso_date, r"\d{4}"
    ),
    Rule(r"(?<![\w/])(\d\d?)(/)(\d\d?)/(\d{4}|\d\d)\b(?!/)", _numeric_date, cue="/"),
    Rule(r"(?<![\w.-])(\d\d?)([.-])(\d\d?)\2([12]\d{3})\b(?![.-]\d)", _numeric_date, cue=r"\d{4}"),
    Rule(
        rf"(\b[Tt]he )?{NUMBER_START}(?<!:){_DAY}(?:{DASH}{_DAY})? (?:of )?({_MONTH})\b"
        r"(?! \d\d?\b(?!:))(?:,? (\d{4})\b)?",
        _day_then_month,
        cue=r"\d",
    ),
    Rule(
        rf"\b({_MONTH}) {_DAY}(?:{DASH}{_DAY})?(?![:.,]\d| ?{_MERIDIEM})",
        lambda match: f"{match[1]} {_days(match[2], match[3], ' to ')}",
        cue=r" \d",
    ),
    Rule(rf"{NUMBER_START}(\d\d?)\.([0-5]\d)(?= ?{_MERIDIEM})", r"\1:\2", cue=r"\d\.\d"),
    Rule(rf"{NUMBER_START}({_TIME}\.?|\d\d?){DASH}(?={_TIME})", r"\1 to ", cue="[-–]"),
    Rule(
        rf"{NUMBER_START}(?<!\d:)(?P<hour>2[0-4]|[01]?\d)(?=:\d| ?{_MERIDIEM})"
        r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
        r"(?: ?(?P<meridiem>(?i:[ap]\.m\b\.?|[ap]m\b(?:\.(?= to ))?))|(?P<utc>Z)\b|\b(?!:\d))",
        _clock,
        cue=r"\d",
    ),
    Rule(
        rf"{NUMBER_START}(\d{{1,4}})(?:{DASH}(\d{{1,4}}))? ?({_ERA})", _years_then_era, cue=r"[BCA]\.?[CED]"
    ),
    Rule(r"\b(?:AD|A\.D\.) ?(\d{1,4})\b", lambda match: f"{spelled('AD')} {_era_year(match[1])}", cue="A"),
    Rule(r"\b(in|for|after|every|about|takes|took) ([1-9]0|100)s\b(?! of)", r"\1 \2 seconds", cue="0s"),
    Rule(rf"(?<=0s){DASH}(?='?\d)", " to ", cue="0s"),
    Rule(rf"{NUMBER_START}'?([12]\d\d0|[2-9]0|10{{1,2}})'?s\b", _decade, cue="0'?s"),
    Rule(r"(?<![\w.,$£€¥-])(1\d{3}|20\d\d)[-–/](\d\d)\b(?![-/.,]\d)", _short_year_range, cue=r"\d{4}"),
)

"""Dates, eras and decades."""

import re

from halfbeat.speech.reading.rules import (
    DASH,
    NO_NOUN,
    NOT_COUNTED,
    NUMBER_START,
    Match,
    Rule,
    any_of,
    full_stop,
)
from halfbeat.speech.reading.times import MERIDIEM
from halfbeat.speech.reading.words import in_pairs, label, number, ordinal, second_pair, spelled
from halfbeat.values.dates import MONTHS

_SHORT_MONTHS = {month[:3]: month for month in MONTHS if month != "May"} | {"Sept": "September"}
_MONTH = any_of(MONTHS)
_SHORT_MONTH = any_of(_SHORT_MONTHS)
_ANY_MONTH = any_of([*MONTHS, *_SHORT_MONTHS])
_SLASHED = r"\d\d?/\d\d?(?:/\d{4}|/\d\d)?"
_SLASHED_RANGE = Rule(rf"(?<![\w/])({_SLASHED}){DASH}(?={_SLASHED}(?![\w/]))", r"\1 to ", cue=r"/\d")
# Anywhere else, "3/4" is a fraction.
_SHORT_DATE = (
    r"(\b(?i:on|by|from|until|till|through|thru|before|after|due|closed?|starts?|ends?|[a-z]{3,6}day,?) )"
    rf"(?!24/7)(\d\d?/\d\d?(?: (?:to|and|through) \d\d?/\d\d?)?){NO_NOUN}(?! of\b| in\.|\")"
)
_DAY = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?\b"
_DAYS = rf"{_DAY}(?:( ?[-–&/] ?| (?:to|and|or|through) ){_DAY}{NOT_COUNTED}(?! {_MONTH} \d\d?\b))?"
_ERA = r"(?:BCE?\b|AD\b|CE\b|B\.C\.(?:E\.)?|A\.D\.|C\.E\.)"


def _month(written: str) -> str:
    return _SHORT_MONTHS.get(written, written)


def _date(year: str, month: int, day: int) -> str:
    return f"{MONTHS[month - 1]} {ordinal(day)}, {second_pair(int(year)) if len(year) == 2 else label(year)}"


def _iso_date(match: Match) -> str:
    return _date(match[1], int(match[2]), int(match[3])) + (" at " if match[4] else "")


def _numeric_date(match: Match) -> str:
    month, day = int(match[1]), int(match[3])
    if month > 12:
        month, day = day, month
    return _date(match[4], month, day) if 1 <= month <= 12 and 1 <= day <= 31 else match[0]


def _short_date(match: Match) -> str:
    def month_and_day(date: Match) -> str:
        month, day = sorted(map(int, date.groups())) if int(date[1]) > 12 else map(int, date.groups())
        return f"{MONTHS[month - 1]} {ordinal(day)}" if 1 <= month <= 12 and 1 <= day <= 31 else date[0]

    is_share = match[1].lower() in ("by ", "from ") and re.match(r"(?:1/[2348]|2/3|3/4)\b", match[2])
    return match[0] if is_share else match[1] + re.sub(r"(\d+)/(\d+)", month_and_day, match[2])


def month_first(text: str) -> str:
    """Turn round the dates of a writer who puts the day first."""

    def turned(dates: Match) -> str:
        return re.sub(r"(?<![\w/.-])(0?[1-9]|1[0-2])([/.-])(0?[1-9]|1[0-2])\b", r"\3\2\1", dates[0])

    text = re.sub(r"\b\d\d?(?:/\d\d?/\d\d|([.-])\d\d?\1[12]\d{3})", turned, _SLASHED_RANGE.apply(text))
    return re.sub(
        _SHORT_DATE, lambda dates: dates[0] if _short_date(dates) == dates[0] else turned(dates), text
    )


def _days(first: str, joiner: str | None, last: str | None, article: str = "") -> str:
    if not (joiner and last):
        return ordinal(int(first))
    word = {"-": "to", "–": "to", "&": "and", "/": "and"}.get(joiner.strip(), joiner.strip())
    return f"{ordinal(int(first))} {word} {article}{ordinal(int(last))}"


def _day_then_month(match: Match) -> str:
    article, first, joiner, last, month, year = match.groups()
    words = f"{article or 'the '}{_days(first, joiner, last, 'the ')} of {month}"
    return f"{words}, {label(year)}" if year else words


def _era_year(written: str) -> str:
    return in_pairs(int(written)) if len(written) == 4 else number(written)


def _years_then_era(match: Match) -> str:
    years = " to ".join(_era_year(year) for year in (match[1], match[2]) if year)
    return f"{years} {spelled(match[3])}{full_stop(match)}"


def _plural(written: str) -> str:
    words = in_pairs(int(written))
    return words[:-1] + "ies" if words.endswith("y") else words + ("es" if words.endswith("x") else "s")


def _short_year_range(match: Match) -> str:
    first, last = int(match[1]), int(match[2])
    return f"{in_pairs(first)} to {second_pair(last)}"


RULES = (
    Rule(r"(?<![\w.'])ca?\. ?(?=\d{3})", "circa ", cue=r"ca?\."),
    Rule(rf"\b(\d\d?)-({_SHORT_MONTH}|May)-(\d{{4}})\b", r"\1 \2 \3", cue=r"\d-[A-Z]"),
    Rule(
        rf"\b({_ANY_MONTH})\b\.?((?: \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?| \d{{4}})?){DASH}"
        rf"(?=(?:\d\d?(?:st|nd|rd|th)? )?{_ANY_MONTH}\b)",
        lambda match: f"{_month(match[1])}{match[2]} to ",
        cue="[-–]",
    ),
    # "Jan", "Mar" and "Jun" are also names.
    Rule(
        rf"\b(?:Feb|Apr|Jul|Aug|Sept?|Oct|Nov|Dec|(?:(?<=\bin )|(?<=until )|(?<=through ))(?:Jan|Mar|Jun)"
        rf"|(?:Jan|Mar|Jun)(?=\.? (?:to|through|and|&) {_ANY_MONTH}\b))\b(?! [A-Z])\.?",
        lambda match: _month(match[0].rstrip(".")) + full_stop(match),
        cue=_SHORT_MONTH,
    ),
    Rule(
        rf"\b({_MONTH} (?:to|through|and|&) )(Jan|Mar|Jun)\b\.?",
        lambda match: match[1] + _month(match[2]) + full_stop(match),
        cue="Jan|Mar|Jun",
    ),
    Rule(rf"\b({_SHORT_MONTH})\.?(?= \d)", lambda match: _SHORT_MONTHS[match[1]], cue=r" \d"),
    Rule(
        rf"(?:(?<=\d )|(?<=\d(?:st|nd|rd|th) ))({_SHORT_MONTH})\b\.?",
        lambda match: _SHORT_MONTHS[match[1]] + full_stop(match),
        cue=r"\d",
    ),
    Rule(
        r"(?<![\w-])(\d{4})[-/](0[1-9]|1[0-2])[-/](0[1-9]|[12]\d|3[01])(?:\b|(T)(?=\d))", _iso_date, r"\d{4}"
    ),
    _SLASHED_RANGE,
    Rule(r"(?<![\w/])(\d\d?)(/)(\d\d?)/(\d{4}|\d\d)\b(?!/)", _numeric_date, cue="/"),
    Rule(
        r"(?:(?<![\w/])(?=\d\d?/20\d\d\b)|(?<=[Ee]xpires )|(?<=[Ee]xpiry )|(?<=[Ee]xp\. ))"
        r"(0?[1-9]|1[0-2])/((?:20)?\d\d)\b(?!/)",
        lambda match: f"{MONTHS[int(match[1]) - 1]} {label(match[2])}",
        cue=r"/\d\d",
    ),
    Rule(_SHORT_DATE, _short_date, cue=r"/\d"),
    Rule(r"(?<![\w.-])(\d\d?)([.-])(\d\d?)\2([12]\d{3})\b(?![.-]\d)", _numeric_date, cue=r"\d{4}"),
    Rule(
        rf"(\b[Tt]he )?{NUMBER_START}(?<!:){_DAYS} (?:of )?({_MONTH})\b"
        r"(?! \d\d?\b(?!:))(?:,? (\d{4})\b)?",
        _day_then_month,
        cue=r"\d",
    ),
    Rule(
        rf"\b({_MONTH}) {_DAYS}(?![:.,]\d| ?{MERIDIEM})",
        lambda match: f"{match[1]} {_days(match[2], match[3], match[4])}",
        cue=r" \d",
    ),
    Rule(
        rf"{NUMBER_START}(\d{{1,4}})(?:{DASH}(\d{{1,4}}))? ?({_ERA})", _years_then_era, cue=r"[BCA]\.?[CED]"
    ),
    Rule(r"\b(?:AD|A\.D\.) ?(\d{1,4})\b", lambda match: f"{spelled('AD')} {_era_year(match[1])}", cue="A"),
    Rule(r"(?i)\b((?:under|over)[ -])([1-9]\d?)s\b", lambda m: m[1] + _plural(m[2]), cue=r"\ds"),
    Rule(r"\b(in|for|after|every|about|takes|took) ([1-9]0|100)s\b(?! of)", r"\1 \2 seconds", cue="0s"),
    Rule(rf"(?<=0s){DASH}(?='?\d)", " to ", cue="0s"),
    Rule(rf"{NUMBER_START}'?([12]\d\d0|[2-9]0|10{{1,2}})'?s\b", lambda m: _plural(m[1]), cue="0'?s"),
    Rule(r"(?<![\w.,$£€¥-])(1\d{3}|20\d\d)[-–/](\d\d)\b(?![-/.,]\d)", _short_year_range, cue=r"\d{4}"),
)

"""Codes, spellings, addresses and times as people dictate them, written as they would type them."""

import re

from halfbeat.values.number_words import CARDINALS, whole_number

_DIGITS = {word: str(value) for word, value in CARDINALS.items() if value < 10} | {"oh": "0", "nought": "0"}
_DIGIT, _TIMES = "|".join(_DIGITS), {"double": 2, "triple": 3, "treble": 3}
_REPEATED = re.compile(rf"(?i)\b({'|'.join(_TIMES)})[ -]({_DIGIT}|\d|(?-i:[A-Z]))\b(?!['’.,:]\w)")
_DIGIT_RUN = re.compile(
    rf"(?i)(?<![\w.:/$])(?:(?:{_DIGIT}|\d)(?:, |[ -])){{2,}}(?:{_DIGIT}|\d)\b(?![.:/,]?\d)"
)
_SPELLED = re.compile(r"(?i)(?<![\w'’.])(?:[a-z](?:[.,] |[ .-])){2,}[a-z](?![\w'’])")
_MARKS = {"dot": ".", "underscore": "_", "dash": "-", "hyphen": "-", "plus": "+"}
_MARK = f" (?:{'|'.join(_MARKS)}) "
_EMAIL = re.compile(
    rf"(?i)(?<![\w.+-])(\w[\w.+-]*(?:{_MARK}\w[\w.+-]*){{0,5}}(?: \d+)?)(?: at | ?@ ?)"
    rf"((?:[\w-]+(?:{_MARK}|\.)){{1,5}}[a-z]{{2,}})\b"
)
_HOUR = "|".join(word for word, value in CARDINALS.items() if 1 <= value <= 12)
_UNIT = "|".join(word for word, value in CARDINALS.items() if 1 <= value <= 9)
_TEEN = "|".join(word for word, value in CARDINALS.items() if 10 <= value <= 19)
_MINUTE = rf"oh[ -](?:{_UNIT})|(?:twenty|thirty|forty|fifty)(?:[ -](?:{_UNIT}))?|{_TEEN}"
_TIME = re.compile(
    rf"""(?<![\w:.$/-])
    (?:(?:a\ )?(?P<part>half|quarter|(?:{_MINUTE}|five|\d\d?)(?=(?:\ minutes)?\ past))  # Not "ten to six".
      (?:\ minutes)?\ (?P<way>past|to)\ )?
    (?P<hour>{_HOUR}|1[0-2]|0?[1-9])(?:[:.\ -]?(?P<minute>[0-5]\d|{_MINUTE}))?\b
    (?P<sharp>\ o['’]?\ ?clock)?
    (?:\ ?(?P<half>[ap])\.?\ ?m\b
      |\ (?:in\ the\ |at\ (?=night))(?P<period>morning|afternoon|evening|night)\b
      |(?=\ (?:tonight|(?:this|tomorrow|\w+day)\ (?P<later>morning|afternoon|evening|night))\b)
       (?P<dated>))?""",
    re.I | re.X,
)
_BEFORE_A_TIME = re.compile(r"(?i)\b(?:at|by|around|until|from) $")


def with_written_codes(text: str, as_names: bool) -> str:
    """`zero four double one` gives `0411`, and `K-E-A-N` gives `KEAN`, or `Kean` as a name."""
    text = _REPEATED.sub(_repeated, text)
    text = _DIGIT_RUN.sub(_digits, text)
    cased = str.capitalize if as_names else str.upper
    return _SPELLED.sub(lambda run: cased(re.sub(r"\W", "", run[0])), text)


def with_written_emails(text: str) -> str:
    def joined(words: str) -> str:
        return "".join(_MARKS.get(word, word) for word in words.lower().split())

    # In "me at jo@example.org" and "me at jo.lee at example.org", the first "at" is only a word.
    def written(found: re.Match[str]) -> str:
        return f"{joined(found[1])}@{joined(found[2])}"

    return re.sub(rf"{_EMAIL.pattern}(?![\w.+-]*(?:{_MARK}\w+)*(?:@| at \S+(?:\.| dot )\w))", written, text)


def with_written_times(text: str) -> str:
    """`half past seven in the evening` gives `7:30 pm`. No half of the day is made up."""
    return _TIME.sub(_time, text)


def _repeated(found: re.Match[str]) -> str:
    """Only inside a code, since "a double two nights" repeats nothing."""
    neighbour = (
        rf"(?i)(?:{_DIGIT}|{'|'.join(_TIMES)}|\d+|[b-z]{'|a' * (len(found[2]) == 1 and found[2].isalpha())})"
    )
    before, after = found.string[: found.start()].split()[-1:], found.string[found.end() :].split()[:1]
    if not any(re.fullmatch(neighbour, re.split(r"-", word.strip(".,-"))[-1]) for word in (*before, *after)):
        return found[0]
    return " ".join([found[2]] * _TIMES[found[1].lower()])


def _digits(run: re.Match[str]) -> str:
    words = re.split(r"\W+", run[0].lower())
    return run[0] if set(words) == {"oh"} else "".join(_DIGITS.get(word, word) for word in words)


def _time(found: re.Match[str]) -> str:
    is_clock = found["way"] or found["minute"] or found["sharp"]
    # "For two tonight" counts people.
    is_dated = found["dated"] is not None and (
        is_clock or _BEFORE_A_TIME.search(found.string[: found.start()])
    )
    if not (found["way"] or found["half"] or found["period"] or is_dated):
        return found[0]
    hour, period = (
        _number(found["hour"]),
        (found["period"] or found["later"] or "night" * bool(is_dated)).lower(),
    )
    is_small_hours = period == "night" and not 5 < hour < 12
    is_pm = found["half"].lower() == "p" if found["half"] else period != "morning" and not is_small_hours
    offset = {"half": 30, "quarter": 15}.get(part := (found["part"] or "0").lower()) or _number(part)
    offset *= -1 if (found["way"] or "").lower() == "to" else 1
    hour, minute = divmod((hour % 12 + 12 * is_pm) * 60 + _number(found["minute"] or "0") + offset, 60)
    half = f" {'ap'[hour % 24 // 12]}m" if found["half"] or period else ""
    return f"{hour % 12 or 12}:{minute:02}{half}"


def _number(words: str) -> int:
    named = [word for word in re.split("[ -]", words.lower()) if word != "oh"]
    return int(words) if words.isdecimal() else whole_number(named) or 0

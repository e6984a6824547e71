"""Days of the week, as opening hours shorten them."""

import re

from halfbeat.speech.reading.rules import Match, Rule, any_of, full_stop, table

_SPELLINGS = table(
    "Monday=m mo mon, Tuesday=t tu tue tues, Wednesday=w we wed weds, Thursday=th thu thur thurs,"
    "Friday=f fr fri, Saturday=sa sat, Sunday=su sun"
)
_DAYS = {short: day for day, shorts in _SPELLINGS.items() for short in (*shorts.split(), day.lower())}
_DAYS |= {f"{day.lower()}s": f"{day}s" for day in _SPELLINGS}
_LONG = any_of(short for short in _DAYS if len(short) > 2)
_DAY = rf"(?:(?i:{_LONG})|{any_of(short.title() for short in _DAYS if len(short) <= 2)}|TH)\b"
_JOINER = r"\.?(?: ?[-–/&+] ?|,? (?:and|or|to|through|thru) |, )"
_SIGNS = table("-=to, –=to, /=and, &=and, +=and, thru=through")
_TIME_FOLLOWS = re.compile(r"[,:]? (?:from |at )?\d")
_TOGETHER = table("MWF=M/W/F, TTh=T/Th, TuTh=T/Th")


def _are_days(names: list[str], match: Match) -> bool:
    """Initials could be anything, and "sun" and "sat" are words."""
    is_tight = not re.search(r", | and | or ", match[0])
    has_time = bool(_TIME_FOLLOWS.match(match.string, match.end()))
    if min(map(len, names)) > 2:
        return has_time or is_tight or not all(name in ("sun", "sat", "wed") for name in names)
    is_familiar = (names == ["M", "F"] and "/" not in match[0]) or any(len(name) > 1 for name in names)
    return is_tight and (has_time or is_familiar or len(names) > 2)


def _several(match: Match) -> str:
    parts = re.split(f"({_JOINER})", match[0].removesuffix("."))
    names, signs = parts[::2], [joiner.strip(". ") for joiner in parts[1::2]]
    if not _are_days(names, match):
        return match[0]
    if len(signs) > 1 and set(signs) in ({"-"}, {"/"}):
        signs = [","] * (len(signs) - 1) + ["and"]
    said = _DAYS[names[0].lower()]
    for sign, name in zip(signs, names[1:], strict=True):
        said += f"{'' if sign.startswith(',') else ' '}{_SIGNS.get(sign, sign)} {_DAYS[name.lower()]}"
    return said + ("." if match[0].lower().endswith(("day.", "days.")) else full_stop(match))


def _one(match: Match) -> str:
    return _DAYS[match[0].rstrip(".").lower()] + full_stop(match)


RULES = (
    Rule(rf"\b{any_of(_TOGETHER)}\b", lambda match: _TOGETHER[match[0]], cue="MWF|Tu?Th"),
    Rule(rf"(?<![\w'-]){_DAY}(?:{_JOINER}{_DAY}){{1,13}}(?!['-][A-Za-z])\.?", _several),
    Rule(
        r"\b(?:Tues?|Weds|Thu|Thurs?|Fri|(?:Mon|Wed)(?! [A-Z][a-z]{2}))\b\.?", _one, cue="Mon|Tu|Wed|Thu|Fr"
    ),
    # "Sun" and "Sat" are also words, so they need something of the calendar beside them.
    Rule(
        r"\b(?:Mon|Wed|Sat|Sun)\b\.?(?=:|,? (?:\d{1,2}(?!\d|,\d)|[Cc]losed|morning|afternoon|evening"
        r"|night|from|only|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*+\.? \d))",
        _one,
        cue="Mon|Wed|Sat|Sun",
    ),
    Rule(
        r"(\b(?i:on|for|every|next|this|last|until|by|open|closed|except) )(Sat|Sun)\b(?! [A-Z]|-)\.?",
        lambda match: match[1] + _DAYS[match[2].lower()] + full_stop(match),
        cue="Sat|Sun",
    ),
)

"""Numbers with no unit, date or address to go by, Roman ones included."""

import re

from halfbeat.speech.reading import words
from halfbeat.speech.reading.quantities import mixed_number
from halfbeat.speech.reading.rules import DASH, NOT_COUNTED, NUMBER, NUMBER_START, Match, Rule

_ROMAN_ONES = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_ROMAN_TENS = ("", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC")
_ROMAN = {_ROMAN_TENS[value // 10] + _ROMAN_ONES[value % 10]: value for value in range(1, 100)}
_NUMBERED_THINGS = re.compile(
    "war|bowl|part|chapter|volume|book|act|scene|section|article|title|phase|stage|type|class|level|grade"
    "|episode|appendix|schedule|division|vatican|apollo|saturn|rocky|fantasy|photosystem",
    re.IGNORECASE,
)
_RULERS = re.compile(
    "Henry|Edward|George|William|Charles|James|Richard|Elizabeth|Mary|Louis|Philip|Napoleon|Frederick|Peter"
    "|Catherine|Alexander|Nicholas|Ivan|Paul|John|Pius|Leo|Gregory|Benedict|Francis|Otto|Wilhelm|Constantine"
)
_VERB_AFTER_I = re.compile(r"'| (?:am|have|think|know|can|will|would|do|need|want|like|said|told|saw|read)\b")
_NOT_COUNTED = re.compile(NOT_COUNTED)
_MAX_UNGROUPED_DIGITS = 6


def _roman(match: Match) -> str:
    name, numeral = match.groups()
    value = _ROMAN.get(numeral)
    may_be_pronoun = numeral == "I" and (name.islower() or _VERB_AFTER_I.match(match.string, match.end()))
    if value is None or may_be_pronoun:
        return match[0]
    if _NUMBERED_THINGS.fullmatch(name) and (name == "Bowl" or numeral not in ("L", "XL")):
        return f"{name} {words.cardinal(value)}"
    # "Malcolm X" ends in a letter and "Size XL" in two.
    if _RULERS.fullmatch(name) or (name.istitle() and len(numeral) > 1 and value < 30):
        return f"{name} the {words.ordinal(value).title()}"
    return match[0]


def _dotted(match: Match) -> str:
    parts = match[2].split(".")
    separator = " dot " if len(parts) == 4 else " point "
    return (match[1] or "") + separator.join(map(words.number, parts)) + " "


def _fraction(match: Match) -> str:
    whole, numerator, denominator = match.groups()
    is_familiar = int(denominator) <= 20 or int(denominator) in (32, 64, 100, 1000)
    if 0 < int(numerator) < int(denominator) and is_familiar:
        return mixed_number(whole, numerator, denominator)
    joiner = " " if (numerator, denominator) in (("50", "50"), ("20", "20")) else " over "
    return (f"{whole} " if whole else "") + numerator + joiner + denominator


def _code(match: Match) -> str:
    token = match[0]
    has_both = any(map(str.isdecimal, token)) and any(map(str.isalpha, token))
    return words.code(token) if has_both else token


def _labels(match: Match) -> str:
    numbers = re.sub(r"\d+", lambda number: words.label(number[0]), re.sub(DASH, " to ", match[2]))
    return match[1] + numbers


def _bare_number(match: Match) -> str:
    written = match[0]
    if words.is_year(written) and _NOT_COUNTED.match(match.string, match.end()):
        return words.in_pairs(int(written))
    is_id = written.isdecimal() and len(written) > _MAX_UNGROUPED_DIGITS and not written.endswith("000")
    return words.in_groups(written) if is_id else words.number(written)


RULES = (
    Rule(r"\bWW ?(II|I|1|2)\b", r"World War \1", cue="WW"),
    Rule(r"\b([A-Za-z][^\W\d]++) ([IVXL]{1,8})\b(?!-[a-z])", _roman, cue=" [IVXL]"),
    Rule(r"\b9/11\b", "nine eleven", cue="/"),
    Rule(r"\b[vV](?=\d++\.\d)|\bv(?=\d++\b)", "version ", cue=r"[vV]\d"),
    Rule(r"(?i)\b(version |python |ios )(\d++(?:\.\d++)++)", _dotted, cue=r"\d\.\d"),
    Rule(rf"(){NUMBER_START}(\d++(?:\.\d++){{2,}}+)", _dotted, cue=r"\d\.\d"),
    Rule(r"#(?=\d)", " number ", cue="#"),
    Rule(
        r"(?i)\b((?:room|suite|apartment|unit|flat|locker|flight|box|gate|bus|form|number|boeing)s? "
        rf"|flight (?-i:[A-Z]{{2}}) )(\d{{3,}}+(?:(?:{DASH}| and | or | to )\d{{3,}}+)?){NOT_COUNTED}",
        _labels,
        cue=r"\d{3}",
    ),
    Rule(r"\b(\d{3})/(\d\d) ?(Z?R\d\d)\b", lambda m: f"{words.label(m[1])}, {m[2]}, {m[3]}", cue=r"R\d"),
    Rule(rf"{NUMBER_START}(\d\.\d|(?<=rated )\d\d?)/(5|10)\b(?!/)", r"\1 out of \2", cue=r"/[51]"),
    Rule(
        r"\b([A-Z]{2,}+-)(\d{3,}+)\b", lambda match: f"{match[1][:-1]} {words.digits(match[2])}", cue=r"-\d"
    ),
    Rule(r"(?<=[A-Z])-(?=\d)", " ", cue=r"-\d"),
    Rule(
        rf"{NUMBER_START}(?<!/)(?:(\d{{1,3}}) )?(\d{{1,4}})/(\d{{1,4}})(?:ths?|rds?)?\b(?!/)", _fraction, "/"
    ),
    Rule(r"(?<=\d) - (?=\d++ ?=)", " minus ", cue="="),
    Rule(rf"(?:(?<=\d)|(?<=\d(?:st|nd|rd|th))){DASH}(?=\d)", " to ", cue="[-–]"),
    Rule(r"(?<=\d):(?=\d)", " to ", cue=":"),
    Rule(rf"{NUMBER_START}({NUMBER}) ?x ?(?=\d++\b)", r"\1 by ", cue="x"),
    Rule(rf"{NUMBER_START}({NUMBER})x\b", r"\1 times", cue="x"),
    Rule(rf"{NUMBER_START}({NUMBER})[eE]\+?(-?\d{{1,3}})\b", r"\1 times ten^\2", cue=r"\d[eE]"),
    Rule(r"\^-(?=\d)", "^ minus ", cue=r"\^"),
    Rule(r"\^2\b|²", " squared ", cue=r"[²^]"),
    Rule(r"\^3\b|³", " cubed ", cue=r"[³^]"),
    Rule(
        rf"{NUMBER_START}(\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?i:st|nd|rd|th)\b",
        lambda match: words.ordinal(int(match[1].replace(",", ""))),
        cue=r"\d",
    ),
    Rule(r"(?<=\d\.)(\d++)(?=[^\W\d])", r"\1 ", cue=r"\d\.\d"),
    Rule(r"(?<=[^\W\d])(?=\d++\.\d)", " ", cue=r"\d\.\d"),
    Rule(r"[^\W_]++", _code, cue=r"\d[^\W\d]|[^\W\d]\d"),
    Rule(r"(?<=[\w.])\.(?=\d)(?<!\d\.)", ". ", cue=r"\.\d"),
    Rule(r"(?<=\d),(?!\d{3}\b)", ", ", cue=","),
    Rule(NUMBER, _bare_number),
)

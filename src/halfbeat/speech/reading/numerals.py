"""Numbers with no unit, date or address to go by, Roman ones included."""

import re

from halfbeat.speech.reading import words
from halfbeat.speech.reading.quantities import mixed_number
from halfbeat.speech.reading.rules import DASH, NUMBER, NUMBER_START, Match, Rule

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
_COUNTED_NOUN = re.compile(
    r" (?:people|items|units|points|words|pages|times|years|days|hours|minutes|seconds|miles|feet|meters"
    r"|metres|kilometers|kilometres|pounds|dollars|euros|tons|calories|men|soldiers|students|employees)\b"
)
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
    joiner = " " if (numerator, denominator) in (("24", "7"), ("50", "50"), ("20", "20")) else " over "
    return (f"{whole} " if whole else "") + numerator + joiner + denominator


def _code(match: Match) -> str:
    token = match[0]
    has_both = any(map(str.isdecimal, token)) and any(map(str.isalpha, token))
    return words.code(token) if has_both else token


def _hyphenated_id(match: Match) -> str:
    return ", ".join(map(words.digits, match[0].split("-")))


def _bare_number(match: Match) -> str:
    written = match[0]
    if words.is_year(written) and not _COUNTED_NOUN.match(match.string, match.end()):
        return words.in_pairs(int(written))
    is_id = written.isdecimal() and len(written) > _MAX_UNGROUPED_DIGITS and not written.endswith("000")
    return words.digits(written) if is_id else words.number(written)


RULES = (
    Rule(r"\bWW ?(II|I|1|2)\b", r"World War \1", cue="WW"),
    Rule(r"\b([A-Za-z][^\W\d]++) ([IVXL]{1,8})\b(?!-[a-z])", _roman, cue=" [IVXL]"),
    Rule(r"\b9/11\b", "nine eleven", cue="/"),
    Rule(r"(?i)\b((?:call|dial) )(911|999|112)\b", lambda m: m[1] + words.digits(m[2]), cue="11|99"),
    Rule(r"\b[vV](?=\d++\.\d)|\bv(?=\d++\b)", "version ", cue=r"[vV]\d"),
    Rule(r"(?i)\b(version |python |ios )(\d++(?:\.\d++)++)", _dotted, cue=r"\d\.\d"),
    Rule(rf"(){NUMBER_START}(\d++(?:\.\d++){{2,}}+)", _dotted, cue=r"\d\.\d"),
    Rule(
        r"(?i)\b((?:code|pin|id|zip|order|account|ticket|extension|confirmation|tracking|reference)"
        r"(?: number)?(?: is|:)? #?)(\d{3,}+)\b(?![.,-]\d)",
        lambda match: match[1].replace("#", "number ") + words.digits(match[2]),
        cue=r"\d{3}",
    ),
    Rule(
        r"(?i)\b((?:room|suite|apartment|flight|route|highway|box|gate|boeing) )(\d{3,}+)\b(?![.,]\d)",
        lambda match: match[1] + words.label(match[2]),
        cue=r"\d{3}",
    ),
    Rule(r"#(?=\d)", " number ", cue="#"),
    Rule(r"(?<![\w-])(?=[\d-]{0,8}\d{3})\d++(?:-\d++){2,}+\b", _hyphenated_id, cue=r"\d-\d"),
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

"""Characters that are not words: simplified on the way in, then named or dropped on the way out."""

import re
import unicodedata

from halfbeat.speech.reading.rules import Match, Rule, any_of, table

_LOOK_ALIKES = str.maketrans("‘’ʼ′“”″−‐‑‒⁄º", "''''\"\"\"----/°")
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁻]{2,}|[⁰¹⁴-⁹]")
_NOT_PLAIN = re.compile("[^ -~²³]")
_NAMES = table(
    "&=and, +=plus, @=at, %=percent, ×=times, ÷=divided by, ±=plus or minus, <=less than, >=greater than,"
    "≤=at most, ≥=at least, ≠=is not equal to, ≈=approximately, °=degrees, ^=to the power of, →=to,"
    "√=the square root of, π=pi, ∞=infinity, §=section, $=dollars, £=pounds, €=euros, ¥=yen"
) | {"=": "equals", "==": "equals", "<=": "at most", ">=": "at least", "!=": "is not equal to", "->": "to"}


def plain_characters(text: str) -> str:
    """Leave one spelling of each character, ASCII digits, single spaces and no emoji."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)
        text = _SUPERSCRIPTS.sub(lambda match: "^" + match[0], text)
    return " ".join(_NOT_PLAIN.sub(_plain_character, text).split())


def _plain_character(match: Match) -> str:
    character = match[0]
    category = unicodedata.category(character)
    if character in _NAMES:
        return character
    if category == "Nd":
        return str(int(character))
    if category[0] == "M" or category == "Cf":
        return ""
    if category[0] == "C" or (category in ("So", "Sk") and character not in "℃℉"):
        return " "
    plain = unicodedata.normalize("NFKC", character).translate(_LOOK_ALIKES)
    if not plain.isascii() and any(map(str.isnumeric, plain)):
        return " "
    return " " + plain if "/" in plain else plain  # "1½" is not "11/2".


def _strongest_mark(match: Match) -> str:
    if match.start() == 0:
        return ""
    mark = next(mark for mark in "?!.;:, " if mark in match[0])
    if mark == " " or (match.end() == len(match.string) and mark == ","):
        return " "
    return mark + " "


# Between two of a kind, a tilde or a long dash makes a range.
RANGE_RULE = Rule(
    r"(?:(?<=[\d%])|(?<=[\d .][apAP][mM])|(?<=[ap]\.m\.))(?:[~〜—]|--| ~ )(?=[$£€]?\d)"
    r"|(?<=[A-Za-z])~(?=[A-Z])",
    "–",
    cue="[~〜—]|--",
)

RULES = (
    Rule(r"(?<=\b[A-G])#", " sharp ", cue="#"),
    Rule(r"(?<!~)~(?= ?\w)", " about ", cue="~"),
    Rule(r"\band/or\b", "and or", cue="/"),
    Rule(r"(?<=[a-z])\.(?=[a-z]{2})", " dot ", cue=r"\.[a-z]"),
    Rule(r"[=<>^]{3,}", " ", cue="[=<>^]"),
    Rule(any_of(_NAMES), lambda match: f" {_NAMES[match[0]]} "),
    Rule(r"\.{2,}+(?= ?[a-z])|[()—]|--++| [-–] ", ", "),
    Rule(r"(?<=\w)–(?=\w)", "-", cue="–"),
    Rule(r"[^\w .,;:!?'-]|_", " "),
    Rule(r"(?<!\w)['-]|['-](?!\w)", " ", cue="['-]"),
    Rule(r"[ .,;:!?]{2,}|[.,;:!?]", _strongest_mark),
)

"""The one number in a stretch of text, in digits or in words."""

import re
import unicodedata
from fractions import Fraction

from halfbeat.values.number_words import CARDINALS, NUMBER_WORDS, ORDINALS, SCALES, digits_of, whole_number

_LONGEST = 200
_CURRENCY = re.compile(r"[$€£¥₹]|\b(?:usd|eur|gbp|dollars?|euros?|pounds?)\b", re.I)
_TOKEN = re.compile(
    r"""(?<![\w^])(?:usd|eur|gbp|chf|[cC]ad|aud|inr|jpy|rs\.?|no\.|x)?
        (?P<digits>\d+/\d+(?![\d.,/])
                  |\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?
                  |(?:\d+(?:[.,]\d+)*|\.\d+)(?:e[-+]?\d{1,3}(?!\d))?)
        (?P<suffix>[a-z]*)
      | (?P<word>[^\W\d_]\w*)
      | (?P<stop>[,;:/]|\^-?\d+)""",
    re.X | re.I,
)
_POWER = re.compile(r"(?:(\d) ?[x×*] ?|(?<![\d.,]))10(?:\^|\*\*)\(?(-?\d+)\)?")
_NEGATIVE = re.compile(
    r"(?:(?<![\w-])-|−|(?<!\w)–|\b(?:minus|negative)\s)(?:[$€£¥₹]\s?|usd |eur |gbp )?$", re.I
)
_MONEY = r"(?:[$€£¥₹]\ ?\d[\d,.]*|\d[\d,.]*[.,]\d\d)"
_BOOKKEEPERS_MINUS = re.compile(rf"\(({_MONEY})\)|({_MONEY})-")
# In a sentence, brackets only set a price aside: "a lamp ($45)".
_STANDS_ALONE = re.compile(r"(?:^|[:\t|]\ *|\ \ |\b(?:is|was|of)\ )\Z", re.M)
_MULTIPLIERS = {**SCALES, "hundred": 100, "dozen": 12, "grand": 1000, "lakh": 10**5, "crore": 10**7}
_SUFFIXES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_PARTS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4} | {
    ordinal + plural: CARDINALS[cardinal]
    for ordinal, cardinal in ORDINALS.items()
    for plural in ("", "s")
    if 3 <= CARDINALS.get(cardinal, 0) <= 10
}
_NAMED = {"once": 1, "twice": 2, "thrice": 3, "single": 1, "double": 2, "triple": 3, "couple": 2, "pair": 2}
# Beside another number these are more likely a unit or an adjective: "30 second clip", "2 double rooms".
_WEAK = frozenset((*_NAMED, *ORDINALS, *_PARTS))
_JOINERS = ("a", "an", "and", "of", "oh", "point")
_WORDS = NUMBER_WORDS | _WEAK | set(_MULTIPLIERS)
_BEFORE = re.compile(
    r"""(?:(?<![\w-])[-−–](?!\s)|\b(?:minus|negative)\ )?(?:[$€£¥₹]\ ?|\b(?:usd|eur|gbp)\ ?)?
        (?:(?<=[$€£¥₹])[-−])?(?:(?<![\d.,])\d{1,3}(?:[.'’]\d{3})*[.,'’]|(?<![\w.])\.)?\Z""",
    re.I | re.X,
)
_AFTER = re.compile(
    rf"""(?:(?<=\d)(?:[.'’]\d{{3}})*,\d\d?(?!\d|,)|(?<=\d)\ \d/\d\b(?!/)|\ ?[¼-¾])?
        (?:(?<=\d)(?:{"|".join(_SUFFIXES)})\b|(?:[\ -](?:{"|".join(_MULTIPLIERS)})\b(?!\ total))*)
        (?:\ ?(?:[%¢]|€(?!\ ?\d))|\ (?:per\ ?cent|cents|pence|usd|eur|gbp|dollars|euros)\b(?!\ ?\d)
          |(?<=\d)p\b)?""",
    re.I | re.X,
)


def read_number(text: str, abbreviations: bool = True) -> Fraction | None:
    """None unless there is exactly one. Without `abbreviations`, the K of `300K` is a unit."""
    if len(text) > _LONGEST:
        return None
    if owed := _BOOKKEEPERS_MINUS.fullmatch(text.strip()):
        text = f"-{owed[1] or owed[2]}"
    text = re.sub("[¼-¾⅐-⅞]", lambda part: " " + unicodedata.normalize("NFKC", part[0]), text)
    text = re.sub(r"[^\S\n]", " ", text).replace("⁄", "/")
    text = _POWER.sub(lambda power: f"{power[1] or 1}e{power[2]}", text)
    runs = _runs(text, abbreviations)
    if len(runs) > 1:
        runs = [(start, run) for start, run in runs if not _WEAK.issuperset(run)]
    numbers = [_value(run[:-1] if _value(run) is None and run[-1] in _WEAK else run) for _, run in runs]
    match numbers:
        case [Fraction() as number]:
            pass
        case [Fraction() as whole, Fraction() as cents] if re.search(r"(dollar|euro)s? .* cents?\b", text):
            number = whole + cents / 100
        case _:
            return None
    return -number if _NEGATIVE.search(text[: runs[0][0]]) else number


def number_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Those characters, with what stands beside them and changes the number: `-$`, `million`, `%`."""
    is_number = re.match(r"(?i)[\d$€£¥₹]", text[start:end]) or text[start:end].lower().startswith(
        (*CARDINALS,)
    )
    before = _BEFORE.search(text, max(start - 40, 0), start) if is_number else None
    after = _AFTER.match(text, end)
    start, end = before.start() if before else start, after.end() if after else end
    owed = _BOOKKEEPERS_MINUS.search(text, max(start - 2, 0), end + 2)
    if owed and owed.start() <= start and end <= owed.end():
        if owed[1] and not _STANDS_ALONE.search(text, max(owed.start() - 20, 0), owed.start()):
            return owed.span(1)
        if owed[1] or not re.match(r" ?[\w$€£¥₹-]", text[owed.end() : owed.end() + 2]):
            return owed.span()
        return owed.span(2)
    return start, end


def _runs(text: str, abbreviations: bool) -> list[tuple[int, list[str]]]:
    """Each unbroken run of numerals and number words, with where it starts."""
    runs: list[tuple[int, list[str]]] = []
    joiners: list[str] = []
    inside = False
    for token in _TOKEN.finditer(text):
        word = (token["digits"] or token[0]).lower()
        if word in _JOINERS:
            joiners.append(word)
            continue
        if token["digits"] or word in _WORDS:
            if not inside:
                runs.append((token.start(), []))
                joiners = ["point"] if joiners[-1:] == ["point"] and word in CARDINALS else []
            runs[-1][1].extend([*joiners, word])
            suffix = token["suffix"] or ""
            # Without a currency, 5m is a length.
            scales = suffix in ("k", "K", "M", "bn") or _CURRENCY.search(text)
            if abbreviations and scales and suffix.lower() in _SUFFIXES:
                runs[-1][1].append(suffix.lower())
            inside = not suffix
        else:
            inside = False
        joiners = []
    return runs


def _value(run: list[str]) -> Fraction | None:
    while run and run[-1] in _JOINERS:
        run = run[:-1]
    if not run:
        return None
    if (whole := whole_number(run)) is not None:
        return Fraction(whole)
    match run:
        case [word] if word in _NAMED:
            return Fraction(_NAMED[word])
        case [word] if word in _PARTS:
            return Fraction(1, _PARTS[word])
        case [word] if word in _MULTIPLIERS:
            return Fraction(12) if word == "dozen" else None
        case [word]:
            return _numeral(word)
        case [*head, last] if last in _MULTIPLIERS or last in _SUFFIXES:
            number = _value(head)
            return None if number is None else number * (_MULTIPLIERS | _SUFFIXES)[last]
        case [count, part] if part in _PARTS and (count == "one" or part.endswith("s")):
            return Fraction(CARDINALS[count], _PARTS[part]) if count in CARDINALS else None
        case [*head, "and", "a" | "one", part] if part in _PARTS:
            number = _value(head)
            return None if number is None else number + Fraction(1, _PARTS[part])
        case [units, part] if units.isdecimal() and "/" in part:
            number = _numeral(part)
            return None if number is None else int(units) + number
    if "point" in run:
        at = run.index("point")
        whole, decimals = whole_number(run[:at]) if at else 0, digits_of(run[at + 1 :])
        return Fraction(f"{whole}.{decimals}") if whole is not None and decimals else None
    return None


def _numeral(digits: str) -> Fraction | None:
    """A lone point is a decimal point. A lone comma is one too, unless three digits follow it."""
    digits = re.sub("[ '’]", "", digits)
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})", digits):
        digits = digits.replace(".", "")
    try:
        return Fraction(digits.replace(",", "."))
    except (ValueError, ZeroDivisionError):
        return None

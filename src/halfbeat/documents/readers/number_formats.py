"""Shows a spreadsheet's number as its format code does (ECMA-376, part 1, 18.8.31), in US English."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_TOKEN = re.compile(r'(?i)"[^"]*"|[\\_*].|\[[^]]*]|general|am/pm|a/p|e[-+]|y+|m+|d+|h+|s+|.')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[\d.]+)]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_TIME_PART = re.compile(r"(?i)y+|m+|d+|h+|s+|\[(?:h+|m+|s+)]")
_PLACES = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_LAST_DAY = 2_957_000


def displayed(number: float, code: str, counts_from_1904: bool = False) -> str:
    tokens, is_signed = _section(number, code)
    if any(map(_TIME_PART.fullmatch, tokens)):
        is_date = 0 <= number < _LAST_DAY
        return _date(number, tokens, counts_from_1904) if is_date else displayed(number, "General")
    amount = Decimal(f"{abs(number):.15g}") * 100 ** tokens.count("%")
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        general = f"{Context(prec=max(10, amount.adjusted() + 1)).normalize(amount):f}"
        text = "".join(general if each.lower() in ("general", "@") else _literal(each) for each in tokens)
    else:
        start, end = places[0], places[-1] + 1
        while tokens[start - 1 : start] == ["."]:
            start -= 1
        # Commas that scale the number, or a fraction's fixed denominator.
        end += len(tail[0]) if (tail := re.match(r",+|/?\d+", "".join(tokens[end:]))) else 0
        before, after = ("".join(map(_literal, part)) for part in (tokens[:start], tokens[end:]))
        text = f"{before.lstrip()}{_digits(amount, tokens[start:end])}{after}"
    return " ".join(("-" * (is_signed and bool(re.search("[1-9]", text))) + text).split())


def _section(number: float, code: str) -> tuple[list[str], bool]:
    """The part of the code that applies, and whether a minus sign must be put before it."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    sections = sections[:3]  # A fourth is for text.
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](number, float(condition[2])):
                return section, number < 0
        return ["General"], number < 0
    if number < 0 and len(sections) > 1 and "@" not in sections[1]:
        return sections[1], False
    return sections[2 if number == 0 and len(sections) > 2 else 0], number < 0


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # Colours, conditions and padding.
        return " " if token[0] == "_" else ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")


def _digits(amount: Decimal, tokens: list[str]) -> str:
    if "/" in tokens:
        return _fraction(amount, "".join(map(_literal, tokens)))
    if exponent := next((at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")), 0):
        return f"{float(amount):.{len(''.join(tokens[:exponent]).partition('.')[2])}E}"
    while tokens[-1] == ",":  # Each stands for a thousand.
        amount, tokens = amount / 1000, tokens[:-1]
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole_places, decimal_places = tokens[:point], [each for each in tokens[point:] if each in _PLACES]
    rounded = _ROUNDING.quantize(amount, Decimal(10) ** -len(decimal_places))
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(whole_places.count("0"))
    decimals = decimals.rstrip("0").ljust(decimal_places.count("0"), "0")
    if "," in whole_places:
        whole = f"{int(whole):,}" if whole else ""
    elif whole_places:  # Filled from the right, around any dashes or brackets, as in a phone number.
        shown = ""
        for token in reversed(whole_places[1:]):
            shown, whole = (
                (whole[-1:] + shown, whole[:-1]) if token in _PLACES else (_literal(token) + shown, whole)
            )
        whole += shown
    return f"{whole}.{decimals}" if decimals else whole


def _fraction(amount: Decimal, pattern: str) -> str:
    above, _, below = pattern.partition("/")
    if below.isdigit() and int(below):
        parts, denominator = round(amount * int(below)), int(below)
    else:
        parts, denominator = Fraction(amount).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    whole, rest = divmod(parts, denominator) if " " in above else (0, parts)
    return f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)


def _date(number: float, tokens: list[str], counts_from_1904: bool) -> str:
    # Spreadsheets count a 29 February 1900 that never was.
    start = datetime(1904, 1, 1) if counts_from_1904 else datetime(1899, 12, 30 if number >= 60 else 31)
    seconds = round(number * 86_400)
    moment = start + timedelta(seconds=seconds)
    codes = [token.lower() for token in tokens]
    units = {at: code.strip("[]")[0] for at, code in enumerate(codes) if _TIME_PART.fullmatch(code)}
    order = ["", *units.values(), ""]
    has_half_days = "am/pm" in codes or "a/p" in codes
    hour = (moment.hour % 12 or 12) if has_half_days else moment.hour
    shown = [
        ("AM", "PM")[moment.hour >= 12] if code in ("am/pm", "a/p") else _literal(token)
        for code, token in zip(codes, tokens, strict=True)
    ]
    for place, (at, unit) in enumerate(units.items()):
        length = len(codes[at])
        if codes[at].startswith("["):
            shown[at] = str(seconds // {"h": 3600, "m": 60, "s": 1}[unit])
        elif unit == "y":
            shown[at] = str(moment.year)[2 if length < 3 else 0 :]
        elif unit in "md" and length > 2:
            word = _MONTHS.split()[moment.month - 1] if unit == "m" else _DAYS.split()[moment.weekday()]
            shown[at] = word[:3] if length == 3 else word
        else:
            is_minutes = order[place] == "h" or order[place + 2] == "s"
            month_or_minute = moment.minute if is_minutes else moment.month
            count = {"m": month_or_minute, "d": moment.day, "h": hour, "s": moment.second}[unit]
            shown[at] = str(count).zfill(min(length, 2))
    return " ".join("".join(shown).split())

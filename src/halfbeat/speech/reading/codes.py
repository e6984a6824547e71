"""Telephone numbers, and other numbers that name something rather than count it."""

import re

from halfbeat.speech.reading.rules import NO_NOUN, NOT_COUNTED, Match, Rule
from halfbeat.speech.reading.words import characters, code, digits, in_groups, is_year, label, spelled

_DIGITS = r"(?:\d{2,6}+(?:[ -]\d{2,8}+){1,7}|\d{3,}+(?:-\d++){0,7}|\d++(?:-\d++){2,7})"
_MIXED = r"(?=[A-Za-z-]{0,20}\d)(?=[\d-]{0,20}[A-Za-z])[A-Za-z\d]++(?:-[A-Z\d]++){0,7}"
# Whatever these are said to be is a code: "The PIN for the side door is 1984."
_CODE_NOUN = (
    r"(?:(?:pass|post|zip|bar)?codes?|password|pin|id|zip|combination|reference|ref\.?|extension|confirmation"
    r"|tracking|serial|digits|last four|sku|cvv|cvc|ein|vin|ssn|npi|isbn"
    r"|(?<!mum )(?<!total )(?<!average )numbers?(?! of)|(?<=[a-z] )no\.(?= is))"
)
_IS = (
    r"(?: (?:for|of|on|to)(?: [\w'-]{1,20}){1,4}?(?= is| are))?"
    r"(?: (?:is|are|was|will be)(?: now| still)?:?| (?:\w{2,4} ){0,2}(?:set|reset|changed) to|:)? "
)
# These name a code only right before it, for "The minimum order is 500."
_NUMBERED = (
    r"(?:order|invoice|booking|reservation|ticket|account|acct\.?|claim|case|policy|permit|licen[cs]e|receipt"
    r"|member|patient|customer|prescription|job|item|voucher|charity|enter|type|key in|punch in|press|quote)"
)
_NUMBER_SIGN = r"(?:(?:#|[Nn]o\.) ?)"
_CARD = re.compile(r"(?i)\b(?:card|account|number|visa|mastercard|amex|phone|one)\b[^.]*$")
_DIALLED = re.compile(r"(?i)\b(?:call|dial|ring|phone|tel|fax|text)\b\D*$")
_WORD_THEN_DIGITS = re.compile(r"(?i)(?=[a-z]{0,2}[aeiouy])[a-z]{4,}\d{1,4}")
_ORDINAL_OR_SIZE = re.compile(r"\d+(?:st|nd|rd|th|[a-z]{1,2})|\d\d?[AP]M")


def _follows(words: re.Pattern[str], match: Match) -> bool:
    return bool(words.search(match.string[max(match.start() - 40, 0) : match.start()]))


def _telephone(match: Match) -> str:
    written = match[0].replace("(0)", " ")  # It is not dialled from abroad.
    if american := re.fullmatch(r"(\+?1)(\d{3})(\d{3})(\d{4})", written):
        written = " ".join(american.groups())
    groups = re.findall(r"\d+", written)
    words = ", ".join("eight hundred" if group == "800" else digits(group) for group in groups)
    return f"plus {words}" if written.startswith("+") else words


def _local_telephone(match: Match) -> str:
    # Round numbers such as "500-1000" are a range, as is a lifetime such as "980-1037".
    first, gap, last = match.groups()
    is_range = (first.endswith("0") and last.endswith("0")) or 0 < int(last) - int(first) < 200
    is_plain = gap == "-" and not is_range
    return _telephone(match) if is_plain or _follows(_DIALLED, match) else match[0]


def _named(match: Match) -> str:
    """What leads up to a code, and then the code."""
    lead, written = match["lead"], match["code"]
    if _ORDINAL_OR_SIZE.fullmatch(written):
        return match[0]
    lead = re.sub(rf" ?{_NUMBER_SIGN}", " number ", lead).replace("number number", "number")
    if _WORD_THEN_DIGITS.fullmatch(written):
        return lead + code(written)
    return lead + in_groups(written)


def _last_digits(match: Match) -> str:
    is_date = is_year(match["code"]) and match["code"] >= "1900" and "in" in match["lead"].split()
    return match[0] if is_date and not _follows(_CARD, match) else _named(match)


def _keys(match: Match) -> str:
    return " ".join({"*": "star", "#": "pound"}.get(key) or digits(key) for key in match[0])


def _pair(match: Match) -> str:
    """Two numbers and a hyphen are a range if they can be one."""
    first, last = match.groups()
    is_range = int(first) < int(last) and last[0] != "0" and (len(last) == 4 or last.endswith("00"))
    return match[0] if is_range else in_groups(match[0])


def _postcode(match: Match) -> str:
    return ", ".join(
        " ".join(label(run) if run.isdecimal() else spelled(run) for run in re.findall(r"\d+|\D+", half))
        for half in match.groups()
    )


TELEPHONE_RULES = (
    Rule(r"(?<=[A-Za-z] )(?<!\bis )no\. ?(?=[(+]?\d{3})", "number ", cue=r"no\."),
    Rule(r"\b([Tt]el)\.(?= [(+]?\d)", r"\1ephone", cue=r"el\."),
    Rule(
        r"(?<=\d{4}),? ?(?:x|(?i:ext)[.:]?) ?(?=\d{1,5}\b)(?<!000x)", ", extension ", cue=r"-\d{4},? ?[xeE]"
    ),
    Rule(r"(?<![\w+])\+(?=(?:[ ().-]{0,2}\d){8})\d++(?:[ ().-]{1,2}\d{1,10}\b){0,6}", _telephone, cue=r"\+"),
    Rule(
        r"(?<![\w.-])(?:1[ .–-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ ./–-])\d{3}[ .–-]\d{4}\b", _telephone, cue=r"\d{4}"
    ),
    Rule(r"(?<![\w.-])1-8\d\d-(?=[A-Z\d-]{0,4}[A-Z])", lambda match: _telephone(match) + ", ", cue="1-8"),
    Rule(
        r"(?<![\w.:/-])(?:(?:0\d{1,4}|\(0\d{1,4}\))(?= (?:\d ?){6})(?: \d{2,8}\b){1,4}"
        r"|1[38]00 \d{3} \d{3}\b)",
        _telephone,
        cue=r"[\d)] \d",
    ),
    Rule(r"(?<![\w.$£€¥-])(\d{3})([ .-])(\d{4})\b(?!-)", _local_telephone, cue=r"\d{4}"),
)

RULES = (
    Rule(r"\b(\d\d?)W-?([1-6]0)\b", lambda match: f"{label(match[1])} W {label(match[2])}", cue=r"\dW"),
    Rule(r"\b([A-Z]{1,2}\d[A-Z\d]?) (\d[A-Z]{2})\b", _postcode, cue=r" \d[A-Z]{2}"),
    Rule(r"\b([A-Z]\d[A-Z]) (\d[A-Z]\d)\b", _postcode, cue=r"\d[A-Z]\d"),
    Rule(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}\b){3,7}(?: \d{1,3}\b)?", lambda m: in_groups(m[0]), cue=r"\d{4}"),
    Rule(r"(?<![\w.,])\d{4}(?: \d{4}){3}\b", lambda match: in_groups(match[0]), cue=r"\d{4} \d"),
    Rule(
        r"(?:ending (?:in |with )?)?(?<![\w*•])(?=[*•xX]{3})(?:[*•xX]{2,16}+[ -]?){1,4}(?=\d{4}\b)",
        "ending in ",
        cue="[*•xX]{2}",
    ),
    Rule(r"(?<![\w*#])(?:\*\d{1,8}#?|\d{1,8}[#*])(?![\w*#])", _keys, cue="[*#]"),
    Rule(r"(?:(?<=[Pp]ress )|(?<=[Dd]ial )|(?<=code is )|(?<=then )|(?<=by ))[*#]\d*+", _keys, cue="[*#]"),
    Rule(r"(?<=the )[*#](?= (?:key|button|sign))", _keys, cue="[*#]"),
    Rule(
        r"\b([45]\d\d)(?:\(([a-z])\)|(?<=40[13])([kKb])\b)(?:\((\d)\))?",
        lambda match: f"{label(match[1])} {characters(match[0][3:])}",
        cue=r"\d[(kKb]",
    ),
    Rule(
        r"(?P<lead>\b(?i:end(?:s|ing)? (?:in|with)|ending"
        rf"|(?:start(?:s|ing)|begin(?:s|ning)) with(?= \w++{NO_NOUN})) )"
        rf"(?P<code>\d{{3,6}}+|{_MIXED}){NOT_COUNTED}",
        _last_digits,
        cue=r"\d{3}",
    ),
    Rule(
        rf"(?P<lead>\b(?i:{_CODE_NOUN}{_IS}){_NUMBER_SIGN}?)"
        rf"(?P<code>(?!\d{{4}}-[01]\d-[0-3]\d\b){_DIGITS}|{_MIXED}){NOT_COUNTED}(?!-\w)",
        _named,
        cue=r"\d",
    ),
    Rule(
        r"(?P<lead>\b(?i:(?:confirmation|booking|reservation|verification) (?:code|number)|reference|locator)"
        r"(?: is|:) )(?P<code>[A-Z]{5,7})\b",
        _named,
        cue="[A-Z]{5}",
    ),
    Rule(
        rf"(?P<lead>\b(?i:{_NUMBERED})(?: ?{_NUMBER_SIGN}| (?=\d++{NO_NOUN})))(?P<code>\d{{3,}}+)(?![\w-])",
        _named,
        cue=r"\d{3}",
    ),
    Rule(
        rf"(?P<lead>\b(?:(?i:call|dial|ring|phone|text)(?: us)?(?: on| at| to)?|(?i:text) [A-Z]++ to|NHS) )"
        rf"(?P<code>\d{{3,}}+){NOT_COUNTED}(?!-| hrs)",
        _named,
        cue=r"\d{3}",
    ),
    Rule(
        rf"(?P<lead>(?<!\d )(?<!up )\b(?:to|or|on|via) )(?P<code>[2-9]11|988){NO_NOUN}(?!-| [A-Z])",
        _named,
        cue="11|988",
    ),
    # "ZIP codes 94110, 94112 and 94114".
    Rule(
        r"(?:(?<=, )|(?<= and )|(?<= or ))\d{5}\b(?![.,]\d)",
        lambda match: digits(match[0]) if re.search(r"(?i)\bzip", match.string) else match[0],
        cue=r"(?i)zip",
    ),
)

# These run after the rules for dates and times, which take "2026-01-05" and "0900-1700".
HYPHEN_RULES = (
    Rule(r"(?<![\w-])(?=[\d-]{0,8}\d{3})\d++(?:-\d++){2,}+\b", lambda m: in_groups(m[0]), cue=r"\d-\d"),
    Rule(r"(?<![\w.,$£€¥-])(\d{2,8})-(\d{4,12})\b(?![.,-]\d)", _pair, cue=r"\d-\d"),
    Rule(
        r"(?<![\w-])[A-Z]{1,4}(?=[A-Z\d-]{0,12}\d{3})(?:-[A-Z\d]{1,12}+){2,7}\b",
        lambda match: in_groups(match[0]),
        cue=r"[A-Z]-",
    ),
)

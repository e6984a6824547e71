"""What stands between a slot's brackets: its kind, its limits and its description."""

import re
from dataclasses import replace

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.limits import limit_in, with_limits
from halfbeat.skeleton.patterns import pattern_problem
from halfbeat.skeleton.slots import MAX_OPTIONS, Kind, Limit, Option, Slot, words_of
from halfbeat.skeleton.written import is_written

_LONGEST = 10_000
_CLAUSE = r"(?:^|[,;:(]|\s[-–—])\s*({})\s*(?:$|[,;:)]|[-–—]\s)"
_PRESENCE = re.compile(_CLAUSE.format("optional|required") + r"|^(optional|required)\s", re.I)
_MODE = re.compile(r"(write|copy)(?:\s*:\s*|$)", re.I)
_PATTERN = re.compile(r"(?:^|(?<=[\s(]))/(\S.*)/(i?)(?=$|[\s,;)])")
_LIST = re.compile(
    r"(?:an? )?(?:(?:comma[ -]separated|bulleted|bullet|numbered) )?"
    r"(?:list|array)(?: of\b|:|$|(?=,| the | all | each ))"
    r"|(?P<any>(?:any|one or more) of\b:?)",
    re.I,
)
_BULLETS = r"bullets?(?:\ points?)?"
_YES_NO = r"yes ?(?:/|\||or) ?no|y/n|true ?(?:/|\||or) ?false|bool(?:ean)?"
_DATE_ORDER = re.compile(r"\b(?:yyyy\W?mm\W?dd|(dd?)\Wmm?\Wyy(?:yy)?|(mm?)\Wdd?\Wyy(?:yy)?)\b", re.I)
_BOUND = r"(-?\d{1,15}(?:\.\d{1,15})?)"
_RANGE = re.compile(
    rf"(?:from |between )?(?<![\w.]){_BOUND} ?(?:[-–]|to|and|\.\.) ?{_BOUND}(?![\w-]|\.\d)", re.I
)
# Words that only name a kind, and so are left out of the description.
_KIND_NAMES = {
    "text|strings?|str": Kind.TEXT,
    "integers?|int|whole numbers?": Kind.INTEGER,
    "numbers?|numeric|float|decimal": Kind.NUMBER,
    "(?:iso )?dates?": Kind.DATE,
    _YES_NO: Kind.BOOLEAN,
}
_SUBJECT_END = re.compile(
    r"[,;(]|: | -?\d| (?:of|in|on|for|from|between|that|to|as|per|(?:due|paid|owed)(?! date| amount))\b"
    r"|(?<=date) (?:it|they|the|when)\b"
)
# Matched against the hint up to its first mark or preposition: "total amount in euros".
_SUBJECTS = {
    r"(?:[\w'’-]+ ){0,2}(?:count|quantity|age)|qty|year": Kind.INTEGER,
    r"(?:[\w'’-]+ ){0,2}(?:amounts?|prices?|cost|percent(?:age)?)|(?:sub|grand )?total": Kind.NUMBER,
    r"(?:[\w'’-]+ ){0,2}dates?": Kind.DATE,
}
_FORMATS = {
    r"e-?mails?(?: address(?:es)?)?|[\w'’]+ e-?mail address": "email",
    "urls?|uri": "uri",
    "uuid": "uuid",
    "hh:mm(?::ss)?": "time",
    "date-?time": "date-time",
}
_NOT_OPTIONS = re.compile(
    r"(?i)\b(name|email|phone|city|state|id|number|company|title|date|less|fewer|more|null|words?|sentences?)\b"
)
_CODES = {"phone", "telephone", "tel", "mobile", "fax", "zip", "postcode", "iban", "tracking", "serial"}
_NUMBERED = {"number", "no", "id", "code", "pin", "account", "order", "invoice", "reference", "ref", "policy"}


def slot_from_hint(name: str, hint: str) -> Slot:
    """Optional unless the hint says "required". A list is empty where another slot is absent."""
    if len(hint) > _LONGEST:
        raise SkeletonError(f"the hint is longer than {_LONGEST:,} characters. Shorten it")
    slot = Slot(name, required=False, nullable=True)
    hint = hint.strip()
    if found := _PATTERN.search(hint):
        if problem := pattern_problem(found[1]):
            raise SkeletonError(problem)
        slot = replace(slot, pattern=f"^(?{found[2]}:{found[1]})$")
        hint = _without(found, hint)
    hint = " ".join(hint.split())
    if (found := _PRESENCE.search(hint)) and not ("required" in hint and "optional" in hint):
        required = (found[1] or found[2]).lower() == "required"
        slot, hint = replace(slot, required=required, nullable=not required), _without(found, hint)
    written = None
    if found := _MODE.match(hint):
        written, hint = found[1].lower() == "write", hint[found.end() :]
    if _LIST.match(hint) or limit_in(hint, _BULLETS):
        return _list(slot, hint, written)
    return _scalar(slot, hint, written)


def list_of(item: Slot) -> Slot:
    """The list that one sample item stands for."""
    count = Limit(int(item.required and item.kind not in (Kind.OBJECT, Kind.LIST)))
    return Slot(item.name, Kind.LIST, item=replace(item, required=True, nullable=False), count=count)


def _without(found: re.Match[str], hint: str) -> str:
    parts = (hint[: found.start()].rstrip("( "), hint[found.end() :].lstrip(") "))
    return ", ".join(filter(None, (part.strip(" ,;:") for part in parts)))


def _list(slot: Slot, hint: str, written: bool | None) -> Slot:
    found = _LIST.match(hint)
    rest = hint[found.end() :].strip(" ,:") if found else hint
    several = bool(found and found["any"])
    # In "list of 3 tags, 2 words each" the first number counts the items.
    count = limit_in(rest, rf"{_BULLETS}|items?|entries") or limit_in(
        re.split("[,;(]", rest)[0], r"(?!words?\b|sentences?\b|char|digit|letter|to\b|or\b)(?<=\ )[a-z]+"
    )
    each = re.sub(r"^(?:[a-z ]{0,14}[\d-]+ |\w+ (?=numbers|dates))", "", rest) if count else rest
    item = _scalar(slot, f"one of: {rest}" if several else each, written if found else written is not False)
    whole = list_of(item)
    # An input with fewer than were asked for keeps those that it has.
    count = Limit(max(count.least if item.written else 0, whole.count.least), count.most)
    whole = replace(whole, required=slot.required or not count.least)
    return replace(whole, description="" if several else rest, count=count, unique=item.kind is Kind.CHOICE)


def _scalar(slot: Slot, hint: str, written: bool | None) -> Slot:
    if not slot.pattern and not written and (typed := _typed(slot, hint)):
        return typed
    description = re.sub(r"^(?:text|string|\.\.\.|…)(?:$|: *)", "", hint, flags=re.I)
    slot = with_limits(replace(slot, description=description))
    return replace(slot, written=is_written(slot) if written is None else written)


def _typed(slot: Slot, hint: str) -> Slot | None:
    if hint.lower().startswith("text:"):
        return None
    if order := _DATE_ORDER.search(hint):
        day_first = True if order[1] else False if order[2] else None
        return replace(slot, kind=Kind.DATE, description=_without(order, hint), day_first=day_first)
    if found := re.search(rf"(?:^|[,;:(?] ?|\s[-–—] )(?:{_YES_NO})(?=$|[,;:)]| [-–—(])", hint, re.I):
        description = _without(found, hint) + "?" * found[0].startswith("?")
        if not re.search(r"\b(explain|why|because|reason)\b", hint[found.end() :], re.I):
            return replace(slot, kind=Kind.BOOLEAN, description=description)
        return None
    if choice := _choice(slot, hint):
        return choice
    for names, kind in _KIND_NAMES.items():
        found = re.search(_CLAUSE.format(f"(?:an? )?(?:{names})"), hint, re.I)
        if found and kind is Kind.NUMBER and _CODES.intersection(words_of(slot.name)):
            return None
        if found:
            slot = replace(slot, kind=kind, description=_without(found, hint))
            return None if kind is Kind.TEXT else _keeping_zeros(_bounded(slot))
    slot = replace(slot, description=hint)
    subject = re.sub(r"^(?:the|an?) ", "", _SUBJECT_END.split(hint.lower())[0].strip())
    for names, form in _FORMATS.items():
        if re.fullmatch(names, subject):
            return replace(slot, format=form)
    return _numeric_or_date(slot, subject)


def _keeping_zeros(slot: Slot) -> Slot:
    """An account's number is a code, and without its leading zeros another one."""
    if slot.kind not in (Kind.INTEGER, Kind.NUMBER) or not _NUMBERED.intersection(words_of(slot.name)[-1:]):
        return slot
    return replace(slot, alternatives=(slot, replace(slot, kind=Kind.TEXT, pattern=r"^0\d+$")))


def _numeric_or_date(slot: Slot, subject: str) -> Slot | None:
    hint = slot.description.lower()
    if re.search(r"\b(words?|sentences?|characters?|chars|paragraphs?|lines?|digits?)\b", hint):
        return None
    if re.match(r"(?:the |total )?(?:number of|how many) (?!the\b)|integer\b|whole number", hint):
        return _bounded(replace(slot, kind=Kind.INTEGER))
    for names, kind in _SUBJECTS.items():
        if re.fullmatch(names, subject) and not re.search(r"\b(and|or|why|what|how|explain)\b", subject):
            return _bounded(replace(slot, kind=kind))
    if top := re.search(r"\b(?:score|rating|stars|marks?) out of (\d{1,4})\b", hint):
        return replace(slot, kind=Kind.NUMBER, minimum=0, maximum=int(top[1]))
    scale = _RANGE.search(hint)
    if scale and (_RANGE.match(hint) or re.search(r"number|rat(ing|e)|score|scale|stars|confidence", hint)):
        whole = "." not in scale[0] and float(scale[2]) - float(scale[1]) > 1 and subject != "number"
        return _bounded(replace(slot, kind=Kind.INTEGER if whole else Kind.NUMBER))
    if re.match(r"(?:an? )?number (?:in|between|from)\b", hint):
        return _bounded(replace(slot, kind=Kind.NUMBER))
    if re.match(r"whether\b", hint) and " or " not in hint.replace("or not", ""):
        return replace(slot, kind=Kind.BOOLEAN)
    return None


def _bounded(slot: Slot) -> Slot:
    if slot.kind not in (Kind.INTEGER, Kind.NUMBER):
        return slot
    hint = slot.description.lower()
    if (found := _RANGE.search(hint)) and float(found[1]) <= float(found[2]):
        return replace(slot, minimum=float(found[1]), maximum=float(found[2]))
    least = re.search(rf"(?:\bat least|\bmin(?:imum)?|>=) ?{_BOUND}(?![,\w])", hint)
    most = re.search(rf"(?:\bat most|\bup to|\bmax(?:imum)?|<=) ?{_BOUND}(?![,\w])", hint)
    return replace(slot, minimum=float(least[1]) if least else None, maximum=float(most[1]) if most else None)


def _choice(slot: Slot, hint: str) -> Slot | None:
    if re.search(r"\be\.g\.|\bsuch as\b|\bfor example\b|\betc\b|\.\.\.|…", hint, re.I):
        return None
    named = re.search(
        r"\b(?:one of|choose(?: one| from)?|options?)\s*:|\bone of(?! the\b)|^either\b", hint, re.I
    )
    lead = named or re.match(r"[^|:?]*(?::|(?<=\w)\?) ", hint)
    description, listed = (hint[: lead.end()], hint[lead.end() :]) if lead else ("", hint)
    description = hint[: named.start()] if named else description
    if not lead and (found := re.fullmatch(r"([^|(,/]+)\((.*)\)", hint)):
        description, listed = found[1], found[2]
    parts = _parts(listed.strip(), certain=bool(named))
    if parts is None:
        return None
    if not all(parts) or len(parts) > MAX_OPTIONS:
        raise SkeletonError(f"a choice needs 1 to {MAX_OPTIONS:,} options, and none may be empty")
    pairs = dict(map(_value_and_meaning, parts))
    whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", value) for value in pairs)
    options = tuple(Option(int(value) if whole else value, meaning) for value, meaning in pairs.items())
    return replace(slot, kind=Kind.CHOICE, description=description.strip(" ,;:("), options=options)


def _value_and_meaning(option: str) -> tuple[str, str]:
    """`P1 (an outage)` gives `P1` and `an outage`."""
    found = re.fullmatch(r"(.+?) \((.*)\)", option)
    value, meaning = (found[1], found[2]) if found else (option, "")
    return value.strip("\"'`“” "), meaning


def _parts(listed: str, certain: bool) -> list[str] | None:
    """Commas, slashes and "or" also occur in descriptions, so they must join bare options."""
    if "|" in listed:
        return [part.strip() for part in listed.split("|")]
    joined = re.split(r"(?:,\s*or\s|,|\sor\s)(?![^(]*\))", listed)
    if certain:
        return [part.strip() for part in (joined if len(joined) > 1 else listed.split("/"))]
    if re.search(
        r"\b(or (less|fewer|more|so|null|empty|blank)|words?|sentences?|if|the|an?|and)\b(?![,/]|$)", listed
    ):
        return None
    parts = [part.strip() for part in (joined if " or " in listed else listed.split("/"))]
    if len(parts) < 2 or not all(re.fullmatch(r"[\w+#'\"-]+(?: [\w'\"-]+)?", part) for part in parts):
        return None
    if _NOT_OPTIONS.search(listed):
        return None  # "City or state" says what to copy.
    return parts if len(parts) > 2 or " " not in "".join(parts) else None

"""Limits on length as people state them ("5 words or less", "3-4 sentences"), and keeping to them."""

import re
from dataclasses import replace

from halfbeat.skeleton.slots import Limit, Slot
from halfbeat.values.number_words import CARDINALS, whole_number

_WORD = "|".join(sorted((*CARDINALS, "hundred"), key=len, reverse=True))
_COUNT = rf"(?:\d{{1,3}},\d{{3}}|\d{{1,6}}|(?:{_WORD})(?:[ -](?:{_WORD}))?)"
_STATED = rf"""
    (?:\b(?P<before>(?:no|not)\ (?:less|fewer|shorter)\ than|at\ least|min(?:imum)?
                   |(?:no|not)\ (?:more|longer)\ than|under|below|(?:less|fewer|shorter)\ than
                   |more\ than|over|exactly|about|around|roughly|first|last|per|every|each)(?:\ of|[.:])?\ ?
       |(?P<sign>[<>≥~]=?)\ ?)?
    (?<![\w.,])(?:(?P<low>{_COUNT})(?:\ ?[-–—]\ ?|\ (?:to|or|and)\ ))?
    (?P<high>{_COUNT}|an?(?:\ single)?|single|a\ (?:few|couple(?:\ of)?))(?P<plus>\+|\ or\ more)?
    (?:\ or\ (?:less|fewer))?[ -]?(?:(?:short|brief|full|complete|simple|plain|concise|clear)\ )?
    (?:UNITS)\b(?!\ (?:who|to\ be|to\ translate|from|named)\b)
    (?P<after>,?\ (?:or\ more|or\ longer|at\ least|min(?:imum)?)\b(?![ .:]*\d))?
"""
_VAGUE = {"a few": Limit(2, 5), "a couple": Limit(2, 3), "a couple of": Limit(2, 3)}
_AT_LEAST = re.compile(r"(no|not) (less|fewer|shorter) than|at least|min(imum)?|>=|≥")
_SENTENCE_END = re.compile(r"""[.!?]+["'”’)]*(?=\s+(?![a-z\s]))|[。！？]|\S(?=[^\S\n]*\n\s*\n)""")
_ABBREVIATION = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|No|vs|approx|e\.g|i\.e|[A-HJ-Z])|^\d+|\n\d+)\.$")


def limit_in(text: str, units: str) -> Limit:
    """What `text` says of how many `units`, a regular expression, there may be."""
    least, most = 0, None
    if not re.search(units, text := text.lower()):
        return Limit()
    for stated in re.finditer(_STATED.replace("UNITS", units), text, re.X):
        limit = _limit(stated, text[: stated.start()])
        least, most = max(least, limit.least), most if limit.most is None else limit.most
    return Limit(least if most is None else min(least, most), most)


def _limit(stated: re.Match[str], earlier: str) -> Limit:
    before, high = stated["before"] or stated["sign"] or "", stated["high"]
    # "A word that describes it" sets no limit, and "in a sentence" does.
    article = high in ("a", "an") and not (stated[0].endswith("sentence") and earlier[-3:] in ("", "in "))
    if article or before in ("first", "last", "per", "every", "each"):
        return Limit()
    if high in _VAGUE:
        return _VAGUE[high]
    count = _count(high)
    if stated["low"]:
        return Limit(_count(stated["low"]), count)
    if _AT_LEAST.fullmatch(before) or stated["plus"] or stated["after"]:
        return Limit(count)
    if before in ("more than", "over", ">"):
        return Limit(count + 1)
    if re.fullmatch(r"under|below|(less|fewer|shorter) than|<", before):
        return Limit(0, max(count - 1, 1))
    if before in ("about", "around", "roughly", "~"):
        return Limit(round(count * 0.75), round(count * 1.25))
    around = earlier[-16:] + stated.string[stated.start() : stated.end() + 12]
    capped = re.search(r"max|most|up to|less|fewer|than|within|limit|exceed|top|<=|≤", around)
    return Limit(0 if capped else count, count or None)


def _count(text: str) -> int:
    digits = text.replace(",", "")
    return int(digits) if digits.isdecimal() else whole_number(re.split("[ -]", text)) or 1


def with_limits(slot: Slot) -> Slot:
    """A text slot with the limits that its description states. A schema's own lengths prevail."""
    stated = limit_in(slot.description, "characters?|chars?")
    most = stated.most if slot.characters.most is None else slot.characters.most
    if most is not None and most < slot.min_length:
        most = None
    return replace(
        slot,
        words=limit_in(slot.description, "words?"),
        sentences=limit_in(slot.description, "sentences?"),
        characters=Limit(max(stated.least, slot.min_length), most),
    )


def sentence_ends(text: str) -> list[int]:
    """Where each sentence of stripped text ends. The last may be unfinished."""
    ends = [
        found.end()
        for found in _SENTENCE_END.finditer(text)
        if not _ABBREVIATION.search(text, max(found.end() - 8, 0), found.end())
    ]
    return ends if ends[-1:] == [len(text)] else [*ends, len(text)]


def too_long(slot: Slot, text: str) -> bool:
    return (
        slot.characters.exceeded_by(len(text))
        or slot.words.exceeded_by(len(text.split()))
        or (slot.sentences.most is not None and len(sentence_ends(text)) > slot.sentences.most)
    )


def trimmed(slot: Slot, text: str) -> str:
    """Cut to the slot's limits: at a sentence's end if that keeps half of what fits, else at a word's."""
    if not too_long(slot, text):
        return text
    sentences = sentence_ends(text)[: slot.sentences.most]
    words = [word.end() for word in re.finditer(r"\S+", text)][: slot.words.most]
    room = min(sentences[-1], words[-1], len(text) if slot.characters.most is None else slot.characters.most)
    end = max((end for end in sentences if end <= room), default=0)
    if end < max(room / 2, slot.min_length):
        end = max((end for end in words if end <= room), default=room)
    return text[:end].rstrip(" ,;:-–—")

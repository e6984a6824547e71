"""Stretches of text as they are cut out of a sentence, with stray punctuation at their ends."""

import re

_PAIRS = {"(": ")", "[": "]", "{": "}", "<": ">", "“": "”", "‘": "’", "«": "»", '"': '"', "'": "'", "`": "`"}
_OPENERS = {closer: opener for opener, closer in _PAIRS.items()}
_STRAY_START = re.compile(r"(?:[\s,;:|•·—!?)\]}”»]|[-–.*=/](?=\s|$))+")
_STRAY_END = ",;:|•·—–([{“«"
_KEEPS_FULL_STOP = re.compile(r"(?:\b(?:Inc|Ltd|Co|Corp|Bros|Jr|Sr|St|Ave|Rd|etc)|\.[A-Za-z]|\.)\.$")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+")


def tidied(text: str) -> str:
    """Without white space, separators and enclosing or unbalanced marks at either end."""
    for _ in range(20):
        if (shorter := _peeled(text)) == text:
            break
        text = shorter
    return text


def _peeled(text: str) -> str:
    stray = _STRAY_START.match(text)
    text = text[stray.end() if stray else 0 :].rstrip().rstrip(_STRAY_END).removesuffix(" -")
    if not text:
        return text
    first, last = text[0], text[-1]
    if last == "." and not _KEEPS_FULL_STOP.search(text[-6:]) and not re.search(r"\w\w[.!?] [A-Z]", text):
        return text[:-1]
    if len(text) > 1 and _PAIRS.get(first) == last and _encloses(text):
        return text[1:-1]
    if first in _PAIRS and _unpaired(text, first, _PAIRS[first]) and not re.match(r"[<'‘] ?\d", text):
        return text[1:]
    is_unit_or_possessive = re.search(r"""\d["']$|s['’]$""", text[-3:])
    if last in _OPENERS and _unpaired(text, last, _OPENERS[last]) and not is_unit_or_possessive:
        return text[:-1]
    return text


def _unpaired(text: str, mark: str, partner: str) -> bool:
    text = re.sub(r"(?<=\w)['’](?=\w)", "", text)
    return text.count(mark) % 2 == 1 if mark == partner else text.count(mark) > text.count(partner)


def _encloses(text: str) -> bool:
    """`(a) and (b)` is not enclosed."""
    inner = re.sub(r"(?<=\w)['’](?=\w)", "", text[1:-1])
    closed, opened = inner.find(text[-1]), inner.find(text[0])
    return closed < 0 or 0 <= opened < closed


def split_list(text: str, at_commas: bool = True) -> list[str]:
    """The items of a list that was written one to a line, or with separators on one line."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) != 1 or _BULLET.match(text):
        return [_BULLET.sub("", line) for line in lines]
    if text.strip().startswith("[") and text.strip().endswith("]"):
        text = text.strip()[1:-1]
    if ";" in text or not at_commas:
        return [tidied(part) for part in text.split(";")]
    return [tidied(part) for part in re.split(r",(?!\d{3}\b)\s*(?:and )?", text)]

"""Says what raised text stands for, so that "$49¹" never becomes "$491"."""

import re

_UP, _DOWN = "\ufdd0", "\ufdd1"  # Unicode keeps these for a program's own use.
_DIGITS, _SUPERSCRIPTS = "0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻"
_RAISED = re.compile(f"{_UP}([^{_UP}{_DOWN}]*){_DOWN}|(?<=[\\d%])([{_SUPERSCRIPTS[:10]}]+)")
_NOTE_MARK = re.compile(r"(?:(?:\d{1,3}|[a-z]|[ivx]{2,4}|[*†‡§¶#]{1,3})(?:[,–)] ?|$)){1,9}|\[.*]|\(\w{1,2}\)")
_WHOLE_AMOUNT = re.compile(r"[$€£][ \xa0]?\d[\d,]*\.?$")
_LENGTH_UNIT = re.compile(r"(?:\b|\d)(?:[kcm]?m|ft|yd)$|\d ?(?:in|mi)$")
_POWER_BASE = re.compile(r"[×x*·] ?10$|(?<![\w'’.])[b-z]$")


def raised(text: str) -> str:
    """Marks text as raised, until `lowered` has the words around it."""
    return f"{_UP}{text}{_DOWN}"


def lowered(text: str) -> str:
    """Cents, fractions, powers and endings such as "st" are kept. The marks of notes are left out."""
    text = text.replace(_DOWN + _UP, "")

    def lower(match: re.Match[str]) -> str:
        written = match[1] or match[2] or ""
        mark = written.strip().translate(str.maketrans(_SUPERSCRIPTS[:10], _DIGITS[:10]))
        before = re.sub(f"[{_UP}{_DOWN}]", "", text[max(match.start() - 20, 0) : match.start()])
        space = " " if written[-1:].isspace() else ""
        if re.fullmatch(r"\d\d", mark) and _WHOLE_AMOUNT.search(before):
            return f"{'' if before.endswith('.') else '.'}{mark}{space}"
        if re.fullmatch(r"\d+[/⁄]\d+.?", mark + text[match.end() : match.end() + 2].rstrip(". ")):
            return f" {written}" if before[-1:].isdigit() else written
        is_power = _POWER_BASE.search(before) or (mark in ("2", "3") and _LENGTH_UNIT.search(before))
        if is_power and re.fullmatch(r"[-−]?\d+", mark):
            return mark.translate(str.maketrans(_DIGITS, _SUPERSCRIPTS)) + space
        if mark == "o" and before[-1:].isdigit():
            return "°" + space
        if _NOTE_MARK.fullmatch(mark):
            return " " if text[match.end() : match.end() + 1].isalnum() else space
        return f" {written}" if mark[:1].isdigit() and before[-1:].isdigit() else written

    return _RAISED.sub(lower, text).replace(_UP, "").replace(_DOWN, "")

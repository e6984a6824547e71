"""Labelled text: `LABEL: [what goes here]`, under any instructions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.headers import BULLET, as_text, label_in, unescaped
from halfbeat.skeleton.hints import list_of, slot_from_hint
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slips import LITERAL, check_labels
from halfbeat.skeleton.slots import MAX_DEPTH, MAX_SLOTS, Kind, Slot

_MARK = re.compile(r"\\.|[][]", re.S)
_BOX = re.compile(r"\[[ xX]\] \w")
_ENDS_LABEL = re.compile(r"[:：](?![/\d])|\?(?=\W{0,8}$)")
_LONGEST_LABEL = 12  # Words.


@dataclass(frozen=True)
class _Brackets:
    start: int
    end: int
    name: str
    top: int  # Where the line of its label starts.
    note: str = ""  # What stands between its label and it.
    bullet: str = ""  # What starts its line, if it is an item under its label.
    section: str = ""


def from_labelled(text: str) -> Skeleton:
    gaps = _named_apart(list(_gaps(text)), text)
    if not gaps:
        raise SkeletonError("The skeleton has no slots. Write one as LABEL: [what goes here].")
    check_labels(text)
    slots = []
    for gap in gaps:
        try:
            slot = slot_from_hint(gap.name, _hint(text[gap.start + 1 : gap.end - 1]))
        except SkeletonError as error:
            _fail(text, gap.start, str(error))
        slot = replace(slot, description=" ".join(filter(None, (gap.note, slot.description))))
        slots.append(list_of(slot) if gap.bullet and slot.kind is not Kind.LIST else slot)
    top = gaps[0].top
    starts, ends = [top, *(gap.end for gap in gaps)], [*(gap.start for gap in gaps), len(text)]
    fixed = [unescaped(text[start:end]) for start, end in zip(starts, ends, strict=True)]
    # A heading just above the first label belongs to the form, not to the instructions.
    above = text[:top].rstrip("\n").rpartition("\n")[2]
    if gaps[0].section and label_in(above) == gaps[0].section and above.startswith(("##", "**")):
        top = text.rindex(above, 0, top)
        fixed[0] = unescaped(text[top : gaps[0].start])
    notes = [line for part in fixed[1:] for line in part.split("\n")[1:] if _is_note(line, gaps)]
    instructions = "\n".join([unescaped(text[:top]).strip(), *notes]).strip()
    write = partial(_write, fixed, slots, [gap.bullet for gap in gaps])
    return Skeleton(tuple(slots), instructions, "text", write=write)


def _is_note(line: str, gaps: list[_Brackets]) -> bool:
    """A sentence between or under the slots, which no slot has taken as its description."""
    return line.endswith(".") and " " in line and not any(line.strip() in gap.note for gap in gaps)


def _hint(inside: str) -> str:
    return inside if "/" in inside else unescaped(inside)  # A pattern needs its backslashes.


def _write(fixed: list[str], slots: list[Slot], bullets: list[str], values: Values) -> str:
    names = [slot.name for slot in slots]
    parts = [fixed[0]]
    for slot, bullet, before, after in zip(slots, bullets, fixed, fixed[1:], strict=False):
        value = values[slot.name]
        if value is None:
            parts[-1] = parts[-1].rstrip("$€£¥₹")
        parts += [as_text(value, names, before, bullet), after.removeprefix("%") if value is None else after]
    return "".join(parts).rstrip()


def _fail(text: str, at: int, cause: str) -> NoReturn:
    raise SkeletonError.at(text.count("\n", 0, at) + 1, cause)


def _brackets(text: str) -> Iterator[tuple[int, int]]:
    depth, start, count = 0, 0, 0
    for mark in _MARK.finditer(text):
        if mark[0] == "[":
            if depth > MAX_DEPTH or (depth and "\n" in text[start : mark.start()]):
                break
            start, depth = start if depth else mark.start(), depth + 1
        elif mark[0] == "]" and not depth:
            _fail(text, mark.start(), "this ] closes nothing. Write \\] for a literal bracket")
        elif mark[0] == "]" and not (depth := depth - 1):
            boxed = _BOX.match(text, start) and text[max(start - 2, 0) : start] in ("- ", "* ")
            if boxed or LITERAL.match(text, start):
                continue
            if (count := count + 1) > MAX_SLOTS:
                _fail(text, start, f"there are more than {MAX_SLOTS} slots. Split the skeleton")
            yield start, mark.end()
    if depth:
        _fail(text, start, "this [ is never closed. Add ], or write \\[ for a literal bracket")


def _gaps(text: str) -> Iterator[_Brackets]:
    last = _Brackets(0, 0, "", 0)
    for start, end in _brackets(text):
        *above, before = text[last.end : start].split("\n")
        top = text.rfind("\n", 0, start) + 1
        starts_line = bool(above) or not last.end
        above = above[1:] if last.end else above
        headings = [label_in(line) for line in above if _is_label(line)]
        gap = _Brackets(start, end, "", top, section=headings[-1] if headings else last.section)
        bullet = before if starts_line and BULLET.fullmatch(before) else ""
        if colons := list(_ENDS_LABEL.finditer(before)):
            gap = replace(gap, name=label_in(before[: colons[-1].end()]))
        elif starts_line and (bullet or not re.search(r"\w", before)):
            gap = _under_label(gap, above, bullet, last)
        elif starts_line and re.search(r"(\*\*|__|[=|–—\t-]) *\W?$", before):
            gap = replace(gap, name=label_in(before))
        if not gap.name:  # Running text, as in "Dear [customer's name],".
            gap = replace(gap, name=label_in(re.split(r"[,;:(|]", text[start + 1 : end - 1])[0]))
        if not gap.name:
            _fail(text, start, "this slot has no label. Write LABEL: [what goes here]")
        yield (last := gap)


def _is_label(line: str) -> bool:
    marked = re.search(r"^\s*#+ |[:：?][*_\s]*$|^\s*(\*\*|__).*\1\s*$", line)
    return bool(marked and label_in(line)) and len(line.split()) <= _LONGEST_LABEL


def _under_label(gap: _Brackets, above: list[str], bullet: str, last: _Brackets) -> _Brackets:
    """A slot on a line of its own takes the label above it."""
    filled = [at for at, line in enumerate(above) if label_in(line)]
    if not filled:
        return replace(gap, name=last.name, bullet=bullet) if bullet and last.bullet else gap
    labels = [at for at in filled[-3:] if _is_label(above[at])]
    nearest = above[filled[-1]].strip()
    reads_as_label = nearest.isupper() or not (labels or nearest.endswith("."))
    if len(nearest.split()) <= _LONGEST_LABEL and reads_as_label:
        labels = filled
    if not labels:
        return gap
    lines = above[labels[-1] :]
    note = " ".join(unescaped(line.strip()) for line in lines[1:] if label_in(line))
    top = gap.top - sum(len(line) + 1 for line in lines)
    headings = [label_in(line) for line in above[: labels[-1]] if _is_label(line)]
    section = headings[-1] if headings else last.section
    return replace(gap, name=label_in(lines[0]), top=top, note=note, bullet=bullet, section=section)


def _named_apart(gaps: list[_Brackets], text: str) -> list[_Brackets]:
    """Bullets under one label are numbered, and a label used in two sections takes their headings."""
    uses, seen = Counter(gap.name for gap in gaps), Counter[str]()
    named: dict[str, _Brackets] = {}
    for gap in gaps:
        seen[gap.name] += 1
        sections = {other.section for other in gaps if other.name == gap.name}
        if uses[gap.name] > 1 and gap.bullet:
            gap = replace(gap, name=f"{gap.name} {seen[gap.name]}", bullet="")
        elif len(sections) > 1:
            gap = replace(gap, name=f"{gap.section} {gap.name}".strip())
        if gap.name.casefold() in named:
            _fail(text, gap.start, f"the label {gap.name} is used twice. Rename one")
        named[gap.name.casefold()] = gap
    return list(named.values())

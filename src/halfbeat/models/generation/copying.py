"""Values that are not composed: the model can only spell one of those that are legal."""

import re
from collections.abc import Iterable, Iterator, Mapping

from halfbeat.deadline import Deadline
from halfbeat.models.generation.branches import Branch, Decoding, logits_after
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.sampling import chances
from halfbeat.skeleton.slots import Kind, Scalar, Slot
from halfbeat.skeleton.values import read_value
from halfbeat.values.dates import day_first_in

# How a value starts in JSON, in lower case and up to any closing quotation mark.
Spellings = dict[bytes, Scalar | None]
ABSENT = b" null"
_TEXT_PARTS, _TYPED_PARTS = 30, 9  # The longest stretch, in words and marks.
_LONGEST_PIECE = 20
_PART = re.compile(r"[^\W_]+(?:(?<=\d)[.,:/]\d+)*|\S")  # Neither 48 nor 50 is a part of 48.50.


def spellings(slot: Slot, sources: Iterable[str], deadline: Deadline) -> Spellings:
    """Every legal value: a choice's options, or what stretches of the sources can be read as."""
    if slot.kind in (Kind.BOOLEAN, Kind.CHOICE):
        values = [option.value for option in slot.options] or [True, False]
        return {_spelled(value): value for value in reversed(values)}
    plain = slot.kind is Kind.TEXT and not slot.format
    found: Spellings = {}
    for source in sources:
        day_first = day_first_in(source)
        for stretch in _stretches(source, _TEXT_PARTS if slot.kind is Kind.TEXT else _TYPED_PARTS):
            deadline.check("The planner")
            if (value := read_value(slot, stretch, day_first=day_first)) is not None:
                found.setdefault(_spelled(value), value)
                if not plain:  # The model may quote a number, or copy a date as it stands.
                    found.setdefault(_spelled(stretch if isinstance(value, str) else str(value)), value)
    return found


def _stretches(source: str, most: int) -> Iterator[str]:
    parts = list(_PART.finditer(source))
    for at, first in enumerate(parts):
        yield from (source[first.start() : last.end()] for last in parts[at : at + most])


def _spelled(value: Scalar) -> bytes:
    if isinstance(value, str):
        return f' "{" ".join(value.split())}'.encode(errors="replace").lower()
    return f" {value}".removesuffix(".0").lower().encode()


def spell(
    tokens: ChatTokens, cue: Branch, legal: Mapping[bytes, Scalar | None], *, relative: bool
) -> Decoding[tuple[Scalar | None, float]]:
    """The value that the model spells after the cue, and its chance: among legal values if `relative`."""
    branch, chance = cue, 1.0
    while len(set(legal.values())) > 1 or branch == cue:
        odds = chances((yield from logits_after(branch)))
        starts = {rest[:size] for rest in legal for size in range(1, _LONGEST_PIECE)} & tokens.spelling.keys()
        weights = {start: float(odds[tokens.spelling[start]].sum()) for start in sorted(starts) if start}
        if b"" in legal:
            weights[b""] = float(odds[tokens.after_value].sum())
        if not weights:  # The vocabulary lacks a few bytes.
            break
        best = max(weights, key=weights.__getitem__)
        chance *= weights[best] / (sum(weights.values()) + 1e-30 if relative else 1)
        if not best:
            return legal[b""], chance
        branch += (max(tokens.spelling[best], key=lambda token: odds[token]),)
        legal = {rest[len(best) :]: value for rest, value in legal.items() if rest.startswith(best)}
    return next(iter(legal.values())), chance

"""The same example as other people would give it: other slots, bare names, a transcript's spelling."""

import itertools
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from halfbeat.lab.training.examples import Example, Span
from halfbeat.lab.training.worker_rows import spans_of
from halfbeat.models.worker.windows import needless_space
from halfbeat.skeleton.slots import Kind, Slot

Stretches = Sequence[tuple[int, int]]

MOST_SPOKEN_WORDS = 60
_UNSPOKEN = re.compile(r"[,.?!;:](?=\s|$)|[\"“”]")
_USERS_WORDS = re.compile(r"(?<=^User: ).+", re.MULTILINE)
_VAGUE_NAME = re.compile(r"(?i)answer|label|.{1,2}|.*\d")


def varied(example: Example, rng: random.Random) -> Example:
    slots = list(example.slots)
    if len(slots) > 1 and rng.random() < 0.25:
        slots = [slot for slot in slots if rng.random() < 0.7] or slots
    if rng.random() < 0.4:  # Not always: the order of a tool's parameters tells something.
        rng.shuffle(slots)
    bare = rng.random() < 0.25
    example = replace(example, slots=tuple(_reworded(slot, bare, rng) for slot in slots))
    example = _without(example, needless_space(example.source))
    whole = [(0, len(example.source))]
    # In a call, only the caller's turns come from a recogniser.
    spoken = [turn.span() for turn in _USERS_WORDS.finditer(example.source)]
    spoken = spoken or whole * (len(example.source.split()) <= MOST_SPOKEN_WORDS)
    if spoken and rng.random() < 0.15:
        marks = [mark.span() for stretch in spoken for mark in _UNSPOKEN.finditer(example.source, *stretch)]
        return _without(example, marks, lowered=spoken)
    return _without(example, [], lowered=whole) if rng.random() < 0.03 else example


def _reworded(slot: Slot, bare: bool, rng: random.Random) -> Slot:
    options = list(slot.options)
    if rng.random() < 0.5:
        rng.shuffle(options)
    # Without its description, a question or a statement to judge would be lost.
    needed = slot.kind is Kind.BOOLEAN or slot.description.endswith("?") or _VAGUE_NAME.fullmatch(slot.name)
    return replace(
        slot,
        description="" if bare and not needed else slot.description,
        options=tuple(options),
        fields=tuple(_reworded(part, bare, rng) for part in slot.fields),
        item=slot.item and _reworded(slot.item, bare, rng),
    )


def _without(example: Example, cuts: Stretches, lowered: Stretches = ()) -> Example:
    """The example with stretches of its source cut out, and its values moved to match."""
    source = example.source
    for start, end in lowered:
        if len(lower := source[start:end].lower()) == end - start:
            source = source[:start] + lower + source[end:]
    kept = [True] * len(source)
    for start, end in cuts:
        kept[start:end] = [False] * (end - start)
    moved = [0, *itertools.accumulate(kept)]
    return _moved(example, "".join(itertools.compress(source, kept)), moved)


def among(example: Example, before: str, after: str) -> Example:
    """The example in the middle of a longer source."""
    moved = range(len(before), len(before) + len(example.source) + 1)
    return _moved(example, before + example.source + after, moved)


def _moved(example: Example, changed: str, moved: Sequence[int]) -> Example:
    """`moved` has the place in `changed` of each place in the example's source."""

    def follow(slot: Slot, value: Any) -> Any:
        if value is None:
            return None
        if slot.item:
            return [follow(slot.item, item) for item in value]
        if slot.kind is Kind.OBJECT:
            return {part.name: follow(part, value.get(part.name)) for part in slot.fields}
        if isinstance(value, Span):
            return Span(moved[value.start], moved[value.end])
        if slot.kind in (Kind.CHOICE, Kind.BOOLEAN):
            return value
        span = spans_of(str(value), example.source)[0]
        return changed[moved[span.start] : moved[span.end]]

    values = {slot.name: follow(slot, example.values.get(slot.name)) for slot in example.slots}
    return replace(example, source=changed, values=values)

"""Examples as the model sees them: canvases with what each gap should hold, packed into sequences."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfbeat.lab.training.examples import Example, Span, Unusable
from halfbeat.models.worker.canvas import GROWN_WIDTH, ITEM, Address, Canvas, Gap, Vocabulary
from halfbeat.skeleton.slots import Kind, Slot

LENGTH = 768
HEAD, FIRST_TAIL, LATER_TAIL = range(3)
LATER_PASS_SHARE = 0.3


@dataclass(frozen=True)
class Pointing:
    """What the copy head should say for one gap. All are places in the row."""

    place: int
    targets: list[int]
    firsts: list[int]
    lasts: list[int]
    repeated: bool
    weight: float


@dataclass
class CanvasRow:
    """The fully masked canvas, then perhaps its tail again as a later pass would see it."""

    tokens: list[int]
    positions: list[int]
    parts: list[int]
    masked: list[tuple[int, int, float]] = field(default_factory=list)  # place, token, weight
    pointings: list[Pointing] = field(default_factory=list)


def leaves(slot: Slot, value: Any, address: Address) -> Iterator[tuple[Address, Any]]:
    """Each scalar under its field's address, and for each item of a list of objects its first span."""
    if value is None:
        return
    if slot.item:
        for item in value:
            inner = list(leaves(slot.item, item, (*address, ITEM)))
            if slot.item.kind in (Kind.OBJECT, Kind.LIST) and inner:
                if not all(isinstance(span, Span) for _, span in inner):
                    raise Unusable
                yield (*address, ITEM), min((span for _, span in inner), key=lambda span: span.start)
            yield from inner
    elif slot.kind is Kind.OBJECT:
        for part in slot.fields:
            yield from leaves(part, value.get(part.name), (*address, part.name))
    else:
        yield address, value


def spans_of(value: str, source: str) -> list[Span]:
    """Where a quoted value stands, as whole words if it ever does."""
    text = re.escape(value.strip())
    found = list(re.finditer(rf"(?<!\w){text}(?!\w)", source)) or list(re.finditer(text, source))
    if not found or not text:
        raise Unusable
    return [Span(*each.span()) for each in found]


def stretches_of(canvas: Canvas, gap: Gap, values: Sequence[Any]) -> list[tuple[int, int]]:
    """The first and last of the gap's targets that each value covers."""
    if options := [option.value for option in gap.field.options]:
        if any(value not in options for value in values):
            raise Unusable
        return [(options.index(value) + 1,) * 2 for value in values]
    lefts, rights = np.array(canvas.offsets).T
    return [
        (int(np.searchsorted(rights, span.start, "right")) + 1, int(np.searchsorted(lefts, span.end)))
        for value in values
        for span in (
            [value]
            if isinstance(value, Span)
            else spans_of(str(value), canvas.source)[: 1 if gap.field.repeated else None]
        )
    ]


def make_row(vocabulary: Vocabulary, example: Example, rng: random.Random) -> CanvasRow:
    canvas = Canvas(vocabulary, example.source, example.slots, example.instructions)
    if not canvas.gaps:
        raise Unusable
    values = defaultdict(list)
    for slot in example.slots:
        for address, value in leaves(slot, example.values.get(slot.name), (slot.name,)):
            values[address].append(value)
    stretches = [stretches_of(canvas, gap, values[gap.field.address]) for gap in canvas.gaps]
    fillings = [
        [
            gap.option_tokens[first - 1] if gap.option_tokens else canvas.head[first : last + 1]
            for first, last in found[: None if gap.field.repeated else 1]
        ]
        for gap, found in zip(canvas.gaps, stretches, strict=True)
    ]
    head = len(canvas.head)
    row = CanvasRow(list(canvas.head), list(range(head)), [HEAD] * head)

    def add_tail(part: int, weight: float) -> None:
        tail, places = canvas.tail()
        shift = len(row.tokens) - head
        for gap, place, found, filling in zip(canvas.gaps, places, stretches, fillings, strict=True):
            if vocabulary.mask not in gap.tokens:
                continue
            start = len(row.tokens) + place.start
            targets = [each + shift if each >= head else each for each in canvas.targets(gap, place)]
            ends = found or ([] if gap.field.repeated else [(0, 0)])
            firsts, lasts = ([targets[stretch[side]] for stretch in ends] for side in (0, 1))
            row.pointings.append(Pointing(start, targets, firsts, lasts, gap.field.repeated, weight))
            if not gap.field.repeated:
                wanted = canvas.shown(filling) + [vocabulary.blank] * GROWN_WIDTH
                row.masked += [
                    (start + i, wanted[i], weight / len(gap.tokens))
                    for i, token in enumerate(gap.tokens)
                    if token == vocabulary.mask
                ]
        row.tokens += tail
        row.positions += range(head, head + len(tail))
        row.parts += [part] * len(tail)

    # An example of many slots counts for more than one of a single slot, but not for as many.
    weight = len(canvas.gaps) ** -0.5
    add_tail(FIRST_TAIL, weight)
    if rng.random() < LATER_PASS_SHARE:
        settled_share = rng.uniform(0.3, 0.9)
        unsure = rng.choice(canvas.gaps)
        for gap, filling in zip(canvas.gaps, fillings, strict=True):
            gap.tokens = canvas.shown(filling)
            if not gap.field.repeated and (gap is unsure or rng.random() > settled_share):
                # How many are shown must not depend on the value's length, or it would give that away.
                known = gap.tokens[: rng.choice((0, 0, 0, 1, 2, 3))] if filling else []
                gap.tokens = known + [vocabulary.mask] * (GROWN_WIDTH - len(known))
        add_tail(LATER_TAIL, weight)
    return row


def packed(rows: Iterator[CanvasRow], count: int) -> dict[str, NDArray[Any]]:
    """`count` sequences of one length, each holding as many whole rows as fit."""
    sequences: list[list[CanvasRow]] = [[] for _ in range(count)]
    room, misses = np.full(count, LENGTH), 0
    while misses < count or not sequences[0]:  # An empty batch would have no loss to average.
        row = next(rows)
        if (fits := room >= len(row.tokens)).any():
            sequences[index := int(fits.argmax())].append(row)
            room[index] -= len(row.tokens)
        else:
            misses += 1
    most_gaps = max(sum(len(row.pointings) for row in sequence) for sequence in sequences)
    batch: dict[str, NDArray[Any]] = {
        **{name: np.zeros((count, LENGTH), np.int64) for name in ("tokens", "positions", "parts", "rows")},
        "wanted": np.zeros((count, LENGTH), np.int64),
        "token_weights": np.zeros((count, LENGTH), np.float32),
        "gaps": np.zeros((count, most_gaps), np.int64),
        "nothing": np.zeros((count, most_gaps), np.int64),
        "repeated": np.ones((count, most_gaps), bool),
        "gap_weights": np.zeros((count, most_gaps), np.float32),
        "targets": np.zeros((count, most_gaps, LENGTH), bool),
        "ends": np.zeros((count, most_gaps, 2, LENGTH), bool),
    }
    for index, sequence in enumerate(sequences):
        arrays = {name: array[index] for name, array in batch.items()}
        start = gap = 0
        for number, row in enumerate(sequence, 1):
            places = slice(start, start + len(row.tokens))
            arrays["tokens"][places], arrays["positions"][places] = row.tokens, row.positions
            arrays["parts"][places], arrays["rows"][places] = row.parts, number
            for place, token, weight in row.masked:
                arrays["wanted"][start + place], arrays["token_weights"][start + place] = token, weight
            for pointing in row.pointings:
                arrays["gaps"][gap], arrays["nothing"][gap] = start + pointing.place, start
                arrays["repeated"][gap], arrays["gap_weights"][gap] = pointing.repeated, pointing.weight
                arrays["targets"][gap, places][pointing.targets] = True
                arrays["ends"][gap, 0, places][pointing.firsts] = True
                arrays["ends"][gap, 1, places][pointing.lasts] = True
                gap += 1
            start = places.stop
    return batch

"""Filling slots from a source of any length: a canvas for each window and group of slots."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from halfbeat.deadline import Deadline
from halfbeat.errors import SkeletonError
from halfbeat.models.worker.assembly import Assembly
from halfbeat.models.worker.canvas import Address, Canvas, Gap, fields_of
from halfbeat.models.worker.denoise import denoise
from halfbeat.models.worker.guesses import Pick
from halfbeat.models.worker.modernbert import ModernBert
from halfbeat.models.worker.windows import windows
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.values import read_value
from halfbeat.values.dates import day_first_in

USUAL_TAIL_TOKENS = 400  # Slots past this go on a canvas of their own.
MOST_TAIL_TOKENS = 4_000


class Filling:
    def __init__(self, model: ModernBert, source: str, slots: Sequence[Slot], instructions: str) -> None:
        self._model, self._source, self._slots, self._instructions = model, source, slots, instructions
        self._picks: dict[Address, list[Pick]] = defaultdict(list)
        self.passes = self.read_tokens = 0

    def run(self, job: Job, most_passes: int, enough: float, deadline: Deadline) -> Iterator[Canvas]:
        """Gives the canvas in hand before its first pass and after each. A late pass is left out."""
        read = partial(read_value, day_first=day_first_in(self._source))
        groups = self._groups()
        for start, end in windows(self._model.vocabulary, self._source):
            for slots in groups:
                canvas = Canvas(self._model.vocabulary, self._source[start:end], slots, self._instructions)
                self.read_tokens += len(canvas.head) + len(canvas.tail()[0])
                yield canvas
                guesses = {}
                reader, started = self._model.reader(canvas, job), time.monotonic()
                for guesses in denoise(canvas, reader, read, most_passes, enough):  # noqa: B007
                    self.passes += 1
                    yield canvas
                    pass_ms = (time.monotonic() - started) * 1000
                    if pass_ms > deadline.ms_left:  # No pass takes longer than the last.
                        break
                    started = time.monotonic()
                for gap, guess in guesses.items():
                    self._keep(gap.field.address, guess.picks, start)

    def result(self) -> Assembly:
        return Assembly(self._slots, self._picks)

    def _groups(self) -> list[list[Slot]]:
        groups: list[list[Slot]] = []
        room = 0
        for slot in self._slots:
            gaps = [Gap(self._model.vocabulary, field) for field in fields_of([slot])]
            if (size := sum(len(gap.label) + len(gap.tokens) for gap in gaps)) > MOST_TAIL_TOKENS:
                raise SkeletonError(
                    f"The fields and options of {slot.name} pass the worker's {MOST_TAIL_TOKENS:,} tokens "
                    "for one slot. Give it fewer."
                )
            if not groups or size > room:
                groups.append([])
                room = USUAL_TAIL_TOKENS
            groups[-1].append(slot)
            room -= size
        return groups

    def _keep(self, address: Address, picks: Sequence[Pick], offset: int) -> None:
        """Of two readings of one option, or of one place where windows overlap, the likelier stays."""
        kept = self._picks[address]
        for pick in picks:
            if pick.span[1]:
                pick = replace(pick, span=(pick.span[0] + offset, pick.span[1] + offset))
            rivals = [each for each in kept if _clash(each, pick)]
            if all(pick.confidence > each.confidence for each in rivals):
                kept[:] = [*(each for each in kept if each not in rivals), pick]
        kept.sort(key=lambda pick: pick.span)


def _clash(one: Pick, other: Pick) -> bool:
    if not one.span[1]:
        return one.value == other.value
    return one.span[0] < other.span[1] and other.span[0] < one.span[1]

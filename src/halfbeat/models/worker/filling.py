"""Filling slots from a source of any length: a canvas for each window and group of slots."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from halfbeat.deadline import Deadline
from halfbeat.errors import SkeletonError
from halfbeat.models.worker import last_look
from halfbeat.models.worker.assembly import Assembly
from halfbeat.models.worker.canvas import Address, Canvas, Gap, Vocabulary, fields_of
from halfbeat.models.worker.denoise import MOST_PASSES, denoise
from halfbeat.models.worker.guesses import Guesser
from halfbeat.models.worker.lists import settled_lists
from halfbeat.models.worker.modernbert import ModernBert
from halfbeat.models.worker.picks import Guess, Pick, Unread
from halfbeat.models.worker.sharing import shared_out
from halfbeat.models.worker.windows import users_words, windows, without_shouting
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.layouts import holds_date
from halfbeat.skeleton.slots import Scalar, Slot
from halfbeat.skeleton.values import read_value
from halfbeat.values.dates import day_first_in, with_shared_year

# The weight of "no value". The model is shy of slots that it has not seen, but a dialogue is full of values
# that nobody chose. Set on the tuning splits.
ABSENCE, ABSENCE_IN_DIALOGUE = 0.2, 3.0
TRUST_IN_DIALOGUE = 0.85  # Its surest values are wrong that often, since it cannot tell what was agreed to.
USUAL_TAIL_TOKENS = 400  # Slots past this go on a canvas of their own.
MOST_TAIL_TOKENS = 4_000


class Filling:
    def __init__(self, model: ModernBert, source: str, slots: Sequence[Slot], instructions: str) -> None:
        self._model, self._source, self._slots, self._instructions = model, source, slots, instructions
        self._picks: dict[Address, list[Pick]] = defaultdict(list)
        self._unread: dict[Address, Unread] = {}
        self._day_first = day_first_in(source)
        self._users_words = users_words(source)
        self._absence = ABSENCE if self._users_words is None else ABSENCE_IN_DIALOGUE
        self.passes = self.read_tokens = 0

    def run(self, job: Job, most_passes: int, enough: float, deadline: Deadline) -> Iterator[Canvas]:
        """Gives the canvas in hand before its first pass and after each. A late pass is left out."""
        groups = slot_groups(self._model.vocabulary, self._slots)
        for start, end in windows(self._model.vocabulary, self._source):
            for slots in groups:
                yield (canvas := self._canvas(self._source[start:end], slots))
                guesses, started = {}, time.monotonic()
                for guesses in self._passes(canvas, job, most_passes, enough):  # noqa: B007
                    self.passes += 1
                    yield canvas
                    pass_ms = (time.monotonic() - started) * 1000
                    if pass_ms > deadline.ms_left:  # No pass takes longer than the last.
                        break
                    started = time.monotonic()
                for gap, guess in (guesses | settled_lists(canvas.source, guesses, self._read)).items():
                    self._keep(gap.field.address, guess, start)

    def result(self) -> Assembly:
        result = Assembly(self._slots, self._picks, self._unread)
        if self._users_words is not None:
            result.confidences = {path: TRUST_IN_DIALOGUE * each for path, each in result.confidences.items()}
        return result

    def _read(self, slot: Slot, text: str) -> Scalar | None:
        text = with_shared_year(text, self._source) if holds_date(slot) else text
        return read_value(slot, text, day_first=self._day_first)

    def _canvas(self, source: str, slots: Sequence[Slot]) -> Canvas:
        canvas = Canvas(self._model.vocabulary, source, slots, self._instructions, without_shouting(source))
        canvas.users_words = self._users_words
        self.read_tokens += len(canvas.head) + len(canvas.tail()[0])
        return canvas

    def _passes(self, canvas: Canvas, job: Job, most: int, enough: float) -> Iterator[dict[Gap, Guess]]:
        reader, guesses = self._model.reader(canvas, job, alone=True), {}
        for guesses in denoise(canvas, reader, self._read, min(most, MOST_PASSES - 1), enough, self._absence):
            yield guesses
        if most < MOST_PASSES or self._users_words is not None:
            return
        asked = last_look.asked_outright(canvas, reader, guesses)
        if pointers := asked | last_look.without_lean(self._model, job, guesses):
            guesser = Guesser(canvas, self._read)
            guesses |= {gap: guesser.guess(gap, scores, None) for gap, scores in pointers.items()}
            yield shared_out(canvas.source, guesses, self._absence)

    def _keep(self, address: Address, guess: Guess, offset: int) -> None:
        """Of two readings of one option, or of one place where windows overlap, the likelier stays."""
        kept = self._picks[address]
        if guess.unread and guess.unread.chance > self._unread.get(address, Unread("", 0)).chance:
            self._unread[address] = guess.unread
        for pick in guess.picks:
            if pick.span[1]:
                pick = replace(pick, span=(pick.span[0] + offset, pick.span[1] + offset))
            rivals = [each for each in kept if _clash(each, pick)]
            if all(pick.confidence > each.confidence for each in rivals):
                kept[:] = [*(each for each in kept if each not in rivals), pick]
        kept.sort(key=lambda pick: pick.span)


def slot_groups(vocabulary: Vocabulary, slots: Sequence[Slot]) -> list[list[Slot]]:
    """The slots of each canvas."""
    groups: list[list[Slot]] = []
    room = 0
    for slot in slots:
        gaps = [Gap(vocabulary, field) for field in fields_of([slot])]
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


def _clash(one: Pick, other: Pick) -> bool:
    if not one.span[1]:
        return one.value == other.value
    return one.span[0] < other.span[1] and other.span[0] < one.span[1]

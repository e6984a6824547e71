"""A skeleton filled by a model that writes: one shared prompt, and a branch of it for each slot."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from halfbeat.models.generation.branches import Branch, Decoding, logits_after, together
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.copying import ABSENT, spell, spellings
from halfbeat.models.generation.free_text import ParagraphWriter, usual_words
from halfbeat.models.generation.passes import Passes
from halfbeat.models.generation.prompts import as_json, label, shared, to_find, to_write
from halfbeat.models.generation.sampling import Sampler, chances
from halfbeat.models.interface import Draft, Filled, Request
from halfbeat.models.worker.canvas import Address, fields_of
from halfbeat.skeleton.dependencies import waves
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.values import conform, conform_all

MOST_TOGETHER = 16  # Branches take room in the window until their group is done.
USUAL_MOST_ITEMS = 20
LEAST_CHANCE = 0.1  # Below this the model had something in mind that the input does not hold.


class SlotWriting:
    """One request's use of the model named `name` for a skeleton."""

    def __init__(
        self, name: str, tokens: ChatTokens, passes: Passes, request: Request, skeleton: Skeleton
    ) -> None:
        self._name = name
        self._tokens, self._passes, self._request, self._skeleton = tokens, passes, request, skeleton
        self._sampler = Sampler(request.temperature, request.top_p, request.seed)
        sources = [message.text for message in request.messages]
        self._spellings = cache(partial(spellings, sources=sources, deadline=request.deadline))
        self._values: Values = {}
        self._confidences: dict[str, float] = {}
        self._facts, self._canvas_end = "", 0
        self.cut_short = False

    def run(self, at_once: int = MOST_TOGETHER) -> Generator[Draft, None, Filled]:
        request, shown = self._request, ""
        for _ in self._steps(at_once):
            if request.drafts and (draft := self._draft(self._values)) != shown:
                yield Draft(shown := draft)
            if self._passes.written_tokens >= (request.max_tokens or math.inf):
                self.cut_short = True
                break
        filled = self._filled()
        if request.drafts and (draft := self._draft(filled.values)) != shown:
            yield Draft(draft)
        return filled

    def whole(self) -> Filled:
        list(self._steps(MOST_TOGETHER))
        return self._filled()

    def _filled(self) -> Filled:
        values = conform_all(self._skeleton.slots, self._values)
        return Filled(values, self._confidences, dict.fromkeys(values, self._name))

    def _draft(self, values: Values) -> str:
        """A `name: value` line for each field, as the worker's drafts have."""
        fields = (field for field in fields_of(self._skeleton.slots) if not field.opens_items)
        return "\n".join(f"{field.name}: {'; '.join(_shown(values, field.address))}" for field in fields)

    def _steps(self, at_once: int) -> Iterator[None]:
        request = self._request
        for wave in waves(self._skeleton.slots, request.jointly):
            messages = shared(request.messages, self._skeleton.instructions, request.known | self._values)
            self._facts = "\n".join(message.text for message in messages)
            self._passes.read(self._tokens.unfinished(messages))
            for start in range(0, len(wave), at_once):
                self._canvas_end = 0
                decodings = [self._fill(slot) for slot in wave[start : start + at_once]]
                yield from self._passes.decode(together(decodings))

    def _fill(self, slot: Slot) -> Decoding[None]:
        show = partial(self._values.__setitem__, slot.name)
        if slot.written:
            cue = self._cue(to_write(slot), opening := f"{label(slot.name)}:")
            start = self._canvas_end if self._request.jointly else None
            if (
                start
            ):  # It is the next exchange of a conversation whose earlier replies are still being written.
                cue = self._tokens.next_turn("user", to_write(slot))
                cue += self._tokens.next_turn("assistant", opening)
            self._canvas_end += len(cue) + usual_words(slot)
            value = yield from self._write(slot, slot.name, cue, show, start)
        else:
            value = yield from self._field(slot, slot.name, "{")
        show(conform(slot, value))

    def _field(self, slot: Slot, path: str, start: str) -> Decoding[Any]:
        """Outside lists, each field is asked for by itself. `start` is the JSON that leads to it."""
        start += f"{as_json(slot.name)}:"
        if slot.kind is not Kind.OBJECT:
            return (yield from self._value(slot, path, to_find(slot), start))
        fields = [self._field(field, f"{path}.{field.name}", start + " {") for field in slot.fields]
        return dict(zip((field.name for field in slot.fields), (yield from together(fields)), strict=True))

    def _value(self, slot: Slot, path: str, asked: str, start: str) -> Decoding[Any]:
        if slot.kind is Kind.LIST:
            return (yield from self._list(slot, path, asked, start))
        if slot.kind is Kind.OBJECT:  # Of a list, where only the fields before it say which item is meant.
            found: Values = {}
            for field in slot.fields:
                lead = f"{start} {as_json(found | {field.name: 0}).removesuffix(' 0}')}"
                found[field.name] = yield from self._value(field, f"{path}.{field.name}", asked, lead)
            return found
        if slot.written:
            return (yield from self._write(slot, path, self._cue(asked, start + ' "'), lambda _: None))
        chosen = slot.kind in (Kind.CHOICE, Kind.BOOLEAN)
        # How text is read does not depend on its slot's name, so such slots share the work.
        legal = self._spellings(replace(slot, name="", description="") if slot.kind is Kind.TEXT else slot)
        legal = legal if chosen and slot.required else legal | {ABSENT: None}
        value, chance = yield from spell(self._tokens, self._cue(asked, start), legal, relative=chosen)
        if value is None or (chance < LEAST_CHANCE and not chosen):
            return None
        self._confidences[path] = min(chance, 1.0)
        return value

    def _write(
        self, slot: Slot, path: str, cue: Branch, show: Callable[[str], None], start: int | None = None
    ) -> Decoding[str]:
        facts = f"{self._facts}\n{slot.description}"
        ending = yield from ParagraphWriter(self._tokens, self._sampler, slot, cue, facts, start).write(show)
        self._confidences[path] = ending.confidence
        return ending.text

    def _list(self, slot: Slot, path: str, asked: str, start: str) -> Decoding[list[Any]]:
        assert slot.item
        most = max(USUAL_MOST_ITEMS, slot.count.least) if slot.count.most is None else slot.count.most
        items: list[Any] = []
        lead = f"{start} ["
        while len(items) < most:
            place = f"{path}.{len(items)}"
            item = conform(slot.item, (yield from self._value(slot.item, place, asked, lead)))
            if item is None or item in items:  # A model this small repeats itself when it has run out.
                for key in [key for key in self._confidences if f"{key}.".startswith(f"{place}.")]:
                    del self._confidences[key]
                break
            items.append(item)
            lead += f" {as_json(item)}"
            if slot.count.least <= len(items) < most and not (yield from self._goes_on(asked, lead)):
                break
            lead += ","
        return items

    def _goes_on(self, asked: str, start: str) -> Decoding[bool]:
        """Whether a comma follows a list's item. It is one token with the marks that close the item."""
        spelling = self._tokens.spelling
        marks = next(m for m in ('"}', '"', "}", "") if start.endswith(m) and f"{m},".encode() in spelling)
        odds = chances((yield from logits_after(self._cue(asked, start.removesuffix(marks)))))
        return bool(odds[spelling[f"{marks},".encode()]].sum() > odds[self._tokens.after_value].sum() / 2)

    def _cue(self, asked: str, start: str) -> Branch:
        return *self._tokens.encode(f"\n\n{asked}"), *self._tokens.next_turn("assistant", start)


def _shown(value: Any, address: Address) -> list[str]:
    """The text of each value at an address, which inside a list is one for each item."""
    if isinstance(value, list):
        return [text for item in value for text in _shown(item, address[1:])]
    if isinstance(value, dict):
        return _shown(value.get(address[0]), address[1:]) if address else []
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    return [] if value is None else [" ".join(str(value).split())]

"""Has the worker read a turn for the tools: which it asks for, and the values that it gives or picks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from halfbeat.dialogue.agenda import Task
from halfbeat.dialogue.meaning import ToolMention
from halfbeat.dialogue.offers import offered_items
from halfbeat.dialogue.spelling import spelled_name
from halfbeat.dialogue.state import ReplyContext
from halfbeat.models.worker.backend import Worker
from halfbeat.models.worker.turn_skeleton import CALLER, MOST_AGENT_WORDS, PLACES, TurnReading, turn_source
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Kind, Scalar, Slot
from halfbeat.skeleton.values import conform
from halfbeat.tools import results
from halfbeat.tools.choices import Said, said_in
from halfbeat.tools.spoken_values import detail_of, form_of, spoken_value
from halfbeat.tools.tool import AgentTool
from halfbeat.tools.wording import parsed, value_in_words
from halfbeat.values.dictation import spelled_words

# These are chances. They were chosen from a few examples, and not tuned on a split.
LEAST_REQUEST, LEAST_NAME = 0.5, 0.7
LEAST_BESIDE_DOCUMENTS, LEAST_WITH_NO_OTHER_WAY = 0.8, 0.1
LEAST_PERSON = 0.8  # A false one ends our part in the call.
LEAST_HANDOFF = 0.3  # A needless one costs little, since the next agent takes the same turn.
LEAST_UNSAID_CHOICE = 0.9  # For an optional one, beside others that were said in their own words.
NO_DESCRIPTION = (
    "agrees",
    "refuses",
    "abandons",
    "unsure",
    "person",
    "repeat",
    "hold",
    "nothing",
    "goodbye",
    "acknowledges",
)


class ToolTurn:
    """The first pass has the slots of the task in hand. Each new request takes one more, for its own."""

    def __init__(
        self,
        worker: Worker,
        context: ReplyContext,
        tools: Mapping[str, AgentTool],
        has_documents: bool,
        job: Job,
    ) -> None:
        self._worker, self._context, self._has_documents, self._job = worker, context, has_documents, job
        self._tools = {name: tool for name, tool in tools.items() if tool.fillable}
        past, self._today = context.past, context.settings.now().date()
        self._task = next((task for task in past.agenda.tasks[:1] if task.tool in self._tools), None)
        self._source = turn_source(past.question, past.last_words, "" if self._task else past.previous_turn)
        self._own_words = self._source.rfind("User: ")
        self._before = self._task.values if self._task else {}
        task, self.confidence, self._is_only_spelling = self._task, 1.0, False
        slots = self._tools[task.tool].skeleton.slots if task else ()
        asked = task.asked if task and task.awaits == "argument" else ""
        self.reading = self._read([*self._tools.values()], [CALLER, *slots], task.tool if task else "", asked)

    @property
    def caller(self) -> str:
        is_sure = self.reading.values.confidences[CALLER.name] >= LEAST_NAME
        is_theirs = self.reading.spans.get(CALLER.name, (0,))[0] >= self._own_words
        return (is_sure and is_theirs and self.reading.values.values[CALLER.name]) or ""

    def about_task(self) -> ToolMention | None:
        if not self._task:
            return None
        tool = self._tools[self._task.tool]
        # A choice that is only asked about, or is another request's, is not chosen.
        is_elsewhere = self.reading.kinds["asks"] >= 0.5 or {*self._requested()} - {tool.name}
        said = said_in("" if is_elsewhere else self._context.question, tool.skeleton.slots)
        mention = self._mention(tool, self.reading, said, self._task)
        if spelled := spelled_name(self._context.question, tool, self._task, mention):
            self._is_only_spelling = True
            return spelled
        prose = {slot.name for slot in tool.skeleton.slots if form_of(slot) == "prose"}
        if is_elsewhere:  # Any words would pass for a description.
            return replace(
                mention, said={name: each for name, each in mention.said.items() if name not in prose}
            )
        is_asked = self._task.awaits == "argument" and self._task.asked in prose
        if is_asked and not mention.said and max(self.reading.kinds[kind] for kind in NO_DESCRIPTION) < 0.5:
            return replace(mention, said={self._task.asked: self._context.question})
        return mention

    def requests(self) -> tuple[ToolMention, ...]:
        if self._is_only_spelling:
            return ()
        self._before = {}
        names = [name for name in self._requested() if not (self._task and name == self._task.tool)]
        return tuple(self._request(self._tools[name], len(names) == 1) for name in names)

    def _requested(self) -> list[str]:
        names: list[str] = []
        for chances in self.reading.requests:
            name = max(chances, key=chances.__getitem__)
            if sum(chances.values()) < (LEAST_REQUEST if names else self._least(name)) or name in names:
                break
            self.confidence = min(self.confidence, chances[name])
            names.append(name)
        return names

    def _least(self, tool: str) -> float:
        """The chance that a first request needs, which depends on what else could meet the turn."""
        kinds = self.reading.kinds
        if self._context.options.tool_choice == "required" and not self._task:
            return 0
        if self._tools[tool].other_agent:
            return LEAST_HANDOFF
        if kinds["asks"] < 0.5:
            # A client may offer a tool that ends the call. It takes nothing.
            may_end = kinds["goodbye"] >= 0.9 and not (
                self._tools[tool].function or self._tools[tool].skeleton.slots
            )
            return LEAST_WITH_NO_OTHER_WAY if kinds["person"] >= LEAST_PERSON or may_end else LEAST_REQUEST
        if self._has_documents:
            return LEAST_BESIDE_DOCUMENTS
        return LEAST_WITH_NO_OTHER_WAY if self._tools[tool].is_look_up else LEAST_REQUEST

    def _request(self, tool: AgentTool, is_alone: bool) -> ToolMention:
        said = said_in(self._context.question if is_alone else "", tool.skeleton.slots)
        unsaid = [slot for slot in tool.skeleton.slots if slot.name not in {*said.values, *said.ruled_out}]
        if not unsaid or (said.is_all and said.values and all(slot.options for slot in unsaid)):
            unsaid = []
        reading = self._read(None, unsaid, tool.instructions) if unsaid else None
        return self._mention(tool, reading, said, Task(tool.name))

    def _read(
        self,
        tools: Sequence[AgentTool] | None,
        slots: Sequence[Slot],
        instructions: str,
        asked: str = "",
        source: str = "",
    ) -> TurnReading:
        """Any value may be absent, but the one that was asked for is expected."""
        slots = [
            replace(slot, required=slot.name == asked and slot.kind is not Kind.BOOLEAN) for slot in slots
        ]
        source = source or self._source
        return self._worker.understand(source, self._job, tools, slots, instructions, self._value)

    def _value(self, slot: Slot, text: str) -> Scalar | None:
        before = (
            self._context.past.agenda.known.get("name") if slot == CALLER else self._before.get(slot.name)
        )
        settings = self._context.settings
        return spoken_value(slot, text, self._today, settings.day_first, before, settings.now().tzinfo)

    def _mention(self, tool: AgentTool, reading: TurnReading | None, said: Said, task: Task) -> ToolMention:
        values: Values = {}
        spelled: dict[str, str] = {}
        spans, items = reading.spans if reading else {}, self._items(tool, task)
        for slot in tool.skeleton.slots if reading else ():
            assert reading
            value = conform(replace(slot, required=False), reading.values.values.get(slot.name))
            if value and form_of(slot) == "name" and (whole := self._with_spelling(slot.name, reading)):
                value, letters = self._value(slot, whole) or value, spelled_words(whole)
                spelled[slot.name] = " ".join(letters) if {*letters} <= {*str(value).split()} else str(value)
            confidence = reading.values.confidences.get(slot.name, 1.0)
            # "A medium roast" gives no size.
            is_borrowed = any(str(value) in str(each).split() for each in said.values.values())
            is_unsure = confidence < LEAST_UNSAID_CHOICE or is_borrowed
            is_doubted = slot.options and said.values and not slot.required and is_unsure
            if value in (None, [], {}) or is_doubted or slot.name in {*said.ruled_out, *said.values}:
                continue
            start = spans.get(slot.name, (self._own_words,))[0]
            if start >= self._own_words or self._is_accepted(slot.name, start, task, items):
                values[slot.name], self.confidence = value, min(self.confidence, confidence)
        values = self._one_each(values, reading, task) | said.values
        texts = {
            name: self._source[slice(*spans[name])] if name in spans else str(values[name]) for name in values
        }
        wrong = reading.wrong - values.keys() if reading and task.given else frozenset()
        spelled = {name: words for name, words in spelled.items() if name in values}
        return ToolMention(tool.name, values, self._picked(tool, items, values, texts, task), wrong, spelled)

    def _one_each(self, values: Values, reading: TurnReading | None, task: Task) -> Values:
        """The words that answer a question are no other argument's value too."""
        if not reading or task.awaits != "argument" or task.asked not in values.keys() & reading.spans.keys():
            return values
        taken = reading.spans[task.asked]
        return {
            name: each
            for name, each in values.items()
            if name == task.asked or reading.spans.get(name) != taken
        }

    def _with_spelling(self, name: str, reading: TurnReading) -> str:
        """A name and any letters that follow it, which the worker may stop short of."""
        start, end = reading.spans[name]
        starts = (at for other, (at, _) in reading.spans.items() if reading.values.values.get(other))
        limit = min((at for at in starts if at >= end), default=len(self._source))
        own, rest = self._source[start:end], self._source[end:limit]
        if start < self._own_words or not spelled_words(own + rest):
            return ""
        return own + rest if spelled_words(own) else f"{own}, {rest.lstrip(' ,.')}"

    def _is_accepted(self, name: str, start: int, task: Task, items: Sequence[Any]) -> bool:
        """The agent's question or read-back gives no value, nor does a choice or a refused offer."""
        if len({str(item.get(name)) for item in items if isinstance(item, dict)}) > 1:
            return False
        last = self._context.past.last
        if task.awaits != "nothing" and not (last.tells or last.answer):
            return False
        is_read_back = task.awaits == "yes" and start >= self._source.rfind(task.read_back[:20])
        return not is_read_back and self.reading.kinds["refuses"] < 0.5

    def _items(self, tool: AgentTool, task: Task) -> list[Any]:
        """What another tool's latest result offers. Sentences take a pass, so only a lack has them read."""
        past = self._context.past
        last, result = past.latest_result
        if not last or last.name == tool.name:
            return []
        if not isinstance(parsed(result), str):
            return results.items_of(result)
        slots = [
            slot
            for slot in tool.skeleton.slots
            if not (slot.item or slot.fields or detail_of(slot.name) or form_of(slot) == "prose")
        ]
        lacking = (each for each in slots if each.name not in task.given)
        if task.awaits == "yes" or not any(each.required or last.id in past.last.tells for each in lacking):
            return []
        source = turn_source(" ".join(result.split()[:MOST_AGENT_WORDS]))
        return offered_items(slots, lambda some: self._read(None, some, tool.instructions, "", source).values)

    def _picked(
        self, tool: AgentTool, items: Sequence[Any], values: Values, texts: Mapping[str, str], task: Task
    ) -> Values:
        """From the item of the last result that the turn names, gives the place of, or accepts."""
        slots, kinds = tool.skeleton.slots, self.reading.kinds
        last, _ = self._context.past.latest_result
        if not (items and last):
            return {}
        is_new = not self._task or self._task.tool != tool.name
        is_just_told = last.id in self._context.past.last.tells and task.awaits != "yes"
        item = results.item_named(items, [*texts.values(), self._context.question * is_new], self._today)
        place = max(PLACES, key=kinds.__getitem__)
        at = len(items) - 1 if place == "last" else PLACES.index(place)
        if is_by_place := sum(kinds[each] for each in PLACES) >= 0.5 and at < len(items):
            item = items[at]
        elif len(items) == 1 and isinstance(items[0], dict) and is_just_told:
            is_other = any(items[0].get(name, value) != value for name, value in values.items())
            is_read_back = is_new and tool.needs_a_yes(self._context.settings.call)
            if (is_read_back or kinds["agrees"] >= 0.5) and kinds["refuses"] < 0.5 and not is_other:
                item = items[0]
        if item is None or isinstance(item, dict):
            # "The 3:30, but on Saturday" keeps its own day.
            own = [
                name for name, text in texts.items() if results.item_named(items, [text], self._today) is None
            ]
            free = (slot for slot in slots if slot.name not in own or form_of(slot) == "code")
            return results.fields_for(free, item or {})
        names = [
            name for name, text in texts.items() if results.item_named(items, [text], self._today) is not None
        ]
        if is_by_place or (is_new and kinds["refuses"] < 0.5):  # The worker may have given it to no argument.
            lacking = (path.partition(".")[0] for path in task.given_also(dict(texts), "said").lacking(tool))
            names += [name for name in lacking if not detail_of(name) and name not in last.arguments]
        fitting = (
            (name, self._as_value(slot, item)) for name in names for slot in slots if slot.name == name
        )
        return dict([*((name, value) for name, value in fitting if value is not None)][:1])

    def _as_value(self, slot: Slot, item: Any) -> Any:
        """As the tool wrote it, if the slot takes that."""
        value = conform(slot, item)
        return self._value(slot, value_in_words(item, self._today)) if value is None else value

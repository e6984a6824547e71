"""Which tool the caller's words call for, and with what: plain choices first, then the worker."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from halfbeat.dialogue.state import DialogueState
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Effort, Filled, Message, Request, gather
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Kind, Slot, words_of
from halfbeat.skeleton.tools import choice_of
from halfbeat.skeleton.values import conform
from halfbeat.tools.choices import said_in
from halfbeat.tools.tool import AgentTool
from halfbeat.values.days import with_whole_dates

MOST_EARLIER_MESSAGES, MOST_EARLIER_CHARACTERS = 8, 900
LEAST_UNSAID_CHOICE = 0.9  # Confidence, for a choice that was not said in its own words and may be absent.
# Who the caller is holds for the whole call. What they asked for last time does not.
_IDENTITY = re.compile(
    r"(?:(?:first|last|full|customer|user|caller|guest|member) )?"
    r"(?:name|email(?: address)?|phone(?: number)?)"
    r"|(?:customer|user|account|member) (?:id|number)"
)


@dataclass(frozen=True)
class FoundArguments:
    values: Values
    confidence: float = 1.0  # Of the least sure of them.


class Arguments:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def plainly_asked_for(self, text: str, tools: Sequence[AgentTool]) -> AgentTool | None:
        """The one tool whose required choices the words name, if they leave little doubt that it is meant."""
        fitting = [
            tool
            for tool in tools
            if (said := said_in(text, tool.skeleton.slots)).is_all
            and len(said.values) > 1
            and not missing(tool.skeleton.slots, said.values)
        ]
        return fitting[0] if len(fitting) == 1 else None

    def tool_for(
        self, past: DialogueState, tools: Sequence[AgentTool], required: bool, job: Job
    ) -> tuple[AgentTool | None, float]:
        """The worker's choice, which may be none, and its confidence."""
        slot = replace(choice_of(tools), required=required)
        # Words that did not answer a pending call's question are a new request, and stand alone.
        latest = [] if past.last.pending else past.messages[-2:]
        asked = latest if latest and latest[-1].text.endswith("?") else []
        filled = self._fill(Skeleton((slot,)), _dialogue(asked, past.question), job, "instant")
        tool = next((tool for tool in tools if tool.name == filled.values[slot.name]), None)
        return tool, filled.confidences[slot.name]

    def of_request(self, tool: AgentTool, past: DialogueState, job: Job) -> FoundArguments:
        """From the caller's last words. Only a required one that they lack is looked for further back."""
        guess = self.in_words(tool, tool.skeleton.slots, past.question, [], job)
        values = {**self._known_of_caller(tool, past), **guess.values}
        absent = {path.partition(".")[0] for path in missing(tool.skeleton.slots, values)}
        if absent and (earlier := _since_last_call(past)):
            slots = [slot for slot in tool.skeleton.slots if slot.name in absent]
            more = self.in_words(tool, slots, past.question, earlier, job)
            return FoundArguments({**values, **more.values}, min(guess.confidence, more.confidence))
        return FoundArguments(values, guess.confidence)

    def in_words(
        self, tool: AgentTool, slots: Sequence[Slot], text: str, earlier: Sequence[Message], job: Job
    ) -> FoundArguments:
        """The values that are there. Even a required one may be absent, since the caller can be asked."""
        said = said_in(text, slots)
        unsaid = [slot for slot in slots if slot.name not in said.values and slot.name not in said.ruled_out]
        if not unsaid or (
            said.is_all and said.values and not earlier and all(slot.options for slot in unsaid)
        ):
            return FoundArguments(said.values)
        source = _dialogue(earlier, text)
        if any(slot.kind is Kind.DATE or slot.format == "date-time" for slot in unsaid):
            source = [replace(each, text=with_whole_dates(each.text, date.today())) for each in source]
        optional = tuple(replace(slot, required=False) for slot in unsaid)
        filled = self._fill(Skeleton(optional, tool.instructions), source, job)
        sureness = {
            slot.name: confidence
            for slot in unsaid
            if filled.values.get(slot.name) is not None
            and (confidence := filled.confidences.get(slot.name, 1.0))
            >= (
                LEAST_UNSAID_CHOICE
                if slot.options and (earlier or (said.values and not slot.required))
                else 0
            )
        }
        values = {name: filled.values[name] for name in sureness}
        return FoundArguments({**values, **said.values}, min(sureness.values(), default=1.0))

    def _known_of_caller(self, tool: AgentTool, past: DialogueState) -> Values:
        slots = {
            slot.name: slot
            for slot in tool.skeleton.slots
            if slot.required and _IDENTITY.fullmatch(" ".join(words_of(slot.name)))
        }
        return {
            name: value
            for call in past.calls
            for name, given in call.arguments.items()
            if name in slots and (value := conform(slots[name], given)) is not None
        }

    def _fill(
        self, skeleton: Skeleton, source: Sequence[Message], job: Job, effort: Effort | None = None
    ) -> Filled:
        filled = gather(
            self._catalog.worker.stream(Request(tuple(source), skeleton, effort=effort, job=job))
        ).filled
        assert filled
        return filled


def _dialogue(earlier: Sequence[Message], text: str) -> list[Message]:
    spoken = [each for each in earlier if each.role in ("user", "assistant") and each.text]
    return [*spoken, Message("user", text)]


def _since_last_call(past: DialogueState) -> list[Message]:
    """The worker's time grows with what it reads, so only the latest messages."""
    kept: list[Message] = []
    for message in reversed(past.messages[-MOST_EARLIER_MESSAGES:]):
        if (
            message.role == "tool"
            or sum(len(each.text) for each in (*kept, message)) > MOST_EARLIER_CHARACTERS
        ):
            break
        kept.insert(0, message)
    return kept

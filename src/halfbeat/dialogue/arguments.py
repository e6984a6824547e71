"""What a call gives to the choice of a tool and its arguments: the latest words, and who the caller is."""

import re
from collections.abc import Generator, Sequence
from datetime import date
from typing import TypeVar

from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.models.interface import Draft, Message, Request
from halfbeat.models.worker.backend import Worker, WorkerTask
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Slot, words_of
from halfbeat.skeleton.tools import Tool
from halfbeat.skeleton.values import conform
from halfbeat.tools.filling import choose_tool, fill_arguments

Result = TypeVar("Result")
MOST_EARLIER_MESSAGES, MOST_EARLIER_CHARACTERS = 8, 900
# Who the caller is holds for the whole call. What they asked for last time does not.
_IDENTITY = re.compile(
    r"(?:(?:first|last|full|customer|user|caller|guest|member) )?"
    r"(?:name|email(?: address)?|phone(?: number)?)"
    r"|(?:customer|user|account|member) (?:id|number)"
)


def tool_for(worker: Worker, request: Request, past: DialogueState) -> tuple[Tool | None, float]:
    # Words that did not answer a pending call's question are a new request, and stand alone.
    latest = [] if past.last.pending else past.messages[-2:]
    asked = latest if latest and latest[-1].text.endswith("?") else []
    return _result(choose_tool(WorkerTask(worker, request), _dialogue(asked, past.question)))


def of_request(worker: Worker, tool: Tool, context: ReplyContext, job: Job) -> tuple[Values, float]:
    """From the caller's last words. Only a required one that they lack is looked for further back."""
    past, today = context.past, context.settings.now().date()
    values, confidence = of_words(worker, tool, tool.skeleton.slots, _dialogue([], past.question), today, job)
    values = _known_of_caller(tool, past) | values
    absent = {path.partition(".")[0] for path in missing(tool.skeleton.slots, values)}
    if absent and (earlier := _since_last_call(past)):
        slots = [slot for slot in tool.skeleton.slots if slot.name in absent]
        more, least = of_words(worker, tool, slots, _dialogue(earlier, past.question), today, job)
        return values | more, min(confidence, least)
    return values, confidence


def of_words(
    worker: Worker, tool: Tool, slots: Sequence[Slot], messages: Sequence[Message], today: date, job: Job
) -> tuple[Values, float]:
    task = WorkerTask(worker, Request(tuple(messages), tools=(tool,), job=job))
    return _result(fill_arguments(task, messages, tool, slots, spoken_on=today))


def _known_of_caller(tool: Tool, past: DialogueState) -> Values:
    return {
        slot.name: value
        for call in past.calls
        for slot in tool.skeleton.slots
        if slot.required and _IDENTITY.fullmatch(" ".join(words_of(slot.name)))
        if (value := conform(slot, call.arguments.get(slot.name))) is not None
    }


def _result(steps: Generator[Draft, None, Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


def _dialogue(earlier: Sequence[Message], text: str) -> list[Message]:
    spoken = [each for each in earlier if each.role in ("user", "assistant") and each.text]
    return [*spoken, Message("user", text)]


def _since_last_call(past: DialogueState) -> list[Message]:
    """The worker's time grows with what it reads, so only the latest messages."""
    kept: list[Message] = []
    for message in reversed(past.messages[-MOST_EARLIER_MESSAGES:]):
        characters = sum(len(each.text) for each in (*kept, message))
        if message.role == "tool" or characters > MOST_EARLIER_CHARACTERS:
            break
        kept.insert(0, message)
    return kept

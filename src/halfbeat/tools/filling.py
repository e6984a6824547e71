"""Choosing a tool and filling its arguments from messages: plainly said choices first, then the worker."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from halfbeat.models.interface import Draft, Message
from halfbeat.models.worker.backend import WorkerTask
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.tools import Tool, choice_of
from halfbeat.tools.choices import said_in

MOST_MATCHED_CHARACTERS = 2_000


def choose_tool(
    task: WorkerTask, messages: Sequence[Message]
) -> Generator[Draft, None, tuple[Tool | None, float]]:
    """Which of the task's tools is asked for, if any, and how sure that is."""
    tools, required = task.request.tools, task.request.tool_required
    plain = [
        tool
        for tool in tools
        if (said := said_in(_last_words(messages), tool.skeleton.slots)).is_all
        and len(said.values) > 1
        and not missing(tool.skeleton.slots, said.values)
    ]
    if len(fitting := plain or (tools if required else ())) == 1:
        return fitting[0], 1.0
    filled = yield from task.fill(messages, [slot := replace(choice_of(tools), required=required)])
    return {tool.name: tool for tool in tools}.get(filled.values[slot.name]), filled.confidences[slot.name]


def fill_arguments(
    task: WorkerTask, messages: Sequence[Message], tool: Tool, slots: Sequence[Slot]
) -> Generator[Draft, None, Values]:
    if not slots:
        return {}
    filled = yield from task.fill(messages, slots, tool.instructions)
    return {slot.name: value for slot in slots if (value := filled.values[slot.name]) is not None}


def _last_words(messages: Sequence[Message]) -> str:
    return next((each.text[-MOST_MATCHED_CHARACTERS:] for each in messages[::-1] if each.role == "user"), "")

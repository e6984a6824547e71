"""Choosing a tool and filling its arguments from messages: plainly said choices first, then the worker."""

import math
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
MOST_AT_ONCE = 12


def choose_tool(
    task: WorkerTask, messages: Sequence[Message]
) -> Generator[Draft, None, tuple[Tool | None, float]]:
    """Which of the task's tools is asked for, if any, and how sure that is."""
    tools, required = [tool for tool in task.request.tools if tool.fillable], task.request.tool_required
    if not tools:
        return None, 1.0
    plain = [
        tool
        for tool in tools
        if (said := said_in(_last_words(messages), tool.skeleton.slots)).is_all
        and len(said.values) > 1
        and not missing(tool.skeleton.slots, said.values)
    ]
    if len(fitting := plain or (tools if required else ())) == 1:
        return fitting[0], 1.0
    while len(groups := _in_groups(tools)) > 1:  # The likeliest of each group goes on to the next round.
        tools = []
        for group in groups:
            best, _ = yield from _chosen(task, messages, group, required=False)
            tools += [best] if best else []
        tools = tools or (groups[0] if required else [])
    return (yield from _chosen(task, messages, tools, required)) if tools else (None, 1.0)


def _in_groups(tools: Sequence[Tool]) -> list[Sequence[Tool]]:
    """Of even size. The worker was trained to choose among a few."""
    count = math.ceil(len(tools) / MOST_AT_ONCE)
    return [tools[at::count] for at in range(count)]


def _chosen(
    task: WorkerTask, messages: Sequence[Message], tools: Sequence[Tool], required: bool
) -> Generator[Draft, None, tuple[Tool | None, float]]:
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

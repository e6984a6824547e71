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
# Set on the tuning splits.
RECENT_TURNS, SURE_OF_RECENT = 4, 0.8
SURE_OF_TOOL, SURE_OF_NONE, SURE_OF_ARGUMENT = 0.8, 0.92, 0.98


def choose_tool(
    task: WorkerTask, messages: Sequence[Message], required: bool = False
) -> Generator[Draft, None, tuple[Tool | None, float]]:
    """Which of the task's tools is asked for, if any, and how sure that is."""
    tools = [tool for tool in task.request.tools if tool.fillable]
    required = required or task.request.tool_required
    if not tools:
        return None, 1.0
    plain = [
        tool
        for tool in tools
        if (said := said_in(_last_words(messages), tool.skeleton.slots)).is_all
        and len(said.values) > 1
        and not missing(tool.skeleton.slots, said.values)
    ]
    if len(fitting := plain or (tools if required else [])) == 1:
        return fitting[0], 1.0
    turns = [message for message in messages if message.text and message.role != "system"]
    if len(turns) > RECENT_TURNS:  # In a whole dialogue, the worker favours what was asked for first.
        tool, chance = yield from _among(task, turns[-RECENT_TURNS:], tools, required)
        if tool and chance >= SURE_OF_RECENT:
            return tool, chance
    return (yield from _among(task, messages, tools, required))


def _among(
    task: WorkerTask, messages: Sequence[Message], tools: Sequence[Tool], required: bool
) -> Generator[Draft, None, tuple[Tool | None, float]]:
    while len(groups := _in_groups(tools)) > 1:  # The likeliest of each group goes on to the next round.
        likeliest = []
        for group in groups:
            best, _ = yield from _chosen(task, messages, group, required=False)
            likeliest += [best] if best else []
        tools = likeliest or (groups[0] if required else [])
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


def asked_call(task: WorkerTask) -> Generator[Draft, None, tuple[Tool | None, Values]]:
    """The tool that the conversation asks for, and its arguments. If the choice is in doubt, they decide."""
    messages = task.request.messages
    tool, chance = yield from choose_tool(task, messages)
    if tool:
        values = yield from fill_arguments(task, messages, tool, tool.skeleton.slots)
        is_empty = all(value == [] for value in values.values()) and bool(values)
        return (None, {}) if is_empty and chance < SURE_OF_TOOL else (tool, values)
    if chance < SURE_OF_NONE and sum(each.role != "system" for each in messages) == 1:
        tool, _ = yield from choose_tool(task, messages, required=True)
    if tool and (needed := [slot.name for slot in tool.skeleton.slots if slot.required]):
        filled = yield from task.fill(messages, tool.skeleton.slots, tool.instructions)
        values = _given(filled.values)
        if all(name in values and filled.confidences.get(name, 0) >= SURE_OF_ARGUMENT for name in needed):
            return tool, values
    return None, {}


def fill_arguments(
    task: WorkerTask, messages: Sequence[Message], tool: Tool, slots: Sequence[Slot]
) -> Generator[Draft, None, Values]:
    return _given((yield from task.fill(messages, slots, tool.instructions)).values) if slots else {}


def _given(values: Values) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _last_words(messages: Sequence[Message]) -> str:
    return next((each.text[-MOST_MATCHED_CHARACTERS:] for each in messages[::-1] if each.role == "user"), "")

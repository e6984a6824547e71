"""Choosing a tool and filling its arguments from messages: plainly said choices first, then the worker."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from datetime import date

from halfbeat.models.interface import Draft, Message
from halfbeat.models.worker.backend import WorkerTask
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Kind, Slot, words_of
from halfbeat.skeleton.tools import Tool, choice_of
from halfbeat.skeleton.values import is_birth, unit_of_time
from halfbeat.tools.choices import said_in
from halfbeat.values.days import with_whole_dates
from halfbeat.values.dictation import with_written_codes, with_written_emails, with_written_times
from halfbeat.values.durations import with_durations_in

MOST_MATCHED_CHARACTERS = 2_000
LEAST_UNSAID_CHOICE = 0.9  # Confidence, for a choice that was not said in its own words and may be absent.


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
    task: WorkerTask,
    messages: Sequence[Message],
    tool: Tool,
    slots: Sequence[Slot],
    spoken_on: date | None = None,
) -> Generator[Draft, None, tuple[Values, float]]:
    """The values found, and the least confidence in one.

    Words `spoken_on` a day may be misheard, and come from a caller who can be asked again.
    """
    spoken = bool(spoken_on)
    said, alone = said_in(_last_words(messages) if spoken else "", slots), len(messages) == 1
    unsaid = [slot for slot in slots if slot.name not in said.values and slot.name not in said.ruled_out]
    if not unsaid or (said.is_all and said.values and alone and all(slot.options for slot in unsaid)):
        return said.values, 1.0
    if spoken_on:
        messages = [replace(each, text=as_written(each.text, unsaid, spoken_on)) for each in messages]
    asked = [replace(slot, required=False) for slot in unsaid] if spoken else unsaid
    filled = yield from task.fill(messages, asked, tool.instructions)
    values, least = {}, 1.0
    for slot in unsaid:
        value, confidence = filled.values[slot.name], filled.confidences.get(slot.name, 1.0)
        doubted = spoken and slot.options and (not alone or (said.values and not slot.required))
        if value is not None and not (doubted and confidence < LEAST_UNSAID_CHOICE):
            values[slot.name], least = value, min(least, confidence)
    return values | said.values, least


def as_written(text: str, slots: Sequence[Slot], today: date) -> str:
    """With dictated values of the kinds that `slots` take in their written forms, for the worker to copy."""
    names, formats = {word for slot in slots for word in words_of(slot.name)}, {slot.format for slot in slots}
    if "time" in names or formats & {"time", "date-time"}:
        text = with_written_times(text)
    if all(slot.kind is not Kind.LIST for slot in slots):  # "Seats one, two, three."
        text = with_written_codes(text, as_names=bool(names & {"name", "surname"}))
    if "email" in names | formats:
        text = with_written_emails(text)
    if len(units := {unit for slot in slots if (unit := unit_of_time(slot))}) == 1:
        text = with_durations_in(units.pop(), text)
    # A birthday with no year is not the next one to come.
    if any((slot.kind is Kind.DATE or slot.format == "date-time") and not is_birth(slot) for slot in slots):
        text = with_whole_dates(text, today)
    return text


def _last_words(messages: Sequence[Message]) -> str:
    return next((each.text[-MOST_MATCHED_CHARACTERS:] for each in messages[::-1] if each.role == "user"), "")

"""A request that no tool meets is offered to a person, if one of the tools reaches a person."""

from collections.abc import Iterable
from functools import lru_cache

from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.worker.backend import Worker
from halfbeat.models.worker.turn_skeleton import turn_source
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.tools import Tool
from halfbeat.skeleton.values import conform
from halfbeat.tools.filling import MOST_AT_ONCE
from halfbeat.tools.spoken_values import form_of

SURE = 0.8  # Chosen from a few examples, and not tuned on a split.
MOST_CHARACTERS = 400  # That are read, of a request or a description.
_FOR_A_PERSON = turn_source("Please put me through to a member of staff.")
_WANTED = Slot(
    "the user wants",
    Kind.CHOICE,
    options=(
        Option("action", "something done, changed or cancelled for them"),
        Option("information", "to know a fact"),
    ),
)


def tool_for_a_person(worker: Worker, tools: Iterable[Tool]) -> Tool | None:
    usable = {tool.name: tool for tool in tools if tool.fillable and not tool.other_agent}
    described = tuple((name, tool.description[:MOST_CHARACTERS]) for name, tool in usable.items())
    return usable.get(_chosen_for_a_person(worker, described))


@lru_cache(maxsize=64)
def _chosen_for_a_person(worker: Worker, described: tuple[tuple[str, str], ...]) -> str:
    for at in range(0, len(described), MOST_AT_ONCE):
        tools = [Tool(*each) for each in described[at : at + MOST_AT_ONCE]]
        for name, chance in worker.understand(_FOR_A_PERSON, Job(), tools).requests[0].items():
            if chance >= SURE:
                return name
    return ""


def wants_something_done(worker: Worker, words: str, job: Job) -> bool:
    request = Request((Message("user", words[-MOST_CHARACTERS:]),), skeleton=Skeleton((_WANTED,)), job=job)
    filled = gather(worker.stream(request)).filled
    assert filled
    return filled.values[_WANTED.name] == "action" and filled.confidences[_WANTED.name] >= SURE


def told_to_the_person(tool: Tool, request: str) -> Values:
    """A summary or a reason is the request, in the user's own words."""
    prose = (slot for slot in tool.skeleton.slots if slot.required and form_of(slot) == "prose")
    return {slot.name: value for slot in prose if (value := conform(slot, request))}

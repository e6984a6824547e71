"""The worker as a backend that takes tools, for the gateway, the router and the benchmarks."""

import json
from collections.abc import Generator, Iterator
from dataclasses import replace

from halfbeat.errors import MissingValueError
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Draft, Event, Message, Request, Text, ToolCall
from halfbeat.models.worker.backend import OFFER_OF_A_PERSON, Worker, WorkerTask
from halfbeat.models.worker.canvas import in_words
from halfbeat.models.worker.turn_skeleton import turn_source
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.tools import Tool
from halfbeat.tools import people
from halfbeat.tools.filling import asked_call, choose_tool, fill_arguments


class ToolWorker(Worker):
    def stream(self, request: Request) -> Iterator[Event]:
        return _reply(self, WorkerTask(self, request)) if request.tools else super().stream(request)


class ToolCatalog(Catalog):
    worker_class = ToolWorker


def _reply(worker: Worker, task: WorkerTask) -> Iterator[Event]:
    """The call that the conversation asks for, or the question that must be answered before it."""
    request = task.request
    tool: Tool | None
    if accepted := _accepted_offer(worker, request):
        tool, given = accepted
        slots = [slot for slot in tool.skeleton.slots if slot.name not in given]
        values = given | (yield from fill_arguments(task, request.messages, tool, slots))
    else:
        tool, values = yield from asked_call(task)
    absent = missing(tool.skeleton.slots, values) if tool else ["tool"]
    call = ToolCall(tool.name, json.loads(tool.skeleton.render(values))) if tool and not absent else None
    if tool and call and (request.tool_required or not (yield from _is_done(task, call, tool))):
        yield from (call, replace(task.done(json.dumps(call.arguments)), reason="tool_calls"))
    elif request.tool_required:
        raise MissingValueError(absent, values)
    elif tool and absent:
        question = f"Please tell me the {' and the '.join(in_words(path).lower() for path in absent)}."
        yield from (Text(question), task.done(question))
    elif request.skeleton:
        yield from task.events()
    elif _is_for_a_person(worker, request):
        yield from (Text(OFFER_OF_A_PERSON), task.done(OFFER_OF_A_PERSON))
    else:
        yield replace(task.done(""), note="None of the tools fits.")


def _is_for_a_person(worker: Worker, request: Request) -> bool:
    last = request.messages[-1]
    return (
        last.role == "user"
        and people.tool_for_a_person(worker, request.tools) is not None
        and _last_turn_is("asks", worker, request)
        and people.wants_something_done(worker, last.text, request.job)
    )


def _accepted_offer(worker: Worker, request: Request) -> tuple[Tool, Values] | None:
    match request.messages[-3:]:
        case [unmet, offer, Message(role="user")] if offer.text == OFFER_OF_A_PERSON:
            tool = people.tool_for_a_person(worker, request.tools)
            if tool and _last_turn_is("agrees", worker, request, offer.text):
                return tool, people.told_to_the_person(tool, unmet.text)
    return None


def _last_turn_is(kind: str, worker: Worker, request: Request, after: str = "") -> bool:
    source = turn_source(request.messages[-1].text[-people.MOST_CHARACTERS :], after, for_tools=False)
    return worker.understand(source, request.job).kinds[kind] >= 0.5


def _is_done(task: WorkerTask, call: ToolCall, tool: Tool) -> Generator[Draft, None, bool]:
    """A request stays in the conversation once it is met. Only newer words can ask for it again."""
    done, since = None, ""
    for message in task.request.messages:
        since += f"{message.text}\n" if message.role == "user" else ""
        for made in message.tool_calls:
            if made.name == call.name and made.arguments.items() <= call.arguments.items():
                done, since = made, ""
    if not (done and since):
        return bool(done)
    if (yield from choose_tool(task, newer := [Message("user", since)]))[0] == tool:
        return False
    added = [slot for slot in tool.skeleton.slots if slot.name in call.arguments.keys() - done.arguments]
    return not (yield from fill_arguments(task, newer, tool, added))

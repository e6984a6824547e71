"""The worker as a backend that takes tools, for the gateway, the router and the benchmarks."""

import json
from collections.abc import Generator, Iterator
from dataclasses import replace

from halfbeat.errors import MissingValueError
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Draft, Event, Message, Request, Text, ToolCall
from halfbeat.models.worker.backend import Worker, WorkerTask
from halfbeat.models.worker.canvas import in_words
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.tools import Tool
from halfbeat.tools.filling import choose_tool, fill_arguments


class ToolWorker(Worker):
    def stream(self, request: Request) -> Iterator[Event]:
        return _reply(WorkerTask(self, request)) if request.tools else super().stream(request)


class ToolCatalog(Catalog):
    worker_class = ToolWorker


def _reply(task: WorkerTask) -> Iterator[Event]:
    """The call that the conversation asks for, or the question that must be answered before it."""
    request, messages = task.request, task.request.messages
    tool, _ = yield from choose_tool(task, messages)
    values = (yield from fill_arguments(task, messages, tool, tool.skeleton.slots)) if tool else {}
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
    else:
        yield replace(task.done(""), note="None of the tools fits.")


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

"""Runs a call's tools. Each goes on to its end, and into history, whatever becomes of the reply."""

from collections.abc import Callable
from concurrent.futures import Future

from halfbeat.call.events import Event, ToolRan
from halfbeat.dialogue.agenda import Agenda
from halfbeat.dialogue.state import History, HistoryItem, ReplyNotes
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import start_thread
from halfbeat.tools.tool import AgentTool


class ToolRunner:
    def __init__(
        self, history: History, report: Callable[[Event], None], done: Callable[[str], None]
    ) -> None:
        """`done` gets a call's id once history has its result."""
        self._history, self._report, self._done = history, report, done

    def start(self, call: ToolCall, tool: AgentTool, before: str, agenda: Agenda | None) -> Future[str]:
        """`before` is the reply that will tell the result. If that is cut off, `agenda` still stands."""
        item = HistoryItem(new_id("item"), Message("assistant", "", (call,)), ReplyNotes(agenda=agenda))
        self._history.add(item, before=before)
        future: Future[str] = Future()

        def run() -> None:
            result = Message("tool", tool.run(call.arguments), tool_call_id=call.id)
            self._history.add(HistoryItem(new_id("item"), result), after=item.id)
            self._report(ToolRan(call, result.text))
            self._done(call.id)
            future.set_result(result.text)

        start_thread("tool", run)
        return future

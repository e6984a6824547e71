"""Runs a call's Python tools. Each goes on to its end, and into history, whatever becomes of the reply."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from halfbeat.call.events import Event, ToolRan
from halfbeat.dialogue.state import History, HistoryItem
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.tools.tool import AgentTool


class ToolRunner:
    def __init__(self, history: History, report: Callable[[Event], None], done: Callable[[], None]) -> None:
        self._history, self._report, self._done = history, report, done
        self._finished: set[str] = set()
        self._closed = False

    def start(self, call: ToolCall, tool: AgentTool, before: str) -> Future[str]:
        """`before` is the reply that will tell the result."""
        self._history.add(
            item := HistoryItem(new_id("item"), Message("assistant", "", (call,))), before=before
        )
        future: Future[str] = Future()

        def run() -> None:
            result = tool.run(call.arguments)
            self._history.add(
                HistoryItem(new_id("item"), Message("tool", result, tool_call_id=call.id)), after=item.id
            )
            self._finished.add(call.id)
            self._report(ToolRan(call, result))
            future.set_result(result)
            self._done()

        threading.Thread(target=run, name="halfbeat-tool").start()
        return future

    def owed(self) -> bool:
        """Whether a result has come that no reply has begun to tell."""
        if self._closed or not (finished := self._finished.copy()):
            return False
        past = self._history.past()
        return bool(finished & (past.untold.keys() - past.attempted))

    def hand_over(self) -> bool:
        """Whether one is owed. The reply that now begins has the one try at telling it unasked."""
        finished, owed = self._finished.copy(), self.owed()
        self._finished -= finished
        return owed

    def close(self) -> None:
        self._closed = True

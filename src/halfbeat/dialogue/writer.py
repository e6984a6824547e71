"""A `Mouth` for one question outside any call: it keeps the words."""

from dataclasses import replace
from typing import Any

from halfbeat.answers.answerer import Answer
from halfbeat.dialogue.state import ReplyNotes
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.interface import ToolCall
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.tools.tool import AgentTool


class TextWriter:
    def __init__(self) -> None:
        self.job, self.timeline, self.notes = Job(), Timeline(), ReplyNotes()
        self.answer = Answer("halfbeat")
        self._clauses: list[str] = []

    def judge(self, verdict: Verdict | None) -> None:
        """A written question is whole."""

    def await_turn(self) -> None:
        """It is over already."""

    def credit(self, answer: Answer) -> None:
        self.answer = replace(answer, reply=" ".join(self._clauses))

    def note(self, **notes: Any) -> None:
        self.notes = replace(self.notes, **notes)

    def say(self, clause: str) -> None:
        self._clauses.append(clause)
        self.credit(self.answer)

    def call(self, call: ToolCall) -> None:
        raise AssertionError("A lone question has no client, and so no client's tools.")

    def run(self, call: ToolCall, tool: AgentTool) -> str:
        return tool.run(call.arguments)

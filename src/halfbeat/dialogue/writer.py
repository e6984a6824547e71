"""Where the policy writes a reply: into a live call, or into an `Answer`."""

from dataclasses import replace
from typing import Any, Protocol

from halfbeat.answers.answerer import Answer
from halfbeat.dialogue.state import ReplyNotes
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.interface import ToolCall
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.tools.tool import AgentTool


class ReplyWriter(Protocol):
    """Takes a reply as it is thought of. Any method raises Cancelled once the reply is not wanted."""

    job: Job
    timeline: Timeline
    notes: ReplyNotes

    def judge(self, verdict: Verdict | None) -> None:
        """Say how complete the caller's words turned out to be. None leaves it to what was heard."""

    def credit(self, answer: Answer) -> None:
        """Say who answers, and from what."""

    def note(self, **notes: Any) -> None:
        """Set fields of the reply's `Notes`."""

    def say(self, clause: str) -> None: ...

    def await_turn(self) -> None:
        """Return once the caller has really finished."""

    def call(self, call: ToolCall) -> None:
        """Hand a call to the client, after any words."""

    def run(self, call: ToolCall, tool: AgentTool) -> str | None:
        """Run a tool once the caller has finished. None if its result is too long in coming."""


class TextWriter:
    """For one question outside any call."""

    def __init__(self) -> None:
        self.job, self.timeline, self.notes = Job(), Timeline(), ReplyNotes()
        self.answer = Answer("halfbeat")

    def judge(self, verdict: Verdict | None) -> None:
        """A written question is whole."""

    def await_turn(self) -> None:
        """It is over already."""

    def credit(self, answer: Answer) -> None:
        self.answer = replace(answer, reply=self.notes.in_full)

    def note(self, **notes: Any) -> None:
        self.notes = replace(self.notes, **notes)

    def say(self, clause: str) -> None:
        self.note(in_full=f"{self.notes.in_full} {clause}".strip())
        self.credit(self.answer)

    def call(self, call: ToolCall) -> None:
        raise AssertionError("A lone question has no client, and so no client's tools.")

    def run(self, call: ToolCall, tool: AgentTool) -> str:
        return tool.run(call.arguments)

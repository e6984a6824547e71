"""What a reply is made from, and where it goes."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from halfbeat.answers.answerer import Answer
from halfbeat.dialogue.state import DialogueState, ReplyNotes
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.interface import ToolCall
from halfbeat.models.planner.backend import Chat
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Settings
from halfbeat.tools.tool import AgentTool


@dataclass(frozen=True)
class SessionOptions:
    """How to reply, for a whole call or for one reply."""

    settings: Settings
    spoken: bool = True
    tools: tuple[AgentTool, ...] = ()  # The client's.
    tool_choice: Literal["auto", "none", "required"] = "auto"
    max_tokens: int | None = None


@dataclass(frozen=True)
class ReplyContext:
    past: DialogueState
    options: SessionOptions
    chat: Chat | None = None  # The call's use of the planner.

    @property
    def question(self) -> str:
        return self.past.question

    @property
    def settings(self) -> Settings:
        return self.options.settings


class ReplyWriter(Protocol):
    """Takes a reply as it is thought of. Any method raises Cancelled once the reply is not wanted."""

    job: Job
    timeline: Timeline
    notes: ReplyNotes

    def judge(self, verdict: Verdict | None) -> None:
        """Say how complete the caller's words turned out to be. None leaves it to their wording."""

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
        """Run a Python tool once the caller has finished. None if its result is too long in coming."""

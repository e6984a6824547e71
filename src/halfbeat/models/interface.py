"""The one method that every model is used through, with what goes in and what comes out."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from halfbeat.deadline import Deadline
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.tools import Tool

Effort = Literal["instant", "low", "medium", "high"]
Ability = Literal["chat", "answer", "skeleton", "free_text", "tools", "infill"]
# What providers send with a tool call, and want back unchanged: on the call itself, and on its message.
CALL_FIELDS = ("extra_content", "thought_signature")
MESSAGE_FIELDS = ("reasoning_content", "reasoning_details", "thinking_blocks")


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any]
    id: str = ""  # Empty from a local model.
    opaque: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def opaque_among(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self.opaque[name] for name in names if name in self.opaque}

    def as_openai(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": json.dumps(dict(self.arguments), ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function, **self.opaque_among(CALL_FIELDS)}


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    skeleton: Skeleton | None = None
    known: Values = field(default_factory=dict)  # Other slots' values, which the skeleton's may build on.
    json_object: bool = False  # Any JSON object, with no skeleton.
    tools: tuple[Tool, ...] = ()
    tool_required: bool = False
    suffix: str | None = None  # If given, the reply is what fits between the last message and this.
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: tuple[str, ...] = ()
    effort: Effort | None = None
    drafts: bool = False  # Whether to show them.
    drafter: Literal["all", "adapter", "none"] = "all"  # Which drafts a local model may write from.
    jointly: bool = False  # A skeleton's written slots go on one canvas, and do not wait for each other.
    select_passages: bool = False  # A long prompt may be cut to the passages that its question is about.
    whole: bool = False  # The caller waits for the whole reply, so a remote model need not stream it.
    passed_on: Mapping[str, Any] = field(default_factory=dict)  # Body fields, for a remote model only.
    deadline: Deadline = field(default_factory=Deadline)
    job: Job = field(default_factory=Job)


@dataclass(frozen=True)
class Draft:
    """The whole reply as it stands. The next draft replaces it."""

    text: str
    model: str = field(default="", compare=False)  # Who is answering, where that is told before `Done`.


@dataclass(frozen=True)
class Text:
    """More of the reply, which will not change."""

    text: str
    model: str = field(default="", compare=False)


@dataclass(frozen=True)
class Filled:
    """A skeleton's values, each legal for its slot or None. A path is like `items.0.price`."""

    values: Values
    confidences: dict[str, float] = field(default_factory=dict)  # By path, where the model can tell.
    filled_by: dict[str, str] = field(default_factory=dict)  # By the name of a top-level slot.
    unclear: dict[str, str] = field(default_factory=dict)  # By path: why what was found is no value.


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0  # With any reasoning tokens.
    cached_tokens: int = 0
    read_tokens: int | None = None  # How many the model really read, if it selected passages.
    passes: int | None = None  # Of a local model.
    reasoning_tokens: int = 0
    # Of the planner's tokens, those that took no pass of their own: by its adapter, and copied from the text.
    drafted_tokens: int = 0
    copied_tokens: int = 0


@dataclass(frozen=True)
class Done:
    model: str  # Who answered.
    usage: Usage = Usage()
    reason: Literal["stop", "length", "tool_calls", "content_filter"] = "stop"
    note: str = ""  # What the caller should be told, such as why this model was chosen.
    why_chosen: str = ""  # That part of the note, if the router chose.


Event = Draft | Text | Filled | ToolCall | Done


class Backend(Protocol):
    name: str

    def stream(self, request: Request) -> Iterator[Event]:
        """Drafts if asked for; then text, tool calls or, for a skeleton, one `Filled`; then `Done`."""


@dataclass(frozen=True)
class ModelReply:
    text: str
    filled: Filled | None
    tool_calls: tuple[ToolCall, ...]
    done: Done


def gather(events: Iterable[Event]) -> ModelReply:
    *parts, done = events
    assert isinstance(done, Done)
    return ModelReply(
        "".join(part.text for part in parts if isinstance(part, Text)),
        next((part for part in parts if isinstance(part, Filled)), None),
        tuple(part for part in parts if isinstance(part, ToolCall)),
        done,
    )

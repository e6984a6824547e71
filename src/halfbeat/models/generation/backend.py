"""What the planner and the open checkpoints share: chat, skeletons and tool calls, over any passes."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from halfbeat.models.generation.chat import reply
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.passes import Passes, PassOptions
from halfbeat.models.generation.slots import MOST_TOGETHER, SlotWriting
from halfbeat.models.interface import Done, Event, Message, Request, ToolCall, Usage
from halfbeat.models.selection import selected
from halfbeat.skeleton.presence import completed, missing, pruned
from halfbeat.skeleton.tools import Tool

OUT_OF_TIME = "The reply was cut short to meet the deadline."
UNVERIFIED = "Tokens were committed in haste, so the reply may differ from the model's own."
_MOST_TOKEN_CHARACTERS = 32  # On average. It spares tokenizing a text that is far too long.


class WritingModel(ABC):
    name: str
    tokens: ChatTokens

    @abstractmethod
    def passes(self, options: PassOptions) -> Passes: ...

    @abstractmethod
    def _chosen_tool(self, passes: Passes, request: Request) -> Tool | None: ...

    def prompt(self, messages: Sequence[Message], next_role: Literal["user", "assistant"]) -> list[int]:
        return self.tokens.unfinished([*messages, Message(next_role, "")])

    def choose_tool(self, request: Request) -> Tool | None:
        return self._chosen_tool(self.passes(PassOptions(request.job, request.deadline)), request)

    def stream(self, request: Request, *, at_once: int = MOST_TOGETHER) -> Iterator[Event]:
        """`at_once` is how many of a skeleton's slots share their passes."""
        passes = self.passes(
            PassOptions(request.job, request.deadline, request.drafter, request.effort == "instant")
        )
        read = selected(request) if request.select_passages else request
        passes.check_room(sum(len(message.text) for message in read.messages) // _MOST_TOKEN_CHARACTERS)
        reason: Literal["stop", "length", "tool_calls", "late"]
        if call := (yield from self._tool_call(passes, read)):
            yield call
            reason = "tool_calls"
        elif read.skeleton:
            filling = SlotWriting(self.name, self.tokens, passes, read, read.skeleton)
            yield (yield from filling.run(at_once))
            reason = "length" if filling.cut_short else "stop"
        else:
            reason = yield from reply(self.tokens, passes, read)
        usage = Usage(
            passes.prompt_tokens,
            passes.written_tokens,
            passes.cached_tokens,
            passes=passes.count,
            drafted_tokens=passes.drafted_tokens,
            copied_tokens=passes.copied_tokens,
        )
        if request.select_passages:
            count = passes.prompt_tokens
            given = count if read is request else len(self.prompt(request.messages, "assistant"))
            usage = replace(usage, prompt_tokens=max(given, count), read_tokens=count)
        notes = [OUT_OF_TIME] * (reason == "late") + [UNVERIFIED] * bool(passes.unverified_tokens)
        yield Done(self.name, usage, "length" if reason == "late" else reason, " ".join(notes))

    def _tool_call(self, passes: Passes, request: Request) -> Generator[Event, None, ToolCall | None]:
        """None if no tool fits, if its arguments are not all there, or if a result waits to be told."""
        answered = bool(request.messages) and request.messages[-1].role == "tool"
        if not request.tools or (answered and not request.tool_required):
            return None
        unseen = replace(request, drafts=False, max_tokens=None)
        if not (tool := self._chosen_tool(passes, unseen)):
            return None
        slots = tool.skeleton.slots
        values = (yield from SlotWriting(self.name, self.tokens, passes, unseen, tool.skeleton).run()).values
        if missing(slots, values) and not request.tool_required:
            return None
        arguments = pruned(slots, completed(slots, values))
        return ToolCall(tool.name, {name: value for name, value in arguments.items() if value is not None})

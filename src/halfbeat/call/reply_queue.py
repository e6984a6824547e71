"""Whose words come next: one reply at a time, begun as a speculation where it can be."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from halfbeat.call.events import Ending, Event, ReplyEnded
from halfbeat.call.reply import Reply
from halfbeat.call.tool_runner import ToolRunner
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import DialogueState, History, HistoryItem, ReplyContext
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.tools.tool import AgentTool

MOST_WAITING = 8


@dataclass(frozen=True)
class ReplyRequest:
    """A reply that is to start once the floor is free and the caller's words are in."""

    timeline: Timeline = field(default_factory=Timeline)
    asked: bool = False  # By the client, so it does not wait for a caller who is speaking.
    options: SessionOptions | None = None
    metadata: dict[str, Any] | None = None
    apart: bool = False  # It stays out of history.
    given: tuple[Message, ...] | None = None  # In place of history.
    aside: Callable[[ReplyWriter], None] | None = None  # Set words, in place of thought.


class Room(Protocol):
    """The rest of the call."""

    @property
    def caller_speaking(self) -> bool: ...
    @property
    def transcribing(self) -> bool: ...
    def post(self, action: Callable[[], None]) -> None: ...
    def report(self, event: Event) -> None: ...
    def reply_judged(self) -> None: ...
    def reply_ended(self, reply: Reply, ending: Ending) -> None: ...


class ReplyQueue:
    """Used from the call's thread, but for the methods of `reply.Line`."""

    def __init__(
        self, policy: Policy, options: SessionOptions, voice: VoiceContext, history: History, room: Room
    ) -> None:
        self.options, self.voice = options, voice
        self.live: Reply | None = None
        self.speculation: Reply | None = None
        self._policy, self._history, self._room = policy, history, room
        self._chat = policy.planner.chat()
        self._tool_runner = ToolRunner(history, room.report, lambda: room.post(self.go_on))
        self._waiting: deque[ReplyRequest] = deque()
        self._speculated_on: ReplyContext | None = None
        self._turn_so_far: tuple[str, Timeline] | None = None
        self._live_for = ReplyRequest()
        self._held = False
        self._wasted_seconds = 0.0
        self._reading_ahead = Job()

    @property
    def taken(self) -> bool:
        return bool(self.live or self._waiting)

    def has_room_for(self, request: ReplyRequest) -> bool:
        """The client cannot know of an aside in time, so its reply waits behind one."""
        others = [*self._waiting, *([self._live_for] if self.live else [])]
        clash = not request.apart and any(not (other.apart or other.aside) for other in others)
        return not clash and len(self._waiting) < MOST_WAITING

    def want(self, request: ReplyRequest) -> None:
        answers_all = any(not (other.apart or other.aside) for other in self._waiting)
        if request.asked or request.aside or not answers_all:
            self._waiting.append(request)
        self.go_on()

    def go_on(self) -> None:
        """Start the next reply, if one is due."""
        if self.live or self._room.transcribing:
            return
        if not (self._waiting or self._room.caller_speaking) and self._tool_runner.owed():
            self._waiting.append(ReplyRequest())
        if self._waiting and (self._waiting[0].asked or not self._room.caller_speaking):
            self._begin(self._waiting.popleft())

    def speculate(self, text: str, timeline: Timeline) -> None:
        self.drop_speculation()
        self._turn_so_far = text, timeline
        if not self.live:
            self._speculated_on = context = ReplyContext(self._history.past(text), self.options, self._chat)
            self.speculation = self._start(context, ReplyRequest(timeline))

    def drop_speculation(self) -> None:
        if reply := self.speculation:
            reply.end("cancelled")
            self._wasted_seconds += reply.work_seconds
        self.speculation = self._turn_so_far = None

    def reconsider(self) -> None:
        """History or the options has changed under any speculation."""
        if self._turn_so_far and self._room.caller_speaking:
            self.speculate(*self._turn_so_far)

    def hold(self, held: bool) -> None:
        if held != self._held:
            self._held = held
            if self.live:
                self.live.hold(held)

    def stop(self, ending: Ending) -> None:
        """End the reply in progress."""
        if reply := self.live:
            reply.end(ending)
            self._forget(reply)

    def clear(self) -> None:
        """The client waits for the end of each reply that it asked for, so those are reported."""
        asked = [request for request in self._waiting if request.asked]
        self._waiting.clear()
        self.stop("cancelled")
        for request in asked:
            reply = self._start(
                ReplyContext(DialogueState(), request.options or self.options),
                replace(request, aside=lambda _: None),
            )
            reply.end("cancelled")
            reply.confirm(request.metadata, 0, speculated=False)

    def close(self) -> None:
        self._tool_runner.close()
        self.drop_speculation()
        self.clear()
        self._reading_ahead.cancel()
        self._chat.forget()

    def read_ahead(self) -> None:
        self._reading_ahead.cancel()
        self._reading_ahead = self._policy.planner.read_ahead(
            ReplyContext(self._history.past(), self.options, self._chat)
        )

    def reply_judged(self) -> None:
        self._room.post(self._room.reply_judged)

    def reply_reported(self, reply: Reply, event: Event) -> None:
        if isinstance(event, ReplyEnded):
            # Posted before the client hears of the end, and so before whatever it asks for next.
            self._room.post(partial(self._forget, reply))
        self._room.report(event)

    def start_tool(self, call: ToolCall, tool: AgentTool, before: str) -> Future[str]:
        return self._tool_runner.start(call, tool, before)

    def _begin(self, request: ReplyRequest) -> None:
        owed = not (request.aside or request.apart) and self._tool_runner.hand_over()
        given = (HistoryItem(new_id("item"), message) for message in request.given or ())
        past = self._history.past() if request.given is None else DialogueState.of(given)
        context = ReplyContext(past, request.options or self.options, None if request.apart else self._chat)
        if not (request.asked or request.aside or past.question or owed):
            self.go_on()  # An earlier reply has answered it.
            return
        reply = self.speculation if context == self._speculated_on and not request.aside else None
        if reply and self._confirm(reply, request):
            self.speculation = None
        self.drop_speculation()
        if not self.live:
            self._confirm(self._start(context, request), request)

    def _confirm(self, reply: Reply, request: ReplyRequest) -> bool:
        reply.hold(self._held)
        if confirmed := reply.confirm(request.metadata, self._wasted_seconds, reply is self.speculation):
            self.live, self._live_for, self._wasted_seconds = reply, request, 0.0
        return confirmed

    def _start(self, context: ReplyContext, request: ReplyRequest) -> Reply:
        self._reading_ahead.cancel()
        think = request.aside or partial(self._policy.think, context)
        history = None if request.apart else self._history
        return Reply(think, context.options, self.voice, request.timeline, history, self)

    def _forget(self, reply: Reply) -> None:
        if reply is not self.live:
            return
        self.live = None
        ending, _ = reply.outcome
        if ending == "completed" and not self._room.caller_speaking:
            self.read_ahead()
        self._room.reply_ended(reply, ending)
        self.go_on()

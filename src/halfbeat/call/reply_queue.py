"""Whose words come next: one reply at a time, begun as a speculation where it can be."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from halfbeat.call.events import Ending, Event, ReplyEnded
from halfbeat.call.reply import Reply
from halfbeat.call.tool_runner import Errands
from halfbeat.dialogue.options import Brief, Cue, Mouth
from halfbeat.dialogue.policy import Brain
from halfbeat.dialogue.state import History, Item, Past
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.tools.tool import AgentTool

MOST_WAITING = 8


@dataclass(frozen=True)
class Wanted:
    """A reply that is to start once the floor is free and the caller's words are in."""

    timeline: Timeline = field(default_factory=Timeline)
    asked: bool = False  # By the client, so it does not wait for a caller who is speaking.
    brief: Brief | None = None
    metadata: dict[str, Any] | None = None
    apart: bool = False  # It stays out of history.
    given: tuple[Message, ...] | None = None  # In place of history.
    aside: Callable[[Mouth], None] | None = None  # Set words, in place of thought.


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


class Floor:
    """Used from the call's thread, but for the methods of `reply.Line`."""

    def __init__(self, brain: Brain, brief: Brief, voice: VoiceContext, history: History, room: Room) -> None:
        self.brief, self.voice = brief, voice
        self.live: Reply | None = None
        self.speculation: Reply | None = None
        self._brain, self._history, self._room = brain, history, room
        self._chat = brain.planning.chat()
        self._errands = Errands(history, room.report, lambda: room.post(self.go_on))
        self._waiting: deque[Wanted] = deque()
        self._speculated_on: Cue | None = None
        self._turn_so_far: tuple[str, Timeline] | None = None
        self._live_for = Wanted()
        self._held = False
        self._wasted_seconds = 0.0
        self._reading_ahead = Job()

    @property
    def taken(self) -> bool:
        return bool(self.live or self._waiting)

    def has_room_for(self, wanted: Wanted) -> bool:
        """The client cannot know of an aside in time, so its reply waits behind one."""
        others = [*self._waiting, *([self._live_for] if self.live else [])]
        clash = not wanted.apart and any(not (other.apart or other.aside) for other in others)
        return not clash and len(self._waiting) < MOST_WAITING

    def want(self, wanted: Wanted) -> None:
        answers_all = any(not (other.apart or other.aside) for other in self._waiting)
        if wanted.asked or wanted.aside or not answers_all:
            self._waiting.append(wanted)
        self.go_on()

    def go_on(self) -> None:
        """Start the next reply, if one is due."""
        if self.live or self._room.transcribing:
            return
        if not (self._waiting or self._room.caller_speaking) and self._errands.owed():
            self._waiting.append(Wanted())
        if self._waiting and (self._waiting[0].asked or not self._room.caller_speaking):
            self._begin(self._waiting.popleft())

    def speculate(self, text: str, timeline: Timeline) -> None:
        self.drop_speculation()
        self._turn_so_far = text, timeline
        if not self.live:
            self._speculated_on = cue = Cue(self._history.past(text), self.brief, self._chat)
            self.speculation = self._start(cue, Wanted(timeline))

    def drop_speculation(self) -> None:
        if reply := self.speculation:
            reply.end("cancelled")
            self._wasted_seconds += reply.work_seconds
        self.speculation = self._turn_so_far = None

    def reconsider(self) -> None:
        """History or the brief has changed under any speculation."""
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
        asked = [wanted for wanted in self._waiting if wanted.asked]
        self._waiting.clear()
        self.stop("cancelled")
        for wanted in asked:
            reply = self._start(
                Cue(Past(), wanted.brief or self.brief), replace(wanted, aside=lambda _: None)
            )
            reply.end("cancelled")
            reply.confirm(wanted.metadata, 0, speculated=False)

    def close(self) -> None:
        self._errands.close()
        self.drop_speculation()
        self.clear()
        self._reading_ahead.cancel()
        self._chat.forget()

    def read_ahead(self) -> None:
        self._reading_ahead.cancel()
        self._reading_ahead = self._brain.planning.read_ahead(
            Cue(self._history.past(), self.brief, self._chat)
        )

    def reply_judged(self) -> None:
        self._room.post(self._room.reply_judged)

    def reply_reported(self, reply: Reply, event: Event) -> None:
        if isinstance(event, ReplyEnded):
            # Posted before the client hears of the end, and so before whatever it asks for next.
            self._room.post(partial(self._forget, reply))
        self._room.report(event)

    def start_tool(self, call: ToolCall, tool: AgentTool, before: str) -> Future[str]:
        return self._errands.start(call, tool, before)

    def _begin(self, wanted: Wanted) -> None:
        owed = not (wanted.aside or wanted.apart) and self._errands.hand_over()
        given = (Item(new_id("item"), message) for message in wanted.given or ())
        past = self._history.past() if wanted.given is None else Past.of(given)
        cue = Cue(past, wanted.brief or self.brief, None if wanted.apart else self._chat)
        if not (wanted.asked or wanted.aside or past.question or owed):
            self.go_on()  # An earlier reply has answered it.
            return
        reply = self.speculation if cue == self._speculated_on and not wanted.aside else None
        if reply and self._confirm(reply, wanted):
            self.speculation = None
        self.drop_speculation()
        if not self.live:
            self._confirm(self._start(cue, wanted), wanted)

    def _confirm(self, reply: Reply, wanted: Wanted) -> bool:
        reply.hold(self._held)
        if confirmed := reply.confirm(wanted.metadata, self._wasted_seconds, reply is self.speculation):
            self.live, self._live_for, self._wasted_seconds = reply, wanted, 0.0
        return confirmed

    def _start(self, cue: Cue, wanted: Wanted) -> Reply:
        self._reading_ahead.cancel()
        think = wanted.aside or partial(self._brain.think, cue)
        history = None if wanted.apart else self._history
        return Reply(think, cue.brief, self.voice, wanted.timeline, history, self)

    def _forget(self, reply: Reply) -> None:
        if reply is not self.live:
            return
        self.live = None
        ending, _ = reply.outcome
        if ending == "completed" and not self._room.caller_speaking:
            self.read_ahead()
        self._room.reply_ended(reply, ending)
        self.go_on()

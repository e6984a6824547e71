"""One reply at a time, each begun as a speculation where it can be."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from halfbeat.call.events import Ending, Event, ReplyEnded
from halfbeat.call.listener import Listener
from halfbeat.call.reply import Reply
from halfbeat.call.tool_runner import ToolRunner
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import DialogueState, History, HistoryItem, ReplyContext
from halfbeat.dialogue.turn_taking import AgentState, Verdict
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.models.interface import Message
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import Job, Priority, start_thread
from halfbeat.runtime.timeline import Timeline
from halfbeat.speech.synthesis.context import VoiceContext

MOST_WAITING = 8


@dataclass(frozen=True)
class ReplyRequest:
    """A reply that is to start once no other is in progress and the caller's words are in."""

    timeline: Timeline = field(default_factory=Timeline)
    asked: bool = False  # By the client, so it does not wait for a caller who is speaking.
    options: SessionOptions | None = None
    metadata: dict[str, Any] | None = None
    apart: bool = False  # It stays out of history.
    given: tuple[Message, ...] | None = None  # In place of history.
    aside: Callable[[ReplyWriter], None] | None = None  # Set words, in place of the policy's.

    @property
    def answers_caller(self) -> bool:
        return not (self.apart or self.aside)


class ReplyQueue:
    """Used from the call's thread. Other threads reach it through `post`."""

    def __init__(
        self,
        policy: Policy,
        options: SessionOptions,
        voice: VoiceContext,
        history: History,
        listener: Listener,
        post: Callable[[Callable[[], None]], None],
        report: Callable[[Event], None],
        on_ended: Callable[[Reply], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.options, self.voice = options, voice
        self.live: Reply | None = None
        self._policy, self._history, self._listener = policy, history, listener
        self._post, self._report, self._on_ended, self._clock = post, report, on_ended, clock
        self._chat = policy.planner.chat()
        self._tool_runner = ToolRunner(history, report, lambda call: post(partial(self._tool_ran, call)))
        self._new_results: set[str] = set()  # The ids of tool calls that have ended since a reply began.
        self._waiting: deque[ReplyRequest] = deque()
        self._speculation: Reply | None = None
        self._speculated_on: ReplyContext | None = None
        self._turn_so_far: tuple[str, Timeline, float] | None = None
        self._live_for, self._last_reply = ReplyRequest(), ""
        self._held = False
        self._wasted_seconds = 0.0
        self._reading_ahead = Job()

    @property
    def busy(self) -> bool:
        return bool(self.live or self._waiting)

    def state(self) -> AgentState:
        live, ahead = self.live, self._speculation
        undecided = Verdict.MAY_CALL if self._policy.tools or self.options.tools else None
        return AgentState(
            self.busy or self._listener.transcribing,
            live.said if live else "",
            live.notes.in_full if live else self._last_reply,
            ahead.verdict if ahead and ahead.judged else undecided,
        )

    def has_room_for(self, request: ReplyRequest) -> bool:
        """The client cannot know of an aside in time, so its reply waits behind one."""
        others = [*self._waiting, *([self._live_for] if self.live else [])]
        clash = not request.apart and any(other.answers_caller for other in others)
        return not clash and len(self._waiting) < MOST_WAITING

    def add(self, request: ReplyRequest) -> None:
        if request.asked or request.aside or not any(other.answers_caller for other in self._waiting):
            self._waiting.append(request)
        self.start_next()

    def start_next(self) -> None:
        """If one is due."""
        if self.live or self._listener.transcribing:
            return
        if not (self._waiting or self._listener.caller_speaking) and self._owes_a_result():
            self._waiting.append(ReplyRequest())
        if self._waiting and (self._waiting[0].asked or not self._listener.caller_speaking):
            self._begin(self._waiting.popleft())

    def speculate(self, text: str, timeline: Timeline, confidence: float = 1.0) -> None:
        self.drop_speculation()
        self._turn_so_far = text, timeline, confidence
        if not self.live:
            past = self._history.past(text, confidence)
            self._speculated_on = context = ReplyContext(past, self.options, self._chat)
            self._speculation = self._start(context, ReplyRequest(timeline))

    def drop_speculation(self) -> None:
        if reply := self._speculation:
            reply.end("cancelled")
            self._wasted_seconds += reply.work_seconds
        self._speculation = self._turn_so_far = None

    def reconsider(self) -> None:
        """History or the options have changed under any speculation."""
        if self._turn_so_far and self._listener.caller_speaking:
            self.speculate(*self._turn_so_far)

    def hold(self, held: bool, short_lead: bool = False) -> None:
        """Pause any reply, or only keep the client's buffer short, while a sound may be the caller."""
        self._held = held
        if self.live:
            self.live.hold(held, short_lead)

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
            context = ReplyContext(DialogueState(), request.options or self.options)
            reply = self._start(context, replace(request, aside=lambda _: None))
            reply.end("cancelled")
            reply.confirm(request.metadata, 0, speculated=False)

    def close(self) -> None:
        self._new_results.clear()
        self.drop_speculation()
        self.clear()
        self._reading_ahead.cancel()
        self._chat.forget()

    def read_ahead(self) -> None:
        self._reading_ahead.cancel()
        if not self._policy.planner.may_speak(self.options.settings):
            return
        self._reading_ahead = job = Job(Priority.BACKGROUND)
        context = ReplyContext(self._history.past(), self.options, self._chat)
        start_thread("history", partial(self._policy.planner.read_ahead, context, job))

    def _tool_ran(self, call_id: str) -> None:
        self._new_results.add(call_id)
        self.start_next()

    def _owes_a_result(self) -> bool:
        """Whether one has come that no reply has begun to tell."""
        past = self._history.past() if self._new_results else DialogueState()
        return bool(self._new_results & (past.untold.keys() - past.attempted))

    def _begin(self, request: ReplyRequest) -> None:
        owed = request.answers_caller and self._owes_a_result()
        if request.answers_caller:
            self._new_results.clear()  # This reply has the one try at telling them unasked.
        given = (HistoryItem(new_id("item"), message) for message in request.given or ())
        past = self._history.past() if request.given is None else DialogueState.of(given)
        context = ReplyContext(past, request.options or self.options, None if request.apart else self._chat)
        if not (request.asked or request.aside or past.question or owed):
            self.start_next()  # An earlier reply has answered it.
            return
        reply = self._speculation if context == self._speculated_on and not request.aside else None
        if reply and self._confirm(reply, request):
            self._speculation = None
        self.drop_speculation()
        if not self.live:
            self._confirm(self._start(context, request), request)

    def _confirm(self, reply: Reply, request: ReplyRequest) -> bool:
        reply.hold(self._held)
        if confirmed := reply.confirm(request.metadata, self._wasted_seconds, reply is self._speculation):
            self.live, self._live_for, self._wasted_seconds = reply, request, 0.0
        return confirmed

    def _start(self, context: ReplyContext, request: ReplyRequest) -> Reply:
        self._reading_ahead.cancel()
        return Reply(
            request.aside or partial(self._policy.think, context),
            context.options,
            self.voice,
            request.timeline,
            None if request.apart else self._history,
            self._tool_runner,
            self._on_reply_event,
            partial(self._post, self._listener.end_if_over),
            self._clock,
        )

    def _on_reply_event(self, reply: Reply, event: Event) -> None:
        if isinstance(event, ReplyEnded):
            # Posted before the client hears of the end, and so before whatever it asks for next.
            self._post(partial(self._forget, reply))
        self._report(event)

    def _forget(self, reply: Reply) -> None:
        if reply is not self.live:
            return
        self.live = None
        self._last_reply = reply.notes.in_full if reply.said else self._last_reply
        if reply.ending == "completed" and not self._listener.caller_speaking:
            self.read_ahead()
        self._on_ended(reply)
        self.start_next()

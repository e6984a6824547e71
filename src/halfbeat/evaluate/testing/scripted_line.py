"""Plays a test's turns into a real conversation, in which nothing has an effect."""

import itertools
import json
import queue
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.call.conversation import Conversation
from halfbeat.dialogue.options import CallOrigin, SessionOptions
from halfbeat.evaluate.testing.cases import DeclaredTool, ScriptedCall, ScriptedTurn
from halfbeat.evaluate.testing.checks import TurnOutcome
from halfbeat.models.interface import Message, ToolCall
from halfbeat.settings import Settings
from halfbeat.settings.tools import MESSAGE_TOOL
from halfbeat.speech.audio import Audio
from halfbeat.tools.tool import AgentTool
from halfbeat.transports.recording import PIECE_SECONDS, in_real_time

PATIENCE_SECONDS, SILENCE_SECONDS, PHONE_RATE = 120, 0.6, 8_000
SUCCESS = {"status": "success"}


class ScriptedLine:
    def __init__(self, agent: Agent, test: ScriptedCall, speak: Callable[[str], Audio] | None) -> None:
        """With `speak`, the caller's turns are heard. The agent's are always taken as text."""
        self._test, self._speak = test, speak
        self._events: queue.SimpleQueue[events.Event | None] = queue.SimpleQueue()
        self._turn, self._outcome, self._is_over = test.turns[0], TurnOutcome(), False
        known = {tool.name for tool in agent.tools}
        declared = [each for each in test.tools if each.name not in known]
        self._tool_names = {*known, *(each.name for each in declared), MESSAGE_TOOL}
        own = [*agent.tools, *(_tool(each) for each in declared if each.confirm is not None)]
        self._agent = agent.rehearsal(
            replace(each, function=partial(self._result, each.name)) for each in own
        )
        # Each turn is asked for once it has all been sent, so that a busy machine changes no result.
        settings = self._agent.settings.updated({"turn_detection": {"create_response": False}})
        clients = tuple(_tool(each) for each in declared if each.confirm is None)
        self._options = SessionOptions(_stopped_at(test.at, settings), spoken=False, tools=clients)

    def outcomes(self) -> Iterator[TurnOutcome]:
        test, settings = self._test, self._options.settings
        origin = CallOrigin("widget" if test.widget else "library")
        origin = origin if test.phone is None else CallOrigin("sip", test.phone)
        with self._agent.converse(self._events.put, settings, origin) as call:
            call.configure(self._options)
            if origin.with_defaults(settings, False).call.greeting:
                self._await_replies(call)
            for self._turn in test.turns:
                self._outcome = TurnOutcome(failure="The call had ended by then." * self._is_over)
                if not self._is_over:
                    self._send(call, self._turn)
                    self._await_replies(call)
                if unknown := {each.tool for each in self._turn.calls} - self._tool_names:
                    self._outcome.failure = (
                        f"The agent has no tool named {min(unknown)}. Declare it under `tools`."
                    )
                yield self._outcome

    def _send(self, call: Conversation, turn: ScriptedTurn) -> None:
        if turn.keys:
            for key in turn.keys:
                call.press(key)
        elif self._speak:
            audio = self._speak(turn.caller)
            audio = audio.at(PHONE_RATE) if call.origin.is_phone else audio
            count = int((audio.seconds + SILENCE_SECONDS) / PIECE_SECONDS)
            for piece in itertools.islice(in_real_time(audio, time.monotonic()), count):
                call.hear(piece, audio.rate)
            call.post(partial(_end_turn, call))
        else:
            call.add(Message("user", turn.caller))
            call.respond()

    def _await_replies(self, call: Conversation) -> None:
        """One reply, and any that it leads to: a hand-off's words, or the result of a client's tool."""
        outcome, unanswered, is_replying = self._outcome, list[ToolCall](), False
        while True:
            try:
                event = self._events.get(timeout=PATIENCE_SECONDS)
            except queue.Empty:
                outcome.failure, self._is_over = f"No reply came in {PATIENCE_SECONDS} seconds.", True
                return
            match event:
                case events.TranscriptCommitted(text=text) if self._speak:
                    outcome.heard = f"{outcome.heard} {text}".strip()
                case events.ReplyStarted():
                    is_replying = True
                case events.Answered(answer):
                    outcome.answer = answer
                case events.ToolCalled(call=made):
                    unanswered.append(made)
                case events.ToolRan(call=made) if made.name == MESSAGE_TOOL:
                    outcome.calls.append(made)
                case events.HandedOff():
                    outcome.then = "transfer"
                    self._is_over = bool(event.to)
                case events.CallEnded():
                    outcome.then, self._is_over = "hang_up", True
                    return
                case events.Refused(message=message):
                    outcome.failure, self._is_over = message, True
                    return
                case events.ReplyEnded(text=text, problem=problem):
                    outcome.reply = f"{outcome.reply} {text}".strip()
                    outcome.failure, is_replying = outcome.failure or problem, bool(unanswered)
                    self._answer(call, unanswered)
                    # Twice, since a reply's end may post a hang-up.
                    call.post(partial(call.post, partial(self._events.put, None)))
                case None if not is_replying:
                    return

    def _answer(self, call: Conversation, unanswered: list[ToolCall]) -> None:
        for made in unanswered:
            result = self._result(made.name, made.arguments)
            text = result if isinstance(result, str) else json.dumps(result)
            call.add(Message("tool", text, tool_call_id=made.id))
        if unanswered:
            call.respond()
        unanswered.clear()

    def _result(self, tool: str, arguments: Mapping[str, Any]) -> Any:
        made = self._outcome.calls
        results = [each.result for each in self._turn.calls if each.tool == tool]
        results = results[sum(each.name == tool for each in made) :]
        made.append(ToolCall(tool, dict(arguments), ""))
        return SUCCESS if not results or results[0] is None else results[0]


def _tool(declared: DeclaredTool) -> AgentTool:
    return AgentTool(declared.name, declared.description, declared.parameters, bool(declared.confirm))


def _end_turn(call: Conversation) -> None:
    if call.caller_speaking:
        call.commit()
    call.respond()


def _stopped_at(moment: datetime | None, settings: Settings) -> Settings:
    """With a clock that stands still, so that "tomorrow" is always the same day."""
    if not moment:
        return settings
    zone = settings.now().tzinfo
    local = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    class StoppedSettings(Settings):
        def now(self) -> datetime:
            return local

    return StoppedSettings.model_validate(settings.model_dump())

"""Turns a call's events into the turns that the call log keeps."""

import base64
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from halfbeat.answers.answerer import Answer
from halfbeat.call import events
from halfbeat.call.conversation import Conversation
from halfbeat.call.events import Event
from halfbeat.call_log.entries import (
    LONGEST_TEXT,
    CallEntry,
    Json,
    MessageEntry,
    TurnEntry,
    safe_message,
    safe_turn,
    storable,
)
from halfbeat.dialogue.options import CallOrigin
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime import metrics
from halfbeat.runtime.ids import new_id
from halfbeat.settings import Settings
from halfbeat.speech.audio import to_pcm
from halfbeat.values import cards

if TYPE_CHECKING:
    from halfbeat.call_log.log import CallLog

log = logging.getLogger(__name__)
OPEN_TURNS = 24  # Older turns no longer change. A card that is given a digit at a time fits in them.
LONGEST_CLIP_BYTES = 4 * 2**20
FALSE_START_WORDS = 2


@dataclass(eq=False)
class _OpenTurn:
    entry: TurnEntry
    replies: list[str] = field(default_factory=list)  # Their item ids.
    clips: dict[str, tuple[int, bytearray]] = field(default_factory=dict)  # By side, a rate and PCM.
    has_changed: bool = True
    written: Json | None = None


class CallRecorder:
    """For any of a call's threads. It saves nothing between a caller's words and the reply's sound."""

    def __init__(self, call_log: "CallLog", settings: Settings, origin: CallOrigin) -> None:
        now, number = settings.now(), storable(origin.number)[:200]
        self._call = CallEntry(new_id("call"), now.timestamp(), str(now.date()), origin.transport, number)
        self._log, self._settings, self._lock = call_log, call_log.settings, threading.Lock()
        self._turns: list[_OpenTurn] = []
        self._waiting: _OpenTurn | None = None  # For its reply.
        self._replying: _OpenTurn | None = None
        self._calling: _OpenTurn | None = None  # Its client is running its tools.
        self._cards: set[str] = set()
        self._hidden: set[str] = set()
        self._revision, self._has_tones = 0, False

    @property
    def call_id(self) -> str:
        return self._call.id

    def begin(self) -> None:
        with self._guarded():
            self._write(at_once=False)

    def note(self, event: Event) -> None:
        with self._guarded():
            self._note(event)

    def added(self, message: Message) -> None:
        """What the client put into history."""
        with self._guarded():
            if message.role == "user" and message.text.strip():
                self._heard(message.text, "text")
            elif message.role == "tool":
                self._tool_ended(message.tool_call_id, message.text)
            elif message.role == "assistant" and message.text:
                self._change(self._waiting or self._new_turn(), said=message.text)
                self._waiting = None

    def pressed(self) -> None:
        """The key's tone may be in the caller's audio, where it gives the digit away."""
        self._has_tones = True

    def end(self, ending: str = "closed") -> None:
        with self._guarded():
            self._end(ending)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except Exception:
            log.exception("The call log missed part of a call.")
            metrics.LOG_FAILURES.labels("dropped").inc()

    def _note(self, event: Event) -> None:
        turn = self._replying
        match event:
            case events.ReplyAudio(chunk) if turn:
                self._add_audio(turn, "said", chunk.sample_rate, chunk)
            case events.TranscriptCommitted(text=text, audio=audio) if text.strip():
                turn = self._heard(text, "speech" if audio else "keypad")
                if audio and self._settings.keep_audio:
                    self._add_audio(turn, "heard", audio.rate, to_pcm(audio.samples))
            case events.ReplyStarted(item, in_history=in_history):
                self._replying = self._turn_to_answer() if in_history else self._new_turn()
                self._replying.replies.append(item)
            case events.Answered(answer) if turn:
                self._answered(turn, answer)
            case events.ReplyTimed(first_audio_ms, stages) if turn and not turn.entry.stages:
                # Only a spoken answer to speech is timed from the caller's last sound.
                is_timed = turn.entry.input == "speech" and self._calling is not turn
                timing = first_audio_ms if is_timed else None
                self._change(turn, first_audio_ms=timing, stages=[vars(stage) for stage in stages])
            case events.ToolCalled(_, call) if turn:
                self._tool_began(turn, call)
                self._calling = turn
            case events.ToolRan(call, result):
                self._tool_began(turn or self._turns[-1], call)
                self._tool_ended(call.id, result)
            case events.ReplyEnded() if turn:
                self._reply_ended(turn, event)
            case events.ReplyCut(item, text) if (turn := self._turn_of(item)) and len(turn.replies) == 1:
                self._change(turn, said=text)
                self._write(at_once=False)
            case events.AnswerRejected(item) if turn := self._turn_of(item):
                if turn.entry.outcome in ("answered", "unsure"):
                    self._change(turn, outcome="rejected")
                    self._write()
            case events.HandedOff(reason):
                self._call.handoff = reason
                self._write()
            case events.MessageTaken(name, number, words):
                self._write(message=MessageEntry(new_id("msg"), time.time(), name, number, words))
            case events.CallEnded(reason):
                self._end(reason)

    def _new_turn(self) -> _OpenTurn:
        if len(self._turns) >= OPEN_TURNS:
            if self._turns[0].has_changed:
                self._write(at_once=False)
            del self._turns[0]
        number = self._turns[-1].entry.number + 1 if self._turns else 1
        self._turns.append(turn := _OpenTurn(TurnEntry(number, time.time())))
        return turn

    def _turn_of(self, item: str) -> _OpenTurn | None:
        return next((turn for turn in self._turns if item in turn.replies), None)

    def _turn_to_answer(self) -> _OpenTurn:
        turn = self._waiting or self._calling or self._new_turn()
        if self._waiting or all(tool["result"] is not None for tool in turn.entry.tools):
            self._waiting = self._calling = None
        return turn

    def _change(self, turn: _OpenTurn, **values: Any) -> None:
        vars(turn.entry).update(values)
        turn.has_changed = True

    def _heard(self, text: str, how: Literal["speech", "text", "keypad"]) -> _OpenTurn:
        if not self._waiting or len(self._waiting.entry.heard) + len(text) > LONGEST_TEXT:
            self._waiting = self._new_turn()
        self._change(self._waiting, heard=f"{self._waiting.entry.heard} {text}".strip(), input=how)
        return self._waiting

    def _answered(self, turn: _OpenTurn, answer: Answer) -> None:
        self._change(turn, model=answer.model)
        if answer.declined:
            self._change(turn, outcome="declined")
        elif answer.sources:
            is_unsure = answer.confidence is not None and answer.confidence < self._settings.unsure_below
            self._change(turn, outcome="unsure" if is_unsure else "answered", answer=answer.answer)
            self._change(turn, confidence=answer.confidence, sources=answer.as_json()["sources"])

    def _tool_began(self, turn: _OpenTurn, call: ToolCall) -> None:
        tool = {"id": call.id, "name": call.name, "arguments": call.arguments, "result": None}
        self._change(turn, tools=[*turn.entry.tools, tool])

    def _tool_ended(self, call_id: str, result: str) -> None:
        for turn in self._turns:
            for tool in (tool for tool in turn.entry.tools if tool["id"] == call_id):
                tool["result"], turn.has_changed = result, True
                self._write(at_once=False)  # What a tool has done stands, even if its reply never ends.

    def _reply_ended(self, turn: _OpenTurn, event: events.ReplyEnded) -> None:
        entry, self._replying = turn.entry, None
        self._change(
            turn, said=f"{entry.said} {event.text}".strip(), ending=event.ending, problem=event.problem
        )
        if event.ending == "failed":
            entry.outcome = "failed"
        elif event.ending == "interrupted" and len(entry.said.split()) <= FALSE_START_WORDS:
            entry.outcome = "other"  # The caller had not finished, so this was half a question.
            if entry.heard and not (entry.said or entry.tools or self._waiting):
                turn.entry = TurnEntry(entry.number, entry.at, entry.heard, entry.input)
                self._waiting = turn
        self._write(at_once=event.ending != "interrupted")
        self._has_tones &= event.ending == "interrupted"

    def _end(self, ending: str) -> None:
        if not self._call.ending:
            self._call.ending, self._call.ended_at, self._waiting = ending, time.time(), None
            self._write()

    def _add_audio(self, turn: _OpenTurn, side: str, rate: int, pcm: bytes) -> None:
        if self._settings.keep_audio:
            kept_rate, kept = turn.clips.setdefault(side, (rate, bytearray()))
            if rate == kept_rate and len(kept) < LONGEST_CLIP_BYTES:
                kept += pcm

    def _write(self, at_once: bool = True, message: MessageEntry | None = None) -> None:
        heard = [turn.entry.heard[:LONGEST_TEXT] for turn in self._turns if turn.entry.heard]
        self._cards |= cards.card_parts(heard)
        # Digits that may be the start of a card stay masked until later turns show that they are not.
        hidden = self._cards | (set() if self._call.ending else cards.unfinished_parts(heard))
        changed, clips = [], []
        for turn in self._turns:
            if turn.has_changed or hidden != self._hidden:
                if (shown := safe_turn(turn.entry, hidden)) != turn.written:
                    changed.append(shown)
                turn.written, turn.has_changed = shown, False
            if self._call.ending or turn not in (self._waiting, self._replying, self._calling):
                clips += self._take_clips(turn)
        self._hidden, self._revision = hidden, self._revision + 1
        record = {"revision": self._revision, "at": time.time(), "call": vars(self._call), "turns": changed}
        taken = [safe_message(message, self._cards)] if message else []
        self._log.keep(record | {"clips": clips, "messages": taken}, at_once)

    def _take_clips(self, turn: _OpenTurn) -> list[Json]:
        """Sound cannot be masked, so a clip that may hold part of a card is left out."""
        clips, turn.clips = turn.clips, {}
        return [
            {"number": turn.entry.number, "side": side, "rate": rate, "pcm": base64.b64encode(pcm).decode()}
            for side, (rate, pcm) in clips.items()
            if not cards.may_give_away(getattr(turn.entry, side), self._hidden)
            and not (side == "heard" and self._has_tones)
        ]


class RecordedConversation(Conversation):
    """Its events reach the recorder first, so a turn that the client has seen end is already kept."""

    def __init__(self, recorder: CallRecorder, *arguments: Any) -> None:
        self.recorder = recorder
        super().__init__(*arguments)
        self.post(recorder.begin)

    def add(self, message: Message, item: str | None = None, after: str | None = None) -> None:
        self.post(partial(self.recorder.added, message))
        super().add(message, item, after)

    def press(self, key: str) -> None:
        self.recorder.pressed()
        super().press(key)

    def _report(self, event: Event) -> None:
        self.recorder.note(event)  # Also once the call is over, since a tool may end later.
        super()._report(event)

    def _closed(self) -> None:
        super()._closed()
        self.recorder.end()

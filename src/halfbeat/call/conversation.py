"""A live call: audio and requests in, events out."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from halfbeat.call import events
from halfbeat.call import listener as heard
from halfbeat.call.announcer import Announcer
from halfbeat.call.events import Event, HandedOff, Parting, Refused
from halfbeat.call.keypad import KEYS, Keypad
from halfbeat.call.listener import Listener
from halfbeat.call.reply import Reply
from halfbeat.call.reply_queue import ReplyQueue, ReplyRequest
from halfbeat.dialogue.options import CallOrigin, SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import History, HistoryItem, ReplyContext
from halfbeat.errors import InputError
from halfbeat.models.interface import Message
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.inbox import Inbox
from halfbeat.runtime.scheduler import pressure
from halfbeat.settings import Settings
from halfbeat.settings.tools import MESSAGE_TOOL
from halfbeat.speech.audio import Audio, Samples, StreamResampler
from halfbeat.speech.hearing.transcriber import Transcriber
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Whisper
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.speech.synthesis.voice import Voice

STALLED_SECONDS = 1.0  # A stream that stops for this long in mid-turn has ended the turn.
LONGEST_BUFFER_MS = 300_000


class Conversation:
    """Public methods may be called from any thread and return at once: the call's own thread does the work.

    `on_event` is called from several threads, in order, and must not block.
    A `request` is any name for the request, which comes back in `Refused` if it cannot be met.
    """

    def __init__(
        self,
        policy: Policy,
        whisper: Whisper,
        voices: Callable[[str], Voice],
        settings: Settings,
        on_event: Callable[[Event], None],
        on_handoff: Callable[[HandedOff], object] | None = None,
        origin: CallOrigin | None = None,
    ) -> None:
        self.origin, self._has_callback = origin or CallOrigin(), bool(on_handoff)
        self._policy, self._whisper, self._voices, self._on_event = policy, whisper, voices, on_event
        self._over = False
        self._caller_at_16k, self._agent_at_16k = StreamResampler(RATE), StreamResampler(RATE)
        self._history = History(threading.Lock())
        self._inbox = Inbox(self._failed, self._closed)
        self._keypad = Keypad(self._inbox, self._keyed)
        self._transcriber = Transcriber(
            whisper,
            policy.expected_words,
            lambda *done: self.post(partial(self._listener.transcribed, *done)),
        )
        self._listener: Listener = Listener(self._transcriber, lambda: self._replies.state(), self._on_heard)
        self._replies: ReplyQueue = ReplyQueue(
            policy,
            options := SessionOptions(settings),
            VoiceContext(voices(settings.models.voice)),
            self._history,
            self._listener,
            self.post,
            self._report,
            self._reply_ended,
        )
        self._announcer: Announcer = Announcer(
            self._listener, self._replies, self._history, self._inbox, self._report, self.hang_up, on_handoff
        )
        self.configure(options)
        self.post(self._announcer.open)
        self._inbox.start()

    def hear(self, samples: Samples, rate: int) -> None:
        """Take the next piece of the caller's audio."""
        self.post(partial(self._hear, samples, rate, time.monotonic()))

    def press(self, key: str) -> None:
        """Take a key of the caller's keypad. # ends a number, and * starts it again."""
        if len(key) != 1 or key not in KEYS:
            raise InputError(f"{key!r:.20} is no key. Give one of {KEYS}.")
        self.post(partial(self._press, key))

    def transfer_failed(self) -> None:
        """Nobody answered where `HandedOff` pointed. The agent says so, and goes on."""
        self.post(self._announcer.transfer_failed)

    def hold(self, on_hold: bool) -> None:
        """While the caller has the call on hold, nothing is heard, and their silence does not end it."""
        self.post(partial(self._hold, on_hold))

    def add(self, message: Message, item: str | None = None, after: str | None = None) -> None:
        """Put a message into history: at the end, or after the item of that id."""
        self._edit(partial(self._history.add, HistoryItem(item or new_id("item"), message), after))

    def add_audio(self, audio: Audio, item: str | None = None, after: str | None = None) -> None:
        """Put a recording of the caller into history, as its transcript."""
        self.add(Message("user", ""), item := item or new_id("item"), after)
        self.post(partial(self._listener.add_recording, item, audio))

    def delete(self, item: str) -> None:
        self._edit(partial(self._history.delete, item))

    def truncate(self, item: str, seconds: float, request: str | None = None) -> None:
        """Keep of a spoken reply only the words that had been played after so many seconds."""
        self._edit(partial(self._truncate, item, seconds, request))

    def commit(self, request: str | None = None) -> None:
        """End the caller's turn now. No reply starts until `respond`."""
        self.post(partial(self._commit, request))

    def clear(self) -> None:
        """Drop the audio of the turn in progress."""
        self.post(self._listener.clear)

    def respond(
        self,
        brief: SessionOptions | None = None,
        metadata: dict[str, Any] | None = None,
        apart: bool = False,
        given: Sequence[Message] | None = None,
        request: str | None = None,
    ) -> None:
        """`brief` is for this reply only, `apart` keeps it out of history, and `given` stands for history."""
        messages = None if given is None else tuple(given)
        options = brief and self._of_this_call(brief)
        wanted = ReplyRequest(asked=True, options=options, metadata=metadata, apart=apart, given=messages)
        self.post(partial(self._respond, wanted, request))

    def cancel(self, request: str | None = None) -> None:
        self.post(partial(self._cancel, request))

    def configure(self, brief: SessionOptions, detect_turns: bool = True) -> None:
        """A model that `Agent.warm` has not loaded is loaded here, so that the call's thread never waits."""
        if language := brief.settings.call.interpret_from:
            self._whisper.check_language(language)
            self._whisper.interpreter()
        voice = self._voices(brief.settings.models.voice)
        self.post(partial(self._configure, self._of_this_call(brief), voice, detect_turns))

    def transcript(self) -> list[Message]:
        """What has been said and done so far. A reply that was cut off has only the words that were heard."""
        return self._history.transcript()

    def hang_up(self, reason: Parting = "hang_up") -> None:
        """Report CallEnded, and close."""
        self.post(partial(self._hang_up, reason))

    def close(self) -> None:
        """Stop all the call's work. A tool that has begun runs to its end."""
        self._inbox.close()

    def post(self, action: Callable[[], None]) -> None:
        """Run `action` on the call's thread, after all that has been asked so far."""
        self._inbox.post(action)

    @property
    def caller_speaking(self) -> bool:
        return self._listener.caller_speaking

    @property
    def transcribing(self) -> bool:
        return self._listener.transcribing

    @property
    def idle_seconds(self) -> float:
        """For how long nothing has been said."""
        return self._announcer.idle_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _of_this_call(self, options: SessionOptions) -> SessionOptions:
        settings = self.origin.with_defaults(options.settings, self._has_callback)
        return replace(options, settings=settings, origin=self.origin)

    def _press(self, key: str) -> None:
        if not self._announcer.transferring:
            self._replies.stop("interrupted")
            self._announcer.caller_began()
            self._announcer.await_caller()
            self._keypad.press(key, bool(self._history.past().agenda.asking))

    def _hold(self, on_hold: bool) -> None:
        self._announcer.on_hold = on_hold
        if on_hold:
            self._replies.clear()
            self._listener.clear()
        else:
            self._announcer.configured()

    def _keyed(self, digits: str) -> None:
        self._history.add(HistoryItem(item := new_id("item"), Message("user", digits), keyed=True))
        self._report(events.TranscriptCommitted(item, digits, 0))
        self._replies.add(ReplyRequest())

    def _hear(self, samples: Samples, rate: int, arrived: float) -> None:
        if self._announcer.transferring or self._announcer.on_hold:
            return
        if self._listener.buffered_ms + 1000 * len(samples) / rate > LONGEST_BUFFER_MS:
            limit = f"The audio buffer holds {LONGEST_BUFFER_MS // 1000} seconds at most. Commit or clear it."
            self._report(Refused("input_audio_buffer_full", limit))
            return
        self._listener.hear(self._caller_at_16k(samples, rate), arrived)
        self._inbox.later("stall", STALLED_SECONDS + min(len(samples) / rate, 1), self._listener.stall)

    def _on_heard(self, event: heard.Heard) -> None:
        """What each thing that the listener hears does to the replies."""
        replies, settings = self._replies, self._replies.options.settings
        turns, speculates = (
            settings.turn_detection,
            settings.latency_optimization.enable_speculative_denoising,
        )
        match event:
            case heard.CallerSound(began, may_be_turn):
                replies.hold(may_be_turn and turns.interrupt_response, began and turns.interrupt_response)
            case events.SpeechStarted():
                self._report(event)
                self._announcer.caller_began()
                if turns.interrupt_response:
                    replies.stop("interrupted")
            case heard.CallerSpeech(samples):
                replies.voice.hear(samples)
            case heard.CallerPaused(text, timeline, confidence):
                if speculates and turns.create_response and not pressure():
                    replies.speculate(text, timeline, confidence)
            case heard.CallerResumed():
                replies.drop_speculation()
                self.post(replies.start_next)
                self.post(self._announcer.await_caller)
            case events.TurnEnded(item):
                self._history.add(HistoryItem(item, Message("user", "")))  # Its words come later.
                self._report(event)
            case heard.CallerFinished(transcript, timeline, detected):
                self._history.transcribed(transcript.item, transcript.text, transcript.confidence)
                self._report(transcript)
                if transcript.text:
                    self._announcer.words_said()
                    if detected and transcript.audio:
                        self._transcriber.caller.note_turn(transcript.audio.samples)
                if detected and turns.create_response:
                    replies.add(ReplyRequest(timeline))
                replies.start_next()
                self._announcer.await_caller()
            case _:
                self._report(event)

    def _report(self, event: Event) -> None:
        if not self._over:
            self._on_event(event)
        if isinstance(event, events.ToolRan) and event.call.name == MESSAGE_TOOL:
            self._report(
                events.MessageTaken(*map(event.call.arguments.__getitem__, ("name", "phone", "message")))
            )
        if isinstance(event, events.ReplyAudio):
            samples, rate = event.chunk.samples, event.chunk.sample_rate
            self.post(lambda: self._listener.echo.played(self._agent_at_16k(samples, rate)))

    def _edit(self, change: Callable[[], None]) -> None:
        self.post(change)
        self.post(self._replies.reconsider)

    def _truncate(self, item: str, seconds: float, request: str | None) -> None:
        if self._replies.live and self._replies.live.item == item:
            self._replies.stop("cancelled")
        if (text := self._history.cut(item, seconds)) is None:
            unspoken = "Only a reply that was spoken can be truncated."
            self._report(Refused("item_not_truncatable", unspoken, request))
        else:
            self._report(events.ReplyCut(item, text))

    def _commit(self, request: str | None) -> None:
        if self._listener.buffered_ms:
            self._listener.commit()
        else:
            empty = "There is no audio to commit. Append some first."
            self._report(Refused("input_audio_buffer_commit_empty", empty, request))

    def _configure(self, options: SessionOptions, voice: Voice, detect_turns: bool) -> None:
        replies = self._replies
        if voice is not replies.voice.voice:
            replies.voice = VoiceContext(voice)
        replies.options = options
        self._listener.settings = options.settings.turn_detection if detect_turns else None
        self._policy.planner.admit(options.settings)
        self._listen()
        self._announcer.configured()
        replies.reconsider()
        if not (replies.busy or self._listener.caller_speaking):
            replies.read_ahead()

    def _reply_ended(self, reply: Reply) -> None:
        self._listen()
        if reply.notes.rejected:
            self._report(events.AnswerRejected(reply.notes.rejected))
        self._announcer.reply_ended(reply.notes, reply.ending)

    def _listen(self) -> None:
        context = ReplyContext(self._history.past(), self._replies.options)
        self._transcriber.listening = self._policy.listening(context)

    def _respond(self, wanted: ReplyRequest, request: str | None) -> None:
        if self._replies.has_room_for(wanted):
            self._replies.add(wanted)
        else:
            busy = "A response is already in progress. Wait for it to finish, or cancel it."
            self._report(Refused("conversation_already_has_active_response", busy, request))

    def _cancel(self, request: str | None) -> None:
        if self._replies.live:
            self._replies.stop("cancelled")
        elif self._replies.busy:
            self._replies.clear()
        else:
            idle = "Cancellation failed: no response is in progress."
            self._report(Refused("response_cancel_not_active", idle, request))

    def _hang_up(self, reason: Parting) -> None:
        self._replies.close()
        self._report(events.CallEnded(reason))
        self._over = True
        self.close()

    def _failed(self) -> None:
        self._report(Refused("server_error", "Something failed inside halfbeat. Its log has the cause."))

    def _closed(self) -> None:
        self._listener.close()
        self._replies.close()

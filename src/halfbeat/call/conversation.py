"""A live call: audio and requests in, events out."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

from halfbeat.call import events
from halfbeat.call.announcer import Announcer
from halfbeat.call.attention import Attention
from halfbeat.call.events import Ending, Event, HandedOff, Parting, Refused
from halfbeat.call.listener import Listener
from halfbeat.call.reply import Reply
from halfbeat.call.reply_queue import ReplyQueue, ReplyRequest
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import History, HistoryItem
from halfbeat.models.interface import Message
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.inbox import Inbox
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings
from halfbeat.speech.audio import Audio, Resampler, Samples
from halfbeat.speech.hearing.recordings import text_of, transcribe_segments
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Listening, Whisper
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.speech.synthesis.voice import Voice
from halfbeat.tools import choices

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
        ears: Whisper,
        voices: Callable[[str], Voice],
        settings: Settings,
        on_event: Callable[[Event], None],
        on_handoff: Callable[[HandedOff], object] | None = None,
    ) -> None:
        self._check(settings, ears)
        self._policy, self._ears, self._voices, self._on_event = policy, ears, voices, on_event
        self._over = False
        self._resamplers: dict[tuple[str, int], Resampler] = {}
        self._history = History()
        self._inbox = Inbox(self._failed, self._closed)
        voice = VoiceContext(voices(settings.models.voice))
        self._replies = ReplyQueue(policy, SessionOptions(settings), voice, self._history, self)
        self._announcer = Announcer(self._replies, self._history, self._inbox, self, on_handoff)
        attention = Attention(self._replies, self._announcer, self._history, self, bool(policy.tools))
        self._listener = Listener(ears, policy.expected_words, attention, settings.turn_detection)
        self.post(partial(self._configure, SessionOptions(settings), True))
        self.post(self._announcer.open)
        self._inbox.start()

    def hear(self, samples: Samples, rate: int) -> None:
        """Take the next piece of the caller's audio."""
        self.post(partial(self._hear, samples, rate, time.monotonic()))

    def add(self, message: Message, item: str | None = None, after: str | None = None) -> None:
        """Put a message into history: at the end, or after the item of that id."""
        self._edit(partial(self._history.add, HistoryItem(item or new_id("item"), message), after))

    def add_audio(self, audio: Audio, item: str | None = None, after: str | None = None) -> None:
        """Put a recording of the caller into history, as its transcript."""
        self._edit(partial(self._add_audio, audio, item or new_id("item"), after))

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
        wanted = ReplyRequest(asked=True, options=brief, metadata=metadata, apart=apart, given=messages)
        self.post(partial(self._respond, wanted, request))

    def cancel(self, request: str | None = None) -> None:
        self.post(partial(self._cancel, request))

    def configure(self, brief: SessionOptions, detect_turns: bool = True) -> None:
        self._check(brief.settings, self._ears)
        self.post(partial(self._configure, brief, detect_turns))

    def transcript(self) -> list[Message]:
        """What has been said and done so far. A reply that was cut off has only the words that were heard."""
        return self._history.transcript()

    def hang_up(self, reason: Parting = "hang_up") -> None:
        """Report CallEnded, and close."""
        self.post(partial(self._hang_up, reason))

    def close(self) -> None:
        """Stop all the call's work. A tool that has begun runs to its end."""
        self._inbox.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The rest is for the call's own parts.

    @property
    def caller_speaking(self) -> bool:
        return self._listener.caller_speaking

    @property
    def transcribing(self) -> bool:
        return bool(self._listener.transcribing)

    @property
    def heard_ms(self) -> int:
        return self._listener.heard_ms

    def post(self, action: Callable[[], None]) -> None:
        self._inbox.post(action)

    def report(self, event: Event) -> None:
        if not self._over:
            self._on_event(event)
        if isinstance(event, events.ReplyAudio):
            self.post(partial(self._played, event.chunk))

    def reply_judged(self) -> None:
        self._listener.end_if_over()

    def reply_ended(self, reply: Reply, ending: Ending) -> None:
        self._announcer.reply_ended(reply.notes, ending)

    @staticmethod
    def _check(settings: Settings, ears: Whisper) -> None:
        if settings.call.interpret_from:
            ears.check_language(settings.call.interpret_from)

    def _edit(self, change: Callable[[], None]) -> None:
        self.post(change)
        self.post(self._replies.reconsider)

    def _resampled(self, whose: str, samples: Samples, rate: int) -> Samples:
        if (whose, rate) not in self._resamplers:
            others = {key: each for key, each in self._resamplers.items() if key[0] != whose}
            self._resamplers = others | {(whose, rate): Resampler(rate, RATE)}
        return self._resamplers[whose, rate](samples)

    def _hear(self, samples: Samples, rate: int, arrived: float) -> None:
        if self._listener.buffered_ms + 1000 * len(samples) / rate > LONGEST_BUFFER_MS:
            limit = f"The audio buffer holds {LONGEST_BUFFER_MS // 1000} seconds at most. Commit or clear it."
            self.report(Refused("input_audio_buffer_full", limit))
            return
        self._listener.hear(self._resampled("caller", samples, rate), arrived)
        self._inbox.later("stall", STALLED_SECONDS + min(len(samples) / rate, 1), self._listener.stall)

    def _played(self, chunk: Chunk) -> None:
        self._listener.echo.played(self._resampled("agent", chunk.samples, chunk.sample_rate))

    def _add_audio(self, audio: Audio, item: str, after: str | None) -> None:
        listening = self._listener.transcriber.listening
        text = text_of(transcribe_segments(self._ears, audio, Job(), listening=listening))
        self._history.add(HistoryItem(item, Message("user", text)), after)
        self.report(events.TranscriptCommitted(item, text, audio.seconds))

    def _truncate(self, item: str, seconds: float, request: str | None) -> None:
        if self._replies.live and self._replies.live.item == item:
            self._replies.stop("cancelled")
        if (text := self._history.cut(item, seconds)) is None:
            self.report(
                Refused("item_not_truncatable", "Only a reply that was spoken can be truncated.", request)
            )
        else:
            self.report(events.ReplyCut(item, text))

    def _commit(self, request: str | None) -> None:
        if self._listener.buffered_ms:
            self._listener.commit()
        else:
            empty = "There is no audio to commit. Append some first."
            self.report(Refused("input_audio_buffer_commit_empty", empty, request))

    def _configure(self, brief: SessionOptions, detect_turns: bool) -> None:
        settings, replies = brief.settings, self._replies
        if (voice := self._voices(settings.models.voice)) is not replies.voice.voice:
            replies.voice = VoiceContext(voice)
        replies.options = brief
        self._listener.settings = settings.turn_detection if detect_turns else None
        phrases = choices.phrases([*brief.tools, *self._policy.tools])
        self._listener.transcriber.listening = Listening(phrases, settings.call.interpret_from)
        self._policy.planner.admit(settings)
        self._announcer.configured()
        replies.reconsider()
        if not (replies.taken or self.caller_speaking):
            replies.read_ahead()

    def _respond(self, wanted: ReplyRequest, request: str | None) -> None:
        if self._replies.has_room_for(wanted):
            self._replies.want(wanted)
        else:
            busy = "A response is already in progress. Wait for it to finish, or cancel it."
            self.report(Refused("conversation_already_has_active_response", busy, request))

    def _cancel(self, request: str | None) -> None:
        if self._replies.live:
            self._replies.stop("cancelled")
        elif self._replies.taken:
            self._replies.clear()
        else:
            idle = "Cancellation failed: no response is in progress."
            self.report(Refused("response_cancel_not_active", idle, request))

    def _hang_up(self, reason: Parting) -> None:
        self._replies.close()
        self.report(events.CallEnded(reason))
        self._over = True
        self.close()

    def _failed(self) -> None:
        self.report(Refused("server_error", "Something failed inside halfbeat. Its log has the cause."))

    def _closed(self) -> None:
        self._listener.close()
        self._replies.close()

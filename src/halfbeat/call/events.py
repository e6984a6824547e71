"""What a conversation reports. `item` is the id under which history keeps a turn or a reply."""

from dataclasses import dataclass, field
from typing import Any, Literal

from halfbeat.answers.answerer import Answer
from halfbeat.models.interface import Message, ToolCall, Usage
from halfbeat.runtime.timeline import Stage
from halfbeat.settings.transfers import Transfer
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis.stream import Chunk

Ending = Literal["completed", "interrupted", "cancelled", "failed"]
Parting = Literal["hang_up", "goodbye", "silence", "too_long", "transferred"]


@dataclass(frozen=True)
class SpeechStarted:
    """Over the agent's speech, this comes only once the sound has turned out to be words."""

    item: str
    audio_ms: int


@dataclass(frozen=True)
class TranscriptRevised:
    """A draft, which replaces the last one."""

    item: str
    text: str


@dataclass(frozen=True)
class TurnEnded:
    item: str
    audio_ms: int
    detected: bool  # False when no speech was detected, and the client ended the turn.


@dataclass(frozen=True)
class TranscriptCommitted:
    item: str
    text: str
    seconds: float
    audio: Audio | None = field(default=None, repr=False, compare=False)  # None: from the keypad.
    confidence: float = field(default=1.0, compare=False)  # Recognition's, from 0 to 1.


@dataclass(frozen=True)
class ReplyStarted:
    """A reply holds words, or tool calls, or words and then calls."""

    item: str
    spoken: bool
    metadata: dict[str, Any] | None = None  # As given to `Conversation.respond`.
    in_history: bool = True


@dataclass(frozen=True)
class Answered:
    """Who answers and from what. The words follow as ReplyText."""

    answer: Answer


@dataclass(frozen=True)
class ReplyText:
    """Committed text, to be appended."""

    text: str


@dataclass(frozen=True)
class ReplyAudio:
    chunk: Chunk


@dataclass(frozen=True)
class ReplyPaused:
    """The caller may be speaking. ReplyResumed or ReplyEnded follows."""


@dataclass(frozen=True)
class ReplyResumed:
    pass


@dataclass(frozen=True)
class ReplyTimed:
    """Follows the first audio that is no announcement, or the first tool call."""

    first_audio_ms: float
    stages: list[Stage]
    work_ms: float = 0  # For which the reply has had the cores so far.
    wasted_ms: float = 0  # The same, for the speculations that were dropped before it.


@dataclass(frozen=True)
class ToolCalled:
    """For the client to run. It adds a `tool` message with the call's id, and asks for a reply."""

    item: str
    call: ToolCall


@dataclass(frozen=True)
class ToolRan:
    """One of the agent's Python tools has returned."""

    call: ToolCall
    result: str


@dataclass(frozen=True)
class ReplyEnded:
    ending: Ending
    text: str  # The words that were heard.
    problem: str = ""
    cut_off: bool = False  # A planner had more to say than `max_tokens` allowed.
    usage: Usage | None = field(default=None, compare=False)  # As a remote planner reported it.


@dataclass(frozen=True)
class ReplyCut:
    """The words that remain after `Conversation.truncate`."""

    item: str
    text: str


@dataclass(frozen=True)
class SilenceNoticed:
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class HandedOff:
    reason: Literal["asked", "failed"]
    transcript: list[Message]
    to: str = ""  # A phone call is to be transferred there, once its audio has been played.
    ring_seconds: int = 0
    fallbacks: tuple[Transfer, ...] = ()  # To be rung in turn, if nobody answers there.


@dataclass(frozen=True)
class MessageTaken:
    name: str
    number: str
    words: str


@dataclass(frozen=True)
class AnswerRejected:
    """The caller has said that an earlier reply was wrong, or of no use."""

    item: str


@dataclass(frozen=True)
class CallEnded:
    """The last event. Audio that was sent before it should still be played."""

    reason: Parting


@dataclass(frozen=True)
class Refused:
    """A request could not be met. The conversation goes on."""

    code: str
    message: str
    request: str | None = None  # As given with the request.


Event = (
    SpeechStarted
    | TranscriptRevised
    | TurnEnded
    | TranscriptCommitted
    | ReplyStarted
    | Answered
    | ReplyText
    | ReplyAudio
    | ReplyPaused
    | ReplyResumed
    | ReplyTimed
    | ToolCalled
    | ToolRan
    | ReplyEnded
    | ReplyCut
    | SilenceNoticed
    | HandedOff
    | MessageTaken
    | AnswerRejected
    | CallEnded
    | Refused
)

"""What a conversation reports. Turns and replies are numbered from one."""

from dataclasses import dataclass
from typing import Any, Literal

from halfbeat.agent.answers import Answer
from halfbeat.agent.timeline import Stage
from halfbeat.speech.stream import Chunk

Ending = Literal["completed", "interrupted", "cancelled", "failed"]


@dataclass(frozen=True)
class SpeechStarted:
    turn: int
    audio_ms: int


@dataclass(frozen=True)
class TranscriptRevised:
    """A draft, which replaces the last one."""

    turn: int
    text: str


@dataclass(frozen=True)
class TurnEnded:
    turn: int
    audio_ms: int
    detected: bool  # False when the client ended it.


@dataclass(frozen=True)
class TranscriptCommitted:
    turn: int
    text: str
    seconds: float


@dataclass(frozen=True)
class ReplyStarted:
    spoken: bool
    metadata: dict[str, Any] | None  # As given to `Conversation.respond`.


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
class ReplyTimed:
    first_audio_ms: float
    stages: list[Stage]


@dataclass(frozen=True)
class ReplyEnded:
    ending: Ending
    text: str
    problem: str = ""


@dataclass(frozen=True)
class Refused:
    """A request could not be met. The conversation goes on."""

    code: str
    message: str


Event = (
    SpeechStarted
    | TranscriptRevised
    | TurnEnded
    | TranscriptCommitted
    | ReplyStarted
    | Answered
    | ReplyText
    | ReplyAudio
    | ReplyTimed
    | ReplyEnded
    | Refused
)

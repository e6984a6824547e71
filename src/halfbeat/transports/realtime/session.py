"""A Realtime session's configuration: OpenAI's fields and ours, mapped to a call's options."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from halfbeat.dialogue.options import SessionOptions
from halfbeat.runtime.ids import new_id
from halfbeat.settings import Settings
from halfbeat.speech.codecs import AudioFormat
from halfbeat.speech.synthesis.voice import SHIPPED_VOICES
from halfbeat.tools.tool import AgentTool
from halfbeat.transports.realtime.items import LONGEST_TEXT, Name
from halfbeat.transports.realtime.protocol import EventError, Json

MOST_TOOLS = 128
Detector = Literal["server_vad", "semantic_vad"]
Choice = Literal["auto", "none", "required"]
_TIMES = {
    "prefix_padding_ms": (0, 2_000),
    "silence_duration_ms": (0, 10_000),
    "idle_timeout_ms": (100, 3_600_000),
}


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Detection(BaseModel):
    model_config = ConfigDict(extra="allow")  # The rest are settings, which check themselves.

    type: Detector | None = None
    model_version: Any = None  # The Agents SDK may send it.

    @property
    def settings(self) -> Json:
        """OpenAI's types put no bounds on a time, so one outside ours is taken for the nearest."""
        given = dict(self.model_extra or {})
        for name, (least, most) in _TIMES.items():
            if isinstance(ms := given.get(name), int) and ms >= 0:
                given[name] = min(max(ms, least), most)
        return given


class _Input(_Fields):
    format: AudioFormat | None = None
    turn_detection: Detection | None = None
    transcription: Json | None = None
    noise_reduction: Any = None


class _CustomVoice(_Fields):
    id: Name


class _Output(_Fields):
    format: AudioFormat | None = None
    speed: float | None = None
    voice: Name | _CustomVoice | None = None


class _AudioFields(_Fields):
    input: _Input | None = None
    output: _Output | None = None


class _Function(BaseModel):
    type: Literal["function"] = "function"
    name: Name
    description: str | None = Field(None, max_length=LONGEST_TEXT)
    parameters: Json | None = None
    confirm: bool = False


class _NamedFunction(_Fields):
    type: Literal["function"]
    name: Name


class ReplyFields(_Fields):
    """What a session and a single response can both set."""

    instructions: str | None = None
    output_modalities: list[Literal["audio", "text"]] | None = None
    audio: _AudioFields | None = None
    tools: list[_Function] | None = Field(None, max_length=MOST_TOOLS)
    tool_choice: Choice | _NamedFunction | None = None
    max_output_tokens: Annotated[int, Field(ge=1)] | Literal["inf"] | None = None
    generation_params: Json | None = None
    latency_optimization: Json | None = None
    general_answers: bool | None = None
    small_talk: bool | None = None
    cite_sources: bool | None = None
    phrases: Json | None = None
    # Clients send these, and they change nothing here.
    parallel_tool_calls: Any = None
    reasoning: Any = None
    prompt: Any = None
    temperature: Any = None

    @field_validator("tools")
    @classmethod
    def _have_names_of_their_own(cls, tools: list[_Function] | None) -> list[_Function] | None:
        if tools and len({tool.name for tool in tools}) < len(tools):
            raise ValueError("two tools have the same name")
        return tools


class SessionUpdate(ReplyFields):
    """The `session` of a `session.update`."""

    type: Literal["realtime", "transcription"] | None = None
    model: Name | None = None
    call: Json | None = None
    halfbeat_events: bool | None = None
    # Clients send these, or echo them back, and they change nothing here.
    id: Any = None
    object: Any = None
    expires_at: Any = None
    tracing: Any = None
    truncation: Any = None
    include: Any = None


_SETTINGS = {"model", "instructions", "generation_params", "latency_optimization", "call"}
_SETTINGS |= {"general_answers", "small_talk", "cite_sources", "phrases"}
# What each detector has no use for. It is put back to its default on a change of detector, and not shown.
_UNUSED: dict[Detector, set[str]] = {"server_vad": {"eagerness"}, "semantic_vad": {"silence_duration_ms"}}
_UNPROMPTED: Json = {
    "turn_detection": {"create_response": False, "idle_timeout_ms": None},
    "call": {"greeting": ""},
}


@dataclass(frozen=True)
class Session:
    id: str
    configured: Settings  # The server's.
    chosen: Settings
    voice: str  # As the client named it.
    input_format: AudioFormat = field(default_factory=AudioFormat)
    output_g711: AudioFormat | None = None  # None: PCM, at the settings' rate.
    detector: Detector = "server_vad"
    detect_turns: bool = True
    transcription: Json | None = None
    spoken: bool = True
    tools: tuple[AgentTool, ...] = ()
    tool_choice: Choice | _NamedFunction = "auto"
    max_tokens: int | None = None
    only_transcribes: bool = False
    halfbeat_events: bool = True  # Whether the client gets the events that are not OpenAI's.

    @classmethod
    def of(cls, settings: Settings) -> Self:
        voice = settings.models.voice
        return cls(new_id("sess"), settings, settings, voice if voice in SHIPPED_VOICES else "custom")

    @cached_property
    def output_format(self) -> AudioFormat:
        return self.output_g711 or AudioFormat(rate=self.chosen.generation_params.sample_rate)

    @property
    def settings(self) -> Settings:
        # Any other name could be a path on this machine.
        voice = self.voice if self.voice in SHIPPED_VOICES else self.configured.models.voice
        rate = self.output_format.sample_rate
        changes = {"generation_params": {"sample_rate": rate}, "models": {"voice": voice}}
        return self.chosen.updated(changes | (_UNPROMPTED if self.only_transcribes else {}))

    @property
    def options(self) -> SessionOptions:
        if isinstance(choice := self.tool_choice, _NamedFunction):
            named = tuple(tool for tool in self.tools if tool.name == choice.name)
            return SessionOptions(self.settings, self.spoken, named, "required", self.max_tokens)
        return SessionOptions(self.settings, self.spoken, self.tools, choice, self.max_tokens)

    def updated(self, update: ReplyFields) -> "Session":
        """Absent fields are kept, and null ones go back to their defaults."""
        audio = update.audio or _AudioFields()
        session = self._hearing(audio.input or _Input())._saying(audio.output or _Output())._replying(update)
        if isinstance(update, SessionUpdate) and update.type:
            session = replace(session, only_transcribes=update.type == "transcription")
        if isinstance(update, SessionUpdate) and "halfbeat_events" in update.model_fields_set:
            session = replace(session, halfbeat_events=update.halfbeat_events is not False)
        chosen = session.chosen.updated(update.model_dump(include=_SETTINGS, exclude_unset=True))
        longest = min(chosen.call.longest_minutes, self.configured.call.longest_minutes)
        return replace(session, chosen=chosen.updated({"call": {"longest_minutes": longest}}))

    def as_json(self) -> Json:
        turns = self.chosen.turn_detection.model_dump(exclude=_UNUSED[self.detector], exclude_none=True)
        choice = self.tool_choice
        return {
            "type": "transcription" if self.only_transcribes else "realtime",
            "object": "realtime.session",
            "id": self.id,
            "output_modalities": ["audio" if self.spoken else "text"],
            "tools": [_tool_json(tool) for tool in self.tools],
            "tool_choice": choice if isinstance(choice, str) else choice.model_dump(),
            "max_output_tokens": self.max_tokens or "inf",
            "audio": {
                "input": {
                    "format": self.input_format.as_json(),
                    "turn_detection": {"type": self.detector, **turns} if self.detect_turns else None,
                    "transcription": self.transcription,
                    "noise_reduction": None,
                },
                "output": {
                    "format": self.output_format.as_json(),
                    "voice": self.voice,
                    "speed": self.chosen.generation_params.speed,
                },
            },
            "halfbeat_events": self.halfbeat_events,
            **self.chosen.model_dump(mode="json", include=_SETTINGS),
        }

    def _hearing(self, given: _Input) -> "Session":
        changes: dict[str, Any] = {}
        if "format" in given.model_fields_set:
            changes["input_format"] = given.format or AudioFormat()
        if "transcription" in given.model_fields_set:
            changes["transcription"] = given.transcription
        if "turn_detection" in given.model_fields_set:
            changes["detect_turns"] = given.turn_detection is not None
        if detection := given.turn_detection:
            changes["detector"] = detector = detection.type or self.detector
            stale = dict.fromkeys(_UNUSED[detector]) if detector != self.detector else {}
            changes["chosen"] = self.chosen.updated({"turn_detection": stale | detection.settings})
        return replace(self, **changes)

    def _saying(self, given: _Output) -> "Session":
        changes: dict[str, Any] = {}
        generation = given.model_dump(include={"speed"}, exclude_unset=True)
        if "format" in given.model_fields_set:
            wanted = given.format or AudioFormat()
            changes["output_g711"] = wanted if wanted.is_g711 else None
            if not wanted.is_g711:
                generation["sample_rate"] = wanted.sample_rate
        if "voice" in given.model_fields_set:
            name = given.voice.id if isinstance(given.voice, _CustomVoice) else given.voice
            changes["voice"] = name or Session.of(self.configured).voice
        return replace(self, chosen=self.chosen.updated({"generation_params": generation}), **changes)

    def _replying(self, given: ReplyFields) -> "Session":
        changes: dict[str, Any] = {}
        if "output_modalities" in given.model_fields_set:
            changes["spoken"] = "audio" in (given.output_modalities or ["audio"])
        if "tools" in given.model_fields_set:
            changes["tools"] = tuple(
                AgentTool(tool.name, tool.description or "", tool.parameters or {}, tool.confirm)
                for tool in given.tools or ()
            )
        if "tool_choice" in given.model_fields_set:
            changes["tool_choice"] = given.tool_choice or "auto"
        if "max_output_tokens" in given.model_fields_set:
            changes["max_tokens"] = None if given.max_output_tokens == "inf" else given.max_output_tokens
        session = replace(self, **changes)
        choice = session.tool_choice
        if isinstance(choice, _NamedFunction) and all(tool.name != choice.name for tool in session.tools):
            problem = f"tool_choice names {choice.name!r}, which is not among the tools. Add it to them."
            raise EventError("invalid_value", problem, "tool_choice")
        return session


def _tool_json(tool: AgentTool) -> Json:
    fields = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", **fields, **({"confirm": True} if tool.confirm else {})}

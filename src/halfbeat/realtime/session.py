"""A Realtime session's configuration: OpenAI's fields and ours, mapped to settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from halfbeat.config import PROTOCOL_RATE, Settings, Turns


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Format(_Fields):
    type: Literal["audio/pcm"] = "audio/pcm"
    rate: int = Field(PROTOCOL_RATE, ge=8_000, le=48_000)


class _Input(_Fields):
    format: _Format | None = None
    turn_detection: dict[str, Any] | None = None
    transcription: Any = None
    noise_reduction: Any = None


class _Output(_Fields):
    format: _Format | None = None
    speed: float | None = None
    voice: Any = None


class _Audio(_Fields):
    input: _Input = _Input()
    output: _Output = _Output()


class SessionUpdate(_Fields):
    """The `session` of a `session.update`."""

    model: str | None = None
    instructions: str | None = None
    output_modalities: list[Literal["audio", "text"]] | None = None
    audio: _Audio = _Audio()
    generation_params: dict[str, Any] | None = None
    latency_optimization: dict[str, Any] | None = None
    general_answers: bool | None = None
    # Clients send these, or echo them back, and they change nothing here.
    type: Any = None
    id: Any = None
    object: Any = None
    tools: Any = None
    tool_choice: Any = None
    parallel_tool_calls: Any = None
    max_output_tokens: Any = None
    tracing: Any = None
    truncation: Any = None
    reasoning: Any = None
    include: Any = None
    prompt: Any = None


_SETTINGS_FIELDS = {"model", "instructions", "generation_params", "latency_optimization", "general_answers"}
_IGNORED_TURN_FIELDS = {"type", "eagerness", "idle_timeout_ms"}


@dataclass(frozen=True)
class Session:
    id: str
    chosen: Settings
    input_rate: int = PROTOCOL_RATE
    detect_turns: bool = True
    spoken: bool = True
    echoed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def output_rate(self) -> int:
        return self.chosen.generation_params.sample_rate or PROTOCOL_RATE

    @property
    def settings(self) -> Settings:
        return self.chosen.updated({"generation_params": {"sample_rate": self.output_rate}})

    def updated(self, update: SessionUpdate) -> "Session":
        """Absent fields are kept, and null ones go back to their defaults."""
        heard, said = update.audio.input, update.audio.output
        voice: dict[str, Any] = {} if said.speed is None else {"speed": said.speed}
        if said.format:
            voice["sample_rate"] = said.format.rate
        turns = {
            key: value
            for key, value in (heard.turn_detection or {}).items()
            if key not in _IGNORED_TURN_FIELDS
        }
        chosen = self.chosen.updated({"generation_params": voice, "turn_detection": turns})
        return replace(
            self,
            chosen=chosen.updated(update.model_dump(include=_SETTINGS_FIELDS, exclude_unset=True)),
            input_rate=heard.format.rate if heard.format else self.input_rate,
            detect_turns=heard.turn_detection is not None
            if "turn_detection" in heard.model_fields_set
            else self.detect_turns,
            spoken="audio" in update.output_modalities if update.output_modalities else self.spoken,
            echoed={**self.echoed, **heard.model_dump(include={"transcription"}, exclude_unset=True)},
        )

    def as_json(self) -> dict[str, Any]:
        turns: Turns = self.chosen.turn_detection
        return {
            "type": "realtime",
            "object": "realtime.session",
            "id": self.id,
            "output_modalities": ["audio" if self.spoken else "text"],
            "tools": [],
            "tool_choice": "auto",
            "max_output_tokens": "inf",
            "audio": {
                "input": {
                    "format": {"type": "audio/pcm", "rate": self.input_rate},
                    "turn_detection": {"type": "server_vad", **turns.model_dump(exclude_none=True)}
                    if self.detect_turns
                    else None,
                    **self.echoed,
                },
                "output": {
                    "format": {"type": "audio/pcm", "rate": self.output_rate},
                    "voice": "default",
                    "speed": self.chosen.generation_params.speed,
                },
            },
            **self.chosen.model_dump(include=_SETTINGS_FIELDS),
        }

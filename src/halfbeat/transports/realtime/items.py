"""The protocol's conversation items, and the messages that they stand for."""

import json
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.transports.realtime.formats import AudioBytes
from halfbeat.transports.realtime.outgoing import Json

LONGEST_TEXT = 64_000
LONGEST_NAME = 200
MOST_PARTS = 16
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
_Text = Annotated[str, Field(max_length=LONGEST_TEXT)]


class TextPart(BaseModel):
    type: Literal["input_text", "output_text", "text"]
    text: _Text

    @property
    def words(self) -> str:
        return self.text


class AudioPart(BaseModel):
    type: Literal["input_audio", "output_audio", "audio"]
    audio: AudioBytes | None = Field(None, exclude=True)  # Never kept, nor sent back.
    transcript: _Text | None = None

    @property
    def words(self) -> str:
        return self.transcript or ""


class _Item(BaseModel):
    id: Name = Field(default_factory=lambda: new_id("item"))
    status: Literal["completed", "incomplete", "in_progress"] = "completed"

    @field_validator("id", mode="before")
    @classmethod
    def _is_ours_unless_given(cls, given: object) -> object:
        return new_id("item") if given is None else given

    @field_validator("status", mode="before")
    @classmethod
    def _is_completed_unless_given(cls, given: object) -> object:
        return given or "completed"

    def as_json(self) -> Json:
        return {"object": "realtime.item", **self.model_dump()}


class MessageItem(_Item):
    type: Literal["message"] = "message"
    role: Literal["system", "user", "assistant"]
    content: list[Annotated[TextPart | AudioPart, Field(discriminator="type")]] = Field(max_length=MOST_PARTS)

    @property
    def message(self) -> Message:
        return Message(self.role, " ".join(part.words for part in self.content if part.words))

    @property
    def untranscribed(self) -> list[AudioPart]:
        parts = self.content if self.role == "user" else []
        return [part for part in parts if isinstance(part, AudioPart) and part.transcript is None]


class CallItem(_Item):
    type: Literal["function_call"] = "function_call"
    call_id: Name = Field(default_factory=lambda: new_id("call"))
    name: Name
    arguments: _Text

    @field_validator("arguments")
    @classmethod
    def _are_an_object(cls, given: str) -> str:
        try:
            if not given or isinstance(json.loads(given), dict):
                return given
        except (ValueError, RecursionError):
            pass
        raise ValueError("give a JSON object, as text")

    @property
    def message(self) -> Message:
        return Message(
            "assistant", "", (ToolCall(self.name, json.loads(self.arguments or "{}"), self.call_id),)
        )


class OutputItem(_Item):
    type: Literal["function_call_output"] = "function_call_output"
    call_id: Name
    output: str

    @field_validator("output")
    @classmethod
    def _is_cut_to_fit(cls, given: str) -> str:
        return given[:LONGEST_TEXT]  # The tool has run, so to refuse its result would lose it.

    @property
    def message(self) -> Message:
        return Message("tool", self.output, tool_call_id=self.call_id)


class Reference(BaseModel):
    type: Literal["item_reference"]
    id: Name


Item = MessageItem | CallItem | OutputItem

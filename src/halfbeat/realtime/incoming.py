"""The client events that a call understands."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

from halfbeat.agent.history import LONGEST_QUESTION
from halfbeat.realtime.session import SessionUpdate


class UpdateSession(BaseModel):
    type: Literal["session.update"]
    session: SessionUpdate


class AppendAudio(BaseModel):
    type: Literal["input_audio_buffer.append"]
    audio: Base64Bytes


class Command(BaseModel):
    type: Literal["input_audio_buffer.commit", "input_audio_buffer.clear", "response.cancel"]


class _TextPart(BaseModel):
    type: Literal["input_text", "output_text", "text"]
    text: str = Field(max_length=LONGEST_QUESTION)


class _Message(BaseModel):
    id: str | None = None
    type: Literal["message"]
    role: Literal["system", "user", "assistant"]
    content: list[_TextPart]


class CreateItem(BaseModel):
    type: Literal["conversation.item.create"]
    item: _Message


class TruncateItem(BaseModel):
    type: Literal["conversation.item.truncate"]
    item_id: str
    content_index: int = 0
    audio_end_ms: int


class _ResponseOptions(BaseModel):
    output_modalities: list[Literal["audio", "text"]] | None = None
    metadata: dict[str, Any] | None = None


class CreateResponse(BaseModel):
    type: Literal["response.create"]
    response: _ResponseOptions | None = None


ClientEvent = UpdateSession | AppendAudio | Command | CreateItem | TruncateItem | CreateResponse
CLIENT_EVENT: TypeAdapter[ClientEvent] = TypeAdapter(Annotated[ClientEvent, Field(discriminator="type")])

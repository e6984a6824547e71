"""The protocol's client events."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, InstanceOf, TypeAdapter, model_validator

from halfbeat.dialogue.state import MOST_ITEMS
from halfbeat.transports.realtime.items import AudioBytes, Item, Name, Reference
from halfbeat.transports.realtime.left_out import take_out_unusable, take_out_unusable_tools
from halfbeat.transports.realtime.protocol import EventError, Json
from halfbeat.transports.realtime.session import ReplyFields, SessionUpdate
from halfbeat.values.nulls import without_nulls


class _Event(BaseModel):
    event_id: str | None = None


class UpdateSession(_Event):
    type: Literal["session.update"]
    session: SessionUpdate
    left_out: list[InstanceOf[EventError]] = []

    @model_validator(mode="before")
    @classmethod
    def _keeps_what_is_usable(cls, given: Any) -> Any:
        session = given.get("session") if isinstance(given, dict) else None
        return given | {"left_out": take_out_unusable(session)} if isinstance(session, dict) else given


class AppendAudio(_Event):
    type: Literal["input_audio_buffer.append"]
    audio: AudioBytes


class CommitAudio(_Event):
    type: Literal["input_audio_buffer.commit"]


class ClearInput(_Event):
    type: Literal["input_audio_buffer.clear"]


class ClearOutput(_Event):
    type: Literal["output_audio_buffer.clear"]


class CreateItem(_Event):
    type: Literal["conversation.item.create"]
    item: Annotated[Item, Field(discriminator="type")]
    previous_item_id: Name | Literal[""] | None = None


class RetrieveItem(_Event):
    type: Literal["conversation.item.retrieve"]
    item_id: Name


class DeleteItem(_Event):
    type: Literal["conversation.item.delete"]
    item_id: Name


class TruncateItem(_Event):
    type: Literal["conversation.item.truncate"]
    item_id: Name
    content_index: int = 0
    audio_end_ms: float = Field(ge=0, lt=2**53)  # Browsers compute it from a clock, and may not round.


class ResponseOptions(ReplyFields):
    conversation: str = "auto"  # A call has one conversation, so any name but "none" means it.
    input: list[Annotated[Item | Reference, Field(discriminator="type")]] | None = Field(
        None, max_length=MOST_ITEMS
    )
    metadata: Json | None = None

    _take_the_sessions_for_null = model_validator(mode="before")(without_nulls)


class CreateResponse(_Event):
    type: Literal["response.create"]
    response: ResponseOptions | None = None
    left_out: list[InstanceOf[EventError]] = []

    @model_validator(mode="before")
    @classmethod
    def _keeps_what_is_usable(cls, given: Any) -> Any:
        options = given.get("response") if isinstance(given, dict) else None
        return given | {"left_out": take_out_unusable_tools(options)} if isinstance(options, dict) else given


class CancelResponse(_Event):
    type: Literal["response.cancel"]
    response_id: Name | None = None


ClientEvent = (
    UpdateSession
    | AppendAudio
    | CommitAudio
    | ClearInput
    | ClearOutput
    | CreateItem
    | RetrieveItem
    | DeleteItem
    | TruncateItem
    | CreateResponse
    | CancelResponse
)
CLIENT_EVENT: TypeAdapter[ClientEvent] = TypeAdapter(Annotated[ClientEvent, Field(discriminator="type")])

"""The protocol's conversation items, the messages that they stand for, and their order."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator, model_validator

from halfbeat.dialogue import state
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.transports.realtime.protocol import EventError, Json

LONGEST_TEXT = 64_000
LONGEST_NAME = 200
MOST_PARTS = 16
# More than history keeps, so that whatever can still shape a reply can be named.
MOST_ITEMS, MOST_CHARACTERS = 2 * state.MOST_ITEMS, 5 * state.MOST_CHARACTERS
LARGEST_AUDIO_BYTES = 15 * 2**20
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
_Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
_Status = Literal["completed", "incomplete", "in_progress"]


def _from_base64(given: object) -> bytes:
    if not isinstance(given, str):
        raise ValueError("give Base64 text")
    try:
        # Strictly, or text that is no Base64 at all would pass for audio.
        audio = base64.b64decode(given.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError as error:
        raise ValueError(f"it is not Base64 ({error})") from error
    if len(audio) > LARGEST_AUDIO_BYTES:
        raise ValueError(f"an event holds {LARGEST_AUDIO_BYTES // 2**20} MiB of audio at most. Split it")
    return audio


AudioBytes = Annotated[bytes, BeforeValidator(_from_base64)]


class TextPart(BaseModel):
    type: Literal["input_text", "output_text", "text"]
    text: _Text = ""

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
    status: Annotated[_Status, BeforeValidator(lambda given: given or "completed")] = "completed"

    @field_validator("id", mode="before")
    @classmethod
    def _is_ours_unless_given(cls, given: object) -> object:
        return new_id("item") if given is None else given

    _counted: tuple[int, int] = 0, 0  # Characters, and their tokens.

    @property
    def message(self) -> Message:
        raise NotImplementedError

    def tokens(self, count: Callable[[str], int]) -> int:
        """Counted again only if its text has changed, as when it is transcribed or truncated."""
        message = self.message
        text = message.text + "".join(f"{call.name} {call.arguments}" for call in message.tool_calls)
        if len(text) != self._counted[0]:
            self._counted = len(text), count(text)
        return self._counted[1]

    def as_json(self) -> Json:
        return {"object": "realtime.item", **self.model_dump()}


class MessageItem(_Item):
    type: Literal["message"] = "message"
    role: Literal["system", "user", "assistant"]
    content: list[Annotated[TextPart | AudioPart, Field(discriminator="type")]] = Field(max_length=MOST_PARTS)

    @model_validator(mode="before")
    @classmethod
    def _has_parts_of_a_type(cls, given: Any) -> Any:
        """OpenAI's types let a part leave its type out."""
        if isinstance(given, dict) and isinstance(parts := given.get("content"), list):
            side = "output" if given.get("role") == "assistant" else "input"
            for part in (part for part in parts if isinstance(part, dict) and not part.get("type")):
                part["type"] = f"{side}_audio" if part.keys() & {"audio", "transcript"} else f"{side}_text"
        return given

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
        with suppress(ValueError, RecursionError):
            if not given or isinstance(json.loads(given), dict):
                return given
        raise ValueError("give a JSON object, as text")

    @property
    def message(self) -> Message:
        call = ToolCall(self.name, json.loads(self.arguments or "{}"), self.call_id)
        return Message("assistant", "", (call,))


class OutputItem(_Item):
    type: Literal["function_call_output"] = "function_call_output"
    call_id: Name
    # The tool has run, so to refuse a long result would lose it.
    output: Annotated[str, AfterValidator(lambda given: given[:LONGEST_TEXT])]

    @property
    def message(self) -> Message:
        return Message("tool", self.output, tool_call_id=self.call_id)


class Reference(BaseModel):
    type: Literal["item_reference"]
    id: Name


Item = MessageItem | CallItem | OutputItem


class ItemStore:
    """The items as the client has been told of them.

    The oldest items drop out unannounced: a client that was told would only send them again.
    """

    def __init__(self) -> None:
        self._items: dict[str, Item] = {}
        self._order: list[str] = []
        self._sizes: dict[str, int] = {}

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._items

    def in_order(self) -> list[Item]:
        return [self._items[item_id] for item_id in self._order]

    def get(self, item_id: str) -> Item | None:
        return self._items.get(item_id)

    def require(self, item_id: str, code: str, param: str = "item_id") -> Item:
        if item_id not in self._items:
            raise EventError(code, f"The conversation has no item {item_id!r}. Check the id.", param)
        return self._items[item_id]

    def has_call(self, call_id: str) -> bool:
        return any(isinstance(item, CallItem) and item.call_id == call_id for item in self._items.values())

    def before(self, item_id: str) -> str | None:
        at = self._order.index(item_id)
        return self._order[at - 1] if at else None

    def add(self, item: Item, after: str | None = None) -> None:
        """At the end, unless `after` is an item's id or `state.FRONT`."""
        if not after:
            self._order.append(item.id)
        elif after == state.FRONT:
            self._order.insert(0, item.id)
        else:
            self._order.insert(self._order.index(after) + 1, item.id)
        self._items[item.id] = item
        self.measure(item)

    def measure(self, item: Item) -> None:
        """Make room for an item that is new or has grown."""
        if self._items.get(item.id) is not item:
            return
        self._sizes[item.id] = len(item.model_dump_json())
        while len(self._order) > MOST_ITEMS or sum(self._sizes.values()) > MOST_CHARACTERS:
            if not (oldest := next((each for each in self._order if each != item.id), None)):
                break
            self.delete(oldest)

    def delete(self, item_id: str) -> None:
        self._order.remove(item_id)
        del self._items[item_id], self._sizes[item_id]

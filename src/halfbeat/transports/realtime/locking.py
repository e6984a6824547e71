"""What a stranger may send in a call, and what they are shown. Whatever is not listed here is closed."""

import time
from typing import Any, TypeVar

from halfbeat.transports.realtime import client_events
from halfbeat.transports.realtime.items import Item, MessageItem, OutputItem, TextPart
from halfbeat.transports.realtime.protocol import EventError, Json
from halfbeat.transports.realtime.session import ReplyFields, Session

Fields = TypeVar("Fields", bound=ReplyFields)
LONGEST_MESSAGE = 1_000
# Each event costs time from an allowance: audio its own length, and any other a second or more.
ALLOWANCE_SECONDS, REFILL, REQUEST_SECONDS, LEAST_SECONDS = 60, 1.5, 1, 0.002
REQUEST_BYTES = 10_000  # For each second. Some fields are sent back with every later event.
_AUDIO = {"input": {"format", "turn_detection", "transcription", "noise_reduction"}, "output": {"format"}}
_OPEN_FIELDS: dict[str, Any] = {
    "output_modalities": True,
    "audio": _AUDIO,
    "metadata": True,
    "halfbeat_events": True,
}
_IDLE_TIMEOUT = {"audio": {"input": {"turn_detection": {"idle_timeout_ms"}}}}
_SHOWN_FIELDS = "type", "object", "id", "output_modalities", "audio"
_SHOWN_EVENTS = {f"halfbeat.{name}" for name in ("transcript", "paused", "resumed", "call_ended")}


class SessionLock:
    """For one call, and used by one thread at a time."""

    def __init__(self) -> None:
        self._awaited: set[str] = set()  # Calls of the client's tools that have no result yet.
        self._allowance, self._charged_at = float(ALLOWANCE_SECONDS), time.monotonic()

    def permitted(
        self, event: client_events.ClientEvent, size: int, session: Session
    ) -> client_events.ClientEvent:
        """The event to act on. Raises an EventError if there is none."""
        self._charge(_cost(event, size, session))
        match event:
            case client_events.UpdateSession():
                return event.model_copy(update={"session": open_part(event.session, session)})
            case client_events.CreateResponse(response=client_events.ResponseOptions() as options):
                if options.input is not None or options.conversation == "none":
                    raise _locked("a response follows the conversation. Leave out input and conversation.")
                return event.model_copy(update={"response": open_part(options, session)})
            case client_events.CreateItem():
                self._check_item(event.item)
                return event.model_copy(update={"previous_item_id": None})  # Always at the end.
            case (
                client_events.AppendAudio()
                | client_events.CommitAudio()
                | client_events.ClearInput()
                | client_events.ClearOutput()
                | client_events.RetrieveItem()
                | client_events.TruncateItem()
                | client_events.CreateResponse()
                | client_events.CancelResponse()
            ):
                return event
        raise _locked(f"{event.type} cannot be used.")

    def shown(self, event: Json) -> Json | None:
        """A server event without the operator's settings, sources, tools' results and failures."""
        match event:
            case {"session": session}:
                return event | {"session": {name: session[name] for name in _SHOWN_FIELDS}}
            case {"type": "response.function_call_arguments.done", "call_id": call_id}:
                self._awaited.add(call_id)
            case {
                "type": "conversation.item.added",
                "item": {"type": "function_call_output", "call_id": id_},
            }:
                self._awaited.discard(id_)
            case {"type": "response.done", "response": {"status": "failed"} as response}:
                error = {"type": "server_error", "code": "reply_failed", "message": "The reply failed."}
                return event | {"response": response | {"status_details": {"type": "failed", "error": error}}}
            case {"type": "halfbeat.handed_off"}:
                return {name: event[name] for name in ("type", "event_id", "reason")}
            case {"type": kind} if kind.startswith("halfbeat.") and kind not in _SHOWN_EVENTS:
                return None
        return event

    def _check_item(self, item: Item) -> None:
        match item:
            case OutputItem() if item.call_id in self._awaited:
                pass
            case MessageItem(role="user") if all(isinstance(part, TextPart) for part in item.content):
                if len(item.message.text) > LONGEST_MESSAGE:
                    raise _locked(f"a message may have {LONGEST_MESSAGE} characters. Shorten it.")
            case _:
                raise _locked(
                    "an item must be the user's text, or the result of a tool that was just called."
                )

    def _charge(self, seconds: float) -> None:
        now = time.monotonic()
        self._allowance = min(self._allowance + REFILL * (now - self._charged_at), ALLOWANCE_SECONDS)
        self._charged_at = now
        if seconds > self._allowance:
            problem = "Audio or requests are coming faster than a caller could make them. Slow down."
            raise EventError("rate_limit_exceeded", problem)
        self._allowance -= seconds


def open_part(given: Fields, session: Session) -> Fields:
    """How the caller's own audio is carried. The rest may be restated, but not changed."""
    fields = given.model_dump(include=_OPEN_FIELDS, exclude=_IDLE_TIMEOUT, exclude_unset=True)
    part = given.model_validate(fields)
    if session.updated(given) != session.updated(part):
        raise _locked("only output_modalities, audio formats and turn detection can change.")
    return part


def _cost(event: client_events.ClientEvent, size: int, session: Session) -> float:
    if not isinstance(event, client_events.AppendAudio):
        return max(REQUEST_SECONDS, size / REQUEST_BYTES)
    audio_format = session.input_format
    return max(
        len(event.audio) / audio_format.sample_rate / (1 if audio_format.is_g711 else 2), LEAST_SECONDS
    )


def _locked(problem: str) -> EventError:
    return EventError("session_locked", f"This session is locked: {problem}")

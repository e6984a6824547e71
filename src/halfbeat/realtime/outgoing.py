"""A conversation's events, written as the Realtime protocol's server events."""

import base64
import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from halfbeat.agent import events
from halfbeat.realtime.session import Session

Json = dict[str, Any]
_STATUS_DETAILS: dict[events.Ending, Json | None] = {
    "completed": None,
    "interrupted": {"type": "cancelled", "reason": "turn_detected"},
    "cancelled": {"type": "cancelled", "reason": "client_cancelled"},
    "failed": {"type": "failed", "error": {"type": "server_error", "code": "reply_failed"}},
}
# Nothing is billed, but clients insist on the fields.
_USAGE = {
    "total_tokens": 0,
    "input_tokens": 0,
    "output_tokens": 0,
    "input_token_details": {"text_tokens": 0, "audio_tokens": 0, "cached_tokens": 0},
    "output_token_details": {"text_tokens": 0, "audio_tokens": 0},
}


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def server_event(kind: str, **fields: Any) -> Json:
    return {"type": kind, "event_id": new_id("event"), **fields}


def error_event(code: str, message: str, event_id: str | None = None) -> Json:
    kind = "server_error" if code == "server_error" else "invalid_request_error"
    return server_event(
        "error", error={"type": kind, "code": code, "message": message, "param": None, "event_id": event_id}
    )


def message_item(item_id: str, role: str, content: list[Json], status: str = "completed") -> Json:
    return {
        "id": item_id,
        "object": "realtime.item",
        "type": "message",
        "status": status,
        "role": role,
        "content": content,
    }


@dataclass
class Response:
    spoken: bool
    metadata: Json | None = None
    id: str = field(default_factory=lambda: new_id("resp"))
    item_id: str = field(default_factory=lambda: new_id("item"))
    previous_item_id: str | None = None

    def event(self, kind: str, **fields: Any) -> Json:
        return server_event(
            f"response.{kind}",
            response_id=self.id,
            item_id=self.item_id,
            output_index=0,
            content_index=0,
            **fields,
        )

    def part(self, text: str, prefix: str = "") -> Json:
        return (
            {"type": f"{prefix}audio", "transcript": text}
            if self.spoken
            else {"type": f"{prefix}text", "text": text}
        )

    def as_json(self, status: str, details: Json | None, output: list[Json]) -> Json:
        return {
            "id": self.id,
            "object": "realtime.response",
            "status": status,
            "status_details": details,
            "output": output,
            "output_modalities": ["audio" if self.spoken else "text"],
            "metadata": self.metadata,
            "usage": None if status == "in_progress" else _USAGE,
        }


class Outgoing:
    def __init__(self) -> None:
        self._turn_items: dict[int, str] = defaultdict(lambda: new_id("item"))
        self._last_item_id: str | None = None
        self._response = Response(spoken=True)

    def item_added(self, item: Json) -> Iterator[Json]:
        previous, self._last_item_id = self._last_item_id, item["id"]
        for kind in ("added", "done"):
            yield server_event(f"conversation.item.{kind}", previous_item_id=previous, item=item)

    def of(self, event: events.Event, session: Session) -> Iterator[Json]:
        response = self._response
        match event:
            case events.SpeechStarted(turn, audio_ms):
                yield server_event(
                    "input_audio_buffer.speech_started",
                    audio_start_ms=audio_ms,
                    item_id=self._turn_items[turn],
                )
            case events.TranscriptRevised(turn, text):
                yield server_event("halfbeat.transcript", item_id=self._turn_items[turn], text=text)
            case events.TurnEnded():
                yield from self._turn_ended(event)
            case events.TranscriptCommitted(turn, text, seconds):
                yield server_event(
                    "conversation.item.input_audio_transcription.completed",
                    item_id=self._turn_items.pop(turn),
                    content_index=0,
                    transcript=text,
                    usage={"type": "duration", "seconds": seconds},
                )
            case events.ReplyStarted(spoken, metadata):
                yield from self._reply_started(Response(spoken, metadata))
            case events.Answered(answer):
                yield server_event(
                    "halfbeat.answer", response_id=response.id, **answer.as_json() | {"answer": answer.answer}
                )
            case events.ReplyText(text):
                yield response.event(
                    "output_audio_transcript.delta" if response.spoken else "output_text.delta", delta=text
                )
            case events.ReplyAudio(chunk):
                yield response.event("output_audio.delta", delta=base64.b64encode(chunk).decode())
            case events.ReplyTimed():
                budget_ms = session.chosen.latency_optimization.budget_ms
                yield server_event(
                    "halfbeat.timeline", response_id=response.id, budget_ms=budget_ms, **asdict(event)
                )
            case events.ReplyEnded():
                yield from self._reply_ended(event)
            case events.Refused(code, message):
                yield error_event(code, message)

    def _turn_ended(self, event: events.TurnEnded) -> Iterator[Json]:
        item_id = self._turn_items[event.turn]
        if event.detected:
            yield server_event(
                "input_audio_buffer.speech_stopped", audio_end_ms=event.audio_ms, item_id=item_id
            )
        yield server_event(
            "input_audio_buffer.committed", item_id=item_id, previous_item_id=self._last_item_id
        )
        yield from self.item_added(
            message_item(item_id, "user", [{"type": "input_audio", "transcript": None}])
        )

    def _reply_started(self, response: Response) -> Iterator[Json]:
        self._response = response
        response.previous_item_id, self._last_item_id = self._last_item_id, response.item_id
        item = message_item(response.item_id, "assistant", [], "in_progress")
        yield server_event("response.created", response=response.as_json("in_progress", None, []))
        yield server_event("response.output_item.added", response_id=response.id, output_index=0, item=item)
        yield server_event("conversation.item.added", previous_item_id=response.previous_item_id, item=item)
        yield response.event("content_part.added", part=response.part(""))

    def _reply_ended(self, event: events.ReplyEnded) -> Iterator[Json]:
        response, details = self._response, _STATUS_DETAILS[event.ending]
        if event.problem:
            yield error_event("server_error", event.problem)
        if response.spoken:
            yield response.event("output_audio.done")
            yield response.event("output_audio_transcript.done", transcript=event.text)
        else:
            yield response.event("output_text.done", text=event.text)
        yield response.event("content_part.done", part=response.part(event.text))
        content = [response.part(event.text, "output_")]
        item = message_item(response.item_id, "assistant", content, "incomplete" if details else "completed")
        yield server_event("response.output_item.done", response_id=response.id, output_index=0, item=item)
        yield server_event("conversation.item.done", previous_item_id=response.previous_item_id, item=item)
        yield server_event(
            "response.done",
            response=response.as_json(details["type"] if details else "completed", details, [item]),
        )

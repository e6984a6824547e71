"""A conversation's events, written as the protocol's server events."""

import base64
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from halfbeat.call import events
from halfbeat.models.interface import Usage
from halfbeat.runtime.ids import new_id
from halfbeat.speech.codecs import AudioEncoder, AudioFormat
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.realtime.items import AudioPart, CallItem, Item, ItemStore, MessageItem, TextPart
from halfbeat.transports.realtime.protocol import Json
from halfbeat.transports.realtime.session import Session


def server_event(kind: str, /, **fields: Any) -> Json:
    return {"type": kind, "event_id": new_id("event"), **fields}


def error_event(code: str, message: str, event_id: str | None = None, param: str | None = None) -> Json:
    kind = "server_error" if code == "server_error" else "invalid_request_error"
    error = {"type": kind, "code": code, "message": message, "param": param, "event_id": event_id}
    return server_event("error", error=error)


class EventMapper:
    def __init__(self, items: ItemStore, count_tokens: Callable[[str], int]) -> None:
        self._items, self._count_tokens = items, count_tokens
        self.response: Response | None = None  # The latest.

    def item_added(self, item: Item) -> Iterator[Json]:
        previous = self._items.before(item.id)
        for stage in ("added", "done"):
            yield server_event(f"conversation.item.{stage}", previous_item_id=previous, item=item.as_json())

    def of(self, event: events.Event, session: Session) -> Iterator[Json]:
        match event:
            case events.SpeechStarted(item, audio_ms):
                yield server_event("input_audio_buffer.speech_started", audio_start_ms=audio_ms, item_id=item)
            case events.TranscriptRevised(item, text):
                yield server_event("halfbeat.transcript", item_id=item, text=text)
            case events.TurnEnded(item, audio_ms, detected):
                if detected:
                    yield server_event(
                        "input_audio_buffer.speech_stopped", audio_end_ms=audio_ms, item_id=item
                    )
                yield from self._committed(AudioPart(type="input_audio"), item)
            case events.TranscriptCommitted():
                yield self._transcribed(event)
            case events.SilenceNoticed(start_ms, end_ms):
                yield from self._timed_out(start_ms, end_ms)
            case events.ReplyStarted():
                self.response = Response(event, session, self._items, self._count_tokens)
                yield from self.response.begin()
            case events.ReplyCut(item, text):
                if isinstance(cut := self._items.get(item), MessageItem):
                    cut.content = [AudioPart.model_construct(type="output_audio", transcript=text)]
            case events.ToolRan(call, result):
                fields = {"call_id": call.id, "name": call.name, "arguments": dict(call.arguments)}
                yield server_event("halfbeat.tool_ran", **fields, output=result)
            case events.HandedOff(reason, transcript):
                said = [asdict(message) for message in transcript]
                yield server_event("halfbeat.handed_off", reason=reason, transcript=said)
            case events.CallEnded(reason):
                yield server_event("halfbeat.call_ended", reason=reason)
            case events.Refused(code, message, request):
                yield error_event(code, message, request)
            case _ if self.response:
                yield from _of_reply(event, self.response, session)

    def _committed(self, part: AudioPart, item_id: str) -> Iterator[Json]:
        self._items.add(item := MessageItem(id=item_id, role="user", content=[part]))
        previous = self._items.before(item.id)
        yield server_event("input_audio_buffer.committed", item_id=item.id, previous_item_id=previous)
        yield from self.item_added(item)

    def _timed_out(self, start_ms: int, end_ms: int) -> Iterator[Json]:
        """As at OpenAI, the silence becomes an item."""
        item_id = new_id("item")
        span = {"audio_start_ms": start_ms, "audio_end_ms": end_ms}
        yield server_event("input_audio_buffer.timeout_triggered", **span, item_id=item_id)
        yield from self._committed(AudioPart(type="input_audio", transcript=""), item_id)

    def _transcribed(self, event: events.TranscriptCommitted) -> Json:
        index = 0
        if isinstance(item := self._items.get(event.item), MessageItem) and (parts := item.untranscribed):
            index = item.content.index(parts[0])
            for part in parts:
                part.transcript = event.text if part is parts[0] else ""
            self._items.measure(item)
        return server_event(
            "conversation.item.input_audio_transcription.completed",
            item_id=event.item,
            content_index=index,
            transcript=event.text,
            usage={"type": "duration", "seconds": event.seconds},
        )


@dataclass(frozen=True)
class ResponseRequest:
    """What a `response.create` wanted. It travels through the conversation as the reply's metadata."""

    metadata: Json | None = None
    session: Session | None = None  # With the response's own options, if they differ from the session's.
    given: list[Item] | None = None  # In place of the conversation.


def _status_details(event: events.ReplyEnded) -> Json | None:
    match event.ending:
        case "completed":
            return {"type": "incomplete", "reason": "max_output_tokens"} if event.cut_off else None
        case "interrupted":
            return {"type": "cancelled", "reason": "turn_detected"}
        case "cancelled":
            return {"type": "cancelled", "reason": "client_cancelled"}
        case "failed":
            # No error event goes with it, since one would end Pipecat's call.
            error = {"type": "server_error", "code": "reply_failed", "message": event.problem}
            return {"type": "failed", "error": error}


class Response:
    """One reply, written as the protocol's response and its items."""

    def __init__(
        self,
        started: events.ReplyStarted,
        session: Session,
        items: ItemStore,
        count_tokens: Callable[[str], int],
    ) -> None:
        self.id, self.item_id, self.spoken = new_id("resp"), started.item, started.spoken
        self.done = False
        self._asked: ResponseRequest = (started.metadata or {}).get("asked", ResponseRequest())
        self.session = self._asked.session or session
        self._items = items if started.in_history else None
        self._input = items.in_order() if self._asked.given is None else self._asked.given
        self._count_tokens = count_tokens
        self._output: list[Item] = []
        # Opened by the first word, so that a reply which only calls tools has no message.
        self._message: MessageItem | None = None
        self._said = ""
        self._encode = AudioEncoder()

    def begin(self) -> Iterator[Json]:
        yield server_event("response.created", response=self._as_json("in_progress", None))

    def text(self, text: str) -> Iterator[Json]:
        yield from self._open_message()
        self._said += text
        kind = "output_audio_transcript.delta" if self.spoken else "output_text.delta"
        yield self._part_event(kind, delta=text)

    def audio(self, chunk: Chunk, session_format: AudioFormat) -> Iterator[Json]:
        yield from self._open_message()
        audio_format = self.session.output_format if self._asked.session else session_format
        delta = base64.b64encode(self._encode(chunk, audio_format)).decode()
        yield self._part_event("output_audio.delta", delta=delta)

    def call(self, event: events.ToolCalled) -> Iterator[Json]:
        """Each client acts on a different one of these events."""
        yield from self._close_message(self._said, "completed")
        call = event.call
        item = CallItem(id=event.item, status="in_progress", call_id=call.id, name=call.name, arguments="")
        yield from self._open(item)
        item.arguments, item.status = json.dumps(call.arguments, ensure_ascii=False), "completed"
        ids = {"response_id": self.id, "item_id": item.id, "output_index": len(self._output) - 1}
        kind = "response.function_call_arguments"
        yield server_event(f"{kind}.delta", **ids, call_id=call.id, delta=item.arguments)
        yield server_event(f"{kind}.done", **ids, call_id=call.id, name=call.name, arguments=item.arguments)
        yield from self._announce("done", item)

    def end(self, event: events.ReplyEnded) -> Iterator[Json]:
        self.done, details = True, _status_details(event)
        yield from self._close_message(event.text, "incomplete" if details else "completed")
        status = details["type"] if details else "completed"
        yield server_event(
            "response.done", response=self._as_json(status, details, event.usage or self._counted())
        )

    def _counted(self) -> Usage:
        """Several local models may have read parts of it, so all is counted as the planner would read it."""
        count = self._count_tokens
        read = count(self.session.chosen.instructions) + sum(item.tokens(count) for item in self._input)
        return Usage(read, sum(item.tokens(count) for item in self._output))

    def _open_message(self) -> Iterator[Json]:
        if not self._message:
            self._message = MessageItem(id=self.item_id, status="in_progress", role="assistant", content=[])
            yield from self._open(self._message)
            yield self._part_event("content_part.added", part=self._part(""))

    def _close_message(self, text: str, status: Literal["completed", "incomplete"]) -> Iterator[Json]:
        if not (message := self._message) or message.status != "in_progress":
            return
        message.status = status
        # Not validated: the limit on a text's length is for what clients send.
        if self.spoken:
            message.content = [AudioPart.model_construct(type="output_audio", transcript=text)]
            yield self._part_event("output_audio.done")
            yield self._part_event("output_audio_transcript.done", transcript=text)
        else:
            message.content = [TextPart.model_construct(type="output_text", text=text)]
            yield self._part_event("output_text.done", text=text)
        yield self._part_event("content_part.done", part=self._part(text))
        yield from self._announce("done", message)

    def _open(self, item: Item) -> Iterator[Json]:
        self._output.append(item)
        if self._items:
            self._items.add(item)
        yield from self._announce("added", item)

    def _announce(self, stage: Literal["added", "done"], item: Item) -> Iterator[Json]:
        fields, index = item.as_json(), len(self._output) - 1
        yield server_event(
            f"response.output_item.{stage}", response_id=self.id, output_index=index, item=fields
        )
        if self._items and self._items.get(item.id) is item:  # The client may have deleted it since.
            self._items.measure(item)
            previous = self._items.before(item.id)
            yield server_event(f"conversation.item.{stage}", previous_item_id=previous, item=fields)

    def _part(self, text: str) -> Json:
        return {"type": "audio", "transcript": text} if self.spoken else {"type": "text", "text": text}

    def _part_event(self, kind: str, **fields: Any) -> Json:
        ids = {"response_id": self.id, "item_id": self.item_id, "output_index": 0, "content_index": 0}
        return server_event(f"response.{kind}", **ids, **fields)

    def _as_json(self, status: str, details: Json | None, usage: Usage | None = None) -> Json:
        session = self.session
        return {
            "id": self.id,
            "object": "realtime.response",
            "conversation_id": session.id.replace("sess", "conv", 1) if self._items else None,
            "status": status,
            "status_details": details,
            "output": [item.as_json() for item in self._output],
            "output_modalities": ["audio" if self.spoken else "text"],
            "max_output_tokens": session.max_tokens or "inf",
            "audio": {"output": {"format": session.output_format.as_json(), "voice": session.voice}},
            "metadata": self._asked.metadata,
            "usage": usage and _usage_json(usage),
        }


def _usage_json(usage: Usage) -> Json:
    """The models read and write only text."""
    read, written = usage.prompt_tokens, usage.completion_tokens
    return {
        "total_tokens": read + written,
        "input_tokens": read,
        "output_tokens": written,
        "input_token_details": {"text_tokens": read, "audio_tokens": 0, "cached_tokens": usage.cached_tokens},
        "output_token_details": {"text_tokens": written, "audio_tokens": 0},
    }


def _of_reply(event: events.Event, response: Response, session: Session) -> Iterator[Json]:
    match event:
        case events.Answered(answer):
            fields = answer.as_json() | {"answer": answer.answer}
            yield server_event("halfbeat.answer", response_id=response.id, **fields)
        case events.ReplyText(text):
            yield from response.text(text)
        case events.ReplyAudio(chunk):
            yield from response.audio(chunk, session.output_format)
        case events.ReplyPaused():
            yield server_event("halfbeat.paused", response_id=response.id)
        case events.ReplyResumed():
            yield server_event("halfbeat.resumed", response_id=response.id)
        case events.ReplyTimed():
            budget_ms = response.session.chosen.latency_optimization.budget_ms
            yield server_event(
                "halfbeat.timeline", response_id=response.id, budget_ms=budget_ms, **asdict(event)
            )
        case events.ToolCalled():
            yield from response.call(event)
        case events.ReplyEnded():
            yield from response.end(event)

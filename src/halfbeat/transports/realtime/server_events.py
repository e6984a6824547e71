"""A conversation's events, written as the protocol's server events."""

from collections.abc import Iterator
from dataclasses import asdict

from halfbeat.call import events
from halfbeat.runtime.ids import new_id
from halfbeat.transports.realtime.items import AudioPart, Item, MessageItem
from halfbeat.transports.realtime.mirror import ItemList
from halfbeat.transports.realtime.outgoing import Json, error_event, server_event
from halfbeat.transports.realtime.response import Response
from halfbeat.transports.realtime.session import Session


class EventMapper:
    def __init__(self, items: ItemList) -> None:
        self._items = items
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
                self.response = Response(event, session, self._items)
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
        yield server_event(
            "input_audio_buffer.timeout_triggered",
            audio_start_ms=start_ms,
            audio_end_ms=end_ms,
            item_id=item_id,
        )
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

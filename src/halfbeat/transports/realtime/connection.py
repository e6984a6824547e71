"""One Realtime call, over any transport that carries JSON text."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from pydantic import ValidationError
from pydantic_core import from_json

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.dialogue.options import CallOrigin
from halfbeat.dialogue.remote_planner import RemotePlanner
from halfbeat.dialogue.state import FRONT
from halfbeat.errors import HalfbeatError, describe
from halfbeat.runtime.ids import new_id
from halfbeat.skeleton.tools import shortfalls
from halfbeat.speech.audio import Audio
from halfbeat.speech.codecs import AudioDecoder
from halfbeat.transports.realtime import client_events, items
from halfbeat.transports.realtime.directions import direction_of
from halfbeat.transports.realtime.items import AudioPart, Item, MessageItem, OutputItem, Reference, TextPart
from halfbeat.transports.realtime.locking import SessionLock
from halfbeat.transports.realtime.protocol import EventError, Json
from halfbeat.transports.realtime.server_events import EventMapper, ResponseRequest, error_event, server_event
from halfbeat.transports.realtime.session import Session, SessionUpdate

log = logging.getLogger(__name__)
MOST_WAITING = 16  # Responses whose input is still being transcribed.
MOST_UNREAD_BYTES = 64 * 2**20  # Of events that the conversation has yet to get to.
_OURS = new_id("request")  # Marks a request that the client did not make, and so must not see refused.
_TRUNCATION = new_id("request")  # Each is answered once, and in order.


class Connection:
    def __init__(
        self,
        agent: Agent,
        send: Callable[[Json], None],
        session: Session | None = None,
        *,
        on_end: Callable[[], None] = lambda: None,
        observe: Callable[[events.Event], None] = lambda _: None,
        truncates: bool = True,
        origin: CallOrigin | None = None,
        locked: bool = False,
    ) -> None:
        """`send` is called from several threads, in order, and must not block. Nor must `observe`, which
        gets each of the conversation's own events after what was sent for it, or `on_end`, which follows
        the last event when the agent ends the call.

        `session` holds from the start; a wrong one raises a HalfbeatError. Without `truncates`, what
        the client says it has played is acknowledged, but history goes by what the server has paced out.
        """
        self._send, self._on_end, self._observe, self._truncates = send, on_end, observe, truncates
        self.session = replace(session, id=new_id("sess")) if session else Session.of(agent.settings)
        self._catalog, self._lock = agent.catalog, threading.RLock()
        self._session_lock = SessionLock() if locked else None
        self._items = items.ItemStore()
        self._mapper = EventMapper(self._items, lambda text: len(agent.catalog.planner.tokens.encode(text)))
        self._decode = AudioDecoder(self.session.input_format)
        self._truncations: deque[client_events.TruncateItem] = deque()
        self._waiting: list[client_events.CreateResponse] = []
        self._unread_bytes = 0
        self._closed = False
        with self._lock:  # A greeting must not overtake the first event.
            self.conversation = agent.converse(self._on_event, self.session.settings, origin)
            try:
                self.conversation.configure(self.session.options, self.session.detect_turns)
            except HalfbeatError:
                self.close()
                raise
            self._send_all([server_event("session.created", session=self.session.as_json())])
            self._tell_of_lost_tools(None)

    def receive(self, frame: str | bytes) -> None:
        """Act on a client's event. A bad one gets an error event, and the call goes on."""
        try:
            fields = from_json(frame, allow_inf_nan=False)
        except ValueError as error:
            with self._lock:
                self._send_all([error_event("invalid_json", f"An event must be a JSON object: {error}.")])
            return
        event_id = fields.get("event_id") if isinstance(fields, dict) else None
        with self._answering(event_id if isinstance(event_id, str) else None):
            if self._unread_bytes + len(frame) > MOST_UNREAD_BYTES:
                problem = "Events are arriving faster than they can be acted on. Send this one again later."
                raise EventError("rate_limit_exceeded", problem)
            event = client_events.CLIENT_EVENT.validate_python(fields)
            if self._session_lock:
                event = self._session_lock.permitted(event, len(frame), self.session)
            self._handle(event)
            self._unread_bytes += len(frame)
            self.conversation.post(partial(self._was_read, len(frame)))

    def close(self) -> None:
        """Stop all the call's work. Nothing more is sent."""
        with self._lock:
            self._closed = True
        self.conversation.close()

    @contextmanager
    def _answering(self, event_id: str | None) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception as error:
                self._send_all([_as_event(error, event_id)])

    def _was_read(self, size: int) -> None:
        with self._lock:
            self._unread_bytes -= size

    def _handle(self, event: client_events.ClientEvent) -> None:
        match event:
            case client_events.AppendAudio():
                self.conversation.hear(self._decode(event.audio), self._decode.format.sample_rate)
            case client_events.CommitAudio():
                self.conversation.commit(event.event_id)
            case client_events.ClearInput():
                self._decode = AudioDecoder(self.session.input_format)
                self.conversation.clear()
                self._send_all([server_event("input_audio_buffer.cleared")])
            case client_events.ClearOutput():
                self._clear_output()
            case client_events.UpdateSession():
                self._update(event.session)
                self._send_all(_as_event(problem, event.event_id) for problem in event.left_out)
                if event.session.tools:
                    self._tell_of_lost_tools(event.event_id)
            case client_events.CreateItem():
                self._create(event.item, event.previous_item_id or None)
            case client_events.RetrieveItem():
                item = self._items.require(event.item_id, "item_retrieve_invalid_item_id")
                self._send_all([server_event("conversation.item.retrieved", item=item.as_json())])
            case client_events.DeleteItem():
                self._delete(event.item_id)
            case client_events.TruncateItem():
                self._truncate(event)
            case client_events.CreateResponse():
                self._send_all(_as_event(problem, event.event_id) for problem in event.left_out)
                self._respond(event)
            case client_events.CancelResponse():
                self._cancel(event)

    def _update(self, update: SessionUpdate) -> None:
        session = self.session.updated(update)
        length = {"longest_minutes": self.session.chosen.call.longest_minutes}  # Fixed when the call began.
        session = replace(session, chosen=session.chosen.updated({"call": length}))
        self.conversation.configure(session.options, session.detect_turns)
        self.session = session
        if session.input_format != self._decode.format:
            self._decode = AudioDecoder(session.input_format)
        self._send_all([server_event("session.updated", session=session.as_json())])

    def _tell_of_lost_tools(self, event_id: str | None) -> None:
        lost = shortfalls(tool for tool in self.session.tools if not tool.fillable)
        if lost and not RemotePlanner(self._catalog).serves(self.session.settings):
            problem = EventError("unsupported_parameter", f"{lost} Any other tools work.", "session.tools")
            self._send_all([_as_event(problem, event_id)])

    def _create(self, item: Item, after: str | None) -> None:
        if item.id in self._items or item.id == FRONT:
            problem = f"The id {item.id!r} is taken. Choose another, or leave it out."
            raise EventError("item_create_duplicate_item_id", problem, "item.id")
        if after and after != FRONT:
            self._items.require(after, "item_create_invalid_previous_item_id", "previous_item_id")
        if isinstance(item, OutputItem) and not self._items.has_call(item.call_id):
            problem = f"The conversation has no function call {item.call_id!r}. Check the call_id."
            raise EventError("invalid_tool_call_id", problem, "item.call_id")
        item.status = "completed"
        if isinstance(item, MessageItem) and item.untranscribed:
            self._add_audio(item, after)
        else:
            self.conversation.add(item.message, item.id, after)
        for part in item.content if isinstance(item, MessageItem) else ():
            if isinstance(part, AudioPart):
                part.audio = None
        self._items.add(item, after)
        self._send_all(self._mapper.item_added(item))

    def _add_audio(self, item: MessageItem, after: str | None) -> None:
        decode = AudioDecoder(self.session.input_format)
        samples = decode(b"".join(part.audio or b"" for part in item.untranscribed))
        if not len(samples):
            problem = "An input_audio part needs audio or a transcript. Give one."
            raise EventError("invalid_value", problem, "item.content")
        if item.message.text:
            self.conversation.add(item.message, _typed_half(item.id), after)
            after = _typed_half(item.id)
        self.conversation.add_audio(Audio(samples, decode.format.sample_rate), item.id, after)

    def _delete(self, item_id: str) -> None:
        self._items.require(item_id, "item_delete_invalid_item_id")
        self._items.delete(item_id)
        self.conversation.delete(item_id)
        self.conversation.delete(_typed_half(item_id))
        self._send_all([server_event("conversation.item.deleted", item_id=item_id)])

    def _truncate(self, event: client_events.TruncateItem) -> None:
        item = self._items.require(event.item_id, "item_truncate_invalid_item_id")
        if isinstance(item, MessageItem) and any(isinstance(part, TextPart) for part in item.content):
            problem = "Only a reply that was spoken can be truncated."
            raise EventError("item_not_truncatable", problem, "item_id")
        if self._truncates:
            self._truncations.append(event)
            self.conversation.truncate(event.item_id, event.audio_end_ms / 1000, _TRUNCATION)
        else:
            self._send_all([_truncated(event)])

    def _respond(self, event: client_events.CreateResponse) -> None:
        options = event.response or client_events.ResponseOptions()
        session = self.session.updated(options) if options.model_fields_set else self.session
        given = None if options.input is None else [self._resolved(each) for each in options.input]
        if any(isinstance(item, MessageItem) and item.untranscribed for item in given or ()):
            if len(self._waiting) == MOST_WAITING:
                busy = f"{MOST_WAITING} responses are waiting for a transcript. Let them finish."
                raise EventError("conversation_already_has_active_response", busy)
            self._waiting.append(event)
            return
        # Some clients restate the session's options every time. A reply made ahead of time still fits those.
        own = session if session != self.session else None
        brief = own.options if own else None
        if not self._session_lock:  # A stranger puts no words in the agent's mouth.
            followed = self._items.in_order() if given is None else given
            if direction := direction_of(options, self.session.chosen.instructions, followed):
                brief = replace(session.options, direction=direction)
        self.conversation.respond(
            brief,
            {"asked": ResponseRequest(options.metadata, own, given)},
            apart=options.conversation == "none",
            given=None if given is None else [item.message for item in given],
            request=event.event_id,
        )

    def _resolved(self, item: Item | Reference) -> Item:
        if isinstance(item, Reference):
            return self._items.require(item.id, "invalid_value", "response.input")
        if isinstance(item, MessageItem) and item.untranscribed:
            problem = "A response's input cannot hold audio. Create the item first, and give its id."
            raise EventError("invalid_value", problem, "response.input")
        return item

    def _cancel(self, event: client_events.CancelResponse) -> None:
        response = self._mapper.response
        if event.response_id and not (response and response.id == event.response_id and not response.done):
            # LiveKit knows this error by its opening words.
            problem = f"Cancellation failed: the response {event.response_id!r} is not in progress."
            raise EventError("response_cancel_not_active", problem, "response_id")
        self.conversation.cancel(event.event_id)

    def _clear_output(self) -> None:
        """Audio leaves as it is due, so the buffer is what remains of the spoken reply in progress."""
        response = self._mapper.response
        if response and response.spoken and not response.done:
            self.conversation.cancel(_OURS)
        self._send_all(
            [server_event("output_audio_buffer.cleared", response_id=response.id if response else "")]
        )

    def _on_event(self, event: events.Event) -> None:
        with self._lock:
            match event:
                case events.Refused(code, message, request) if request == _TRUNCATION:
                    self._send_all([error_event(code, message, self._truncations.popleft().event_id)])
                case events.Refused(request=request) if request == _OURS:
                    pass
                case _:
                    self._send_all(self._mapper.of(event, self.session))
            if not self._closed:
                self._observe(event)
            match event:
                case events.ReplyCut() if self._truncations:
                    self._send_all([_truncated(self._truncations.popleft())])
                case events.TranscriptCommitted():
                    waiting, self._waiting = self._waiting, []
                    for request_event in waiting:
                        with self._answering(request_event.event_id):
                            self._respond(request_event)
                case events.CallEnded() if not self._closed:
                    self._closed = True
                    self._on_end()

    def _send_all(self, server_events: Iterable[Json]) -> None:
        for event in server_events:
            if event["type"].startswith("halfbeat.") and not self.session.halfbeat_events:
                continue
            if not self._closed and (
                shown := self._session_lock.shown(event) if self._session_lock else event
            ):
                self._send(shown)


def _typed_half(item_id: str) -> str:
    """History holds an item of text and audio as two messages."""
    return f"{item_id}{_OURS}"


def _truncated(event: client_events.TruncateItem) -> Json:
    fields = {"item_id": event.item_id, "content_index": event.content_index}
    return server_event("conversation.item.truncated", **fields, audio_end_ms=round(event.audio_end_ms))


def _as_event(error: Exception, event_id: str | None) -> Json:
    match error:
        case ValidationError():
            # A place starts with the event's type, which is no field.
            problems = [{**problem, "loc": problem["loc"][1:]} for problem in error.errors()]
            param = ".".join(map(str, error.errors()[0]["loc"][1:]))[:200] or None
            return error_event("invalid_event", describe(problems), event_id, param)
        case EventError():
            return error_event(error.code, str(error), event_id, error.param)
        case HalfbeatError():
            return error_event("invalid_value", str(error), event_id)
    log.error("A client's event failed", exc_info=error)
    return error_event("server_error", "Something failed inside halfbeat. Its log has the cause.", event_id)

"""One Realtime call over WebRTC: events on a data channel, and audio on the media tracks."""

import asyncio
import contextlib
import json
from collections import deque

from aiortc import RTCDataChannel, RTCPeerConnection, RTCRtpReceiver

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.errors import HalfbeatError
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.inbox import on_loop
from halfbeat.transports.realtime.connection import Connection
from halfbeat.transports.realtime.protocol import Json
from halfbeat.transports.realtime.server_events import error_event, server_event
from halfbeat.transports.realtime.terms import CallTerms
from halfbeat.transports.webrtc import negotiation
from halfbeat.transports.webrtc.microphone import listen, skip_jitter_buffer
from halfbeat.transports.webrtc.speaker import Speaker

CHANNEL = "oai-events"
CONNECT_SECONDS = 15
LINGER_SECONDS = 0.5  # For the last words to leave the caller's jitter buffer.
MOST_EARLY_EVENTS = 1_000  # Kept for a channel that has yet to open.
MOST_UNSENT_BYTES = 2**23
_OURS = new_id("event")


class Peer:
    """Used on the event loop only. After `answer`, either `run` it or `close` it."""

    def __init__(self, agent: Agent, terms: CallTerms) -> None:
        self._agent, self._terms = agent, terms
        self._loop = asyncio.get_running_loop()
        self._connection = RTCPeerConnection(negotiation.configuration(agent.settings.webrtc))
        self._connection.on("connectionstatechange", self._on_state)
        self._connection.on("datachannel", self._on_channel)
        self._speaker = Speaker(self._report_playback, self._truncate)
        self._receiver: RTCRtpReceiver | None = None
        self._channel: RTCDataChannel | None = None
        self._call: Connection | None = None
        self._early: deque[Json] = deque(maxlen=MOST_EARLY_EVENTS)
        self._response_id = ""
        self._over = asyncio.Event()
        self._listening: asyncio.Task[None] | None = None

    async def answer(self, offer: str, address: str) -> str:
        """`address` is the one of this machine's at which the offer arrived."""
        settings = self._agent.settings.webrtc
        addresses = settings.addresses or (address,)
        nat = bool(settings.stun or settings.turn)
        sdp, self._receiver = await negotiation.answer(self._connection, offer, self._speaker, addresses, nat)
        skip_jitter_buffer(self._receiver)
        return sdp

    async def run(self) -> None:
        """Until either side hangs up, or the caller never connects or stops answering ICE's checks."""
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), CONNECT_SECONDS)
            if self._call:
                await self._over.wait()
        finally:
            await self.close()

    @property
    def idle_seconds(self) -> float:
        return call.conversation.idle_seconds if (call := self._call) else 0

    def end_idle(self) -> None:
        if self._call:
            self._call.conversation.hang_up("silence")

    async def close(self) -> None:
        self._over.set()
        if call := self._call:
            self._call = None
            call.close()
        if self._listening:
            self._listening.cancel()
        await self._connection.close()

    def _on_state(self) -> None:
        state = self._connection.connectionState
        if state in ("failed", "closed"):
            self._over.set()
        elif state == "connected":
            self._begin()

    def _begin(self) -> None:
        if self._call or self._over.is_set():
            return
        send, play, terms = on_loop(self._send), on_loop(self._play), self._terms
        try:
            self._call = Connection(
                self._agent, send, terms.session, observe=play, origin=terms.origin, locked=terms.locked
            )
        except HalfbeatError as error:  # With no call, `run` soon hangs up.
            self._write(error_event("invalid_value", str(error)))
            return
        if self._receiver and self._receiver.track:
            self._listening = asyncio.create_task(listen(self._receiver, self._call.conversation.hear))

    def _on_channel(self, channel: RTCDataChannel) -> None:
        if channel.label != CHANNEL or self._channel:
            return
        self._channel = channel
        channel.on("message", self._receive)
        while self._early:
            self._write(self._early.popleft())

    def _receive(self, frame: str | bytes) -> None:
        if self._call:
            self._call.receive(frame)

    def _send(self, event: Json) -> None:
        match event:
            case {"type": "response.output_audio.delta"}:
                pass
            case {"type": "error", "error": {"event_id": event_id}} if event_id == _OURS:
                pass  # The reply that was cut is not in the conversation.
            case {"type": "error", "error": {"code": "input_audio_buffer_full"}} if self._call:
                self._call.conversation.clear()  # A track never stops, so each packet would be an error.
                self._write(event)
            case {"type": "output_audio_buffer.cleared"}:  # The call's answer to the client's request.
                self._speaker.clear()
            case {"type": "response.created", "response": {"id": response_id}}:
                self._response_id = response_id
                self._write(event)
            case _:
                self._write(event)

    def _write(self, event: Json) -> None:
        if not (channel := self._channel):
            self._early.append(event)
        elif channel.bufferedAmount > MOST_UNSENT_BYTES:
            self._over.set()
        elif channel.readyState == "open":
            try:
                channel.send(json.dumps(event))
            except ValueError:
                problem = f"A {event['type']} event is larger than this data channel takes, and was left out."
                channel.send(json.dumps(error_event("event_too_large", problem)))

    def _play(self, event: events.Event) -> None:
        self._speaker.follow(event, self._response_id)
        if isinstance(event, events.CallEnded):
            self._loop.call_later(self._speaker.seconds + LINGER_SECONDS, self._over.set)

    def _report_playback(self, change: str, response_id: str) -> None:
        self._write(server_event(f"output_audio_buffer.{change}", response_id=response_id))

    def _truncate(self, item: str, played_ms: int) -> None:
        """What a client does for itself over a WebSocket."""
        fields = {"item_id": item, "content_index": 0, "audio_end_ms": played_ms}
        self._receive(json.dumps({"type": "conversation.item.truncate", "event_id": _OURS, **fields}))

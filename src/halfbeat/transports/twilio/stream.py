"""One Media Stream: the caller's audio and keys in, and the agent's audio out."""

import asyncio
import base64
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Self

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from halfbeat.call import events
from halfbeat.call.conversation import Conversation
from halfbeat.errors import InputError, describe
from halfbeat.speech.codecs import TELEPHONE_RATE, AudioDecoder, AudioEncoder, AudioFormat
from halfbeat.transports.twilio.marks import PlaybackMarks
from halfbeat.transports.twilio.messages import StreamMessage, StreamStart

log = logging.getLogger(__name__)
MU_LAW = AudioFormat(type="audio/pcmu")
VANISHED_SECONDS = 30  # Twilio sends a message every 20 ms, in silence too.
MARK_PATIENCE_SECONDS = 2


class MediaStream:
    """Used on the event loop only. Whoever has the socket closes it once `over` is set."""

    def __init__(self, socket: WebSocket, start: StreamStart, messages: AsyncIterator[StreamMessage]) -> None:
        self.start, self.over = start, asyncio.Event()
        self._socket, self._messages = socket, messages
        self._decode, self._encode = AudioDecoder(MU_LAW), AudioEncoder()
        self._unsent: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._marks, self._all_played = PlaybackMarks(), asyncio.Event()
        self._replying = False

    @classmethod
    async def accept(cls, socket: WebSocket) -> Self | None:
        """None if it ends before it has started."""
        await socket.accept()
        async for message in (messages := _messages_of(socket)):
            if message.start:
                return cls(socket, message.start, messages)
        return None

    async def carry(self, conversation: Conversation) -> None:
        """Until the stream ends."""
        jobs = self._read(conversation), self._write(), self.over.wait()
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            self.over.set()
            self._cut(conversation)
            for task in finished:
                task.result()
        finally:
            for task in tasks:
                task.cancel()

    def follow(self, event: events.Event, conversation: Conversation) -> None:
        """A pause needs nothing: audio is sent as it is due, so Twilio has little left to play."""
        if self.over.is_set():
            return
        match event:
            case events.ReplyStarted(item):
                self._marks.begin(item)
                self._replying = True
            case events.ReplyAudio(chunk) if codes := self._encode(chunk, MU_LAW):
                self._send("media", media={"payload": base64.b64encode(codes).decode()})
                self._send("mark", mark={"name": self._marks.sent(len(codes) / TELEPHONE_RATE)})
                self._all_played.clear()
            case events.ReplyEnded(ending):
                self._replying = False
                if ending in ("interrupted", "cancelled"):
                    self._clear(conversation)
            case events.SpeechStarted():
                self._clear_tail(conversation)

    async def played(self) -> None:
        if seconds := self._marks.unplayed_seconds:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._all_played.wait(), seconds + MARK_PATIENCE_SECONDS)

    def _send(self, event: str, **fields: Any) -> None:
        self._unsent.put_nowait({"event": event, "streamSid": self.start.stream_sid, **fields})

    def _clear_tail(self, conversation: Conversation) -> None:
        """Of a reply that has been sent whole, and is still being played."""
        if self._marks.unplayed_seconds and not self._replying:
            self._clear(conversation)

    def _clear(self, conversation: Conversation) -> None:
        self._send("clear")
        self._cut(conversation)

    def _cut(self, conversation: Conversation) -> None:
        for item, seconds in self._marks.clear().items():
            conversation.truncate(item, seconds)
        self._all_played.set()

    async def _read(self, conversation: Conversation) -> None:
        async for message in self._messages:
            if message.media and message.media.track != "outbound":
                conversation.hear(self._decode(message.media.payload), TELEPHONE_RATE)
            elif message.dtmf:
                with suppress(InputError):  # DTMF also has A to D.
                    conversation.press(message.dtmf.digit)
                    self._clear_tail(conversation)
            elif message.mark:
                self._marks.played(message.mark.name)
                if not self._marks.unplayed_seconds:
                    self._all_played.set()
            await asyncio.sleep(0)  # A burst on one call must not hold up the audio of the others.

    async def _write(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await self._socket.send_json(await self._unsent.get())


async def _messages_of(socket: WebSocket) -> AsyncIterator[StreamMessage]:
    """Until it stops, closes or falls silent. A message that cannot be read is left out."""
    has_warned = False
    while True:
        try:
            async with asyncio.timeout(VANISHED_SECONDS):
                frame = await socket.receive()
        except TimeoutError:
            log.warning("Twilio has sent nothing for %d s, so its stream is closed.", VANISHED_SECONDS)
            return
        if frame["type"] == "websocket.disconnect":
            return
        try:
            message = StreamMessage.model_validate_json(frame.get("text") or "")
        except ValidationError as error:
            if not has_warned:
                log.warning("A message from Twilio was left out. %s", describe(error.errors()))
            has_warned = True
            continue
        if message.event == "stop":
            return
        yield message

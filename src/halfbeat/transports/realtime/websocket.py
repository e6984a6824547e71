"""Carries a Realtime connection's events over a WebSocket."""

import asyncio
import contextlib
import json

from fastapi import WebSocket, WebSocketDisconnect, status

from halfbeat.agent.agent import Agent
from halfbeat.errors import HalfbeatError
from halfbeat.runtime.inbox import on_loop
from halfbeat.transports.realtime.connection import Connection
from halfbeat.transports.realtime.protocol import Json
from halfbeat.transports.realtime.server_events import error_event
from halfbeat.transports.realtime.session import Session

MOST_UNSENT_BYTES = 32 * 2**20  # Minutes of audio: a client that far behind has stopped reading.


class RealtimeSocket:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._unsent: asyncio.Queue[str | None] = asyncio.Queue()  # None: close.
        self._unsent_bytes = 0
        self._over = asyncio.Event()

    async def carry(self, agent: Agent, session: Session, truncates: bool) -> None:
        socket, post = self._socket, on_loop(self._queue)
        # Browsers pass their key as a subprotocol, and fail unless one of those offered is chosen.
        await socket.accept("realtime" if "realtime" in socket.scope["subprotocols"] else None)
        try:
            connection = Connection(agent, post, session, on_end=lambda: post(None), truncates=truncates)
        except HalfbeatError as error:  # A client secret's session asks for what the models cannot do.
            await socket.send_json(error_event("invalid_value", str(error)))
            await socket.close(status.WS_1008_POLICY_VIOLATION)
            return
        tasks = [
            asyncio.create_task(job) for job in (self._read(connection), self._write(), self._over.wait())
        ]
        try:
            finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in finished:
                task.result()
        finally:
            connection.close()
            for task in tasks:
                task.cancel()

    def _queue(self, event: Json | None) -> None:
        frame = None if event is None else json.dumps(event)
        self._unsent.put_nowait(frame)
        self._unsent_bytes += len(frame or "")
        if self._unsent_bytes > MOST_UNSENT_BYTES:
            self._over.set()

    async def _read(self, connection: Connection) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            connection.receive(message.get("text") or message.get("bytes") or "")
            await asyncio.sleep(0)  # A burst from one client must not hold up the audio of the others.

    async def _write(self) -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            while (frame := await self._unsent.get()) is not None:
                await self._socket.send_text(frame)
                self._unsent_bytes -= len(frame)
            await self._socket.close(status.WS_1000_NORMAL_CLOSURE, "The agent ended the call.")

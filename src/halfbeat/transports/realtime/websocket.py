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
from halfbeat.transports.realtime.terms import CallTerms

MOST_UNSENT_BYTES = 32 * 2**20  # Minutes of audio: a client that far behind has stopped reading.
FROZEN_SECONDS = 20.0  # So has one that takes nothing for this long.
CLOSING_SECONDS = 5.0  # For a client to take the last events of a call that is over.
# A locked call is read no faster than this, which is several times what its audio needs.
LOCKED_BYTES_A_SECOND, LEAST_FRAME_BYTES = 2**20, 1_000


class RealtimeSocket:
    def __init__(self, socket: WebSocket, terms: CallTerms) -> None:
        self._socket, self._terms = socket, terms
        self._connection: Connection | None = None
        self._unsent: asyncio.Queue[str | None] = asyncio.Queue()  # None: close.
        self._unsent_bytes = 0
        self._over = asyncio.Event()

    async def carry(self, agent: Agent, truncates: bool) -> None:
        socket, terms, post = self._socket, self._terms, on_loop(self._queue)
        # Browsers pass their key as a subprotocol, and fail unless one of those offered is chosen.
        await socket.accept("realtime" if "realtime" in socket.scope["subprotocols"] else None)
        try:
            self._connection = connection = Connection(
                agent,
                post,
                terms.session,
                on_end=lambda: post(None),
                truncates=truncates,
                origin=terms.origin,
                locked=terms.locked,
            )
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

    @property
    def idle_seconds(self) -> float:
        return self._connection.conversation.idle_seconds if self._connection else 0

    def end_idle(self) -> None:
        if self._connection:
            self._connection.conversation.hang_up("silence")
        self._close_soon()

    def _close_soon(self) -> None:
        asyncio.get_running_loop().call_later(CLOSING_SECONDS, self._over.set)

    def _queue(self, event: Json | None) -> None:
        frame = None if event is None else json.dumps(event)
        self._unsent.put_nowait(frame)
        self._unsent_bytes += len(frame or "")
        if self._unsent_bytes > MOST_UNSENT_BYTES:
            self._over.set()
        elif event is None:
            self._close_soon()

    async def _read(self, connection: Connection) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            connection.receive(frame := message.get("text") or message.get("bytes") or "")
            # A burst from one client must not hold up the audio of the others.
            pause = max(len(frame), LEAST_FRAME_BYTES) / LOCKED_BYTES_A_SECOND
            await asyncio.sleep(pause if self._terms.locked else 0)

    async def _write(self) -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
            while (frame := await self._unsent.get()) is not None:
                async with asyncio.timeout(FROZEN_SECONDS):
                    await self._socket.send_text(frame)
                self._unsent_bytes -= len(frame)
            await self._socket.close(status.WS_1000_NORMAL_CLOSURE, "The agent ended the call.")

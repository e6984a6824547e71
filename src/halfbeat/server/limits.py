"""What holds for every HTTP request: the size of its body, and how long its client may stall."""

import asyncio

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from halfbeat.server.failures import failure_of

KIB, MIB = 2**10, 2**20
USUAL_BODY_BYTES = 256 * KIB
BODY_BYTES = {
    "/v1/chat/completions": 8 * MIB,
    "/v1/responses": 8 * MIB,
    "/v1/fim/completions": 8 * MIB,
    "/v1/audio/transcriptions": 200 * MIB,
    "/v1/report": 4 * MIB,
}
STALL_SECONDS = 60


class Limits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        most = BODY_BYTES.get(scope["path"], USUAL_BODY_BYTES)
        shown = f"{most // MIB} MiB" if most >= MIB else f"{most // KIB} KiB"
        too_large = HTTPException(413, f"The body is over {shown}. Send less.")
        if int(Headers(scope=scope).get("content-length", 0)) > most:
            return await failure_of(too_large)(scope, receive, send)
        size, whole = 0, False

        async def bounded() -> Message:
            nonlocal size, whole
            try:
                async with asyncio.timeout(None if whole else STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(
                    408, f"No more of the body came for {STALL_SECONDS} s. Send it again."
                ) from None
            size += len(message.get("body", b""))
            whole = not message.get("more_body")
            if size > most:
                raise too_large
            return message

        async def patient(message: Message) -> None:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None  # It has stopped reading.

        try:
            await self._app(scope, bounded, patient)
        except* ClientDisconnect:
            pass  # What it held is free again, and there is nobody to tell.
        return None

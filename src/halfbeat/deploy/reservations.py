"""The places that a replica has promised to requests that are still on their way to it.

They only guide the router. Admission never sees them, so a request with no key can keep nobody out.
"""

import time
from contextvars import ContextVar

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from halfbeat.server.access import WIDGET_SECRETS
from halfbeat.server.admission import Admission, Kind
from halfbeat.settings.twilio import VOICE_PATH
from halfbeat.transports.twilio.twiml import STREAM_PATH

RESERVED_SECONDS = 10  # After which a request is taken to have been lost on its way.
_KINDS: dict[str, Kind] = {
    "/v1/realtime": "calls",
    "/v1/realtime/untruncated": "calls",
    "/v1/realtime/calls": "calls",
    "/v1/realtime/availability": "calls",
    WIDGET_SECRETS: "calls",
    VOICE_PATH: "calls",
    STREAM_PATH: "calls",
    "/v1/audio/speech": "speech_streams",
    "/v1/audio/transcriptions": "local_requests",
    "/v1/chat/completions": "local_requests",
    "/v1/responses": "local_requests",
    "/v1/fim/completions": "local_requests",
}
_serving: ContextVar[str] = ContextVar("serving", default="")


def _kind(path: str) -> Kind:
    return _KINDS.get(path, "requests")


class Reservations:
    """By a request's id. Each lasts until its request is admitted or over."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._reserved: dict[str, tuple[Kind, float]] = {}
        admission.on_admitted = self._taken_up

    def room(self, path: str, request_id: str) -> tuple[float, float]:
        """For a request to `path`: apart from what is reserved for others, and with it."""
        kind, now, others = _kind(path), time.monotonic(), 0
        for other, (its_kind, until) in self._reserved.copy().items():
            if until < now:
                self._reserved.pop(other, None)
            elif its_kind == kind and other != request_id:
                others += 1
        return (room := self._admission.room(kind)) - others, room

    def reserve(self, path: str, request_id: str) -> bool:
        if has_room := self.room(path, request_id)[0] > 0:
            self._reserved[request_id] = _kind(path), time.monotonic() + RESERVED_SECONDS
        return has_room

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            # Ray's proxy adds this header to a request that has none.
            request_id = "" if scope["type"] == "lifespan" else Headers(scope=scope).get("x-request-id", "")
            token = _serving.set(request_id)
            try:
                await app(scope, receive, send)
            finally:
                self._reserved.pop(request_id, None)
                _serving.reset(token)

        return serve

    def _taken_up(self, kind: Kind) -> None:
        if (reserved := self._reserved.get(request_id := _serving.get())) and reserved[0] == kind:
            self._reserved.pop(request_id, None)

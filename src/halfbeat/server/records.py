"""What is recorded of each request: an id, a line of JSON and a timing. Never its content."""

import json
import logging
import re
import time
from contextvars import ContextVar
from datetime import UTC, datetime

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from halfbeat.runtime import metrics
from halfbeat.runtime.ids import new_id

log = logging.getLogger(__name__)
_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_OPENINGS = {"http.response.start": 200, "websocket.http.response.start": 403, "websocket.accept": 101}
_QUIET_ROUTES = "/healthz", "/metrics"
_CLIENT_LEFT = 499


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": _request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_as_json() -> None:
    """Libraries' warnings too, which have no handler but the last resort."""
    for handler in filter(None, (*logging.getLogger("halfbeat").handlers, logging.lastResort)):
        handler.setFormatter(_JsonLines())


class Records:
    def __init__(self, app: ASGIApp, logs: bool) -> None:
        self._app, self._logs = app, logs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started, status = time.monotonic(), 0
        given = Headers(scope=scope).get("x-request-id", "")
        own = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else new_id("req")

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] in _OPENINGS:
                status = message.get("status", _OPENINGS[message["type"]])
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", own.encode())]
            await send(message)

        token = _request_id.set(own)
        try:
            return await self._app(scope, receive, labelled)
        except Exception:
            status = status or 500
            raise
        finally:
            # The route's pattern, since a path is the client's to make up.
            route = getattr(scope.get("route"), "path", "other")
            status, seconds = status or _CLIENT_LEFT, time.monotonic() - started
            metrics.REQUESTS.labels(route, status).observe(seconds)
            is_file = route == "other" and status < 400  # One page of the console loads thirty.
            if self._logs and not is_file and route not in _QUIET_ROUTES:
                fields = {"route": route, "status": status, "ms": round(seconds * 1000, 1)}
                log.info("request", extra={"fields": fields})
            _request_id.reset(token)

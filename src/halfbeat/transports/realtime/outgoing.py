"""The envelope of a server event, and errors."""

from typing import Any

from halfbeat.errors import InputError
from halfbeat.runtime.ids import new_id

Json = dict[str, Any]


class EventError(InputError):
    """A client event is well formed, but cannot be acted on. Clients tell the cases apart by `code`."""

    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code, self.param = code, param


def server_event(kind: str, /, **fields: Any) -> Json:
    return {"type": kind, "event_id": new_id("event"), **fields}


def error_event(code: str, message: str, event_id: str | None = None, param: str | None = None) -> Json:
    kind = "server_error" if code == "server_error" else "invalid_request_error"
    return server_event(
        "error", error={"type": kind, "code": code, "message": message, "param": param, "event_id": event_id}
    )

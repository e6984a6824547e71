"""What the protocol's modules share."""

from typing import Any

from halfbeat.errors import InputError

Json = dict[str, Any]


class EventError(InputError):
    """A client event is well formed, but cannot be acted on. Clients tell the cases apart by `code`."""

    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code, self.param = code, param

"""Keeps what a provider sent with its tool calls, for clients that send back only the standard fields."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.recent import Recent

MOST_CHARACTERS = 16 * 2**20
KEPT_SECONDS = 3_600


class OpaqueFields:
    """Some providers number their calls, so a call is known by its id and by all that was said before it."""

    def __init__(self) -> None:
        self._kept = Recent(MOST_CHARACTERS, KEPT_SECONDS)

    def keep(self, call: ToolCall, before: Sequence[Message]) -> None:
        if call.opaque:
            *_, said = _digests(before)
            self._kept.put(said + call.id, json.dumps(dict(call.opaque)))

    def restored(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        def whole(call: ToolCall, said: str) -> ToolCall:
            kept = self._kept.get(said + call.id)
            return replace(call, opaque={**json.loads(kept), **call.opaque}) if kept else call

        return tuple(
            replace(message, tool_calls=tuple(whole(call, said) for call in message.tool_calls))
            for message, said in zip(messages, _digests(messages), strict=False)
        )


def _digests(messages: Sequence[Message]) -> Iterator[str]:
    """Of what came before each message, and then of it all. Clients reword only the model's own turns."""
    digest = hashlib.sha256()
    yield digest.hexdigest()
    for message in messages:
        if message.role != "assistant":
            digest.update(message.text.encode(errors="replace") + b"\0")
        yield digest.hexdigest()

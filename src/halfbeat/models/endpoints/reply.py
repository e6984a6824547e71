"""An endpoint's chunks, or its whole reply, as events."""

import json
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from halfbeat.errors import EndpointError
from halfbeat.models.endpoints.client import Json
from halfbeat.models.generation.sampling import before_stop
from halfbeat.models.interface import CALL_FIELDS, MESSAGE_FIELDS, Done, Draft, Event, Text, ToolCall, Usage


@dataclass
class _PartialCall:
    id: str
    name: str = ""
    arguments: str = ""
    opaque: Json = field(default_factory=dict)


class ReplyParser:
    """One reply to `sent`."""

    def __init__(self, name: str, sent: Json, stop: Sequence[str], notes: Iterable[str]) -> None:
        self._name, self._notes = name, list(notes)
        self._stop = [] if "stop" in sent else [*filter(None, stop)]
        self._must_call = sent.get("tool_choice") == "required"
        self._diffusing = bool(sent.get("diffusing"))
        self._held = ""  # Text that may be the start of a stop sequence.
        self._draft: str | None = None
        self._calls: list[_PartialCall] = []
        self._call_at: dict[Any, _PartialCall] = {}
        self._opaque: dict[str, list[Any]] = {}  # The pieces of each of the message's fields.
        self._usage: Usage | None = None
        self._reason = ""
        self._stopped = self._refused = False

    def events(self, chunks: Iterable[Json]) -> Iterator[Event]:
        for chunk in chunks:
            try:
                events = list(self._take(chunk))
            except (AttributeError, LookupError, TypeError, ValueError):
                raise self._failure(
                    "sent a reply that is not in OpenAI's format. Check its base_url"
                ) from None
            yield from events
        if not self._reason:
            raise self._failure("ended its reply before it was complete. Try again")
        if last := self._certain(self._draft or "") + self._held:
            yield Text(last, self._name)
        calls = list(self._finished_calls())
        yield from calls
        # A forced tool call may end with "stop".
        reason: Literal["stop", "length", "tool_calls", "content_filter"] = "tool_calls" if calls else "stop"
        if self._refused or self._reason == "content_filter":
            reason = "content_filter"
        elif self._reason == "length" and not self._stopped:
            reason = "length"
        if self._must_call and not self._calls:
            self._notes.append(f"{self._name} called no tool, though one was required.")
        usage = self._usage or Usage()
        if not self._usage:
            self._notes.append(f"{self._name} reported no usage.")
        elif reason == "length" and usage.reasoning_tokens >= usage.completion_tokens > 0:
            self._notes.append("Reasoning used every token. Allow more, or ask for less effort.")
        yield Done(self._name, usage, reason, " ".join(dict.fromkeys(self._notes)))

    def _take(self, chunk: Json) -> Iterator[Event]:
        if chunk.get("done"):
            self._reason = self._reason or "stop"
        if chunk.get("usage"):
            self._usage = _usage(chunk["usage"])
        if chunk.get("warning"):
            self._notes.append(f"{self._name} warns: {chunk['warning']!s:.200}")
        for choice in (chunk.get("choices") or ())[:1]:
            whole = "message" in choice
            self._reason = choice.get("finish_reason") or ("stop" if whole else self._reason)
            delta = choice.get("message") or choice.get("delta") or {}
            for place, call in enumerate(delta.get("tool_calls") or ()):
                # In a whole reply, parallel calls may all have index 0.
                self._add_to_call(place if whole else call.get("index", place), call)
            for name in MESSAGE_FIELDS:
                if isinstance(delta.get(name), str | list):
                    self._opaque.setdefault(name, []).append(delta[name])
            self._refused |= bool(delta.get("refusal"))
            text = delta.get("content") or delta.get("refusal") or choice.get("text") or ""
            if not isinstance(text, str):
                text = "".join(part["text"] for part in text if part["type"] == "text")
            if not text:  # As beside a tool call's arguments, where it must not wipe the draft.
                continue
            if (chunk.get("diffusion_meta") or {}).get("diffusion_content", self._diffusing):
                self._draft = text
                yield Draft(text, self._name)
            elif text := self._certain(text):
                yield Text(text, self._name)

    def _certain(self, text: str) -> str:
        """The text that no stop sequence can still take back."""
        if self._stopped:
            return ""
        text = self._held + text
        sure, self._stopped = before_stop(text, self._stop)
        self._held = "" if self._stopped else text[len(sure) :]
        return sure

    def _add_to_call(self, index: Any, piece: Json) -> None:
        call, function = self._call_at.get(index), piece.get("function") or {}
        if not call or piece.get("id") not in (None, "", call.id):
            self._call_at[index] = call = _PartialCall(piece.get("id") or "")
            self._calls.append(call)
        call.name = function.get("name") or call.name
        call.opaque |= {name: piece[name] for name in CALL_FIELDS if piece.get(name)}
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def _finished_calls(self) -> Iterator[ToolCall]:
        of_message = {name: _joined(pieces) for name, pieces in self._opaque.items() if self._calls}
        for call in self._calls:
            try:
                arguments = json.loads(call.arguments.strip() or ("" if self._reason == "length" else "{}"))
            except ValueError:
                arguments = None
            if isinstance(arguments, dict):
                call_id = call.id or f"call_{uuid.uuid4().hex[:24]}"
                yield ToolCall(call.name, arguments, call_id, of_message | call.opaque)
            elif self._reason == "length":
                self._notes.append(f"A call of {call.name:.60} was cut off. Allow more tokens.")
            else:
                raise self._failure(f"called {call.name:.60} with arguments that are not JSON. Try again")

    def _failure(self, what: str) -> EndpointError:
        return EndpointError(f"{self._name} {what}.")


def _joined(pieces: list[Any]) -> str | list[Any]:
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    return [part for piece in pieces if isinstance(piece, list) for part in piece]


def _usage(given: Json) -> Usage:
    """Details come nested or, in an older format, flat."""
    prompt, completion = (given.get(f"{side}_tokens_details") or {} for side in ("prompt", "completion"))
    return Usage(
        int(given.get("prompt_tokens") or 0),
        int(given.get("completion_tokens") or 0),
        int(prompt.get("cached_tokens") or given.get("cached_input_tokens") or 0),
        reasoning_tokens=int(completion.get("reasoning_tokens") or given.get("reasoning_tokens") or 0),
    )

"""A chat completion's chunks as the events of OpenAI's Responses route."""

import itertools
import json
import time
from collections.abc import Iterable, Iterator
from typing import Any

from halfbeat.errors import HalfbeatError
from halfbeat.runtime.ids import new_id
from halfbeat.server.chat_replies import Json
from halfbeat.server.failures import failure_of
from halfbeat.server.responses_requests import ResponsesBody, StoredResponses

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
# By a chunk's field: the part that it goes into, and that part's own name for it.
_PARTS = {"content": ("output_text", "text"), "refusal": ("refusal", "refusal")}


class ResponseEvents:
    def __init__(self, body: ResponsesBody, given: list[Json], stored: StoredResponses) -> None:
        self._body, self._given, self._stored = body, given, stored
        others = body.model_extra or {}
        self._output: list[Json] = []
        self._response: Json = {
            "id": new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "output": self._output,
            **dict.fromkeys(("error", "incomplete_details", "usage")),
            **body.model_dump(exclude={"input", "stream", *others}),
            **{name: others.get(name) for name in ("temperature", "top_p", "user")},
            "metadata": others.get("metadata", {}),
            "parallel_tool_calls": others.get("parallel_tool_calls", True),
        }
        self._numbers = itertools.count()
        self._open_field = ""  # Of the message that is being written.

    def whole(self, chunks: Iterable[Json]) -> Json:
        for _ in self._events(chunks):
            pass
        return self._response

    def stream(self, chunks: Iterable[Json]) -> Iterator[bytes]:
        """A failure before the first chunk is raised, so that it gets its status."""
        events = self._events(chunks)
        yield _frame(next(events))
        try:
            yield from map(_frame, events)
        except HalfbeatError as cause:
            error = json.loads(bytes(failure_of(cause).body))["error"]
            # The event's type has the fields at its top, and the SDKs look for them under `error`.
            yield _frame(error | self._event("error", error=error))

    def _events(self, chunks: Iterable[Json]) -> Iterator[Json]:
        response, reason = self._response, ""
        for at, chunk in enumerate(chunks):
            response["model"] = chunk["model"]
            if not at:
                yield self._event("response.created", response=response)
                yield self._event("response.in_progress", response=response)
            for choice in chunk["choices"]:
                reason = choice["finish_reason"] or reason
                yield from self._of_delta(choice["delta"])
            if "halfbeat" in chunk:
                response["halfbeat"] = chunk["halfbeat"]
            if "usage" in chunk:
                response["usage"] = _usage(chunk["usage"])
        status = response["status"] = "incomplete" if reason in _INCOMPLETE else "completed"
        if not self._output:  # An agent's loop would ask again for ever.
            yield from self._open_message("content")
        yield from self._close_message(status)
        response["incomplete_details"] = {"reason": _INCOMPLETE[reason]} if reason in _INCOMPLETE else None
        if self._body.store:
            self._stored.keep(response["id"], self._given, self._output)
        yield self._event(f"response.{status}", response=response)

    def _of_delta(self, delta: Json) -> Iterator[Json]:
        for field, (kind, name) in _PARTS.items():
            if text := delta.get(field):
                yield from self._open_message(field)
                self._output[-1]["content"][0][name] += text
                yield self._part_event(f"{kind}.delta", delta=text, logprobs=[])
        for call in delta.get("tool_calls", ()):
            yield from self._close_message("completed")
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            yield self._open("fc", type="function_call", call_id=call["id"], name=name, arguments="")
            self._output[-1]["arguments"] = arguments
            yield self._item_event("function_call_arguments.delta", delta=arguments)
            yield self._item_event("function_call_arguments.done", name=name, arguments=arguments)
            yield self._close("completed")

    def _open_message(self, field: str) -> Iterator[Json]:
        if field != self._open_field:
            yield from self._close_message("completed")
            self._open_field, (kind, name) = field, _PARTS[field]
            yield self._open("msg", type="message", role="assistant", content=[])
            part: Json = {"type": kind, name: ""} | ({"annotations": []} if field == "content" else {})
            self._output[-1]["content"].append(part)
            yield self._part_event("content_part.added", part=part)

    def _close_message(self, status: str) -> Iterator[Json]:
        if self._open_field:
            (kind, name), self._open_field = _PARTS[self._open_field], ""
            [part] = self._output[-1]["content"]
            yield self._part_event(f"{kind}.done", **{name: part[name]}, logprobs=[])
            yield self._part_event("content_part.done", part=part)
            yield self._close(status)

    def _open(self, prefix: str, **fields: Any) -> Json:
        self._output.append(item := {"id": new_id(prefix), "status": "in_progress", **fields})
        return self._event("response.output_item.added", output_index=len(self._output) - 1, item=item)

    def _close(self, status: str) -> Json:
        (item := self._output[-1])["status"] = status
        return self._event("response.output_item.done", output_index=len(self._output) - 1, item=item)

    def _part_event(self, kind: str, **fields: Any) -> Json:
        return self._item_event(kind, content_index=0, **fields)

    def _item_event(self, kind: str, **fields: Any) -> Json:
        place = {"item_id": self._output[-1]["id"], "output_index": len(self._output) - 1}
        return self._event(f"response.{kind}", **place, **fields)

    def _event(self, kind: str, **fields: Any) -> Json:
        """Its items go on changing, so it is written out before the next is made."""
        return {"type": kind, "sequence_number": next(self._numbers), **fields}


def _frame(event: Json) -> bytes:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def _usage(chat: Json) -> Json:
    return {
        "input_tokens": chat["prompt_tokens"],
        "output_tokens": chat["completion_tokens"],
        "total_tokens": chat["total_tokens"],
        "input_tokens_details": {**chat["prompt_tokens_details"], "cache_write_tokens": 0},
        "output_tokens_details": chat["completion_tokens_details"],
    }

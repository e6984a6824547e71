"""A backend's events as OpenAI's chunks, or as one completion."""

import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from halfbeat.errors import MissingValueError
from halfbeat.models.interface import MESSAGE_FIELDS, Done, Draft, Event, Filled, Request, Text, ToolCall
from halfbeat.server.chat_requests import SAMPLING, Body, ChatBody
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Skeleton, Values

Json = dict[str, Any]


class Completion:
    def __init__(self, body: Body, request: Request, note: str = "") -> None:
        self._note = note
        self._body, self._request, self._chat = body, request, isinstance(body, ChatBody)
        self._head: Json = {
            "id": f"{'chatcmpl' if self._chat else 'cmpl'}-{uuid.uuid4().hex}",
            "object": "chat.completion" if self._chat else "text_completion",
            "created": int(time.time()),
            "model": body.model,
        }
        self._text = self._refusal = ""
        self._calls: list[Json] = []
        self._opaque: Json = {}  # What the endpoint wants back with its calls.
        self._ending: Json = {}
        self._extras: Json = {}
        self._begun = False
        self.done = Done(body.model)

    def whole(self, events: Iterable[Event]) -> Json:
        for event in events:
            self._take(event)
        said: Json = {"text": self._text}
        if self._chat:
            content = self._text or (None if self._calls or self._refusal else "")
            message: Json = {"role": "assistant", "content": content, "refusal": self._refusal or None}
            said = {"message": message | ({"tool_calls": self._calls, **self._opaque} if self._calls else {})}
        choice = {"index": 0, **said, "logprobs": None, "finish_reason": self._ending["reason"]}
        return self._head | {"choices": [choice], "usage": self._ending["usage"], "halfbeat": self._extras}

    def chunks(self, events: Iterable[Event]) -> Iterator[Json]:
        """With `diffusing`, each chunk's content is the whole text so far, and the last is the answer."""
        diffusing, drafted = self._body.diffusing, False
        if self._chat:
            self._head["object"] = "chat.completion.chunk"
        for event in events:
            added = self._take(event)
            if diffusing and isinstance(event, Draft | Text):
                drafted = True
                yield self._frame(event.text if isinstance(event, Draft) else self._text, 0.0)
            elif added and not diffusing:
                yield self._chunk({"content": added})
        if diffusing and (drafted or self._text):
            yield self._frame(self._text, 1.0)
        if self._refusal:
            yield self._chunk({"refusal": self._refusal})
        if self._opaque:
            yield self._chunk(self._opaque)
        for index, call in enumerate(self._calls):
            yield self._chunk({"tool_calls": [{"index": index, **call}]})
        if not self._begun:
            yield self._chunk({"content": ""})
        yield self._chunk({}, self._ending["reason"]) | {"halfbeat": self._extras}
        if self._body.stream_options.include_usage:
            yield self._head | {"choices": [], "usage": self._ending["usage"]}

    def _chunk(self, delta: Json, reason: str | None = None) -> Json:
        if not self._begun:
            delta, self._begun = {"role": "assistant", **delta}, True
        said = {"delta": delta} if self._chat else {"text": delta.get("content", "")}
        return self._head | {"choices": [{"index": 0, **said, "logprobs": None, "finish_reason": reason}]}

    def _frame(self, text: str, progress: float) -> Json:
        meta = {"diffusion_content": True, "diffusion_progress": progress}
        return self._chunk({"content": text}) | {"diffusion_meta": meta}

    def _take(self, event: Event) -> str:
        """Note the event, and give the content that it adds."""
        added = ""
        match event:
            case Text():
                added = event.text
                if event.model == "worker":  # It copies its answer in one piece, so it is cut here.
                    ends = (added.index(stop) for stop in self._request.stop if stop in added)
                    added = added[: min(ends, default=None)]
            case Filled() if skeleton := self._request.skeleton:
                self._extras |= {"unclear": event.unclear} if event.unclear else {}
                added = self._rendered(skeleton, event.values)
                self._extras |= {"confidences": event.confidences, "filled_by": event.filled_by}
                self._extras["values"] = event.values
            case ToolCall() if not self._calls or getattr(self._body, "parallel_tool_calls", True):
                self._call(event)
            case Done():
                self._end(event)
        if isinstance(event, Text | Draft | Done) and event.model:
            self._head["model"] = event.model
        self._text += added
        return added

    def _rendered(self, skeleton: Skeleton, values: Values) -> str:
        if absent := missing(skeleton.slots, values):
            self._refusal = str(MissingValueError(absent, values, self._extras.get("unclear")))
            self._extras |= {"values": values, "missing": absent}
            return ""
        return skeleton.render(values)

    def _call(self, call: ToolCall) -> None:
        if call.id:
            self._calls.append(call.as_openai())
            self._opaque |= call.opaque_among(MESSAGE_FIELDS)
            return
        # From a local model, which leaves an absent argument empty.
        tool = next(tool for tool in self._request.tools if tool.name == call.name)
        if arguments := self._rendered(tool.skeleton, dict(call.arguments)):
            call_id, function = f"call_{uuid.uuid4().hex[:24]}", {"name": call.name, "arguments": arguments}
            self._calls.append({"id": call_id, "type": "function", "function": function})
        else:
            self._extras["tool"] = call.name

    def _end(self, done: Done) -> None:
        self.done, usage, note = done, done.usage, f"{done.note} {self._note}".strip()
        unused = [name for name in SAMPLING if self._request.passed_on.get(name)]
        if unused and usage.passes is not None:
            note = f"{note} {done.model} takes no {', '.join(unused)}.".strip()
        self._extras |= {"note": note, "passes": usage.passes, "read_tokens": usage.read_tokens}
        self._extras |= {"why_chosen": done.why_chosen} if done.why_chosen else {}
        self._extras |= {"drafted_tokens": usage.drafted_tokens, "copied_tokens": usage.copied_tokens}
        self._ending = {
            "reason": "stop" if done.reason == "tool_calls" and not self._calls else done.reason,
            "usage": {
                "prompt_tokens": usage.prompt_tokens,
                "completion_tokens": usage.completion_tokens,
                "total_tokens": usage.prompt_tokens + usage.completion_tokens,
                "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
                "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            },
        }

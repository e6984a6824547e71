"""A request as an endpoint wants it, and what the endpoint has been found to refuse."""

import re
from typing import Any

from halfbeat.models.endpoints.client import Json, Refusal
from halfbeat.models.endpoints.messages import MessageFormat
from halfbeat.models.interface import Request
from halfbeat.settings import Endpoint
from halfbeat.skeleton.tools import Tool

MERCURY_TEMPERATURES = 0.5, 1.0  # Any other is reset to the default, so that 0 would be the most random.
# Models differ in what they call their least effort. Each is tried in turn.
LEAST_EFFORTS = ("none", "minimal", "low")
# A reply can do without any other field. Stop sequences are then applied here.
ESSENTIAL = {"model", "messages", "prompt", "suffix", "stream", "tools", "tool_choice", "response_format"}
ONLY_MERCURY = {"realtime", "reasoning_summary", "reasoning_summary_wait", "extra_body"}
_PENALTIES = {"frequency_penalty", "presence_penalty", "repetition_penalty", "top_k"}
NOT_IN_MERCURY_CHAT = {"top_p", "seed", "logit_bias", "parallel_tool_calls", *_PENALTIES}
NOT_IN_MERCURY_FIM = {"temperature", "seed", "logit_bias"}
_UNSUPPORTED = re.compile(r"unsupported|not support|unrecognized|unknown|extra inputs|not permitted", re.I)


class Bodies:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._model, self._endpoint = endpoint.model or name, endpoint
        self._mercury = endpoint.speaks_mercury
        self._renames_limit = self._mercury
        self._messages = MessageFormat()
        # What is refused depends on the circumstances, so each is kept with them.
        self._refused: set[tuple[str, bool]] = set()  # With whether reasoning was off.
        self._refused_efforts: set[tuple[Any, bool]] = set()  # With whether there were tools.

    def path(self, request: Request) -> str:
        if request.suffix is None:
            return "/chat/completions"
        return "/fim/completions" if self._mercury else "/completions"

    def body(self, request: Request) -> tuple[Json, list[str]]:
        """The body, and the names of the caller's fields that had to be left out."""
        chat = request.suffix is None
        fields: Json = {
            "model": self._model,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
            "stop": list(request.stop) or None,
        }
        if chat:
            fields |= {"messages": self._messages.wire(request.messages), **_chat(request)}
        else:
            fields |= {"prompt": request.messages[-1].text, "suffix": request.suffix}
        if not request.whole:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
            fields["diffusing"] = (self._mercury and chat and request.drafts) or None
        if self._mercury and request.temperature is not None:
            least, most = MERCURY_TEMPERATURES
            fields["temperature"] = min(max(request.temperature, least), most)
        given = {name: value for name, value in fields.items() if value is not None}
        body = {**self._endpoint.extra_body, **given, **request.passed_on}
        if not request.tools:
            body.pop("tools", None)
            body.pop("parallel_tool_calls", None)
        if chat and "max_tokens" in body and self._renames_limit:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if effort := chat and self._effort(request, body.pop("reasoning_effort", None)):
            body["reasoning_effort"] = effort
        lacking = (NOT_IN_MERCURY_CHAT if chat else NOT_IN_MERCURY_FIM) if self._mercury else ONLY_MERCURY
        left_out = [name for name in body if name in lacking or (name, effort == "none") in self._refused]
        body = {name: value for name, value in body.items() if name not in left_out}
        left_out += ["reasoning_effort"] if request.effort and not effort else []
        return body, [name for name in left_out if name not in ("stop", "stream_options")]

    def _effort(self, request: Request, configured: Any) -> Any:
        # Mercury's default is not documented, so an effort is always sent.
        wanted = request.effort or configured or ("medium" if self._mercury else None)
        choices = [wanted]
        if wanted == "instant":
            choices = [wanted, "low"] if self._mercury else list(LEAST_EFFORTS)
        # Some models take tools only when reasoning is turned off by name.
        choices += [None, "none"] if request.tools else []
        return next((one for one in choices if (one, bool(request.tools)) not in self._refused_efforts), None)

    def learn(self, request: Request, sent: Json, refusal: Refusal) -> None:
        """Remember what the endpoint refuses, so that the next body goes without it."""
        self._messages.learn(refusal)  # llama.cpp reports a template's objection as its own failure.
        if refusal.status not in (400, 422):
            return

        def blamed(name: str) -> bool:
            if refusal.param:
                return refusal.param == name
            return bool(re.search(rf"\b{re.escape(name)}\b", refusal.said))

        effort = sent.get("reasoning_effort")
        names = {name for name in sent.keys() - ESSENTIAL - {"max_completion_tokens"} if blamed(name)}
        if not _UNSUPPORTED.search(f"{refusal.code} {refusal.said}"):
            names = set()  # A value out of range is the caller's to hear about.
        if blamed("reasoning_effort") and not names - {"reasoning_effort"}:
            self._refused_efforts.add((effort, bool(request.tools)))
        elif "max_tokens" in names:
            # It goes first because servers that lack its successor ignore that without a word.
            self._renames_limit = True
        else:
            self._refused |= {(name, effort == "none") for name in names - {"reasoning_effort"}}


def _chat(request: Request) -> Json:
    fields: Json = {}
    if request.json_object:
        fields["response_format"] = {"type": "json_object"}
    if request.tools:
        fields["tools"] = [{"type": "function", "function": _function(tool)} for tool in request.tools]
        fields["tool_choice"] = "required" if request.tool_required else None
    return fields


def _function(tool: Tool) -> Json:
    parameters = dict(tool.parameters) or {"type": "object", "properties": {}}
    return {"name": tool.name, "description": tool.description, "parameters": parameters}

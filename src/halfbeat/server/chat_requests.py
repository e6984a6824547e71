"""The bodies of the chat and FIM routes, and the request to a backend that each stands for."""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from halfbeat.errors import InputError, SkeletonError
from halfbeat.models.interface import CALL_FIELDS, MESSAGE_FIELDS, Effort, Message, Request, ToolCall
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.schema import from_schema
from halfbeat.skeleton.tools import Tool, shortfalls
from halfbeat.tasks.fill import input_for
from halfbeat.tools.agent_handoffs import AgentHandoffs
from halfbeat.values.nulls import without_nulls

EFFORTS: dict[str, Effort] = {
    **dict.fromkeys(("none", "minimal", "instant"), "instant"),
    "low": "low",
    "medium": "medium",
    **dict.fromkeys(("high", "xhigh", "max"), "high"),
}
# A remote model gets these as they are. A local one has no use for them, and says so of the first kind.
SAMPLING = ("frequency_penalty", "presence_penalty", "repetition_penalty", "top_k", "min_p", "logit_bias")
HINTS = (
    *("user", "metadata", "store", "service_tier", "safety_identifier", "verbosity", "prediction"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "chat_template_kwargs"),
    *("realtime", "reasoning_summary", "reasoning_summary_wait", "extra_body"),
)
# Each with the values that ask for nothing, which some clients always send.
UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "n": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "modalities": (["text"],),
    **dict.fromkeys(("audio", "functions", "function_call", "moderation", "web_search_options"), ()),
}


class FieldError(InputError):
    def __init__(self, param: str, message: str) -> None:
        super().__init__(message)
        self.param = param


class Lenient(BaseModel):
    """Clients send back whatever a reply held, so inside a body other fields are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)

    _null_is_absent = model_validator(mode="before")(without_nulls)


class _Content(Lenient):
    type: str
    text: str = ""
    refusal: str = ""


class _Called(Lenient):
    name: str
    arguments: str = ""


class _WithOpaqueFields(Lenient):
    model_config = ConfigDict(extra="allow")

    def opaque(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name, value in (self.model_extra or {}).items() if name in names}


class _ChatToolCall(_WithOpaqueFields):
    id: str
    function: _Called


class _ChatMessage(_WithOpaqueFields):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[_Content] | str = ""
    refusal: str = ""
    name: str = ""
    tool_calls: list[_ChatToolCall] = []
    tool_call_id: str = ""

    def message(self, place: str) -> Message:
        text = self.content
        if not isinstance(text, str):
            if other := next((part.type for part in text if part.type not in ("text", "refusal")), None):
                raise FieldError(
                    place, f"{place} holds {other!r:.40}, and only text is supported. Remove it."
                )
            text = "\n".join(part.text or part.refusal for part in text)
        if self.role == "function":  # It has no call to refer to, so that no model would take it as a tool's.
            return Message("user", f"Result of {self.name}: {text}")
        if self.role == "tool" and not self.tool_call_id:
            raise FieldError(place, f"{place} is a tool's result with no tool_call_id. Add it.")
        calls = []
        for call in self.tool_calls:
            try:
                arguments = {**json.loads(call.function.arguments or "{}")}
            except (ValueError, TypeError, RecursionError):
                problem = f"{place} has a call whose arguments are not a JSON object."
                raise FieldError(place, problem) from None
            opaque = self.opaque(MESSAGE_FIELDS) | call.opaque(CALL_FIELDS)
            calls.append(ToolCall(call.function.name, arguments, call.id, opaque))
        role = "system" if self.role == "developer" else self.role
        return Message(role, text or self.refusal, tuple(calls), self.tool_call_id)


class _ChatFunction(Lenient):
    name: str = Field(min_length=1, max_length=128)
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None

    @property
    def tool(self) -> Tool:
        return Tool(self.name, self.description or "", self.parameters or {})


class _ChatTool(Lenient):
    type: Literal["function"]
    function: _ChatFunction


class _Allowed(Lenient):
    mode: Literal["auto", "required"]
    tools: list[_ChatTool]


class _AllowedTools(Lenient):
    type: Literal["allowed_tools"]
    allowed_tools: _Allowed


class _ResponseFormat(Lenient):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: dict[str, Any] = {}


class _StreamOptions(Lenient):
    include_usage: bool = False


class Body(Lenient):
    model_config = ConfigDict(extra="allow")

    model: str
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: Annotated[list[str], Field(max_length=16)] | str = []
    diffusing: bool = False
    reasoning_effort: str | None = None
    deadline_ms: float | None = Field(None, gt=0, le=86_400_000)
    draft: bool = True

    def request(self, local: bool) -> tuple[Request, SkeletonError | None]:
        """The request, and why only a remote model can take it. That is looked into if `local` may answer."""
        others = self.model_extra or {}
        for name, value in others.items():
            if name in UNSUPPORTED and value not in UNSUPPORTED[name]:
                raise FieldError(name, f"{name} is not supported. Remove it.")
            if name not in (*UNSUPPORTED, *SAMPLING, *HINTS):
                raise FieldError(name[:60], f"Unknown field {name:.60}: remove it.")
        if self.diffusing and not self.stream:
            raise FieldError("diffusing", "diffusing shows drafts as they come. Set stream to true.")
        if self.reasoning_effort is not None and self.reasoning_effort not in EFFORTS:
            raise FieldError("reasoning_effort", f"reasoning_effort must be one of: {', '.join(EFFORTS)}.")
        return Request(
            (),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            temperature=self.temperature,
            top_p=self.top_p,
            seed=self.seed,
            stop=tuple(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop)),
            effort=EFFORTS.get(self.reasoning_effort or ""),
            drafts=self.diffusing,
            drafter="all" if self.draft else "none",
            whole=not self.stream,
            passed_on={name: value for name, value in others.items() if name not in UNSUPPORTED},
        ), None


class FimBody(Body):
    prompt: str
    suffix: str = ""

    def request(self, local: bool) -> tuple[Request, SkeletonError | None]:
        request, _ = super().request(local)
        return replace(request, messages=(Message("user", self.prompt),), suffix=self.suffix), None


class ChatBody(Body):
    messages: list[_ChatMessage] = Field(min_length=1, max_length=10_000)
    tools: list[_ChatTool] = Field([], max_length=128)
    tool_choice: Literal["auto", "none", "required"] | _ChatTool | _AllowedTools = "auto"
    parallel_tool_calls: bool = True
    response_format: _ResponseFormat = _ResponseFormat()
    skeleton: str | dict[str, Any] | None = None
    select_passages: bool = False
    jointly: bool = False

    def request(self, local: bool) -> tuple[Request, SkeletonError | None]:
        request, obstacle = super().request(local)
        passed_on, skeleton = dict(request.passed_on), None
        offered, required = self._offered()
        messages = tuple(one.message(f"messages.{at}") for at, one in enumerate(self.messages))
        if local:  # A small model would tell the user a handoff's result, and leave their request unmet.
            handoffs = AgentHandoffs.among(messages, (tool.function.tool for tool in self.tools))
            messages = tuple(filter(None, map(handoffs.without, messages))) or messages
            offered = [tool for tool in offered if tool.function.name not in handoffs.just_made]
            required &= bool(offered)
        tools = tuple(tool.function.tool for tool in offered)
        if offered:
            passed_on["tools"] = [tool.model_dump(exclude_unset=True) for tool in offered]
            passed_on |= self.model_dump(include={"parallel_tool_calls"}, exclude_unset=True)
        if local and required and not any(tool.fillable for tool in tools):
            obstacle = SkeletonError(shortfalls(tools))
        if self.skeleton is not None:
            if self.response_format.type != "text":
                raise FieldError("skeleton", "Give a skeleton or a response_format, not both.")
            skeleton = parse_skeleton(self.skeleton)
        elif self.response_format.type == "json_schema":
            named = self.response_format.json_schema
            if not isinstance(named.get("schema"), dict):
                raise FieldError("response_format", "response_format has no json_schema.schema. Add it.")
            try:
                skeleton = from_schema(named["schema"])
                if about := named.get("description"):
                    skeleton = replace(skeleton, instructions=f"{about}\n{skeleton.instructions}".strip())
            except SkeletonError as error:
                obstacle, passed_on["response_format"] = error, self.response_format.model_dump()
        if skeleton and local and not any(message.text.strip() for message in messages):
            messages = (Message("user", input_for(skeleton, None)),)
        return replace(
            request,
            messages=messages,
            skeleton=skeleton,
            json_object=self.response_format.type == "json_object",
            tools=tools,
            tool_required=required,
            select_passages=self.select_passages,
            jointly=self.jointly,
            passed_on=passed_on,
        ), obstacle

    def _offered(self) -> tuple[list[_ChatTool], bool]:
        """The tools that may be called, and whether one must be."""
        tools = {tool.function.name: tool for tool in self.tools}
        if len(tools) < len(self.tools):
            raise FieldError("tools", "Two tools have the same name. Rename one.")
        match self.tool_choice:
            case _ChatTool() as named:
                chosen, required = [named], True
            case _AllowedTools(allowed_tools=allowed):
                chosen, required = allowed.tools, allowed.mode == "required"
            case mode:
                chosen, required = [] if mode == "none" else self.tools, mode == "required"
        if (required and not chosen) or any(tool.function.name not in tools for tool in chosen):
            raise FieldError("tool_choice", "tool_choice asks for a tool that is not in tools. Add it there.")
        return [tools[tool.function.name] for tool in chosen], required

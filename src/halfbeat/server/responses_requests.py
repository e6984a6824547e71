"""The body of OpenAI's Responses route, and the chat request that it stands for."""

import json
import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import ConfigDict, Field

from halfbeat.runtime.recent import Recent
from halfbeat.server.chat_replies import Json
from halfbeat.server.chat_requests import ChatBody, FieldError, Lenient

MOST_STORED_CHARACTERS, STORED_SECONDS = 32 * 2**20, 3_600
# Each with the values that ask for nothing, which some clients always send.
UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "background": (False,),
    "context_management": ([],),
    "truncation": ("disabled",),
    **dict.fromkeys(("conversation", "prompt", "background_options", "messages", "diffusing"), ()),
}
# These concern reasoning text, images and OpenAI's own tools and storage, so here they change nothing.
IGNORED = {"include", "max_tool_calls", "stream_options", "image", "storage_routing", "access_programs"}
_OPENAI_MODEL = re.compile(r"gpt-\d")  # The Agents SDK names one unless it is told otherwise.
_TEXT_PARTS = "input_text", "output_text", "text", "refusal"


class StoredResponses:
    """Recent responses and their items, which a later request may name by their ids."""

    def __init__(self) -> None:
        self._recent = Recent(MOST_STORED_CHARACTERS, STORED_SECONDS)

    def keep(self, response_id: str, given: list[Json], output: list[Json]) -> None:
        self._recent.put(response_id, json.dumps([*given, *output]))
        for item in output:
            self._recent.put(item["id"], json.dumps([item]))

    def items(self, stored_id: str, param: str) -> list[Json]:
        if (kept := self._recent.get(stored_id)) is None:
            raise FieldError(
                param,
                f"{param} names {stored_id!r:.60}, which this server does not hold. It keeps responses "
                "for an hour at most. Send the whole conversation as input, with store set to false.",
            )
        return list(json.loads(kept))


class _InputPart(Lenient):
    type: str
    text: str = ""
    refusal: str = ""


class _InputItem(Lenient):
    type: str = ""
    id: str = ""
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: list[_InputPart] | str = ""
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    output: Any = ""

    @property
    def kind(self) -> str:
        return self.type or ("item_reference" if self.id and not self.role else "message")


class _ToolOutput(Lenient):
    output: list[_InputPart] | str


class _TextOptions(Lenient):
    format: Json = Field({"type": "text"})
    verbosity: str | None = None


class _Reasoning(Lenient):
    effort: str | None = None


class ResponsesBody(Lenient):
    """Any other field is the chat route's to take or refuse."""

    model_config = ConfigDict(extra="allow")

    model: str = "auto"
    input: list[_InputItem] | str = Field([])
    instructions: str | None = None
    previous_response_id: str | None = None
    store: bool = True
    stream: bool = False
    max_output_tokens: int | None = Field(None, ge=1)
    tools: list[Json] = Field([], max_length=128)
    tool_choice: str | Json = "auto"
    text: _TextOptions = _TextOptions()
    reasoning: _Reasoning = _Reasoning()

    def conversation(self, stored: StoredResponses) -> list[Json]:
        """Its items, after those of the previous response and with every reference looked up."""
        previous = self.previous_response_id
        items = stored.items(previous, "previous_response_id") if previous else []
        given = [_InputItem(role="user", content=self.input)] if isinstance(self.input, str) else self.input
        size = 0
        for at, item in enumerate(given):
            if item.kind == "item_reference":
                items += (found := stored.items(item.id, f"input.{at}"))
                if (size := size + len(str(found))) > MOST_STORED_CHARACTERS:
                    raise FieldError("input", "The items that input refers to are too long. Send fewer.")
            else:
                items.append(item.model_dump(exclude_unset=True))
        return items

    def chat(self, items: list[Json], models: Iterable[str]) -> ChatBody:
        others = self.model_extra or {}
        for name, value in others.items():
            if name in UNSUPPORTED and value not in UNSUPPORTED[name]:
                raise FieldError(name, f"{name} is not supported. Remove it.")
        if "message.output_text.logprobs" in str(others.get("include")):
            raise FieldError("include", "message.output_text.logprobs is not supported. Remove it.")
        messages = [{"role": "system", "content": self.instructions}] if self.instructions else []
        if not (messages := messages + _messages(items)):
            raise FieldError("input", "input is empty. Give a text or a list of messages.")
        is_ours = self.model in models or not _OPENAI_MODEL.match(self.model)
        form = self.text.format
        schema = {name: value for name, value in form.items() if name != "type"}
        return ChatBody.model_validate(
            {name: value for name, value in others.items() if name not in (*UNSUPPORTED, *IGNORED)}
            | {
                "model": self.model if is_ours else "auto",
                "messages": messages,
                "stream": self.stream,
                "stream_options": {"include_usage": True},
                "max_completion_tokens": self.max_output_tokens,
                "tools": [_tool(tool, f"tools.{at}") for at, tool in enumerate(self.tools)],
                "tool_choice": _tool_choice(self.tool_choice),
                "response_format": {"type": form.get("type"), "json_schema": schema},
                "verbosity": self.text.verbosity,
                "reasoning_effort": self.reasoning.effort,
            }
        )


def _messages(items: list[Json]) -> list[Json]:
    messages: list[Json] = []
    for item in map(_InputItem.model_validate, items):
        match item.kind:
            case "message" if item.role:
                messages.append({"role": item.role, "content": _text(item.content)})
            case "function_call" if item.call_id and item.name:
                # A chat message holds a turn's words and all of its calls.
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant"})
                call = {"id": item.call_id, "function": {"name": item.name, "arguments": item.arguments}}
                messages[-1].setdefault("tool_calls", []).append(call)
            case "function_call_output" if item.call_id:
                result = _text(_ToolOutput(output=item.output).output)
                messages.append({"role": "tool", "tool_call_id": item.call_id, "content": result})
            case "reasoning":  # Only the model that wrote it could read it.
                pass
            case "message" | "function_call" | "function_call_output":
                raise FieldError("input", f"input has a {item.kind} with no role, name or call_id. Add it.")
            case other:
                raise FieldError("input", f"input holds {other!r:.40}, which is not supported. Remove it.")
    return messages


def _text(content: list[_InputPart] | str) -> str:
    if isinstance(content, str):
        return content
    if other := next((part.type for part in content if part.type not in _TEXT_PARTS), None):
        raise FieldError("input", f"input holds {other!r:.40}, and only text is supported. Remove it.")
    return "\n".join(part.text or part.refusal for part in content)


def _tool(tool: Any, place: str) -> Json:
    if (kind := tool.get("type") if isinstance(tool, dict) else tool) != "function":
        raise FieldError(place, f"{place} is {kind!r:.40}, and only function tools are supported. Remove it.")
    if not tool.get("name"):
        raise FieldError(place, f"{place} has no name. Here it stands beside type, and not under function.")
    return {"type": "function", "function": tool}


def _tool_choice(choice: str | Json) -> str | Json:
    match choice:
        case str():
            return choice
        case {"type": "allowed_tools", "tools": list(tools)}:
            allowed = {"mode": choice.get("mode"), "tools": [_tool(tool, "tool_choice") for tool in tools]}
            return {"type": "allowed_tools", "allowed_tools": allowed}
    return _tool(choice, "tool_choice")

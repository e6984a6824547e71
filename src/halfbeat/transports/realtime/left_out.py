"""What a client's options hold that halfbeat has no use for. It is reported, and the rest is applied."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel

from halfbeat.settings import Settings, Turns
from halfbeat.settings.section import Section
from halfbeat.transports.realtime.protocol import EventError, Json
from halfbeat.transports.realtime.session import Detection, SessionUpdate

MOST_REPORTED = 8


def take_out_unusable(session: Json) -> list[EventError]:
    """Remove unknown fields and hosted tools from it, and say which they were."""
    problems = [*_unknown(session, SessionUpdate, "session"), *_unusable_tools(session, "session")]
    return problems[:MOST_REPORTED]


def take_out_unusable_tools(response: Json) -> list[EventError]:
    return [*_unusable_tools(response, "response")][:MOST_REPORTED]


def _unknown(given: Json, model: type[BaseModel], place: str) -> Iterator[EventError]:
    fields = {**model.model_fields, **(Turns.model_fields if model is Detection else {})}
    for name in [*given]:
        path = f"{place}.{name:.100}"
        if name not in fields:
            del given[name]
            kind = "setting" if issubclass(model, Section | Detection) else "field"
            problem = f"Unknown {kind} {path} was left out. Use one of: {', '.join(fields)}."
            yield EventError("unknown_parameter", problem, path)
        elif isinstance(given[name], dict):
            is_setting = model is SessionUpdate and name in Settings.model_fields
            annotation = (Settings.model_fields if is_setting else fields)[name].annotation
            if (inner := _model_in(annotation)) and name != "tool_choice":
                yield from _unknown(given[name], inner, path)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _unusable_tools(given: Json, place: str) -> Iterator[EventError]:
    """OpenAI's types allow MCP servers here, and even a function with no name."""
    remedy = "Only function tools can be given here. Name an MCP server in the config file."
    if isinstance(tools := given.get("tools"), list):
        given["tools"] = []
        for tool in tools:
            if _is_hosted(tool):
                problem = f"The MCP server {tool.get('server_label')!r:.60} was left out. {remedy}"
                yield EventError("unsupported_parameter", problem, f"{place}.tools")
            elif isinstance(tool, dict) and "name" not in tool:
                problem = "A tool with no name was left out. Its name stands beside its type."
                yield EventError("missing_required_parameter", problem, f"{place}.tools")
            else:
                given["tools"].append(tool)
    if _is_hosted(given.get("tool_choice")):
        del given["tool_choice"]
        problem = f"tool_choice was left out. {remedy}"
        yield EventError("unsupported_parameter", problem, f"{place}.tool_choice")


def _is_hosted(tool: object) -> bool:
    return isinstance(tool, dict) and tool.get("type") == "mcp"

"""The Berkeley Function Calling Leaderboard's single-call sets, judged by its rules for Python."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from halfbeat.lab.bench.fill.cases import ToolCase, json_lines, public_data
from halfbeat.models.interface import Message, ToolCall
from halfbeat.skeleton.tools import Tool

CATEGORIES = ("simple_python", "live_simple", "irrelevance")
MAY_BE_LEFT_OUT = ""  # Among an argument's accepted values.
# BFCL's judge takes `any` for text.
_SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_PYTHON_TYPES: dict[str, type] = {"string": str, "any": str, "integer": int, "float": float}
_PYTHON_TYPES |= {"boolean": bool, "array": list, "tuple": list, "dict": dict}


def bfcl_cases(data: Path, category: str) -> list[ToolCase]:
    folder = data / "bfcl"
    with public_data(folder):
        answers = [] if category == "irrelevance" else json_lines(folder / f"{category}.answers.jsonl.gz")
        accepted = {answer["id"]: next(iter(answer["ground_truth"][0].values())) for answer in answers}
        return [
            ToolCase(
                tuple(Message(said["role"], said["content"]) for said in row["question"][0]),
                row["function"][0],
                None if category == "irrelevance" else accepted[row["id"]],
            )
            for row in json_lines(folder / f"{category}.jsonl.gz")
        ]


def tool_of(case: ToolCase) -> Tool:
    function = case.function
    return Tool(function["name"], function["description"], _as_json_schema(function["parameters"]))


def _as_json_schema(node: Mapping[str, Any]) -> dict[str, Any]:
    schema = {**node, "type": _SCHEMA_TYPES.get(node["type"], node["type"])}
    if "items" in node:
        schema["items"] = _as_json_schema(node["items"])
    if "properties" in node:
        schema["properties"] = {name: _as_json_schema(part) for name, part in node["properties"].items()}
    return schema


def is_accepted(case: ToolCase, calls: Sequence[ToolCall]) -> bool:
    if case.wanted is None:
        return not calls
    if [call.name for call in calls] != [case.function["name"]]:
        return False
    arguments, parameters = calls[0].arguments, case.function["parameters"]
    declared = parameters["properties"]
    return (
        {*parameters.get("required", ())} <= arguments.keys() <= declared.keys()
        and _has_right_keys(arguments, case.wanted)
        and all(_is_right(value, declared[name], case.wanted[name]) for name, value in arguments.items())
    )


def _has_right_keys(given: Mapping[str, Any], accepted: Mapping[str, list[Any]]) -> bool:
    needed = {name for name, values in accepted.items() if MAY_BE_LEFT_OUT not in values}
    return needed <= given.keys() <= accepted.keys()


def _is_right(value: Any, declared: Mapping[str, Any], accepted: list[Any]) -> bool:
    kind = _PYTHON_TYPES[declared["type"]]
    if kind is float and type(value) is int:
        value = float(value)
    # Labels of another type than the declared one, such as a variable's name, must be met exactly.
    labelled = _type_of(accepted) or kind
    if type(value) not in (kind, labelled):
        return False
    item = _PYTHON_TYPES[declared["items"]["type"]] if kind is list else None
    if item and type(value) is list and not any(_items_are(item, value, option) for option in accepted):
        return False
    if labelled is not kind:
        return value in accepted
    if kind is dict:
        return any(_is_right_dict(value, option) for option in accepted)
    if item is dict:
        return any(
            len(value) == len(option) and all(map(_is_right_dict, value, option)) for option in accepted
        )
    if kind is list:
        return any([*map(_plain, value)] == [*map(_plain, option)] for option in accepted)
    return _plain(value) in map(_plain, accepted)


def _type_of(accepted: Sequence[Any]) -> type | None:
    return next((type(value) for value in accepted if value != MAY_BE_LEFT_OUT), None)


def _items_are(kind: type, items: list[Any], option: Any) -> bool:
    return not isinstance(option, list) or all(type(item) in (kind, _type_of(option)) for item in items)


def _is_right_dict(value: Any, accepted: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(accepted, dict)
        and _has_right_keys(value, accepted)
        and all(_plain(part) in map(_plain, accepted[key]) for key, part in value.items())
    )


def _plain(value: Any) -> Any:
    """Text is compared without case, spaces and some marks."""
    return re.sub(r"[- ,./_*^]", "", value.lower().replace("'", '"')) if isinstance(value, str) else value

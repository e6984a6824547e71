"""Schemas in the shapes that Pydantic, zod, MCP servers and Home Assistant give them."""

import datetime
import json
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from home_assistant import FUNCTIONS
from jsonschema import validate
from pydantic import TypeAdapter

from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.tools import Tool, shortfalls
from halfbeat.skeleton.values import conform_all, read_value

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
IN_UTC = TEXT | {"format": "date-time", "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$"}
RECURSIVE = {"$ref": "#"}


def tool_with(node):
    return Tool("f", "", {"type": "object", "properties": {"x": node}, "required": ["x"]})


@pytest.mark.parametrize(
    ("annotation", "text", "wanted"),
    [
        (int | str, "12", 12),
        (int | str, "B12", "B12"),
        (int | str, "007", "007"),
        (Decimal, "$4.50", Decimal("4.5")),
        (datetime.timedelta, "90 minutes", datetime.timedelta(minutes=90)),
        (datetime.timedelta, "two and a half days", datetime.timedelta(days=2.5)),
        (datetime.datetime, "3 March 2026 at 7pm", datetime.datetime(2026, 3, 3, 19)),
        (datetime.date | int, "3 March 2026", datetime.date(2026, 3, 3)),
    ],
)
def test_pydantic_takes_back_what_was_read(annotation, text, wanted):
    adapter = TypeAdapter(annotation)
    [slot] = tool_with(adapter.json_schema()).skeleton.slots
    assert adapter.validate_python(read_value(slot, text)) == wanted


def test_a_time_that_must_be_in_utc_is_converted_from_the_given_zone():
    [slot] = tool_with(IN_UTC).skeleton.slots
    assert (
        read_value(slot, "3 March 2026 at 7pm", zone=ZoneInfo("America/New_York")) == "2026-03-04T00:00:00Z"
    )
    assert read_value(slot, "2026-03-03T19:00:00+02:00") == "2026-03-03T17:00:00Z"


def tagged(tag, name, node):
    properties = {"kind": {"const": tag}, name: node}
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("node", "given", "wanted"),
    [
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, ["a", "b"], ["a", "b"]),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, "a", "a"),
        ({"type": ["string", "integer"]}, 3, 3),
        ({"anyOf": [{"not": {}}, TEXT]}, "a", "a"),
        ({"type": "object", "propertyNames": TEXT, "additionalProperties": NUMBER}, {"a": "2"}, {"a": 2}),
        ({"propertyNames": {"pattern": "^a"}, "additionalProperties": NUMBER}, {"a": 1, "b": 2}, {"a": 1}),
        (TEXT | {"contentEncoding": "base64", "readOnly": False, "not": False}, "a", "a"),
        (
            {"oneOf": [tagged("a", "size", NUMBER), tagged("b", "name", TEXT)]},
            {"kind": "b", "size": 1, "name": "Ana"},
            {"kind": "b", "name": "Ana"},
        ),
    ],
)
def test_arguments_are_valid_for_the_schema_as_it_was_given(node, given, wanted):
    tool = tool_with(node)
    arguments = json.loads(tool.skeleton.render(conform_all(tool.skeleton.slots, {"x": given})))
    assert arguments == {"x": wanted}
    validate(arguments, tool.parameters)


def test_one_group_of_required_names_is_enough():
    tools = {each["name"]: Tool(**each) for each in FUNCTIONS}
    assert not shortfalls(tools.values())
    assert missing(tools["HassStartTimer"].skeleton.slots, {"name": "tea"})
    assert not missing(tools["HassStartTimer"].skeleton.slots, {"seconds": 30})


def test_an_optional_argument_that_cannot_be_filled_costs_only_itself():
    tool = Tool("f", "", {"properties": {"tree": RECURSIVE, "name": TEXT}})
    assert [slot.name for slot in tool.skeleton.slots] == ["name"]
    assert shortfalls([tool]) == "Only a remote model can fill f.tree."
    assert not tool_with(RECURSIVE).fillable

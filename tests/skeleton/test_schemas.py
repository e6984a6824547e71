import json
import re
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field, field_validator

from halfbeat.errors import InputError, SkeletonError
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.schema import from_schema, to_schema
from halfbeat.skeleton.slots import Kind, Limit, Option
from halfbeat.skeleton.tools import Tool
from halfbeat.skeleton.values import conform_all

STRING = {"type": "string"}
CITY = {"type": "object", "properties": {"city": STRING}, "required": ["city"]}


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Line(BaseModel):
    size: Size
    price: Decimal = Field(gt=0, decimal_places=2)
    count: int = 1


class Order(BaseModel):
    """Take the order."""

    model_config = ConfigDict(strict=True)

    customer: str = Field(alias="customerName")
    lines: list[Line]
    due: date | None
    channel: Literal["phone", "web"] | None = "web"
    tags: list[str] = Field(default_factory=list)

    @field_validator("customer")
    @classmethod
    def capitalised(cls, name):
        if name.islower():
            raise ValueError("must be capitalised")
        return name


class Tree(BaseModel):
    children: list["Tree"]


def field(node):
    return from_schema({"type": "object", "properties": {"x": node}}).slots[0]


def test_a_class_gives_an_instance():
    skeleton = parse_skeleton(Order)
    given = {"customerName": "Dana", "lines": [{"size": "Large", "price": "$19.99"}], "due": "3 March 2024"}
    order = skeleton.result(conform_all(skeleton.slots, given))
    assert skeleton.instructions == "Take the order."
    assert order.lines == [Line(size=Size.LARGE, price=Decimal("19.99"), count=1)]
    assert (order.customer, order.due, order.channel, order.tags) == ("Dana", date(2024, 3, 3), "web", [])
    with pytest.raises(InputError, match=r"Order rejected .* customerName: Value error, must be capitalised"):
        skeleton.result({"customerName": "dana"})


def test_other_types_that_pydantic_knows():
    assert parse_skeleton(list[Size]).result({"items": ["small"]}) == [Size.SMALL]
    with pytest.raises(SkeletonError, match=r"children\.\*: recursion"):
        parse_skeleton(Tree)
    with pytest.raises(SkeletonError, match="Random cannot be a skeleton"):
        parse_skeleton(type("Random", (), {}))


def test_absent_values_are_null_left_out_or_their_default():
    properties = {"a": {"type": ["string", "null"]}, "b": STRING, "c": {"type": "integer", "default": 2}}
    skeleton = from_schema({"properties": properties | {"d": {"type": "array"}}, "required": ["a", "d"]})
    assert [slot.required for slot in skeleton.slots] == [False, False, False, True]
    assert json.loads(skeleton.render({})) == {"a": None, "d": []}
    assert skeleton.result({}) == {"a": None, "b": None, "c": 2, "d": []}


@pytest.mark.parametrize(
    "given",
    [
        json.dumps(CITY),
        "type: object\nproperties:\n  city:\n    type: string\nrequired: [city]",
        {"type": "json_schema", "json_schema": {"name": "n", "strict": True, "schema": CITY}},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": CITY}}},
        {"type": "function", "function": {"name": "f", "parameters": CITY}},
        {"name": "f", "input_schema": CITY},
        {"$ref": "#/definitions/a~1b", "definitions": {"a/b": CITY}},
        {"allOf": [{"properties": {"city": STRING}}, {"required": ["city"]}]},
    ],
)
def test_a_schema_in_any_wrapping(given):
    assert parse_skeleton(given).slots == from_schema(CITY).slots


def test_a_root_may_be_a_list_or_a_scalar():
    assert parse_skeleton({"type": "array", "items": STRING}).render({"items": ["é"]}) == '["é"]'
    assert parse_skeleton({"type": "integer"}).result({"value": 3}) == 3


def test_keywords():
    described = field({"oneOf": [{"const": "a", "description": "First"}, {"const": "b"}]})
    assert described.options == (Option("a", "First"), Option("b"))
    assert field({"type": "string", "enum": ["a", "long", 1], "maxLength": 2}).options == (Option("a"),)
    assert field({"type": "number", "minimum": 0, "exclusiveMinimum": True}).exclusive_minimum == 0
    assert field({"prefixItems": [{"type": "float"}] * 2}).count == Limit(0, 2)
    assert field(STRING | {"description": "Why, in 2-3 sentences"}).sentences == Limit(2, 3)
    assert field(STRING | {"x-written": True}).written
    assert not field(STRING | {"description": "Summarise it", "x-written": False}).written
    assert field({"type": "integer", "default": "many"}).default is None
    assert from_schema(Line.model_json_schema()).slots[1].kind is Kind.NUMBER


def test_a_tool_has_a_skeleton_of_copied_arguments():
    skeleton = Tool("post", "Posts it.", {"type": "dict", "properties": {"summary": STRING}}).skeleton
    assert (skeleton.instructions, skeleton.slots[0].written) == ("post: Posts it.", False)
    assert Tool("ping").skeleton.render({}) == "{}"


def test_the_strict_schema_lets_a_model_say_null():
    assert to_schema(from_schema(CITY).slots, strict=True) == {
        "type": "object",
        "properties": {"city": {"anyOf": [STRING, {"type": "null"}]}},
        "required": ["city"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"anyOf": [STRING, CITY]}, "a union (anyOf"),
        ({"$ref": "#"}, "recursion"),
        ({"$ref": "other.json"}, "a $ref outside the schema"),
        ({"$ref": "#/$defs/Lost"}, "$ref points to #/$defs/Lost"),
        ({"not": STRING}, "not is not supported"),
        ({"patternProperties": {"a": STRING, "b": CITY}}, "patternProperties is supported only"),
        ({"prefixItems": [STRING, CITY]}, "a tuple of different types (prefixItems)"),
        ({"allOf": [{"maxLength": 1}, {"maxLength": 2}]}, "allOf with two different values of maxLength"),
        ({"type": "text"}, "there is no type 'text'"),
        ({"minimum": "1"}, "minimum must be a number"),
        ({"minimum": 2, "maximum": 1}, "minimum is above maximum"),
        ({"enum": []}, "no value in enum"),
        ({"enum": list(range(1001))}, "enum has more than 1,000"),
        ("string", "a schema must be an object"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(node, message):
    with pytest.raises(SkeletonError, match=re.escape(f"at x: {message}")):
        field(node)


@pytest.mark.parametrize(
    "spread", [lambda ref: {"allOf": [ref] * 9}, lambda ref: {"properties": dict.fromkeys("abcdefghi", ref)}]
)
def test_references_cannot_multiply_without_end(spread):
    definitions = {f"d{level}": spread({"$ref": f"#/$defs/d{level + 1}"}) for level in range(10)}
    with pytest.raises(SkeletonError, match="more than"):
        from_schema({"$ref": "#/$defs/d0", "$defs": definitions | {"d10": STRING}})


@pytest.mark.parametrize(
    ("description", "kind"),
    [("The day, as YYYY-MM-DD.", Kind.DATE), ("As YYYY-MM-DD HH:MM", Kind.TEXT), ("The day", Kind.TEXT)],
)
def test_a_string_described_as_an_iso_date_is_a_date(description, kind):
    schema = {"title": "Booking", "properties": {"day": {"type": "string", "description": description}}}
    skeleton = from_schema(schema)
    assert (skeleton.instructions, skeleton.slots[0].kind) == ("Booking", kind)

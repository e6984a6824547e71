import pytest

from halfbeat.lab.bench.fill.bfcl import is_accepted, tool_of
from halfbeat.lab.bench.fill.cases import ToolCase
from halfbeat.models.interface import ToolCall

TEXT, WHOLE, FLOAT = ({"type": name} for name in ("string", "integer", "float"))


def case_of(wanted, required=(), **properties):
    parameters = {"type": "dict", "properties": properties, "required": list(required)}
    return ToolCase((), {"name": "shop.order", "description": "Orders.", "parameters": parameters}, wanted)


def list_of(item):
    return {"type": "array", "items": item}


@pytest.mark.parametrize(
    ("declared", "accepted", "right", "wrong"),
    [
        (TEXT, ["April 1, 2024"], "april 1 2024", "April 1st, 2024"),
        (TEXT, ['say "hi"'], "Say_'hi'", "say hi"),
        (WHOLE, [5], 5, 5.0),
        (WHOLE, [1], 1, True),
        (FLOAT, [5.0], 5, "5.0"),
        ({"type": "any"}, ["7"], "7", 7),
        (list_of(TEXT), [["New York", "Rome"]], ["new york", "ROME"], ["Rome", "New York"]),
        (list_of(FLOAT), [[1.0, 2.5]], [1.0, 2.5], [1, 2.5]),
        (list_of(FLOAT), ["data['x']"], "data['x']", "DATA['x']"),
        ({"type": "dict"}, [{"a": ["X y"], "b": [1, ""]}], {"a": "xy"}, {"b": 1}),
        ({"type": "dict"}, [{"a": [1]}], {"a": 1}, {"a": 1, "c": 2}),
        (list_of({"type": "dict"}), [[{"a": [1]}, {"a": [2]}]], [{"a": 1}, {"a": 2}], [{"a": 1}]),
    ],
)
def test_values(declared, accepted, right, wrong):
    case = case_of({"x": accepted}, x=declared)
    assert is_accepted(case, [ToolCall("shop.order", {"x": right})])
    assert not is_accepted(case, [ToolCall("shop.order", {"x": wrong})])


@pytest.mark.parametrize(
    ("arguments", "accepted"),
    [
        ({"a": 1, "b": 2}, True),
        ({"a": 1, "b": 2, "c": 3}, True),
        ({"a": 1, "b": 2, "c": 4}, False),
        ({"a": 1, "b": 2, "c": None}, False),
        ({"a": 1, "b": 2, "d": 4}, False),
        ({"a": 1}, False),
        ({"b": 2}, False),
    ],
)
def test_which_arguments_may_be_left_out(arguments, accepted):
    case = case_of({"a": [1, ""], "b": [2], "c": [3, ""]}, ["a"], a=WHOLE, b=WHOLE, c=WHOLE, d=WHOLE)
    assert is_accepted(case, [ToolCall("shop.order", arguments)]) is accepted


def test_exactly_one_call_of_the_right_name_or_none_where_none_is_wanted():
    call = ToolCall("shop.order", {})
    attempts = [[call], [], [call, call], [ToolCall("order", {})]]
    assert [is_accepted(case_of({}), calls) for calls in attempts] == [True, False, False, False]
    assert [is_accepted(case_of(None), calls) for calls in attempts] == [False, True, False, False]


def test_types_become_json_schemas_but_a_parameter_named_type_stays():
    case = case_of({}, type={"type": "tuple", "items": FLOAT})
    assert tool_of(case).parameters == {
        "type": "object",
        "properties": {"type": {"type": "array", "items": {"type": "number"}}},
        "required": [],
    }

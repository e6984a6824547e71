import json

import pytest

from halfbeat.lab.bench.fill.attempts import Contestant
from halfbeat.lab.bench.fill.cases import CallCase, Case, ToolCase
from halfbeat.lab.bench.fill.run import compare
from halfbeat.models.interface import Done, Filled, Message, Text, ToolCall, Usage
from halfbeat.skeleton.schema import from_schema
from halfbeat.skeleton.tools import Tool

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "minimum": 0}},
    "required": ["name"],
}
SKELETON = from_schema(SCHEMA)
ANA = {"name": "Ana", "age": 30}


class Scripted:
    """Gives, or raises, each of its events in turn."""

    def __init__(self, *events, name="scripted"):
        self.name, self.events = name, iter(events)

    def stream(self, request):
        if isinstance(event := next(self.events), Exception):
            raise event
        yield event
        yield Done(self.name, Usage(passes=2))


def figures(report, table):
    return [
        {key: value for key, value in row.items() if key not in ("set", "model")} for row in report[table]
    ]


def test_every_figure_with_failures_in_the_count():
    ageless = {"name": "Ana", "age": None}
    cases = [Case("", SKELETON, wanted) for wanted in (ANA, ageless, ageless, ANA, ANA)]
    backend = Scripted(
        Filled(ANA, {"name": 1.0, "age": 0.9}),
        Filled(ANA, {"name": 0.95, "age": 0.2}),
        Filled({"name": None, "age": None}),
        Filled({"name": "Ana", "age": -1}),
        ValueError("broken"),
    )
    report = compare({"people": cases}, [Contestant(backend)], {})
    assert figures(report, "accuracy") == [
        {
            "n": 5,
            "all_right": 0.2,
            "slot_f1": round(2 * 4 / (8 + 6), 3),
            "absent": 2,
            "absent_filled": 0.5,
        }
    ]
    assert figures(report, "validity") == [{"n": 5, "valid": 0.5, "refused": 0.2, "failed": 1}]
    assert figures(report, "by_confidence") == [
        {"confidence": "0-0.5", "values": 1, "right": 0},
        {"confidence": "0.9-1", "values": 3, "right": 1},
    ]
    assert (report["speed"][0]["passes"], report["speed"][0]["p95_ms"]) == (2, None)
    assert [row["status"] for row in report["details"]] == ["valid", "valid", "refused", "invalid", "failed"]
    assert "ValueError: broken" in json.dumps(report, allow_nan=False)


def test_a_refusal_does_not_hide_an_illegal_value():
    outcome = Contestant(Scripted(Filled({"name": None, "age": -1}))).attempt(
        Case("", SKELETON, None, SCHEMA)
    )
    assert (outcome.status, outcome.right) == ("invalid", None)


def test_a_model_with_fewer_cases_is_compared_on_those():
    fast = Scripted(Filled(ANA), Filled({"name": "Bo"}), name="fast")
    slow = Scripted(Filled(ANA), name="slow")
    report = compare({"people": [Case("", SKELETON, ANA)] * 2}, [*map(Contestant, (fast, slow))], {"slow": 1})
    assert [(row["n"], row["all_right"]) for row in report["accuracy"]] == [(2, 0.5), (1, 1)]
    assert [(row["n"], row["all_right"]) for row in report["on_the_same_cases"]] == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("reply", "status", "right"),
    [
        ('First {"name": "Bo", "age": 1}. No, so:\n```json\n{"name": "Ana", "age": 30}\n```', "valid", True),
        ('{"result": {"name": "Ana", "age": 30}} and {"note": 1}', "valid", True),
        ('{"name": "Ana", "age": null}', "valid", False),
        ('{"Name": "Ana", "Age": 30}', "invalid", True),
        ('{"name": "Ana", "age": "30"}', "invalid", True),
        ('{\n  "name": "Ana", // sure\n  "age": 30,\n}', "invalid", True),
        ("1. **Name**: Ana\n2. age (integer): 30", "invalid", True),
        ("I cannot tell.", "invalid", False),
    ],
)
def test_a_step_by_step_reply_is_read_fairly(reply, status, right):
    outcome = Contestant(Scripted(Text(reply)), in_steps=True).attempt(Case("Ana, 30", SKELETON, ANA))
    assert (outcome.status, outcome.right) == (status, right)


@pytest.mark.parametrize(
    ("rule", "status", "right"), [({}, "valid", True), ({"not": {"const": "x"}}, "failed", False)]
)
def test_a_refused_schema_is_not_a_right_no_call(rule, status, right):
    parameters = {"type": "dict", "properties": {"city": {"type": "string", **rule}}, "required": ["city"]}
    case = ToolCase(
        (Message("user", "Hi"),), {"name": "f", "description": "", "parameters": parameters}, None
    )
    outcome = Contestant(Scripted(Text("Hello"))).attempt(case)
    assert (outcome.status, outcome.right) == (status, right)


@pytest.mark.parametrize(
    ("event", "right", "slot_f1", "absent_filled"),
    [
        (ToolCall("enrol", {"name": "ana"}), 1, 1, 0),
        (ToolCall("enrol", ANA), 0, 0.667, 1),
        (ToolCall("expel", {"name": "Ana"}), 0, 0, None),
        (Text("Please tell me the name."), 0, 0, None),
        (ValueError("broken"), 0, 0, None),
    ],
)
def test_a_call_in_a_dialogue_needs_the_right_tool_and_just_its_arguments(
    event, right, slot_f1, absent_filled
):
    tools = (Tool("enrol", "", SCHEMA), Tool("expel", "", SCHEMA))
    case = CallCase((Message("user", "Enrol Ana"),), tools, "enrol", {"name": ("Ana", "Ms Ana"), "age": None})
    (row,) = compare({"calls": [case]}, [Contestant(Scripted(event))], {})["accuracy"]
    assert (row["all_right"], row["slot_f1"], row["absent_filled"]) == (right, slot_f1, absent_filled)

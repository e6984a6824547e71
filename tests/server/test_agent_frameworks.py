"""Agent frameworks run against the real models, told nothing of halfbeat but its address."""

import pytest
from outside_clients import FRAMEWORKS_PYTHON, NODE, needs_frameworks, needs_node, report_of


def check_the_tool_loop_and_the_order(report):
    assert report["errors"] == []
    assert "rain" in report["text"] and "assistant" not in report["text"]
    assert report["order"]["customer_name"] == "Dana" and "latte" in report["order"]["drink"]


@pytest.mark.parametrize(
    ("interpreter", "program"),
    [
        pytest.param(FRAMEWORKS_PYTHON, "use_agents.py", id="python", marks=needs_frameworks),
        pytest.param(NODE, "use_agents.mjs", id="javascript", marks=needs_node),
    ],
)
def test_the_agents_sdk_greets_hands_off_and_asks_out_of_band(server, tmp_path, interpreter, program):
    check_the_tool_loop_and_the_order(report := report_of(interpreter, program, tmp_path, server.address))
    assert (report["greeting"], report["forecast"]) == ("Hello there", "It is raining.")
    assert "weather" in report["topic"].lower() and "billing" not in report["topic"].lower()
    assert (report["agent"], report["cities"]) == ("Weather", ["London", "London"])


@pytest.mark.parametrize(
    ("interpreter", "program"),
    [
        pytest.param(FRAMEWORKS_PYTHON, "use_langchain.py", id="langchain", marks=needs_frameworks),
        pytest.param(NODE, "use_vercel.mjs", id="vercel", marks=needs_node),
    ],
)
def test_a_framework_runs_a_tool_loop_and_gets_structured_output(server, tmp_path, interpreter, program):
    check_the_tool_loop_and_the_order(report := report_of(interpreter, program, tmp_path, server.address))
    assert report["cities"] == ["London"]

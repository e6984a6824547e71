import json
import threading

import pytest
import typer
from typer.testing import CliRunner

from halfbeat.cli.plan import plan
from halfbeat.errors import HalfbeatError
from halfbeat.lab.bench.stand_in import stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.routing.plan import plan_and_fill
from halfbeat.routing.plan_steps import MOST_STEPS, Step, read_plan
from halfbeat.routing.router import Router
from halfbeat.settings import Settings

LETTER = "Hello, this is Dana Whitlock. My order 48213 arrived with a cracked teapot, and I want a refund."


def router_with(server):
    return Router(Catalog(Settings().updated({"endpoints": {"big": {"base_url": server.url}}})))


@pytest.mark.parametrize(
    "reply",
    [
        "Reasoning: Two parts.\n1. Find: the name\n2. Check: Is it late?\n3. Write: a note to #1",
        "**Reasoning:** Two parts.\n\nSteps:\n**Step 2:** Extract the name\n"
        "4) Choose: Is it late? (Yes/No)\n5. Find: the name\n7. **Draft:** a note to step 5\nGood luck!",
        "Two parts.\n- find: the name\nFind: Is it late?\n- Write: a note to #1",
    ],
)
def test_a_plan_reads_the_same_however_it_is_laid_out(reply):
    assert read_plan(reply, "") == (
        "Two parts.",
        [
            Step(1, "find", "the name"),
            Step(2, "check", "Is it late?"),
            Step(3, "write", "a note to #1", (), (1,)),
        ],
    )


@pytest.mark.parametrize("line", ["1. Choose: the mood (glad, sad or cross)", "1. Classify: glad"])
def test_options_come_from_the_step_or_else_from_the_task(line):
    (step,) = read_plan(line, "Say if they are glad, sad, or cross.")[1]
    assert (step.kind, step.options) == ("choose", ("glad", "sad", "cross"))


@pytest.mark.parametrize("reply", ["", "I cannot do that.", "The dishes are:\n1. Soup\n2. Rice"])
def test_a_reply_that_is_no_plan_leaves_the_task_as_one_step(reply):
    assert read_plan(reply, "Do it.")[1] == [Step(1, "write", "Do it.")]


def test_a_plan_is_bounded_and_has_no_cycles():
    steps = read_plan("\n".join(f"{n}. Find: what follows #{n} and #{n + 1}" for n in range(1, 30)), "")[1]
    assert [step.after for step in steps] == [()] * MOST_STEPS


def test_narrow_steps_share_a_canvas_and_independent_writing_runs_at_once():
    both = threading.Barrier(2, timeout=20)

    def big(received):
        if received.prompt.endswith("Task: Handle it."):
            return (
                "1. Find: the customer's name\n2. Find: the order number\n3. Write: a greeting for #1\n"
                "4. Write: a subject line with #2\n5. Write: the reply"
            )
        if received.prompt.endswith("the reply"):
            return "Done."
        both.wait()
        return received.prompt.rpartition(": ")[2].upper()

    with stand_in(big) as server:
        outcome = plan_and_fill(router_with(server), "Handle it.", LETTER, "big")
    name, number, greeting, subject, _ = outcome.results
    assert [result.model for result in outcome.results] == ["worker"] * 2 + ["big"] * 3
    assert (name.value, number.value) == ("Dana Whitlock", "48213")
    assert (name.start_ms, name.end_ms) == (number.start_ms, number.end_ms)
    assert (greeting.value, subject.value) == ("A GREETING FOR DANA WHITLOCK", "A SUBJECT LINE WITH 48213")
    assert greeting.value in server.requests[-1].prompt
    assert outcome.answer == "Done."


def test_the_command_shows_who_did_what(tmp_path):
    (letter := tmp_path / "letter.txt").write_text(LETTER)
    app = typer.Typer()
    app.command()(plan)
    arguments = ["Extract the order number and the product.", "--input", str(letter), "--json"]
    result = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert result["planned_by"] == "planner"
    assert result["reasoning"]
    assert (result["steps"][0]["model"], result["steps"][0]["value"]) == ("worker", "48213")
    assert "teapot" in result["answer"]


def test_with_no_input_each_step_is_written_and_sees_the_earlier_ones():
    with stand_in("1. Find: the capital\n2. Find: its river") as server:
        outcome = plan_and_fill(router_with(server), "Name the capital's river.", model="big")
    assert [(result.model, result.step.after) for result in outcome.results] == [("big", ()), ("big", (1,))]


@pytest.mark.parametrize(
    ("task", "model"), [(" ", "planner"), ("x" * 5_000, "planner"), ("Do it.", "worker")]
)
def test_what_cannot_be_planned_is_refused(task, model):
    with pytest.raises(HalfbeatError, match=r"Give a task|cannot plan"):
        plan_and_fill(Router(Catalog(Settings())), task, model=model)

"""`halfbeat test`'s calls, on the real models."""

from datetime import date

import pytest

from halfbeat.answers.mended_file import MendedAnswer
from halfbeat.evaluate.testing.run import run_tests, summary

BOOKING = """
- name: Books a room
  at: 2026-03-02 10:00
  turns:
    - caller: Book the Saddle room for tomorrow.
      agent: Saddle
    - caller: Yes
      calls:
        - tool: book_room
          arguments: {room: Saddle, day: 2026-03-03}
          result: Your booking number is 12.
      agent: booking number is 12
- name: Books unexpectedly
  turns:
    - caller: Book the Saddle room for tomorrow.
    - caller: Yes
- name: Checks an order
  tools:
    - name: check_order
      description: Check the status of an order.
      parameters: {type: object, properties: {order_number: {type: integer}}, required: [order_number]}
  turns:
    - caller: Can you check the status of order 42?
      calls: {tool: check_order, arguments: {order_number: 42}, result: It is ready.}
      agent: It is ready
- name: Asks for a person
  phone: "+15555550123"
  turns:
    - caller: I want to speak to a person.
      then: transfer
    - caller: Hello?
- name: Leaves
  widget: true
  turns:
    - caller: Goodbye.
      then: hang_up
"""


@pytest.fixture(autouse=True)
def own_records(monkeypatch, tmp_path):
    monkeypatch.setattr("halfbeat.evaluate.testing.run.cache_folder", tmp_path.joinpath)


def test_conversations_run_no_tool_and_leave_no_trace(agent_with, tmp_path):
    effects = []

    def book_room(room: str, day: date) -> str:
        """Book a meeting room."""
        effects.append(room)

    settings = {"transfers": [{"to": "+15555550100"}], "call_log": {"url": f"sqlite:///{tmp_path}/calls.db"}}
    agent = agent_with(tools=[book_room], on_handoff=effects.append, settings=settings)
    (file := tmp_path / "calls.yaml").write_text(BOOKING)
    results = {each.name: [turn.problems for turn in each.turns] for each in run_tests(agent, file)}
    assert "which the test does not expect" in results.pop("Books unexpectedly")[1][0]
    assert results == {
        "Books a room": [[], []],
        "Checks an order": [[]],
        "Asks for a person": [[], ["The call had ended by then."]],
        "Leaves": [[]],
    }
    assert (effects, list(tmp_path.glob("calls.db*"))) == ([], [])


def test_it_says_what_changed_since_the_last_run(agent_with, tmp_path):
    agent = agent_with(settings={"mending": {"answers": tmp_path / "answers.toml"}})
    rows = ["How much is a day pass?,$28", "Is there a sauna?,no sauna", "When does the building open?,7 am"]
    (file := tmp_path / "tests.csv").write_text("\n".join(["question,answer", *rows]))
    first = list(run_tests(agent, file))
    assert [(each.passed, each.change) for each in first] == [(True, None), (False, None), (True, None)]
    for row, answer in zip(rows, ["It is $30.", "We have no sauna.", "At 7 am."], strict=True):
        agent.mended.save(MendedAnswer(question=row.partition(",")[0], answer=answer))
    file.write_text(file.read_text() + "\nWho won the World Cup?,(declined)")
    shown = summary(list(run_tests(agent, file)))
    assert [each["change"] for each in shown["tests"]] == ["broke", "fixed", "reworded", "new"]
    assert (shown["passed"], shown["failed"]) == (3, 1)
    assert shown["tests"][0]["previous_reply"] == first[0].turns[0].reply


def test_a_spoken_question_is_heard(agent, tmp_path):
    (file := tmp_path / "tests.csv").write_text("question,answer\nWhen does the building open?,7 am")
    [result] = run_tests(agent, file, spoken=True)
    assert result.passed
    assert "building" in result.turns[0].heard

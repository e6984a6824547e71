import pytest

from halfbeat.answers.answerer import Answer
from halfbeat.evaluate.testing.cases import ScriptedTurn
from halfbeat.evaluate.testing.checks import TurnOutcome, holds, problems
from halfbeat.models.interface import ToolCall


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("A day pass costs $28.", "$28"),
        ("A day pass costs $28.", "28 Dollars"),
        ("A day pass costs $28.", "$28.00"),
        ("A day pass costs $28.", "28"),
        ("A day pass costs $28.", "twenty-eight dollars"),
        ("It costs $3.50.", "$3.5"),
        ("A crown is £1,350.", "£1350"),
        ("We open at 7 a.m. daily.", "7:00:00 AM"),
        ("We open at 7am.", "07:00 am"),
        ("From 8:30 am to 6 pm.", "8:30am - 6pm"),
        ("There are three showers.", "3"),
        ("Students get 15% off.", "15 percent"),
        ("We don’t have a café.", "don't have a cafe"),
        ("No, cats may not come.", "no"),
        ("There is no lifeguard.", "No"),
    ],
)
def test_other_spellings_of_the_same_words_pass(reply, expected):
    assert holds(reply, expected)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It costs $128.", "$28"),
        ("It costs $280.", "$28"),
        ("It costs $28.50.", "$28"),
        ("It costs $1,028.", "28"),
        ("It costs $1.05.", "$1.5"),
        ("It costs £28.", "$28"),
        ("It takes 28 days.", "$28"),
        ("It takes twenty-eight days.", "eight days"),
        ("We open at 7:30 am.", "7 am"),
        ("We open at 7:30 am.", "30 am"),
        ("We open at 7 pm.", "7 am"),
        ("From 5 am to 9 pm.", "9 am to 5 pm"),
        ("Yes, and there is no fee.", "no"),
        ("Give us notice.", "no"),
        ("Anything at all.", "?"),
    ],
)
def test_another_value_fails(reply, expected):
    assert not holds(reply, expected)


def test_a_decline_passes_only_where_one_is_expected():
    declined = TurnOutcome(reply="No idea, sorry.", answer=Answer("worker", declined=True))
    own = TurnOutcome(reply="No.", answer=Answer("halfbeat", "No.", "No."))
    no, decline = (ScriptedTurn(caller="Is it?", agent=each) for each in ("no", "(Declined)"))
    assert [*problems(no, declined)] == ['It declined, and should have said "no".']
    assert [*problems(decline, own)] == ["It should have declined."]
    assert [*problems(decline, declined), *problems(no, own)] == []


def test_every_call_must_be_expected_with_its_arguments():
    turn = ScriptedTurn(caller="Yes", calls=[{"tool": "book", "arguments": {"room": "saddle", "seats": 4}}])

    def found(*calls):
        return [*problems(turn, TurnOutcome(calls=[ToolCall("book", each, "") for each in calls]))]

    right = {"room": "Saddle", "seats": 4, "note": "any"}
    assert found(right) == []
    assert found() == ['It did not call book(room="saddle", seats=4).']
    assert found({"seats": 5}) == ['It called book(seats=5), and not book(room="saddle", seats=4).']
    assert found(right, {}) == ["It called book(), which the test does not expect."]

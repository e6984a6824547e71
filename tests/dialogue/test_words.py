"""What the agent tells from words alone, and how it words a tool's results."""

import json
import threading
from datetime import date

import pytest

from halfbeat.dialogue import turn_taking
from halfbeat.dialogue.state import (
    MOST_CHARACTERS,
    MOST_ITEMS,
    DialogueState,
    History,
    HistoryItem,
    ReplyNotes,
)
from halfbeat.models.interface import Message
from halfbeat.tools import choices, wording
from halfbeat.tools.tool import AgentTool
from halfbeat.values.days import read_day

OPTIONS = {
    "tea": ["green tea", "iced green tea", "chai"],
    "milk": ["milk", "oat milk", "a lot of oat milk"],
    "size": ["eight ounce", "twelve ounce"],
}
TEA = AgentTool("tea", "", {"properties": {name: {"enum": values} for name, values in OPTIONS.items()}})


@pytest.mark.parametrize(
    ("rest", "whole"),
    [
        ("Saturday.", "When does it close Saturday?"),
        ("Thanks.", "When does it close? Thanks."),
        ("Stop.", "When does it close? Stop."),
        ("Never mind.", "When does it close? Never mind."),
        ("", "When does it close?"),
    ],
)
def test_only_a_lone_last_word_joins_the_question_itself(rest, whole):
    assert turn_taking.joined("When does it close?", rest) == whole


@pytest.mark.parametrize(
    ("text", "over_a_statement", "over_a_question"),
    [
        ("Mm-hmm.", False, False),
        ("[cough]", False, False),
        ("Yes.", False, True),
        ("Oh, I see.", False, False),
        ("Stop.", True, True),
        ("Sorry?", True, True),
        ("Seven.", True, True),
        ("Yes, but what about Sunday?", True, True),
    ],
)
def test_what_takes_the_floor(text, over_a_statement, over_a_question):
    assert [turn_taking.interrupts(text, asked) for asked in (False, True)] == [
        over_a_statement,
        over_a_question,
    ]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("A 12-ounce iced green tea, please.", {"tea": "iced green tea", "size": "twelve ounce"}),
        ("Chai with a lot of oatmilk.", {"tea": "chai", "milk": "a lot of oat milk"}),
        ("Green tee, no milk.", {"tea": "green tea"}),
        ("Chai or green tea?", {}),
    ],
)
def test_choices_that_were_plainly_said(text, values):
    assert choices.said_in(text, TEA.skeleton.slots).values == values


@pytest.mark.parametrize("text", ["That's right.", "It has a 4.2 rating."])
def test_a_choice_of_numbers_is_left_to_the_worker(text):
    seats = AgentTool("book", "", {"type": "object", "properties": {"seats": {"enum": ["4", "8"]}}})
    assert choices.said_in(text, seats.skeleton.slots).values == {}


def test_the_ears_get_every_word_of_the_choices_in_few_phrases():
    assert choices.phrases([TEA]) == ("iced green tea", "chai", "a lot of oat milk", *OPTIONS["size"])


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("tomorrow", "2026-01-01"),
        ("the day after tomorrow", "2026-01-02"),
        ("Friday", "2026-01-02"),
        ("this coming Friday", "2026-01-02"),
        ("next Wednesday", "2026-01-07"),
        ("Friday next week", "2026-01-09"),
        ("a week on Friday", "2026-01-09"),
        ("in two weeks", "2026-01-14"),
        ("last Monday", "2025-12-29"),
        ("the 4th of June", "2026-06-04"),
        ("January tenth", "2026-01-10"),
        ("January twenty first", "2026-01-21"),
        ("Saturday the tenth of January", "2026-01-10"),
        ("Monday the 12th", "2026-01-12"),
        ("the twenty-third", "2026-01-23"),
        ("Sept 3rd", "2026-09-03"),
        ("the 5th of Dec.", "2026-12-05"),
        ("two days ago", None),
        ("the 5th of next month", None),
        ("Friday after next", None),
        ("June 4, 2019", None),
        ("Monday or Tuesday", None),
    ],
)
def test_days_become_whole_dates(said, day):
    assert read_day(said, date(2025, 12, 31)) == (day and date.fromisoformat(day))


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (None, "That's done."),
        ({"status": "success", "booking_id": "K7"}, "That's done. The booking ID is K7."),
        ({"message": "It ships on Monday", "code": 3}, "It ships on Monday."),
        ({"error": "No such order."}, "Sorry, that didn't work. No such order."),
        ({"success": False}, "Sorry, that didn't work."),
        ([], "I found nothing."),
        (list(range(1, 9)), "I found 1, 2, 3, 4, 5 and 3 more."),
        ([{"room": "Elm"}, {"room": "Oak"}], "I found Elm and Oak."),
        (
            {"free": [{"id": 7, "room": "Elm", "seats": 4}, {"id": 8, "room": "Oak", "seats": 9}]},
            "Free: Elm, seats 4; and Oak, seats 9.",
        ),
    ],
)
def test_results_in_words(result, words):
    assert " ".join(wording.told(json.dumps(result))) == words


@pytest.mark.parametrize("length", [5, 5_000])
def test_history_is_bounded_and_keeps_the_latest(length):
    history = History(threading.Lock())
    for number in range(2_000):
        history.add(HistoryItem(str(number), Message("assistant", f"{number:<{length}}")))
    kept = history.transcript()
    assert len(kept) <= MOST_ITEMS and sum(len(each.text) for each in kept) <= MOST_CHARACTERS
    assert kept[-1].text.strip() == "1999"


@pytest.mark.parametrize(
    ("then", "question"),
    [
        ("How much is a day pass?", "How much is a day pass?"),
        ("when it is a holiday?", "Is it open? when it is a holiday?"),
    ],
)
def test_words_over_an_unheard_answer_join_its_question_unless_they_are_a_new_one(then, question):
    unheard = HistoryItem("2", Message("assistant", ""), ReplyNotes(answer="daily", false_start=True))
    assert (
        DialogueState.of([HistoryItem("1", Message("user", "Is it open?")), unheard], then).question
        == question
    )

"""The policy alone, as a table: what a turn means goes in, and words and calls come out."""

from dataclasses import replace
from datetime import date
from typing import Literal

import pytest

from halfbeat import read_only
from halfbeat.dialogue import tasks
from halfbeat.dialogue.agenda import Agenda, Task
from halfbeat.dialogue.decision import decide
from halfbeat.dialogue.meaning import Call, Say, ToolMention, Understanding
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import DialogueState, HistoryItem, ReplyContext, ReplyNotes
from halfbeat.models.interface import Message, ToolCall
from halfbeat.settings import Settings
from halfbeat.tools import wording
from halfbeat.tools.tool import AgentTool

DAY, SPOKEN_DAY = "2001-03-02", "March 2nd, 2001"


def book(room: Literal["Spoke", "Saddle"], day: date, member_name: str, note: str = ""):
    """Book a room."""
    return {"booking_number": 7}


def cancel(booking_number: int):
    """Cancel a booking."""
    return {"error": "It is too late."} if booking_number == 1 else None


@read_only
def free(day: date):
    """List the free rooms."""
    return ["Spoke", "Saddle"]


TOOLS = {each.__name__: AgentTool.of(each) for each in (book, cancel, free)}
TOOLS["erase"] = AgentTool("erase", "", {"properties": {"day": {"type": "string"}}, "required": ["day"]})
BOOKING = ToolMention("book", {"room": "Spoke", "day": DAY, "member_name": "Dana"})
READ_BACK = f"That's Spoke, {SPOKEN_DAY}, under the name Dana. Shall I book it?"
BOOKED = f"<book Spoke {DAY} Dana>"
NAME = "What name shall I put that under?"


def turn(*parts, **said):
    """Kinds of turn, requests, and values for the task in hand."""
    kinds, wrong = [each for each in parts if isinstance(each, str)], frozenset(said.pop("wrong", ()))
    return Understanding(
        frozenset(kinds),
        (*kinds, "nothing")[0],
        "asks" in kinds,
        ToolMention("", said, wrong=wrong),
        tuple(each for each in parts if isinstance(each, ToolMention)),
        said.pop("caller", ""),
    )


def play(turns, heard=True, unsure=(), **call):
    """Each reply, with a call or a look at the documents in angle brackets."""
    options, items, replies = SessionOptions(Settings().updated({"call": call})), [], []
    for number, understood in enumerate(turns):
        past = DialogueState(tuple(items), "...", confidence=0.2 if number in unsure else 1)
        context, words = ReplyContext(past, options), []
        items.append(HistoryItem("", Message("user", "...")))
        decision = decide(context, TOOLS, understood)
        while True:
            for step in decision.steps:
                if isinstance(step, Call):
                    made = ToolCall(step.tool, step.arguments, str(len(items)))
                    result = Message("tool", TOOLS[step.tool].run(step.arguments), tool_call_id=made.id)
                    items += [HistoryItem("", Message("assistant", "", (made,))), HistoryItem("", result)]
                    words.append(f"<{' '.join([step.tool, *map(str, step.arguments.values())])}>")
                else:
                    words += (
                        step.clauses if isinstance(step, Say) else [f"<{getattr(step, 'phrase', 'nothing')}>"]
                    )
            if not (decision.goes_on and decision.agenda.tasks):
                break
            decision = tasks.advance(
                decision.agenda, replace(context, past=DialogueState(tuple(items))), TOOLS
            )
        replies.append(text := " ".join(words))
        notes = ReplyNotes(in_full=text, agenda=decision.agenda)
        items.append(HistoryItem("", Message("assistant", text if heard else "That's"), notes))
    return replies


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(
            [(turn(BOOKING), READ_BACK), (turn("agrees"), BOOKED), (turn("agrees"), "<acknowledges>")],
            id="once",
        ),
        pytest.param(
            [
                (turn(ToolMention("book")), "Which room: Spoke or Saddle?"),
                (turn(member_name="Dana", day=DAY), "Which room: Spoke or Saddle?"),
                (turn(room="Spoke"), READ_BACK),
            ],
            id="any order",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn("agrees", room="Saddle"), READ_BACK.replace("Spoke", "Saddle")),
                (turn("refuses"), wording.WHAT_TO_CHANGE),
                (turn(wrong=["member_name"], room="Spoke"), NAME),
                (turn(member_name="Dana"), READ_BACK),
            ],
            id="corrections",
        ),
        pytest.param(
            [
                (turn(replace(BOOKING, said=BOOKING.said | {"note": "um"})), None),
                (turn("refuses", wrong=["note"]), "What is the note?"),
                (turn("refuses"), READ_BACK),
            ],
            id="an unwanted value",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn("asks"), f"<dont_know> {READ_BACK}"),
                (turn("who_are_you"), f"I'm Halfbeat, an automated assistant. {READ_BACK}"),
                (turn("asks", "agrees"), f"{BOOKED} <dont_know>"),
            ],
            id="questions in mid-task",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                *[(turn("asks"), None)] * 3,
                (turn("asks"), f"<dont_know> {wording.LEFT}"),
            ],
            id="the caller has moved on",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn("abandons"), wording.CALLED_OFF),
                (turn("agrees"), "<acknowledges>"),
            ],
            id="a change of mind",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn("abandons", ToolMention("free", {"day": DAY})), f"<free {DAY}>"),
            ],
            id="another request in its place",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn(ToolMention("free", {"day": DAY})), f"<free {DAY}> {READ_BACK}"),
            ],
            id="a request on the side",
        ),
        pytest.param(
            [
                (
                    turn(ToolMention("cancel", {"booking_number": 12}), ToolMention("free", {"day": DAY})),
                    None,
                ),
                (turn("agrees"), f"<cancel 12> <free {DAY}>"),
            ],
            id="two requests",
        ),
        pytest.param(
            [
                (turn(ToolMention("free", {"day": DAY}), caller="Dana"), f"<free {DAY}>"),
                (turn(ToolMention("book", picked={"room": "Spoke"})), READ_BACK),
                (turn("agrees"), BOOKED),
                (turn(ToolMention("cancel")), "That's booking number 7. Shall I cancel it?"),
            ],
            id="results feed calls",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn("agrees"), BOOKED),
                (turn(ToolMention("book", {"room": "Spoke"})), "For which day?"),
                (turn(day=DAY), f"{wording.DONE_BEFORE} {READ_BACK}"),
                (turn("refuses", wrong=["member_name"]), NAME),
            ],
            id="only the name outlasts a booking",
        ),
        pytest.param(
            [
                (turn(ToolMention("free", {"day": DAY})), f"<free {DAY}>"),
                (turn(ToolMention("erase")), "For which day?"),
            ],
            id="nothing is assumed for a tool with no read-back",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                (turn("hold"), "<nothing>"),
                (turn("goodbye"), f"{wording.NOT_DONE} <goodbye>"),
            ],
            id="a goodbye is no yes",
        ),
        pytest.param(
            [
                (turn(BOOKING), READ_BACK),
                *[(turn("nothing"), f"Sorry, I didn't catch that. {READ_BACK}")] * 3,
                (turn("nothing"), wording.GIVEN_UP),
            ],
            id="never understood",
        ),
    ],
)
def test_a_call(table):
    replies = play(understood for understood, _ in table)
    assert replies == [wanted or got for (_, wanted), got in zip(table, replies, strict=True)]


@pytest.mark.parametrize(("answer", "reply"), [("agrees", "One moment."), ("refuses", READ_BACK)])
def test_after_two_misses_a_person_is_offered_and_a_yes_to_that_books_nothing(answer, reply):
    turns = [turn(BOOKING), turn("nothing"), turn("nothing"), turn(answer)]
    assert play(turns, handoff="One moment.")[2:] == ["Would you like to speak to a person?", reply]


def test_a_yes_with_a_doubt_runs_nothing():
    assert play([turn(BOOKING), turn("agrees", "hold")])[1] == READ_BACK


def test_a_caller_who_only_ever_agrees_is_not_asked_for_ever():
    assert play([turn(ToolMention("cancel")), *[turn("agrees")] * 4])[-1] == wording.GIVEN_UP


def test_a_yes_counts_only_for_a_read_back_that_was_heard():
    assert play([turn(BOOKING), turn("agrees")], heard=False) == [READ_BACK, READ_BACK]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Ring Dana Okoro on five five five oh one four two.", ["name", "phone", "topic"]),
        ("I'm dana okoro, call me back.", ["name", "topic"]),
        ("Call me back.", ["topic"]),
    ],
)
def test_a_remote_planner_cannot_make_up_the_callers_details(said, kept):
    values = {"name": "Dana Okoro", "phone": "555-0142", "topic": "A callback"}
    schema = {"properties": {name: {"type": "string"} for name in values}, "required": [*values]}
    context = ReplyContext(DialogueState(question=said), SessionOptions(Settings()))
    task = tasks.planned(ToolCall("ring", values), context)
    assert [*task.values] == kept
    assert task.lacking(AgentTool("ring", "", schema)) == [name for name in values if name not in kept]


@pytest.mark.parametrize(
    ("answer", "is_begun"),
    [
        (turn("agrees"), True),
        (turn("person", "agrees"), True),
        (turn(ToolMention("erase")), True),
        (turn("refuses", "person"), False),
        (turn("asks"), False),
    ],
)
def test_a_yes_in_any_form_begins_the_task_that_reaches_a_person(answer, is_begun):
    task = Task("erase").given_also({"day": DAY}, "said")
    offer = HistoryItem("", Message("assistant", "A person?"), ReplyNotes(agenda=Agenda(offered_task=task)))
    context = ReplyContext(DialogueState((offer,), "..."), SessionOptions(Settings()))
    assert decide(context, TOOLS, answer).agenda.tasks == (task,) * is_begun


def test_a_request_that_was_mistaken_gives_way_to_the_right_one():
    turns = [turn(ToolMention("cancel")), turn("refuses", BOOKING), turn("agrees")]
    assert play(turns) == ["What is the booking number?", READ_BACK, BOOKED]


def test_unsure_words_are_asked_for_once_more_unless_they_will_be_read_back():
    sorry, look_up = Settings().phrases.not_understood, turn(ToolMention("free", {"day": DAY}))
    assert play([look_up, look_up], unsure=range(2)) == [sorry, f"<free {DAY}>"]
    turns = [turn("asks"), turn(BOOKING), turn("agrees"), turn("agrees")]
    assert play(turns, unsure=range(4)) == ["<dont_know>", READ_BACK, f"{sorry} {READ_BACK}", BOOKED]

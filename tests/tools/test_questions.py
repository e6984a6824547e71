import json
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import pytest

from halfbeat import SettingError, read_only
from halfbeat.settings.tools import ToolWording
from halfbeat.tools import questions, wording
from halfbeat.tools.tool import UNKNOWN, AgentTool

TODAY = date(2026, 12, 29)


def book_room(room: Literal["Spoke", "Saddle"], day: date, member_name: str, at: time | None = None):
    """Book a meeting room."""
    return {"booking": 12}


def cancel_booking(booking_number: int, refund: bool = False):
    """Cancels a booking."""


def room_move(check_in: date, check_out: date):
    """Change the days of a stay."""


def read_back(function, arguments, own=None):
    said, question = questions.read_back(AgentTool.of(function), arguments, ToolWording(read_back=own), TODAY)
    return " ".join(said), question


@pytest.mark.parametrize(
    ("function", "arguments", "said", "question"),
    [
        (
            book_room,
            {"room": "Saddle", "day": "2026-12-30"},
            "That's Saddle, tomorrow, December 30th.",
            "Shall I book it?",
        ),
        (
            book_room,
            {"day": "2027-01-02", "at": "19:30:00"},
            "That's Saturday, January 2nd, at 7:30 pm.",
            "Shall I book it?",
        ),
        (
            cancel_booking,
            {"booking_number": 12, "refund": True},
            "That's booking number 12. Refund: yes.",
            "Shall I cancel it?",
        ),
        (
            room_move,
            {"check_in": "2026-12-29", "check_out": "2028-03-11"},
            "Change the days of a stay. That's check in today, December 29th, check out March 11th, 2028.",
            wording.GO_AHEAD,
        ),
    ],
)
def test_a_read_back_has_every_argument(function, arguments, said, question):
    assert read_back(function, arguments) == (said, question)


def test_the_operators_read_back_cannot_leave_an_argument_unheard():
    arguments = {"room": "{day}", "member_name": "Dana"}
    assert read_back(book_room, arguments, "You want {room}. Is that right?") == (
        "You want {day}. The member name is Dana.",
        "Is that right?",
    )
    assert read_back(book_room, arguments, "{room} for {member_name}?") == ("{day} for Dana?", "")
    assert read_back(book_room, arguments, "On {day}?") == read_back(book_room, arguments)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"booking": 12}, "Spoke is yours, as number 12."),
        ({"booking": 12, "error": "It is taken."}, f"{wording.FAILED} It is taken."),
        ({"booking": 12, "status": "unknown", "message": UNKNOWN}, UNKNOWN),
        ({"waiting_until": "2026-12-31T09:00"}, "The waiting until is Thursday, December 31st at 9 am."),
    ],
)
def test_the_operators_result_is_only_for_a_success(result, words):
    told = wording.told_as(
        "{room} is yours, as number {booking}.", {"room": "Spoke"}, json.dumps(result), TODAY
    )
    assert " ".join(told) == words


def test_a_call_in_the_usual_words_with_a_spelled_name(call, agent_with):
    line = call(agent_with(None, tools=[book_room]))
    assert line.write("I'd like to book the Saddle room.") == "For which day?"
    assert line.write("Tomorrow.") == "What name shall I put that under?"
    assert line.write("K-E-A-R-N-E-Y.").endswith("under the name Kearney. Shall I book it?")


def test_a_call_in_the_operators_words(call, agent_with):
    own = {
        "questions": {"day": "When?"},
        "read_back": "{room} for {member_name}. Okay?",
        "result": "Number {booking}.",
    }
    line = call(agent_with(None, {"wording": {"book_room": own}}, [book_room]))
    assert line.write("Book the Saddle room under the name Dana.") == "When?"
    assert line.write("Tomorrow.").startswith("Saddle for Dana. The day is tomorrow, ")
    assert line.write("Yes.") == "Number 12."
    with pytest.raises(SettingError, match=r"names date\. Use one of: room, day"):
        agent_with(None, {"wording": {"book_room": {"read_back": "On {date}?"}}}, [book_room])


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_tomorrow_is_the_businesss(agent_with, zone):
    @read_only
    def free_desks(day: date):
        """Count the free desks on a day."""
        return f"On {day}."

    reply = agent_with(None, {"time_zone": zone}, [free_desks]).ask("How many desks are free tomorrow?").reply
    assert reply == f"On {datetime.now(ZoneInfo(zone)).date() + timedelta(1)}."


@pytest.mark.parametrize(
    ("name", "schema", "said", "value"),
    [
        ("email", {"type": "string"}, "Sign me up, it's peter at example dot org.", "peter@example.org"),
        ("date_of_birth", {"format": "date"}, "Sign me up, I was born on 4/17/58.", "1958-04-17"),
        ("time", {"format": "time"}, "Sign me up for 7:30 in the evening.", "19:30:00"),
        ("minutes", {"type": "integer"}, "Sign me up for 1 hour and 15 minutes.", 75),
        ("order_number", {"type": "string"}, "Sign me up with order zero four one seven two.", "04172"),
    ],
)
def test_dictated_values_reach_the_tool(call, name, schema, said, value):
    parameters = {"type": "object", "properties": {name: {"type": "string"} | schema}, "required": [name]}
    (line := call(tools=[AgentTool("sign_up", "Sign the caller up.", parameters)])).write(said)
    assert line.calls == [("sign_up", {name: value})]

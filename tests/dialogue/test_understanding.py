"""Whole calls in callers' words, through the worker and the policy."""

from datetime import date, time, timedelta

import pytest

from halfbeat import read_only
from halfbeat.call import events
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import DialogueState, HistoryItem, ReplyContext, ReplyNotes
from halfbeat.models.interface import Message
from halfbeat.runtime.scheduler import Job
from halfbeat.tools import wording
from halfbeat.tools.tool import AgentTool


def coming(weekday):
    return date.today() + timedelta((weekday - date.today().weekday()) % 7 or 7)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def rooms(agent_with, ran):
    @read_only
    def list_free_rooms(day: date):
        """List the meeting rooms that are free on a day."""
        return ["Saddle", "Spoke", "Derailleur"]

    def book_room(room: str, day: date, member_name: str):
        """Book a meeting room."""
        ran.append((room, day, member_name))

    def cancel_booking(booking_number: int):
        """Cancel a booking."""
        ran.append(booking_number)

    return agent_with(tools=[list_free_rooms, book_room, cancel_booking], on_handoff=lambda _: None)


@pytest.mark.parametrize(
    ("kind", "meant", "unmeant"),
    [
        ("agrees", ["Yes.", "Yeah that'd be great.", "go for it"], ["Not right.", "Does that include tax?"]),
        ("refuses", ["No.", "No, that's wrong.", "i'd rather you didn't"], ["Yes.", "No problem, go ahead."]),
        ("goodbye", ["That's all, bye!"], ["Can I buy a pass?", "Is that all?"]),
        (
            "person",
            ["Operator!", "Can I talk to a real person?", "I don't want a bot, get me a human."],
            ["Who is the manager?", "Can someone use my desk?"],
        ),
        ("repeat", ["Sorry, what was that?", "say it again"], ["Can I book it again?"]),
        ("hold", ["Hang on a second.", "Stop."], ["Wait, how much is it?"]),
    ],
)
def test_kinds_of_turn(agent, kind, meant, unmeant):
    asked = HistoryItem("1", Message("assistant", "Shall I go ahead?"), ReplyNotes())

    def kinds(text):
        context = ReplyContext(DialogueState((asked,), text), SessionOptions(agent.settings))
        return agent._policy.understand(context, Job()).kinds

    assert [text for text in (*meant, *unmeant) if kind in kinds(text)] == meant


def test_a_value_is_not_used_twice_and_any_yes_will_do(call, rooms, ran):
    line = call(rooms)
    assert line.write("Book Saddle for tomorrow.") == "What name shall I put that under?"
    assert line.write("it's dana okoro").endswith("under the name Dana Okoro. Shall I book it?")
    assert line.write("Yeah that'd be great.") == wording.DONE
    assert ran == [("Saddle", date.today() + timedelta(1), "Dana Okoro")]


def test_a_question_in_mid_task_is_answered_and_the_task_goes_on(call, rooms, ran):
    line = call(rooms)
    line.write("Hi, this is Ines Varga. I'd like to book Spoke for Monday.")
    reply = line.write("Hang on, how much is a day pass?")
    assert "$28" in reply and reply.endswith("Shall I book it?") and not ran
    line.write("Okay, let's go ahead.")
    assert ran == [("Spoke", coming(0), "Ines Varga")]


def test_two_requests_in_one_breath(call, rooms, ran):
    line = call(rooms)
    assert line.write("Cancel booking 12 and tell me what's free on Friday.").endswith("Shall I cancel it?")
    assert line.write("Yes.") == f"{wording.DONE} I found Saddle, Spoke and Derailleur."
    assert ran == [12] and line.calls[1] == ("list_free_rooms", {"day": coming(4).isoformat()})


@pytest.mark.parametrize(
    ("words", "room"), [("I'll take the second one.", "Spoke"), ("book the derailleur then", "Derailleur")]
)
def test_a_choice_from_a_result(call, rooms, ran, words, room):
    line = call(rooms)
    for each in ("What's free on Friday?", words, "Sam Lee.", "Yes."):
        line.write(each)
    assert ran == [(room, coming(4), "Sam Lee")]


def test_a_picked_items_id_feeds_the_next_call(call, agent_with, ran):
    @read_only
    def find_slots(day: date):
        """Find free appointment times on a day."""
        return [{"slot_id": "a1", "time": "09:00:00"}, {"slot_id": "b2", "time": "15:30:00"}]

    def book_slot(slot_id: str, time: time):
        """Book an appointment."""
        ran.append((slot_id, time.isoformat()))

    line = call(agent_with(None, tools=[find_slots, book_slot]))
    assert line.write("Do you have any times tomorrow?") == "I found 9 am and 3:30 pm."
    line.write("I'll take the 3:30.")
    line.write("Yes.")
    assert ran == [("b2", "15:30:00")]


@pytest.mark.parametrize(
    ("result", "turns", "hour"),
    [
        ("The next free time is 3:30 pm, with Dr Patel.", ["Great, I'll take it."], "15:30:00"),
        ("We have 9:15 am, 11 am and 2:45 pm free.", ["I'll take the second one."], "11:00:00"),
        ("We have 9:15 am, 11 am and 2:45 pm free.", ["I'd like to book one.", "The first one."], "09:15:00"),
    ],
)
def test_an_offer_in_sentences_is_taken_up(call, agent_with, ran, result, turns, hour):
    @read_only
    def find_times(day: date):
        """Find free appointment times on a day."""
        return result

    def book_appointment(day: date, time: time):
        """Book an appointment."""
        ran.append((day, time.isoformat()))

    line = call(agent_with(None, tools=[find_times, book_appointment]))
    for each in ("What times are free on Friday?", *turns, "Yes."):
        line.write(each)
    assert ran == [(coming(4), hour)]
    assert line.write("Have you moved it?") == line.options.settings.phrases.dont_know


def test_a_spelled_name_is_no_phone_number(call, agent_with):
    def request_callback(name: str, phone: str):
        """Ask us to call back."""

    line = call(agent_with(None, tools=[request_callback]))
    assert line.write("Please call me back, my name is Jo Carney.") == "What's your phone number?"
    assert line.write("That's K-E-A-R-N-E-Y.") == "What's your phone number?"
    assert "Jo Kearney, phone 5550142" in line.write("five five five oh one four two")


def test_a_caller_who_wants_a_person_is_handed_off(call, rooms):
    (line := call(rooms)).write("I don't want a bot, get me a human.")
    assert line.until(events.HandedOff).reason == "asked"


@pytest.mark.parametrize(
    "words",
    [
        "Not quite the names in a calcic. That's a, n, n, a, and then k, o, w, a, l.",
        "No, it's under inner caloxic, that's A, N, N, A, and then K, oh, W, A, L.",
    ],
)
def test_letters_mend_a_name_that_was_misheard(call, rooms, words):
    (line := call(rooms)).write("Book Saddle for tomorrow.")
    line.write("Ener Calzik.")
    assert "Saddle" in (reply := line.write(words)) and "under the name Anna Kowal." in reply


def test_letters_that_spell_another_value_leave_the_name_alone(call, rooms):
    (line := call(rooms)).write("Book Saddle for tomorrow.")
    line.write("Dana Okoro.")
    assert "under the name Dana Okoro." in line.write("No, the room is Spoke, S-P-O-K-E.")


@pytest.mark.parametrize(("size", "wanted"), [("", {}), ("medium ", {"size": "medium"})])
def test_a_word_of_one_choice_is_not_another_choice(call, size, wanted):
    choices = {"size": ["small", "medium"], "roast": ["light roast", "medium roast"], "drink": ["mocha"]}
    schema = {"properties": {name: {"type": "string", "enum": each} for name, each in choices.items()}}
    line = call(tools=[AgentTool("order_drink", "Order a drink.", schema)])
    line.write(f"Please brew me a {size}mocha, medium roast.")
    assert line.calls == [("order_drink", {"roast": "medium roast", "drink": "mocha"} | wanted)]


def test_a_tool_for_transfers_is_used_where_there_is_no_hand_off(call):
    line = call(tools=[AgentTool("transfer_to_agent", "Transfer the caller to a member of staff.")])
    line.write("Can I speak to somebody, please?")
    assert line.calls == [("transfer_to_agent", {})]


def test_recognition_is_told_what_was_asked_for(call, rooms):
    (line := call(rooms)).write("Book Saddle for tomorrow.")
    context = ReplyContext(line.conversation._history.past(), line.options)
    assert rooms._policy.listening(context).lead_in.endswith("What name shall I put that under?")


@pytest.mark.parametrize(
    "words",
    [
        "Ines Farga, V-A-R-G-A.",
        "It's Ines Barga you write it V, A, R, G, A.",
        "Ines Vaga. That's a V, A, R, G, A.",
    ],
)
def test_a_spelled_name_is_spelled_back(call, rooms, words):
    (line := call(rooms)).write("Book Saddle for tomorrow.")
    reply = line.write(words)
    assert "V, A, R, G, A. That's" in reply and "under the name Ines Varga." in reply
    assert "V, A, R" not in line.write("No, the name is Sam Lee.")


def test_a_description_is_not_taken_from_another_request_or_a_question(call):
    def tool(name, description, argument):
        return AgentTool(
            name, description, {"properties": {argument: {"type": "string"}}, "required": [argument]}
        )

    line = call(
        tools=[
            tool("report_fault", "Report a fault.", "description"),
            tool("renew", "Renew a loan.", "title"),
        ]
    )
    assert line.write("I want to report a fault.") == "What is the description?"
    assert "$28" in line.write("How much is a day pass?") and not line.calls
    line.write("The lift keeps stopping between floors.")
    assert [name for name, _ in line.calls] == ["report_fault"]


def test_a_request_that_no_tool_meets_is_offered_to_a_person(call):
    reason = {"properties": {"reason": {"type": "string"}}, "required": ["reason"]}
    tools = [
        AgentTool("track_parcel", "Track a parcel."),
        AgentTool("get_staff", "Pass the call to the staff.", reason),
    ]
    line, offer = call(tools=tools), "Sorry, I can't do that. Would you like to speak to a person?"
    assert line.write("Please wipe my purchase history.") == offer
    line.write("No, thanks.")
    assert line.write("Do you sell submarines?") != offer and not line.calls
    assert line.write(request := "I'd like to rename my profile.") == offer
    line.write("Yes, please.")
    assert line.calls == [("get_staff", {"reason": request})]

"""What a phone adds to the dialogue: a greeting, the keypad, the caller's number, transfers and messages."""

from datetime import date, datetime

import pytest

from halfbeat import InputError, SettingError, Settings
from halfbeat.call import events
from halfbeat.dialogue.options import CallOrigin, SessionOptions
from halfbeat.tools import wording

NUMBER = "+15555550142"
PHONE, PHRASES = CallOrigin("sip", NUMBER), Settings().phrases
DESK = {"to": "+1 (555) 555-0100", "ring_seconds": 10}
UNKNOWN = "Do you sell goldfish?"


@pytest.fixture
def ran():
    return []


@pytest.fixture
def desk(agent_with, ran):
    def cancel_order(order_number: str):
        """Cancel an order."""
        ran.append(order_number)

    def request_callback(phone: str, date_of_birth: date):
        """Ask us to call back."""
        ran.append((phone, date_of_birth))

    return agent_with(None, tools=[cancel_order, request_callback])


@pytest.fixture
def ring(call):
    """The agent's own words come as text."""

    def answered(*to, origin=PHONE, **settings):
        line = call(*to, origin=origin, **settings)
        line.conversation.configure(SessionOptions(line.options.settings, spoken=False))
        assert line.until(events.ReplyEnded).text == PHRASES.welcome
        return line

    return answered


@pytest.fixture
def with_log(monkeypatch):
    monkeypatch.setattr(Settings, "takes_messages", True)


def keyed(line, keys):
    for key in keys:
        line.conversation.press(key)
    return line.until(events.ReplyEnded).text


@pytest.mark.parametrize(
    ("transport", "greets"), [("twilio", True), ("widget", True), ("realtime", False), ("library", False)]
)
def test_only_strangers_get_a_greeting_by_default(transport, greets):
    greeting = CallOrigin(transport).with_defaults(Settings(), False).call.greeting
    assert ("automated" in greeting) == greets


def test_a_stranger_is_promised_a_person_only_if_one_can_be_reached():
    settings = Settings().updated({"call": {"handoff": "One moment."}, "transfers": [DESK]})
    assert PHONE.with_defaults(settings, False).call.handoff == "One moment."
    assert not CallOrigin("widget").with_defaults(settings, False).call.handoff


@pytest.mark.parametrize(
    ("moment", "to"),
    [
        ("2026-03-02 09:00", ["101"]),
        ("2026-03-02 17:00", []),
        ("2026-03-03 10:00", ["101", "102"]),
        ("2026-03-07 12:00", []),
        ("2026-03-08 23:00", ["sip:night@example.com"]),
        ("2026-03-09 01:59", ["sip:night@example.com"]),
    ],
)
def test_a_transfer_goes_to_whoever_is_in(moment, to):
    transfers = [
        {"to": "101", "hours": "Mon-Fri 9-5"},
        {"to": "sip:night@example.com", "hours": ["Sun 22:00-02:00"]},
        {"to": "102", "hours": "Tue 9-5"},
        {"to": "101", "hours": "Tue 8-12"},
    ]
    options = SessionOptions(Settings().updated({"transfers": transfers}), origin=PHONE)
    assert [each.to for each in options.transfers_at(datetime.fromisoformat(moment))] == to


@pytest.mark.parametrize(
    "transfer", [{"to": "the desk"}, {"to": "sip:a@b\r\nVia: c"}, {**DESK, "hours": "mornings"}]
)
def test_a_transfer_that_cannot_be_read_is_refused(agent_with, transfer):
    with pytest.raises(SettingError, match="transfers"):
        agent_with(None, {"transfers": [transfer]})


def test_keys_give_the_number_that_was_asked_for(ring, desk, ran):
    line = ring(desk)
    assert line.write("I'd like to cancel my order.") == "What is the order number?"
    assert keyed(line, "99*04172#") == "That's order number 04172. Shall I cancel it?"
    assert keyed(line, "5#").startswith(PHRASES.not_understood) and not ran
    line.write("Yes.")
    assert ran == ["04172"]
    with pytest.raises(InputError, match="no key"):
        line.conversation.press("12")


@pytest.mark.parametrize(("turns", "phone"), [(["Yes."], NUMBER), (["No.", "555 0199"], "555 0199")])
def test_the_callers_number_is_offered_and_not_assumed(ring, desk, ran, turns, phone):
    line = ring(desk)
    assert line.write("Can you call me back?") == wording.OWN_NUMBER
    assert [line.write(each) for each in turns][-1] == "What's the date of birth?"
    keyed(line, "04171958#")
    line.write("Yes.")
    assert ran == [(phone, date(1958, 4, 17))]


def test_a_withheld_number_is_not_offered(ring, desk):
    line = ring(desk, origin=CallOrigin("sip", "anonymous"))
    assert line.write("Can you call me back?") == "What's your phone number?"


def test_zero_transfers_and_the_call_goes_on_if_nobody_answers(ring):
    line = ring(transfers=[DESK])
    assert keyed(line, "0") == "Let me put you through."
    handed = line.until(events.HandedOff)
    assert (handed.to, handed.ring_seconds) == ("+15555550100", 10)
    line.conversation.transfer_failed()
    assert line.until(events.ReplyEnded).text == f"{PHRASES.no_answer} {PHRASES.acknowledges}"
    assert "$28" in line.write("How much is a day pass?")


def test_nobody_is_promised_out_of_hours(ring):
    line = ring(transfers=[{**DESK, "hours": "Closed daily"}])
    assert line.write("Can I talk to a real person?") == PHRASES.nobody


def test_a_phone_call_ends_when_the_caller_needs_nothing_else(ring):
    line = ring()
    assert [line.write("Thank you."), line.write("No.")] == [PHRASES.thanks, "Goodbye."]
    assert line.until(events.CallEnded).reason == "goodbye"


@pytest.mark.parametrize(
    "words", ["Do you have any goldfish in stock?", "Tell Pat that I can't come on Friday."]
)
def test_a_decline_offers_a_message_which_is_kept_in_the_callers_words(ring, with_log, words):
    line = ring()
    assert line.write(UNKNOWN) == f"{PHRASES.dont_know} {PHRASES.offer_message}"
    replies = [line.write(each) for each in ("Yes please.", "Dana Okoro.", "Yes.", words)]
    assert replies[:3] == ["What's your name?", wording.OWN_NUMBER, "And what's the message?"]
    assert words in replies[3] and not line.seen(events.MessageTaken)
    assert line.write("Yes, thanks.").startswith("I've taken your message.")
    assert line.seen(events.MessageTaken) == [events.MessageTaken("Dana Okoro", NUMBER, words)]


def test_the_offer_of_a_message_can_be_turned_down_or_passed_over(ring, with_log):
    line = ring(phrases={"dont_know": "I'm not sure. Shall I take a message?"})
    assert line.write(UNKNOWN) == "I'm not sure. Shall I take a message?"
    assert line.write("No, that's all right.") == PHRASES.acknowledges
    line.write(UNKNOWN)
    assert "$28" in line.write("Okay, how much is a day pass?")


def test_a_caller_may_ask_to_leave_a_message(ring, with_log, agent_with):
    desk = agent_with()
    assert ring(desk).write("Could I leave a message for Pat?") == "What's your name?"
    assert ring(desk).write("Do you sell massage oil?").endswith(PHRASES.offer_message)


def test_an_unanswered_transfer_offers_a_message(ring, with_log):
    keyed(line := ring(transfers=[DESK]), "0#")
    line.until(events.HandedOff)
    line.conversation.transfer_failed()
    assert line.until(events.ReplyEnded).text.endswith(PHRASES.offer_message)
    assert line.write("Yes.") == "What's your name?"


def test_an_answer_that_the_caller_calls_wrong_is_reported(call):
    (line := call()).write("How much is a day pass?")
    line.write("No, that's not what I asked.")
    assert line.until(events.AnswerRejected).item == line.seen(events.ReplyStarted)[0].item

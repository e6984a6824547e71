"""Who gets a seat, and when an idle call gives its own up."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from halfbeat.call import events
from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError
from halfbeat.models.interface import ToolCall
from halfbeat.server import seats
from halfbeat.server.admission import Admission
from halfbeat.settings import Server

ENDED = events.ReplyEnded("completed", "")
STARTED = events.ReplyStarted("item", spoken=True)


def widget(address):
    return CallOrigin("widget", address=address)


def phone(number):
    return CallOrigin("sip", number, "192.0.2.1")


def room_for(calls, **settings):
    return Admission({"calls": calls, "speech_streams": 4}, Server(**settings))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(seats, "time", clock)
    return clock


@pytest.mark.parametrize(
    ("admission", "origins", "outcomes"),
    [
        (room_for(4), [*[widget("192.0.2.1")] * 3, widget("192.0.2.2")], "in in caller in"),
        (room_for(2), [*[widget("192.0.2.1")] * 2, widget("192.0.2.2"), phone("1")], "in caller in full"),
        (room_for(1), [widget("192.0.2.1"), widget("192.0.2.2")], "in full"),
        (room_for(4, max_calls_per_address=3), [widget("192.0.2.1")] * 4, "in in in caller"),
        (room_for(4), [widget(f"2001:db8:0:{n // 3}::{n}") for n in range(4)], "in in caller in"),
        (room_for(4), [widget("192.0.2.1"), *[widget("::ffff:192.0.2.1")] * 2], "in in caller"),
        (room_for(4), [widget(name) for name in ("", "a", "b")], "in in caller"),
        (room_for(4), [*[phone("+15550100")] * 3, phone("+15550101")], "in in caller in"),
        (room_for(3), [phone("")] * 4, "in in in full"),
        (room_for(3), [CallOrigin("realtime", address="192.0.2.1")] * 4, "in in in full"),
    ],
)
def test_who_gets_a_seat(admission, origins, outcomes):
    def outcome(origin):
        try:
            admission.check(origin)
        except BusyError as error:
            with pytest.raises(BusyError), admission.seat(origin):
                pass
            return error.reason
        held.enter_context(admission.seat(origin))
        return "in"

    for _ in range(2):
        with ExitStack() as held:
            assert " ".join(map(outcome, origins)) == outcomes
        assert admission.idle


def test_an_idle_call_gives_its_seat_to_a_caller_who_needs_it(clock):
    admission = room_for(3)
    with ExitStack() as held:
        on_phone, idle, talking = (held.enter_context(admission.seat(phone(""))) for _ in range(3))
        idle.start_clock()
        clock.now = 59
        talking.observe(events.TranscriptCommitted("item", "Hello?", 1))
        with pytest.raises(BusyError, match="no room"):
            admission.check(phone(""))
        clock.now = 61
        admission.check(phone(""))
        assert not idle.given_up
        held.enter_context(admission.seat(phone("")))
        assert ([seat.given_up for seat in (on_phone, idle, talking)], admission.calls) == ([0, 1, 0], 3)
        with pytest.raises(BusyError, match="no room"):
            admission.check(phone(""))
    assert admission.idle


@pytest.mark.parametrize(
    ("happened", "idle_seconds"),
    [
        ([], 100),
        ([events.SpeechStarted("item", 0), events.TranscriptCommitted("item", "", 1)], 100),
        ([events.SilenceNoticed(0, 1), STARTED, ENDED], 100),
        ([events.SilenceNoticed(0, 1), STARTED, ENDED, STARTED, ENDED], 70),
        ([events.TranscriptRevised("item", "How much")], 70),
        ([STARTED], 0),
        ([STARTED, ENDED], 70),
        ([STARTED, events.ToolCalled("item", ToolCall("book", {}, "call")), ENDED], 10),
    ],
)
def test_what_keeps_a_call_from_being_idle(clock, happened, idle_seconds):
    seat = seats.Seat("")
    seat.start_clock()
    clock.now = 30
    for event in happened:
        seat.observe(event)
    clock.now = 100
    assert seat.idle_seconds == idle_seconds

"""Who gets a seat."""

from contextlib import ExitStack

import pytest

from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError
from halfbeat.server.admission import Admission
from halfbeat.settings import Server


def widget(address):
    return CallOrigin("widget", address=address)


def phone(number):
    return CallOrigin("sip", number, "192.0.2.1")


def room_for(calls, **settings):
    return Admission({"calls": calls, "speech_streams": 4}, Server(**settings))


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

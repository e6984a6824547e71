"""Calls from a mock of Twilio, to a server that has a key."""

import copy
import json
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from mock_twilio import ACCOUNT, BUSINESS, CALLER, PUBLIC_URL, RATE, TOKEN, mock_twilio, signature
from realtime_line import PRICE, PRICE_REPLY
from waiting import eventually
from websockets.exceptions import ConnectionClosedOK, InvalidStatus

from halfbeat.call import events
from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import SettingError
from halfbeat.server.admission import Admission
from halfbeat.server.app import guarded_app
from halfbeat.server.shared_state import SharedState
from halfbeat.server.twilio_routes import twilio_routes
from halfbeat.settings import Server, Settings
from halfbeat.transports.twilio.marks import PlaybackMarks

VOICE, STREAM = f"{PUBLIC_URL}/v1/twilio/voice", "wss://voice.example.com/v1/twilio/stream"
DESK, MOBILE = "+15555550100", "+15555550111"
FORM = {"CallSid": "CA1", "From": CALLER, "To": BUSINESS}
APOLOGY = "No answer. Anything else?"
SETTINGS = {
    "call": {"greeting": "Hello.", "handoff": "Hold on.", "announcement": ""},
    "phrases": {"no_answer": APOLOGY},
    "turn_detection": {"idle_timeout_ms": 600_000},
    "generation_params": {"seed": 1},
}


@pytest.fixture
def mock():
    with mock_twilio() as mock:
        yield mock


@pytest.fixture
def logs():
    """Each conversation, with its events."""
    return []


@pytest.fixture
def admission():
    return Admission({"calls": 2, "speech_streams": 2}, Server(max_calls_per_number=1))


@pytest.fixture
def forward_to():
    return MOBILE


@pytest.fixture
def rung():
    return [DESK]


@pytest.fixture
def app(agent, mock, logs, admission, forward_to, rung, monkeypatch):
    monkeypatch.setenv("HALFBEAT_API_KEY", "a-long-secret")
    monkeypatch.setenv("TWILIO_AUTH_TOKEN", TOKEN)
    own = {"public_url": PUBLIC_URL, "api_url": mock.api_url, "forward_to": forward_to}
    changes = {**SETTINGS, "twilio": own, "transfers": [{"to": to, "ring_seconds": 15} for to in rung]}
    (observed := copy.copy(agent)).settings = agent.settings.updated(changes)

    def converse(on_event, *arguments):
        log = SimpleNamespace(events=[])
        log.conversation = agent.converse(lambda each: (on_event(each), log.events.append(each)), *arguments)
        logs.append(log)
        return log.conversation

    observed.converse = converse
    app = guarded_app(Server(), SharedState())
    app.include_router(twilio_routes(observed, observed.settings.twilio, admission))
    return app


@pytest.fixture
def twilio(mock, server_here):
    mock.server = server_here.address
    yield mock
    for call in mock.calls.values():
        call.hang_up()


def seen(log, kind):
    return [event for event in log.events if isinstance(event, kind)]


def said(log):
    return [message.text for message in log.conversation.transcript()]


def hear_out(call, logs, replies):
    assert eventually(lambda: logs and len(seen(logs[-1], events.ReplyEnded)) >= replies)
    sent = len(seen(logs[-1], events.ReplyAudio))
    assert eventually(lambda: call.received.count("mark") >= sent and not call.buffer)
    return call.take_heard()


def verbs(response):
    assert response.headers["content-type"].startswith("text/xml")
    return list(ElementTree.fromstring(response.text))


def test_a_whole_call(twilio, logs, admission, caller, says):
    question, leave = caller(PRICE), caller("Thank you, goodbye.")
    hear_out(call := twilio.call(), logs, 1)
    call.say(question)
    assert says(hear_out(call, logs, 2), PRICE_REPLY)
    call.say(leave)
    assert eventually(lambda: call.status == "completed" and admission.idle)
    [log] = logs
    assert log.conversation.origin == CallOrigin("twilio", CALLER)
    assert (said(log)[::2], call.updates) == (
        ["Hello.", PRICE_REPLY, "Goodbye."],
        [{"Status": "completed"}],
    )
    assert len(call.heard) and not call.dialled and "clear" not in call.received
    farewell = log.events[log.events.index(seen(log, events.ReplyStarted)[-1]) :]
    assert len(call.heard) == sum(len(each.chunk) // 2 for each in farewell if hasattr(each, "chunk"))


def test_after_an_interruption_history_holds_only_what_twilio_had_played(twilio, logs, caller):
    """Twilio is far behind: it has the whole reply, and has played a second of it."""
    question, interruption = caller(PRICE), caller("Do you have any parking?")
    hear_out(call := twilio.call(), logs, 1)
    call.hears_up_to = 1
    call.say(question)
    assert eventually(lambda: len(seen(logs[0], events.ReplyEnded)) == 2 and len(call.heard) == RATE)
    assert said(logs[0])[2] == PRICE_REPLY
    call.say(interruption)
    assert eventually(lambda: "clear" in call.received and seen(logs[0], events.TranscriptCommitted)[1:])
    heard = said(logs[0])[2]
    assert heard.startswith("A day") and PRICE_REPLY.startswith(heard) and "$28" not in heard


def test_a_key_or_a_hang_up_cuts_the_reply_too(twilio, logs, admission):
    (call := twilio.call()).hears_up_to = 0
    assert eventually(lambda: call.buffer)
    call.press("A417#")
    assert eventually(lambda: "clear" in call.received and len(seen(logs[0], events.ReplyStarted)) == 2)
    assert eventually(lambda: len(call.buffer) > RATE)
    call.hang_up()
    assert eventually(lambda: admission.idle)
    assert (said(logs[0]), call.updates) == (["417"], [])


def test_an_unanswered_transfer_comes_back_and_an_answered_one_frees_the_seat(twilio, logs, admission, says):
    hear_out(call := twilio.call(), logs, 1)
    call.press("0#")
    assert eventually(lambda: call.dialled)
    [[number]] = call.dialled
    assert (number.tag, number.text, call.dialled[0].get("timeout")) == ("Number", DESK, "15")
    assert says(call.take_heard(), "Hold on.")
    admission.draining = True  # The caller has kept their seat.
    call.dial_goes("no-answer")
    assert says(hear_out(call, logs, 3), APOLOGY)
    call.press("0#")
    assert eventually(lambda: len(call.dialled) == 2) and not admission.idle
    call.dial_goes("answered")
    assert eventually(lambda: admission.idle)
    [log] = logs
    assert said(log) == ["Hello.", "0", "Hold on.", APOLOGY, "0", "Hold on."]
    assert eventually(lambda: log.events[-1] == events.CallEnded("transferred"))
    assert (call.status, [list(each) for each in call.updates]) == ("in-progress", [["Twiml"]] * 2)
    call.dial_goes("completed")
    assert eventually(lambda: call.status == "completed") and call.streams == 2


@pytest.mark.parametrize("rung", [[DESK, MOBILE]])
def test_the_next_number_is_rung_before_the_agent_gives_up(twilio, logs):
    (call := twilio.call()).press("0#")
    call.dial_goes("busy")
    call.dial_goes("no-answer")
    assert eventually(lambda: logs and APOLOGY in said(logs[0]))
    assert [number.text for [number] in call.dialled] == [DESK, MOBILE]
    call.press("0#")
    call.dial_goes("failed")
    call.dial_goes("answered")
    assert eventually(lambda: seen(logs[0], events.CallEnded)) == [events.CallEnded("transferred")]
    apologies = [each for each in seen(logs[0], events.ReplyText) if "No answer" in each.text]
    assert (len(logs), len(call.dialled), len(apologies)) == (1, 4, 1)


def test_a_refused_transfer_goes_on_and_a_caller_may_leave_while_it_rings(twilio, logs, admission, caplog):
    twilio.is_down = True
    (call := twilio.call("+266696687")).press("0#")
    assert eventually(lambda: logs and APOLOGY in said(logs[0]))
    assert (call.streams, logs[0].conversation.origin.number) == (1, "")
    twilio.is_down = False
    call.press("0#")
    assert eventually(lambda: call.dialled) and call.dialled[0].get("callerId") == BUSINESS
    call.hang_up()
    assert eventually(lambda: admission.idle)
    assert not seen(logs[0], events.CallEnded) and TOKEN not in caplog.text


@pytest.mark.parametrize("rung", [[DESK, MOBILE]])
def test_a_caller_who_never_comes_back_frees_the_seat_and_was_not_transferred(
    twilio, logs, admission, monkeypatch
):
    monkeypatch.setattr("halfbeat.transports.twilio.line.RETURN_SECONDS", 4 - 15)  # 4 s in all.
    (call := twilio.call()).press("0#")
    assert eventually(lambda: call.dialled)
    call.post(call.dialled[0].get("action"), DialCallStatus="no-answer")
    assert eventually(lambda: admission.idle)
    assert not seen(logs[0], events.CallEnded) and len(call.updates) == 1


def test_an_idle_call_does_not_hold_up_a_stop_unless_a_transfer_is_ringing(
    twilio, logs, admission, monkeypatch
):
    monkeypatch.setattr("halfbeat.server.admission.IDLE_SECONDS_WHEN_STOPPING", 0)
    (ringing := twilio.call("+15555550124")).press("0#")
    assert eventually(lambda: ringing.dialled)
    silent = twilio.call()
    assert eventually(lambda: admission.end_idle_calls() or silent.status == "completed")
    assert silent.updates == [{"Status": "completed"}] and eventually(lambda: admission.calls == 1)
    assert [seen(log, events.CallEnded) for log in logs] == [[], [events.CallEnded("silence")]]


def test_a_caller_who_comes_back_to_another_replica_is_told_and_not_greeted(twilio, logs):
    ended = twilio.post(f"{PUBLIC_URL}/v1/twilio/transfers/unknown/ended", FORM | {"DialCallStatus": "busy"})
    parameters = {each.get("name"): each.get("value") for each in verbs(ended)[0].iter("Parameter")}
    start = {"streamSid": "MZ1", "accountSid": ACCOUNT, "callSid": "CA1", "customParameters": parameters}
    with twilio.socket(STREAM) as socket:
        for unreadable in ("{", b"\xff", "[]", '{"event": "media", "media": {"payload": "a"}}'):
            socket.send(unreadable)
        socket.send(json.dumps({"event": "start", "start": start}))
        assert eventually(lambda: logs and seen(logs[0], events.ReplyText))
        assert (said(logs[0]), logs[0].conversation.origin.number) == ([APOLOGY], CALLER)


def test_a_full_server_forwards_and_a_number_over_its_limit_is_busy(twilio, admission, logs):
    assert [verb.tag for verb in verbs(twilio.post(VOICE, FORM))] == ["Connect", "Dial"]
    with admission.seat(CallOrigin("twilio", CALLER)):
        [reject] = verbs(twilio.post(VOICE, FORM))
        assert (reject.tag, reject.attrib) == ("Reject", {"reason": "busy"})
        with admission.seat(CallOrigin()):
            [[number]] = verbs(twilio.post(VOICE, FORM | {"From": "anonymous"}))
            assert (number.tag, number.text) == ("Number", MOBILE)
            start = {"streamSid": "MZ1", "accountSid": ACCOUNT, "callSid": "CA1"}
            with twilio.socket(STREAM) as socket, pytest.raises(ConnectionClosedOK):
                socket.send(json.dumps({"event": "start", "start": start}))
                socket.recv(60)
    assert not logs


@pytest.mark.parametrize("forward_to", [None])
def test_with_no_number_to_forward_to_a_full_server_is_busy(twilio, admission):
    assert [verb.tag for verb in verbs(twilio.post(VOICE, FORM))] == ["Connect"]
    with admission.seat(CallOrigin()), admission.seat(CallOrigin()):
        call = twilio.call()
        assert eventually(lambda: call.status == "busy")


def test_only_what_twilio_has_signed_is_let_in(twilio, logs):
    def wrong_headers(url, form):
        yield from ({}, {"Authorization": "Bearer a-long-secret"})
        elsewhere = re.sub(r"s://[^/]+", f"://{twilio.server}", url)
        for each in (signature(url, form, "other"), signature(elsewhere, form), signature(url, {"a": "b"})):
            yield {"X-Twilio-Signature": each}

    for path in ("voice", "voice?line=2&name=a%20b", "transfers/a/answered", "transfers/a/ended"):
        assert twilio.post(url := f"{PUBLIC_URL}/v1/twilio/{path}", FORM).is_success
        assert {twilio.post(url, FORM, each).status_code for each in wrong_headers(url, FORM)} == {403}
    assert twilio.post(VOICE, dict.fromkeys(map(str, range(20_000)), "")).status_code == 403
    for headers in wrong_headers(STREAM, {}):
        with pytest.raises(InvalidStatus, match="403"), twilio.socket(STREAM, headers):
            pass
    with twilio.socket(STREAM, {"X-Twilio-Signature": signature(f"{STREAM}/")}):
        assert not logs


def test_the_marks_of_cleared_audio_count_for_nothing():
    (marks := PlaybackMarks()).begin("first")
    first = [marks.sent(0.5) for _ in range(3)]
    marks.begin("second")
    second = marks.sent(0.5)
    marks.played(first[1])
    assert marks.clear() == {"first": 1.0, "second": 0.0}
    marks.begin("third")
    marks.sent(0.25)
    for name in (first[2], second, "unknown"):
        marks.played(name)
    assert marks.unplayed_seconds == 0.25


@pytest.mark.parametrize("typed", [f" {PUBLIC_URL}/ ", VOICE, PUBLIC_URL.replace("https", "HTTPS")])
def test_the_public_address_as_people_type_it(typed):
    twilio = Settings().updated({"twilio": {"public_url": typed, "forward_to": "+1 (555) 555-0111"}}).twilio
    assert (twilio.socket_url, twilio.forward_to) == ("wss://voice.example.com", MOBILE)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"forward_to": MOBILE}, "twilio.public_url is missing"),
        ({"public_url": "voice.example.com"}, "an address like https://"),
        ({"public_url": PUBLIC_URL, "auth_token": TOKEN}, "Use one of: public_url, auth_token_env"),
        ({"public_url": PUBLIC_URL, "auth_token_env": "NOT_SET"}, "Set NOT_SET to the auth token"),
        ({"public_url": PUBLIC_URL, "auth_token_env": TOKEN}, "the variable that twilio.auth_token_env"),
        ({"public_url": PUBLIC_URL, "auth_token_env": f"1{TOKEN}"}, "not the key"),
    ],
)
def test_wrong_settings_are_explained_without_the_token(given, message):
    with pytest.raises(SettingError, match=message) as raised:
        Settings().updated({"twilio": given}).twilio.auth_token()
    assert TOKEN not in str(raised.value)

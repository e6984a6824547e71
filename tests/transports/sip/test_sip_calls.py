import time

import pytest
from waiting import eventually

from halfbeat.call import events
from halfbeat.transports.sip.sdp import G722, PCMA

DESK = [{"to": "+15555550100", "ring_seconds": 5}]
BRIEF = {"call": {"handoff": "Hold on."}, "transfers": DESK}
LONG_WELCOME = "Welcome to our building on the river, where we rent out desks, offices and rooms by the day."


def report(phone, status, event="refer;id=1"):
    headers = {"Event": event, "Content-Type": "message/sipfrag"}
    return phone.response_to(phone.send("NOTIFY", f"SIP/2.0 {status} Reason\r\n", headers)).status_code


def test_a_caller_on_a_bad_line_cuts_in_and_is_answered(trunk, caller, agent):
    question = caller("How much is a day pass?")
    line = trunk(phrases={"welcome": LONG_WELCOME})
    phone = line.phone(codec=G722, loss=0.02, jitter=0.04)
    assert phone.invite().status_code == 200
    phone.first_sound(time.monotonic())
    asked = phone.say(question) + question.seconds
    assert eventually(lambda: line.seen(events.Answered))
    assert "28" in agent.transcribe(phone.hear_out(max(asked, time.monotonic()), quiet=1))
    assert phone.hang_up() == 200
    assert line.is_idle()
    [conversation] = line.conversations
    greeting = "".join(m.content for m in conversation.transcript()[:1] if m.role == "assistant")
    assert LONG_WELCOME.startswith(greeting)
    assert "offices" not in greeting
    assert (conversation.origin.transport, conversation.origin.number) == ("sip", "+15555550123")


def test_a_transfer_that_fails_is_told_and_the_next_ends_the_call(trunk):
    line = trunk({"domain": "pbx.example"}, **BRIEF)
    phone = line.phone(codec=PCMA)
    phone.invite()
    phone.press("0")
    assert phone.answer("REFER", 202).get_header("refer-to") == "<sip:+15555550100@pbx.example>"
    assert time.monotonic() > phone.last_sound > 0  # The caller has heard why.
    phone.invite(phone.sdp("sendonly"))
    assert [report(phone, status) for status in (100, 486)] == [200, 200]
    time.sleep(0.5)
    assert not any("nobody" in each.text for each in line.seen(events.ReplyText))  # It would go unheard.
    phone.invite()
    assert eventually(lambda: any("nobody" in each.text for each in line.seen(events.ReplyText)))
    phone.send("INFO", "Signal=0\r\nDuration=160\r\n", {"Content-Type": "application/dtmf-relay"})
    phone.answer("REFER", 202)
    report(phone, 408)  # Of the first one.
    report(phone, 200)
    phone.answer("BYE")
    assert eventually(lambda: line.seen(events.CallEnded)) == [events.CallEnded("transferred")]
    assert [each.text for each in line.seen(events.TranscriptCommitted)] == ["0", "0"]
    assert sum("nobody" in each.text for each in line.seen(events.ReplyText)) == 1


def test_each_open_number_is_rung_until_one_answers(trunk):
    line = trunk(**BRIEF | {"transfers": [{"to": f"10{at}", "ring_seconds": 5} for at in range(5)]})
    phone, rung = line.phone(), []

    def refer(status):
        rung.append((request := phone.answer("REFER", status)).get_header("refer-to")[5:8])
        return f"refer;id={request.cseq.seq}"

    phone.invite()
    phone.press("0")
    refer(403)
    report(phone, 486, refer(202))
    refer(202)  # It rings out.
    refer(202)
    report(phone, 408, "refer")  # Of the one that rang out, since that is the oldest.
    report(phone, 200, "refer")
    phone.answer("BYE")
    assert eventually(lambda: line.seen(events.CallEnded)) == [events.CallEnded("transferred")]
    assert rung == ["100", "101", "102", "103"]
    with pytest.raises(TimeoutError):
        phone.receive(lambda each: b"sip:104@" in bytes(each), 0)
    assert not any("nobody" in each.text for each in line.seen(events.ReplyText))


@pytest.mark.parametrize("status", [202, 403])
def test_an_exchange_takes_the_call_away_or_refuses_the_transfer(trunk, status):
    line = trunk(**BRIEF)
    phone = line.phone()
    phone.invite()
    phone.press("0")
    phone.answer("REFER", status)
    if status == 403:
        assert eventually(lambda: any("nobody" in each.text for each in line.seen(events.ReplyText)))
    line.conversations[0].post(lambda: time.sleep(0.3))  # The call's thread is behind when the line ends.
    phone.hang_up()
    assert line.is_idle()
    if status == 202:
        assert eventually(lambda: line.seen(events.CallEnded)) == [events.CallEnded("transferred")]
    else:
        assert not line.seen(events.CallEnded)


def test_on_hold_nothing_is_sent_heard_or_timed_out(trunk, caller):
    music = caller("Your call is important to us.")
    line = trunk(
        {"timeout_seconds": 1}, phrases={"welcome": LONG_WELCOME}, turn_detection={"idle_timeout_ms": 300}
    )
    phone = line.phone()
    phone.invite()
    phone.first_sound(time.monotonic())
    assert "a=recvonly" in phone.invite(phone.sdp("sendonly")).text
    assert eventually(lambda: line.seen(events.ReplyEnded))
    phone.say(music)
    time.sleep(1)
    sent, phone.muted = len(phone.packets), True
    time.sleep(1.6)
    assert len(phone.packets) == sent
    assert not line.seen(events.SpeechStarted | events.SilenceNoticed)
    assert "offices" not in "".join(each.content for each in line.conversations[0].transcript())

    phone.codec, phone.muted = G722, False
    assert "a=sendrecv" in phone.invite().text
    assert phone.first_sound(time.monotonic()) < float("inf")  # "Are you still there?"
    assert {(each.payload_type, len(each.payload)) for each in phone.packets[sent:]} == {(G722, 160)}


def test_a_caller_who_vanishes_is_hung_up_on(trunk, caplog):
    line = trunk({"timeout_seconds": 1})
    phone = line.phone()
    phone.muted = True
    phone.invite()
    phone.answer("BYE")
    assert line.is_idle()
    assert "no audio from the caller" in caplog.text


def test_a_call_on_hold_does_not_hold_up_a_stop(trunk, monkeypatch):
    monkeypatch.setattr("halfbeat.server.admission.IDLE_SECONDS_WHEN_STOPPING", 0)
    line = trunk()
    phone = line.phone()
    phone.invite(phone.sdp("inactive"))
    assert eventually(lambda: line.conversations)
    assert eventually(lambda: line.admission.end_idle_calls() or line.admission.idle)
    phone.answer("BYE")
    assert eventually(lambda: line.seen(events.CallEnded)) == [events.CallEnded("silence")]


def test_the_agent_is_heard_out_before_it_hangs_up(trunk, says):
    farewell = "Thank you for calling."
    line = trunk(call={"longest_minutes": 0.001, "farewell": farewell})
    phone, started = line.phone(), time.monotonic()
    assert "G722/8000" in phone.invite("").text  # With no offer, ours is answered in the ACK.
    phone.answer("BYE")
    assert says(phone.hear_out(started), farewell)
    numbers = [packet.sequence_number for packet in phone.packets]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))

import random
import socket

import pytest
from aiosipua import SipRequest, SipResponse
from waiting import eventually

from halfbeat.transports.sip.addresses import number_of


def is_status(status):
    return lambda message: isinstance(message, SipResponse) and message.status_code == status


def test_a_stranger_is_refused(trunk, caplog):
    line = trunk({"allow": ["192.0.2.0/24"]})
    assert line.phone().invite().status_code == 403
    assert line.admission.idle
    assert eventually(lambda: "add it to sip.allow" in caplog.text)


@pytest.mark.parametrize(
    ("forward_to", "full", "stopping"), [(None, 486, 503), ("+1 555 555 0100", 302, 302)]
)
def test_a_full_server_is_busy_or_forwards(trunk, forward_to, full, stopping):
    line = trunk(
        {"forward_to": forward_to, "domain": "pbx.example"}, seats=1, server={"max_calls_per_number": 1}
    )
    first = line.phone(number="1001")
    assert first.invite().status_code == 200
    response = line.phone(number="1002").invite()
    assert response.status_code == full
    assert response.get_header("contact") == (forward_to and "<sip:+15555550100@pbx.example>")
    assert line.phone(number="1001").invite().status_code == 486  # Its own doing, so it is not forwarded.
    line.admission.draining = True
    assert line.phone(number="1003").invite().status_code == stopping
    line.stop()
    first.answer("BYE")


def test_what_comes_twice_is_taken_once_and_what_is_lost_is_sent_again(trunk):
    line = trunk()
    phone = line.phone()
    routes = ["<sip:192.0.2.1;lr>", "<sip:192.0.2.2;lr>"]
    headers = {"Record-Route": ", ".join(routes), "From": "<tel:+15555550123>;tag=1"}
    invite = phone.send("INVITE", phone.sdp(), headers)
    answer = phone.response_to(invite)
    phone.signalling.sendto(bytes(invite), ("127.0.0.1", line.port))
    assert [bytes(phone.response_to(invite)) for _ in range(2)] == [bytes(answer)] * 2  # There was no ACK.
    assert (line.admission.calls, answer.get_header_values("record-route")) == (1, routes)
    assert phone.response_to(phone.send("INVITE", phone.sdp(), headers)).status_code == 482

    phone.send("ACK", "", headers | {"To": answer.get_header("to")}, about=invite)
    assert eventually(lambda: line.conversations)
    line.conversations[0].hang_up()
    lost = phone.receive(lambda message: isinstance(message, SipRequest))
    bye = phone.answer("BYE")
    assert bye.via == lost.via
    assert (bye.get_header_values("route"), bye.get_header("to")) == (routes, headers["From"])


def test_a_call_that_is_abandoned_at_any_stage_leaves_nothing_behind(trunk, monkeypatch):
    monkeypatch.setattr("halfbeat.transports.sip.call.CROSSING_SECONDS", 0)
    line = trunk({"timeout_seconds": 1})
    before = line.tasks()

    crossed = line.phone()
    answer = crossed.response_to(invite := crossed.send("INVITE", crossed.sdp()))
    assert crossed.response_to(crossed.send("CANCEL", about=invite)).status_code == 200
    crossed.send("ACK", "", {"To": answer.get_header("to")}, about=invite)
    crossed.answer("BYE")

    unacknowledged = line.phone()
    unacknowledged.send("INVITE", unacknowledged.sdp())
    unacknowledged.answer("BYE")

    monkeypatch.setattr("halfbeat.transports.sip.call.RING_SECONDS", 60)
    ringing = line.phone()
    invite = ringing.send("INVITE", ringing.sdp())
    ringing.receive(is_status(180))
    assert ringing.response_to(ringing.send("CANCEL", about=invite)).status_code == 200
    refusal = ringing.response_to(invite)
    assert refusal.status_code == 487
    ringing.send("ACK", "", {"To": refusal.get_header("to")}, about=invite)

    assert line.is_idle()
    assert eventually(lambda: line.tasks() == before, 20)
    assert not line.conversations


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("RTP/AVP", "RTP/SAVP", "SRTP"), ("AVP 0", "AVP 18", "G.711"), ("v=0", "v=x", "malformed")],
)
def test_audio_that_cannot_be_agreed_is_refused_with_its_cause(trunk, caplog, old, new, cause):
    phone = trunk().phone()
    assert phone.invite(phone.sdp().replace(old, new)).status_code == 488
    assert cause in caplog.text
    assert phone.invite().status_code == 200  # A second try, in the same Call-ID.
    assert phone.invite(phone.sdp().replace(old, new)).status_code == 488
    assert phone.hang_up() == 200


def test_other_requests(trunk):
    phone = trunk().phone()

    def status(method, **headers):
        return phone.response_to(phone.send(method, "", headers)).status_code

    assert [status(method) for method in ("OPTIONS", "NOTIFY", "BYE", "CANCEL", "REGISTER")] == [
        *(200, 200, 481, 481, 405)
    ]
    assert status("INVITE", Require="precondition") == 420
    phone.invite()
    assert status("BYE", To="<sip:desk@shop.example>;tag=guessed") == 481
    assert [status(method) for method in ("UPDATE", "REFER", "BYE")] == [200, 405, 200]


def test_damaged_messages_harm_nothing(trunk, caplog, monkeypatch):
    monkeypatch.setattr("halfbeat.transports.sip.call.RING_SECONDS", 60)
    line, draw = trunk({"rtp_ports": [30_000, 32_000]}, seats=1_000), random.Random(0)
    phone = line.phone(number="anonymous")
    whole = bytes(phone.send("INVITE", phone.sdp()))
    # No call is answered and the Via stays whole, so nothing is sent but to this test's sockets.
    via, rest = whole.split(b";branch=")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.1", 0))
        for count in range(300):
            damaged = bytearray(rest.replace(phone.headers["Call-ID"].encode(), b"%d" % count))
            at = draw.randrange(len(damaged))
            damaged[at : at + draw.randrange(12)] = draw.choice(
                [b"", b"\xff", b"\r\n", b"-1", b"9" * 30, b"<", b"\0"]
            )
            sender.sendto(via + b";rport;branch=" + damaged, ("127.0.0.1", line.port))
            if count % 20 == 0:
                sender.sendto(
                    draw.choice([b"\r\n\r\n", b"SIP/2.0 200", draw.randbytes(99)]), ("127.0.0.1", line.port)
                )
                assert phone.response_to(phone.send("OPTIONS")).status_code == 200
    line.stop()
    assert line.is_idle()
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


@pytest.mark.parametrize(
    ("sender", "privacy", "number"),
    [
        ('"Dana <x>" <sip:+15555550123@carrier.example;user=phone>;tag=1', "none", "+15555550123"),
        ("sip:%2B15555550123@carrier.example;tag=1", "", "+15555550123"),
        ("<sip:5555550123;npdi;oli=0@carrier.example>;tag=1", "", "5555550123"),
        ("<tel:+1-555-555-0123;cpc=ordinary>;tag=1", "", "+15555550123"),
        ("<sip:+15555550123@carrier.example>;tag=1", "id", ""),
        ('"Anonymous" <sip:anonymous@anonymous.invalid>;tag=1', "", ""),
        ("<sip:0000000000@carrier.example>;tag=1", "", ""),
        ("<sip:192.0.2.7>;tag=1", "", ""),
    ],
)
def test_the_callers_number(sender, privacy, number):
    invite = SipRequest()
    invite.set_header("From", sender)
    invite.set_header("Privacy", privacy)
    assert number_of(invite) == number

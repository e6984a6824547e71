import re

import pytest
from server.webrtc.phone import SDP, hang_up


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"(?s).+", "", "receives no audio"),
        (r"(?s).+", "<html>\0", "receives no audio"),
        (r"m=audio \d+", "m=audio x", "Invalid media"),
        ("a=sendrecv", "a=sendonly", "receives no audio"),
        ("a=ice-pwd", "a=x", "password is missing"),
        ("a=fingerprint", "a=x", "fingerprint"),
        ("a=setup", "a=x", "DTLS role"),
        ("a=rtcp-mux", "a=x", "mux"),
        ("a=mid", "a=x", "mids"),
        ("BUNDLE 0", "BUNDLE 7", "mids"),
        ("m=application", "m=text", "unknown kind"),
        (r"(?s)m=application.+", r"\g<0>" * 2, "too many"),
        (r"(?i)opus|G722|PCM[UA]", "AMR", "codecs"),
    ],
)
def test_a_bad_offer_is_explained(http, offer, pattern, replacement, message):
    refusal = http.post("calls", content=re.sub(pattern, replacement, offer), headers=SDP)
    assert refusal.status_code == 400
    assert message in refusal.json()["error"]["message"]


def test_a_bad_request_is_explained(http, offer):
    def form(**parts):
        return http.post("calls", files={name: (None, part) for name, part in parts.items()})

    for refusal, status, message in [
        (http.post("calls", json={"sdp": offer}), 415, "application/sdp"),
        (http.post("calls", content=offer * 1_000, headers=SDP), 413, "KiB"),
        (form(session="{}"), 400, "named sdp"),
        (form(sdp=offer, session="{"), 400, "JSON"),
        (form(sdp=offer, session='{"webrtc": {}}'), 400, "Unknown field webrtc"),
        (form(sdp=offer, session='{"generation_params": {"speed": 99}}'), 400, "speed"),
        (http.post("calls/rtc_0/hangup"), 404, "No call"),
        (http.post("client_secrets", json={"expires_after": {"seconds": 9}}), 400, "10"),
        (http.post("client_secrets", json={"session": {"type": "translation"}}), 400, "realtime"),
    ]:
        assert (refusal.status_code, message in refusal.json()["error"]["message"]) == (status, True)


def test_calls_are_limited(app, http, offer, monkeypatch):
    placed = http.post("calls", files={"sdp": ("offer.sdp", offer)})
    monkeypatch.setitem(app.state.admission.most, "calls", 1)
    assert http.post("calls", content=offer, headers=SDP).status_code == 429
    assert hang_up(http, placed) == 200


@pytest.mark.parametrize(
    ("origin", "allowed"), [("http://localhost:3000", True), ("http://localhost:4000", False)]
)
def test_only_listed_origins_may_place_a_call(http, origin, allowed):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    reply = http.options("calls", headers={"Origin": origin, **asking})
    assert reply.headers.get("access-control-allow-origin") == (origin if allowed else None)

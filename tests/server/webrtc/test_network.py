"""Nothing is sent to an address that the settings do not name."""

import re
import socket
import threading

import aioice
import pytest
from server.webrtc.phone import SDP, assert_freed, hang_up

from halfbeat.errors import SettingError
from halfbeat.settings import Settings, WebRtc
from halfbeat.transports.webrtc import peer
from halfbeat.transports.webrtc.negotiation import configuration


@pytest.fixture
def listener():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        yield listener


def test_an_offer_that_is_never_followed_up_reaches_nobody(http, offer, listener, monkeypatch):
    looked_up = []
    monkeypatch.setattr(aioice.mdns, "create_mdns_protocol", lambda: looked_up.append(True))
    monkeypatch.setattr(peer, "CONNECT_SECONDS", 0.3)
    port = listener.getsockname()[1]
    named = (
        f"a=candidate:1 1 udp 9 127.0.0.1 {port} typ srflx\r\na=candidate:2 1 udp 9 a.local 9 typ host\r\n"
    )
    placed = http.post("calls", content=re.sub("a=candidate:.*\n", named, offer), headers=SDP)
    assert_freed(http, placed)
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.recv(100)
    assert not looked_up


def test_a_configured_stun_server_is_asked(http, served, offer, listener, monkeypatch):
    def reflect():
        data, address = listener.recvfrom(1_000)
        asked = aioice.stun.parse_message(data)
        reply = aioice.stun.Message(asked.message_method, aioice.stun.Class.RESPONSE, asked.transaction_id)
        reply.attributes["XOR-MAPPED-ADDRESS"] = ("127.0.0.2", 4_242)
        listener.sendto(bytes(reply), address)

    stun = {"webrtc": {"stun": f"stun:127.0.0.1:{listener.getsockname()[1]}"}}
    monkeypatch.setattr(served, "settings", served.settings.updated(stun))
    threading.Thread(target=reflect, daemon=True).start()
    placed = http.post("calls", content=offer, headers=SDP)
    assert "127.0.0.2 4242 typ srflx" in placed.text
    assert hang_up(http, placed) == 200


def test_only_the_servers_in_the_settings_are_used(monkeypatch):
    assert configuration(WebRtc()).iceServers == []
    settings = WebRtc(turn="turn:127.0.0.1:3478", turn_username="me", turn_password_env="TURN_WORD")
    with pytest.raises(SettingError, match="turn_password_env"):
        configuration(settings)
    monkeypatch.setenv("TURN_WORD", "sesame")
    (server,) = configuration(settings).iceServers
    assert (server.urls, server.username, server.credential) == (settings.turn, "me", "sesame")


@pytest.mark.parametrize(
    "fields",
    [
        {"stun": "127.0.0.1:3478"},
        {"turn": "stun:127.0.0.1"},
        {"addresses": ["0.0.0.0"]},
        {"addresses": ["localhost"]},
    ],
)
def test_a_wrong_setting_is_refused(fields):
    with pytest.raises(SettingError, match=f"webrtc.{next(iter(fields))}"):
        Settings().updated({"webrtc": fields})

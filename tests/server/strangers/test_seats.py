"""Callers who take more than their share, fall silent or freeze."""

import logging
import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from realtime_line import PRICE, PRICE_REPLY, message, words_of
from server.strangers.visitors import KEY, bearer, call_with, refusal, secret, widget_call, widget_secret
from server.webrtc.phone import SDP, on_the_phone
from waiting import eventually
from websockets.exceptions import ConnectionClosedOK, InvalidStatus

from halfbeat.server import admission
from halfbeat.transports.realtime import websocket
from halfbeat.transports.realtime.items import LONGEST_TEXT, MOST_PARTS


@contextmanager
def frozen(public):
    """A client that has stopped reading, with more on its way than the system's buffers hold."""
    narrow, (host, port) = socket.socket(), public.address.split(":")
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    narrow.connect((host, int(port)))
    with call_with(public, KEY, sock=narrow, max_queue=1, close_timeout=0) as line:
        line.create(
            message("", id="large", content=[{"type": "input_text", "text": "x" * LONGEST_TEXT}] * MOST_PARTS)
        )
        for _ in range(20):
            line.send("conversation.item.retrieve", item_id="large")
        yield line


def test_one_visitor_opens_fifty_calls_and_others_still_get_in(public):
    def call(_):
        if (given := widget_secret(public)).status_code != 200:
            return given.status_code
        try:
            held.enter_context(
                call_with(public, given.json()["value"], origin=public.site.url, max_queue=None)
            )
        except InvalidStatus as refused:
            return refused.response.status_code
        return "in"

    with ExitStack() as held, ThreadPoolExecutor(3) as pool:
        assert Counter(pool.map(call, range(50))) == {"in": 2, 429: 48}
        with widget_call(public, "192.0.2.2") as second, widget_call(public, "2001:db8::1") as third:
            assert [words_of(line.write(PRICE)) for line in (second, third)] == [PRICE_REPLY] * 2
            assert widget_secret(public, "192.0.2.3").json()["error"]["code"] == "rate_limit_reached"


def test_only_a_trusted_proxy_can_name_the_callers_address(public):
    key = secret(public, locked=True)

    def direct(claimed):
        host, port = public.address.split(":")
        own = socket.create_connection((host, port), source_address=("127.0.0.2", 0))
        return call_with(public, key, address=claimed, sock=own)

    with direct("192.0.2.1"), direct("192.0.2.2"):
        assert refusal(direct("192.0.2.3")) == (429, "too_many_calls")
        # A proxy adds the address that it saw to what the caller claimed.
        assert refusal(call_with(public, key, address="192.0.2.4, 127.0.0.2")) == (429, "too_many_calls")
        with call_with(public, key, address="127.0.0.2, 192.0.2.4"):
            pass


def test_the_idlest_call_gives_its_seat_to_a_caller_who_needs_it(public, monkeypatch):
    monkeypatch.setitem(public.admission.most, "calls", 2)
    with call_with(public, KEY) as talking, call_with(public, KEY) as idle:
        talking.write(PRICE)
        assert refusal(call_with(public, KEY))[0] == 429
        monkeypatch.setattr(admission, "IDLE_SECONDS_WHEN_FULL", 0)
        assert widget_secret(public).status_code == 200 and public.admission.calls == 2
        talking.write(PRICE)
        with call_with(public, KEY):
            assert idle.next("halfbeat.call_ended")["reason"] == "silence"
            with pytest.raises(ConnectionClosedOK):
                idle.next("any event")
            assert words_of(talking.write(PRICE)) == PRICE_REPLY and public.admission.calls == 2


def test_an_idle_call_ends_though_it_is_prompted_and_over_webrtc_too(public, served, monkeypatch):
    monkeypatch.setattr(served, "settings", served.settings.updated({"server": {"idle_seconds": 1}}))
    with call_with(public, KEY) as line:
        line.detect({"type": "server_vad", "idle_timeout_ms": 100})
        assert line.next("halfbeat.call_ended")["reason"] == "silence"

    async def talk(phone):
        offer = await phone.offer()
        await phone.accept(
            public.http.post("/v1/realtime/calls", content=offer, headers=SDP | bearer(KEY)).text
        )
        return await phone.first("halfbeat.call_ended")

    assert on_the_phone(talk)["reason"] == "silence"


def test_a_frozen_call_gives_up_its_seat(public, monkeypatch):
    monkeypatch.setattr(websocket, "FROZEN_SECONDS", 0.5)
    with frozen(public):
        assert eventually(lambda: public.admission.idle, 30)  # Before a missed ping would end it.


def test_idle_and_frozen_calls_do_not_hold_up_a_stop(public, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "halfbeat")
    monkeypatch.setattr(admission, "IDLE_SECONDS_WHEN_STOPPING", 0.5)
    monkeypatch.setattr(websocket, "CLOSING_SECONDS", 1)
    with call_with(public, KEY) as idle, frozen(public):
        public.server.handle_exit(signal.SIGTERM, None)
        assert idle.next("halfbeat.call_ended")["reason"] == "silence"
        public.thread.join(15)
        assert not public.thread.is_alive()
    assert "Calls in progress:" in caplog.text

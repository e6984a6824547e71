"""A whole call from an independent softphone, through Kamailio: a question, a booking and a transfer."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from halfbeat.lab.bench.measures import Report
from halfbeat.lab.bench.sip.baresip import await_that, registered_softphone
from halfbeat.lab.bench.sip.kamailio import free_udp_port, running_kamailio
from halfbeat.lab.bench.sip.trunk import as_account, logged_call, phone_server
from halfbeat.lab.bench.stock_piper import StockPiper

CALLER, RECEPTION, KEYED = "1001", "1002", "5555550142"
# Model-written.
ASKING, CUTTING_IN = "Which holidays is the building closed?", "Sorry, how much is a day pass?"
BOOKING, AGREEING, WANTING_A_PERSON = "I'd like to book a tour.", "Yes, please.", "Can I speak to a person?"
TOOL = {
    "name": "book_tour",
    "description": "Book a tour of the building.",
    "parameters": {"type": "object", "properties": {"phone": {"type": "string"}}, "required": ["phone"]},
}


def bench_softphone(codec: str, caller: str, seed: int) -> Report:
    piper, port = StockPiper(caller, seed), free_udp_port()
    said = {text: piper.audio(text) for text in (ASKING, CUTTING_IN, BOOKING, AGREEING, WANTING_A_PERSON)}
    with running_kamailio(port), _bookings() as (url, booked):
        settings = {
            "sip": as_account(port),
            "webhooks": [TOOL | {"url": url}],
            "transfers": [{"to": RECEPTION}],
        }
        with (
            phone_server(settings, logged=True) as server,
            registered_softphone(CALLER, port, codec) as phone,
            registered_softphone(RECEPTION, port, codec) as reception,
        ):
            await_that(lambda: server.metric("halfbeat_sip_registered"), "the server to register")
            phone.command("dial", f"sip:desk@127.0.0.1:{port}")
            phone.hear_out()
            phone.say(said[ASKING])
            phone.await_sound()
            time.sleep(0.5)
            for text in (CUTTING_IN, BOOKING):
                phone.say(said[text])
                phone.hear_out()
            for key in f"{KEYED}#":
                phone.command("sndcode", key)
                time.sleep(0.2)
            phone.hear_out()
            phone.say(said[AGREEING])
            phone.hear_out()
            phone.say(said[WANTING_A_PERSON])
            await_that(lambda: logged_call(server, CALLER)["ending"], "the call to end")
            call, reached = logged_call(server, CALLER), reception.has_printed("Call established")
    turns = [{name: turn[name] for name in ("heard", "said", "ending")} for turn in call["data"]]
    steps = {
        "answered": any("$28" in turn["said"] for turn in turns),
        "interrupted": any(turn["ending"] == "interrupted" for turn in turns),
        "booked_once_with_the_keyed_number": booked == [{"phone": KEYED}],
        "transferred": reached and call["ending"] == "transferred",
    }
    return {"turns": turns, "steps": [steps | {"ending": call["ending"]}]}


@contextlib.contextmanager
def _bookings() -> Iterator[tuple[str, list[Any]]]:
    booked = []

    class BookingHandler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            booked.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYour tour is booked.")

    with HTTPServer(("127.0.0.1", 0), BookingHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/tours", booked
        finally:
            server.shutdown()

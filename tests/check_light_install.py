"""Run by the light install's own Python: it is small, has no torch, takes calls and answers aloud."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import httpx2
import numpy as np
from waiting import eventually

import halfbeat
from halfbeat.lab.bench.caller import take_turn
from halfbeat.lab.bench.measures import end_of_speech
from halfbeat.lab.bench.phone import dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.sip.kamailio import free_udp_port
from halfbeat.lab.bench.sip.phone import SipPhone
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.speech.audio import Audio

MOST_MB, SIP_PORT = 800, free_udp_port()
CONFIG = f"""
generation_params.seed = 1
server.max_calls = 2
call_log.url = "sqlite:///calls.db"
sip.listen = "127.0.0.1:{SIP_PORT}"
sip.allow = ["127.0.0.1"]
twilio.public_url = "https://voice.example.com"
"""

for package in ("torch", "transformers", "faker", "speechmos"):
    assert not find_spec(package), f"The light install has {package}."

question, arrivals = StockPiper("en_US-john-medium", seed=1).audio("How much does a ticket cost?"), []
with tempfile.TemporaryDirectory() as folder:
    (docs := Path(folder, "documents")).mkdir()
    (docs / "ferry.md").write_text("# Ferry\n\nA ticket costs $12. Dogs ride free.", "utf-8")
    (config := Path(folder, "halfbeat.toml")).write_text(CONFIG, "utf-8")
    with (
        running_server(["--docs", str(docs), "--config", str(config)], {"TWILIO_AUTH_TOKEN": "x"}) as server,
        dial(server.address, on_arrival=arrivals.append) as phone,
    ):
        exchange = take_turn(phone, question, end_of_speech(question))
        with httpx2.Client(base_url=f"http://{server.address}", trust_env=False, timeout=60) as web:
            assert web.get("/widget.js").is_success
            assert "X-Twilio-Signature" in web.post("/v1/twilio/voice").text
            with SipPhone(SIP_PORT) as caller:
                assert (caller.invite().status_code, caller.hang_up()) == (200, 200)
            assert eventually(lambda: web.get("/v1/calls?transport=sip").json()["data"])

assert "$12" in exchange.reply, exchange
assert exchange.answered, exchange
samples = np.concatenate([each.samples for each in arrivals if each.samples is not None])
said = halfbeat.transcribe(Audio(samples, phone.output_rate))
assert "12" in said, f"The reply's audio says {said!r}."

# Last, so that what Python has compiled on the way counts.
size_mb = int(subprocess.check_output(["du", "-sk", sys.prefix]).split()[0]) * 1024 / 1e6
assert size_mb <= MOST_MB, f"The light install takes {size_mb:.0f} MB."
print(f"The light install takes {size_mb:.0f} MB. It heard {exchange.heard!r} and said {said!r}.")

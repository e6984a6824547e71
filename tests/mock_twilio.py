"""Twilio as its documentation describes it, on loopback: it runs TwiML, streams audio and has a REST API.

It signs by itself, and not with the SDK. `server` stands behind `PUBLIC_URL`, as it would behind a proxy.
"""

import base64
import hmac
import itertools
import json
import queue
import secrets
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import httpx2
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from halfbeat.speech.audio import Audio, to_pcm
from halfbeat.speech.codecs import AudioDecoder, AudioEncoder, AudioFormat
from halfbeat.speech.synthesis.stream import Chunk

PUBLIC_URL, TOKEN = "https://voice.example.com", "f" * 32
ACCOUNT, BUSINESS, CALLER = "AC" + "1" * 32, "+15555550199", "+15555550123"
RATE, FRAME, MU_LAW = 8_000, 160, AudioFormat(type="audio/pcmu")
PATIENCE_SECONDS = 120


def signature(url, form=(), token=TOKEN):
    text = url + "".join(name + value for name, value in sorted(dict(form).items()))
    return base64.b64encode(hmac.digest(token.encode(), text.encode(), "sha1")).decode()


class MockCall:
    """`status` is Twilio's. The caller hears in real time, and nothing beyond `hears_up_to` seconds."""

    def __init__(self, twilio, caller):
        self.twilio, self.sid, self.caller = twilio, "CA" + secrets.token_hex(16), caller
        self.status, self.heard, self.hears_up_to = "ringing", bytearray(), float("inf")
        self.received, self.streams, self.dialled, self.updates = [], 0, [], []
        self.buffer = deque()  # Codes of audio, and names of marks.
        self._speech, self._keys, self._dial_outcomes = deque(), deque(), queue.Queue()
        self._redirect, self._left = None, False
        self.thread = threading.Thread(target=self._run, daemon=True)

    def say(self, audio):
        chunk = Chunk(to_pcm(audio.at(RATE).samples))
        chunk.sample_rate = RATE
        self._speech.extend(AudioEncoder()(chunk, MU_LAW))

    def press(self, keys):
        self._keys.extend(keys)

    def dial_goes(self, outcome):
        """It is "answered", and later "completed"; or "no-answer", "busy" or "failed"."""
        self._dial_outcomes.put(outcome)

    def hang_up(self):
        self._left = True
        self._dial_outcomes.put("canceled")
        self.thread.join()

    def take_heard(self):
        heard, self.heard = self.heard, bytearray()
        return Audio(AudioDecoder(MU_LAW)(bytes(heard)), RATE)

    def update(self, fields):
        self.updates.append(fields)
        self._left = fields.get("Status") == "completed"
        self._redirect = fields.get("Twiml")

    def post(self, url, **more):
        form = {"AccountSid": ACCOUNT, "CallSid": self.sid, "From": self.caller, "To": BUSINESS}
        form |= {"CallStatus": self.status, "Direction": "inbound", "FromCity": "", "CallerName": "Zoë & Co"}
        return self.twilio.post(url, form | more).raise_for_status().text

    def _run(self):
        twiml = self.post(f"{PUBLIC_URL}/v1/twilio/voice")
        while twiml and not self._left:
            verbs, twiml = ElementTree.fromstring(twiml), None
            for verb in verbs:
                if verb.tag == "Reject":
                    self.status = verb.get("reason")
                    return
                self.status = "in-progress"
                if verb.tag == "Connect":
                    self._stream(verb.find("Stream"))
                    twiml, self._redirect = self._redirect, None
                elif verb.tag == "Dial":
                    twiml = self._dial(verb)
                if twiml or self._left or verb.tag == "Hangup":
                    break
        self.status = "completed"

    def _dial(self, verb):
        self.dialled.append(verb)
        [noun] = verb
        while (outcome := self._dial_outcomes.get()) == "answered":
            if "answered" in noun.get("statusCallbackEvent", ""):
                self.post(noun.get("statusCallback"), CallSid="CA" + "2" * 32, ParentCallSid=self.sid)
        self.status = "completed" if self._left else self.status
        return verb.get("action") and self.post(verb.get("action"), DialCallStatus=outcome)

    def _stream(self, noun):
        sid, numbers = "MZ" + secrets.token_hex(16), map(str, itertools.count(1))
        call = {"accountSid": ACCOUNT, "callSid": self.sid}

        def send(event, **fields):
            message = {"event": event, "sequenceNumber": next(numbers), "streamSid": sid, event: fields}
            socket.send(json.dumps(message))

        with self.twilio.socket(noun.get("url")) as socket, suppress(ConnectionClosed):
            self.streams += 1
            socket.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
            send(
                "start",
                **call,
                streamSid=sid,
                tracks=["inbound"],
                customParameters={each.get("name"): each.get("value") for each in noun},
                mediaFormat={"encoding": "audio/x-mulaw", "sampleRate": RATE, "channels": 1},
            )
            began = time.monotonic()
            for frame in itertools.takewhile(lambda _: not (self._left or self._redirect), itertools.count()):
                with suppress(TimeoutError):
                    while message := json.loads(socket.recv(max(began + frame / 50 - time.monotonic(), 0))):
                        assert message["streamSid"] == sid
                        self._obey(message, send)
                self._play(send)
                codes = bytes(self._speech.popleft() if self._speech else 0xFF for _ in range(FRAME))
                payload = base64.b64encode(codes).decode()
                send(
                    "media", track="inbound", chunk=str(frame + 1), timestamp=str(20 * frame), payload=payload
                )
                if self._keys:
                    send("dtmf", track="inbound_track", digit=self._keys.popleft())
            send("stop", **call)
        self.buffer.clear()

    def _obey(self, message, send):
        self.received.append(event := message["event"])
        if event == "media":
            self.buffer.extend(base64.b64decode(message["media"]["payload"], validate=True))
        elif event == "mark":
            self.buffer.append(message["mark"]["name"])
        else:
            assert event == "clear"
            for name in (each for each in self.buffer if isinstance(each, str)):
                send("mark", name=name)
            self.buffer.clear()

    def _play(self, send):
        until = min(len(self.heard) + FRAME, self.hears_up_to * RATE)
        while self.buffer and (isinstance(self.buffer[0], str) or len(self.heard) < until):
            if isinstance(each := self.buffer.popleft(), str):
                send("mark", name=each)
            else:
                self.heard.append(each)


class MockTwilio:
    def __init__(self, api_url):
        self.api_url, self.server, self.calls, self.is_down = api_url, "", {}, False

    def call(self, caller=CALLER):
        call = MockCall(self, caller)
        self.calls[call.sid] = call
        call.thread.start()
        return call

    def post(self, url, form, headers=None):
        assert url.startswith(PUBLIC_URL)
        signed = {"X-Twilio-Signature": signature(url, form)} if headers is None else headers
        return httpx2.post(
            f"http://{self.server}{url.removeprefix(PUBLIC_URL)}",
            data=form,
            headers={"Host": "voice.example.com", **signed},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            verify=False,
        )

    def socket(self, url, headers=None):
        public = PUBLIC_URL.replace("https", "wss")
        assert url.startswith(public) and "?" not in url
        return connect(
            f"ws://{self.server}{url.removeprefix(public)}",
            additional_headers={"x-twilio-signature": signature(url)} if headers is None else headers,
            open_timeout=PATIENCE_SECONDS,
            proxy=None,
        )

    def answer(self, path, authorization, fields):
        paths = {f"/2010-04-01/Accounts/{ACCOUNT}/Calls/{sid}.json": call for sid, call in self.calls.items()}
        if self.is_down:
            return 503, {"code": 20503, "message": "Service unavailable"}
        if authorization != "Basic " + base64.b64encode(f"{ACCOUNT}:{TOKEN}".encode()).decode():
            return 401, {"code": 20003, "message": "Authenticate"}
        if not (call := paths.get(path)):
            return 404, {"code": 20404, "message": "The requested resource was not found"}
        if call.status != "in-progress":
            return 400, {"code": 21220, "message": "Call is not in-progress. Cannot redirect."}
        call.update(fields)
        return 200, {"sid": call.sid, "status": call.status}


@contextmanager
def mock_twilio(host="127.0.0.1"):
    class Api(BaseHTTPRequestHandler):
        def do_POST(self):
            fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            status, body = twilio.answer(self.path, self.headers["Authorization"], fields)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingTCPServer((host, 0), Api) as api:  # An HTTPServer would look its address up in the DNS.
        twilio = MockTwilio(f"http://{host}:{api.server_address[1]}")
        threading.Thread(target=api.serve_forever, args=(0.02,)).start()
        try:
            yield twilio
        finally:
            for call in twilio.calls.values():
                call.hang_up()
            api.shutdown()

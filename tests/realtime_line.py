"""A bare Realtime client, which checks each event that it gets against the openai SDK's types."""

import base64
import json
from contextlib import contextmanager

from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from websockets.sync.client import connect

from halfbeat.speech.audio import to_pcm

PATIENCE_SECONDS = 120
PROTOCOL = TypeAdapter(RealtimeServerEvent)
PRICE = "How much is a day pass?"
PRICE_REPLY = "A day pass costs $28 and can be bought at the front desk."
WEATHER = {
    "type": "function",
    "name": "get_weather",
    "description": "Get the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
# It takes so long to say that an interruption lands inside it on any machine.
FORECAST = (
    "It is sunny and warm this morning. Clouds will gather over the river around noon. Light rain follows "
    "in the afternoon, and may turn heavy in the evening. The night stays mild, with a gentle breeze from "
    "the west. Tomorrow begins with fog, which should lift before lunch. Bring an umbrella."
)


def message(text, role="user", **fields):
    part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return {"type": "message", "role": role, "content": [part], **fields}


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def audio_of(events):
    return [base64.b64decode(event["delta"]) for event in of_type(events, "response.output_audio.delta")]


def words_of(response):
    [part] = response["output"][0]["content"]
    return part["text"] if part["type"] == "output_text" else part["transcript"]


class Line:
    def __init__(self, socket):
        self.socket, self.events, self.checked = socket, [], True
        self.session = self.next("session.created")["session"]

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def next(self, kind):
        """Read on to the next event of that type. An error that is not awaited fails the test."""
        while True:
            self.events.append(event := json.loads(self.socket.recv(PATIENCE_SECONDS)))
            if self.checked and not event["type"].startswith("halfbeat."):
                PROTOCOL.validate_python(event)
            if event["type"] == kind:
                return event
            assert event["type"] != "error", event

    def seen(self, kind):
        return of_type(self.events, kind)

    def update(self, **session):
        self.send("session.update", session=session)
        return self.next("session.updated")["session"]

    def detect(self, detection):
        return self.update(audio={"input": {"turn_detection": detection}})["audio"]["input"]["turn_detection"]

    def append(self, audio):
        self.send("input_audio_buffer.append", audio=base64.b64encode(audio).decode())

    def say(self, speech, then_quiet_seconds=3):
        """All at once, since turns go by the audio's own clock."""
        self.append(to_pcm(speech.at(24_000).samples) + bytes(2 * int(24_000 * then_quiet_seconds)))

    def create(self, item, **fields):
        self.send("conversation.item.create", item=item, **fields)
        return self.next("conversation.item.done")

    def retrieve(self, item_id):
        self.send("conversation.item.retrieve", item_id=item_id)
        return self.next("conversation.item.retrieved")["item"]

    def respond(self, **options):
        self.send("response.create", response=options)
        return self.next("response.done")["response"]

    def write(self, text, **options):
        """The response, in text, to a typed message."""
        self.create(message(text))
        return self.respond(output_modalities=["text"], **options)

    def begin_forecast(self):
        """Start a long spoken reply, and return its first audio event."""
        call = {"type": "function_call", "call_id": "call_1", "name": "get_weather", "arguments": "{}"}
        self.create(call)
        self.create({"type": "function_call_output", "call_id": "call_1", "output": FORECAST})
        self.send("response.create")
        return self.next("response.output_audio.delta")


@contextmanager
def dial(server, path="", **options):
    url = f"ws://{server.address}/v1/realtime{path}"
    with connect(url, proxy=None, max_size=None, open_timeout=PATIENCE_SECONDS, **options) as socket:
        yield Line(socket)

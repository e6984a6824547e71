import base64
import json
import time

import pytest
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from test_config import PAYLOAD
from websockets.sync.client import connect

from halfbeat.agent.rehearsal import in_real_time
from halfbeat.speech.audio import Audio, from_pcm, to_pcm

PRICE = "How much is a day pass?"


@pytest.fixture
def socket(server):
    with connect(f"ws://{server.address}/v1/realtime", proxy=None) as socket:
        assert json.loads(socket.recv(60))["type"] == "session.created"
        yield socket


def send(socket, kind, **fields):
    socket.send(json.dumps({"type": kind, **fields}))


def until(socket, kind):
    events = [json.loads(socket.recv(60))]
    while events[-1]["type"] != kind:
        events.append(json.loads(socket.recv(60)))
    return events


def ask_in_text(socket, text, **response):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    send(socket, "conversation.item.create", item=item)
    send(socket, "response.create", response=response)


def audio_of(events):
    return [
        base64.b64decode(event["delta"]) for event in events if event["type"] == "response.output_audio.delta"
    ]


def test_the_openai_sdk_completes_a_spoken_turn(client, caller, agent):
    question, events = caller(PRICE).at(24_000), []
    with client.realtime.connect(model="gpt-realtime") as connection:
        connection.session.update(session={"type": "realtime", "audio": {"output": {"voice": "marin"}}})
        for _, piece in zip(
            range(int(50 * (question.seconds + 1.5))), in_real_time(question, time.monotonic()), strict=False
        ):
            connection.input_audio_buffer.append(audio=base64.b64encode(to_pcm(piece)).decode())
        for event in connection:
            events.append(event.to_dict(warnings=False))
            if event.type == "response.done":
                break
    by_type = {event["type"]: event for event in events}
    assert by_type["conversation.item.input_audio_transcription.completed"]["transcript"] == PRICE
    assert by_type["halfbeat.answer"]["sources"][0]["file"] == "membership-plans.md"
    assert by_type["response.done"]["response"]["status"] == "completed"
    assert {len(chunk) for chunk in audio_of(events)} == {24_000 * 2 // 25}
    assert agent.transcribe(Audio(from_pcm(b"".join(audio_of(events))), 24_000)).startswith("$28")
    # The SDK does not check what it receives, so its types are applied here.
    protocol = TypeAdapter(RealtimeServerEvent)
    for event in events:
        if not event["type"].startswith("halfbeat."):
            protocol.validate_python(event)


def test_the_voice_payload_takes_effect(socket):
    send(socket, "session.update", session=PAYLOAD)
    session = until(socket, "session.updated")[-1]["session"]
    assert (session["model"], session["audio"]["output"]["format"]["rate"]) == (PAYLOAD["model"], 44_100)
    send(socket, "session.update", session={"generation_params": {"streaming_chunk_size_ms": 20}})
    ask_in_text(socket, PRICE)
    assert {len(chunk) for chunk in audio_of(until(socket, "halfbeat.timeline"))} == {44_100 * 2 // 50}


def test_a_session_can_be_sent_back_as_it_came(socket):
    send(socket, "session.update", session={})
    session = until(socket, "session.updated")[-1]["session"]
    send(socket, "session.update", session=session)
    assert json.loads(socket.recv(60))["session"]["audio"] == session["audio"]


def test_a_manual_turn_with_a_text_reply(socket, caller):
    send(socket, "session.update", session={"audio": {"input": {"turn_detection": None}}})
    pcm = to_pcm(caller(PRICE).at(24_000).samples)
    for piece in (pcm[:1001], pcm[1001:]):  # A sample split between two events.
        send(socket, "input_audio_buffer.append", audio=base64.b64encode(piece).decode())
    send(socket, "input_audio_buffer.commit")
    send(socket, "response.create", response={"output_modalities": ["text"], "metadata": {"ticket": "7"}})
    response = (events := until(socket, "response.done"))[-1]["response"]
    assert response["output"][0]["content"][0]["text"].startswith("$28")
    assert (response["metadata"], audio_of(events)) == ({"ticket": "7"}, [])


def test_a_cancelled_response_makes_way_for_the_next(socket):
    ask_in_text(socket, "What time does the building open on weekdays?")
    send(socket, "response.cancel")
    ask_in_text(socket, PRICE, output_modalities=["text"])
    assert until(socket, "response.done")[-1]["response"]["status_details"]["reason"] == "client_cancelled"
    assert until(socket, "response.output_text.done")[-1]["text"].startswith("$28")


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ("{", "JSON"),
        ("[]", "dictionary"),
        ('{"type": "dance"}', "'dance'"),
        ('{"type": "input_audio_buffer.append", "audio": "abcde"}', "Base64"),
        ('{"type": "input_audio_buffer.commit"}', "no audio to commit"),
        ('{"type": "session.update", "session": {"generation_params": {"denoising_steps": 99}}}', "32"),
        ('{"type": "session.update", "session": {"models": {"voice": "x"}}}', "Unknown field"),
    ],
)
def test_a_bad_event_gets_an_error_and_the_call_goes_on(socket, frame, message):
    socket.send(frame)
    assert message in json.loads(socket.recv(60))["error"]["message"]
    send(socket, "session.update", session={})
    assert json.loads(socket.recv(60))["session"]["generation_params"]["denoising_steps"] == 6

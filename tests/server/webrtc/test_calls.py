import re
import threading

import aioice
import numpy as np
import pytest
from openai.types.realtime import ClientSecretCreateResponse, RealtimeServerEvent
from pydantic import TypeAdapter
from server.webrtc.phone import SDP, assert_freed, on_the_phone, until
from spectra import share_above_db

from halfbeat.speech.audio import AUDIBLE, from_pcm

GREETING = (
    "Welcome to the front desk. " + "We have desks, rooms and lockers on every floor of the house. " * 8
)


def test_a_spoken_turn_with_a_client_secret(sdk, caller, says):
    question = caller("How much is a day pass?")
    secret = sdk.realtime.client_secrets.create(session={"type": "realtime", "instructions": "Be brief."})
    ClientSecretCreateResponse.model_validate(secret.to_dict())

    async def talk(phone):
        placed = sdk.with_options(api_key=secret.value).realtime.calls.create(sdp=await phone.offer())
        assert placed.response.status_code == 201
        assert set(re.findall(r"a=candidate:\S+ \d udp \d+ (\S+)", placed.text)) == {"127.0.0.1"}
        assert (await phone.accept(placed.text))["instructions"] == "Be brief."
        phone.say(question)
        await phone.first("output_audio_buffer.stopped")
        sdk.realtime.calls.hangup(placed.response.headers["location"].rpartition("/")[2])
        await until(lambda: phone.connection.connectionState == "closed")
        return phone

    phone = on_the_phone(talk)
    (done,) = (event for event in phone.events if event["type"] == "response.output_audio_transcript.done")
    assert done["transcript"].startswith("A day pass costs $28") and says(phone.heard, done["transcript"])
    order = ["response.content_part.added", "output_audio_buffer.started", "response.done"]
    assert [kind for kind in phone.kinds if kind in order] == order
    assert phone.kinds[-1] == "output_audio_buffer.stopped"
    assert not {"response.output_audio.delta", "error"} & set(phone.kinds)
    protocol = TypeAdapter(RealtimeServerEvent)
    for event in phone.events:
        if not event["type"].startswith("halfbeat."):
            protocol.validate_python(event)


def test_a_session_at_48_khz_is_heard_with_its_high_band(sdk):
    output = {"output": {"format": {"type": "audio/pcm", "rate": 48_000}}}
    session = {"type": "realtime", "audio": output, "call": {"greeting": "Six seats."}}

    async def talk(phone):
        await phone.accept(sdk.realtime.calls.create(sdp=await phone.offer(), session=session).text)
        await phone.first("output_audio_buffer.stopped")
        return phone.heard

    assert share_above_db(on_the_phone(talk), 14_000) > -40


@pytest.mark.parametrize("reason", ["turn_detected", "client_cancelled"])
def test_history_keeps_what_was_played_before_an_interruption(sdk, caller, reason):
    question = caller("Wait, how much is a day pass?")
    # With no reply to the interruption, all that is heard is the greeting.
    turns = {"input": {"turn_detection": {"type": "server_vad", "create_response": False}}}
    session = {"type": "realtime", "audio": turns, "call": {"greeting": GREETING}}

    async def talk(phone):
        await phone.accept(sdk.realtime.calls.create(sdp=await phone.offer(), session=session).text)
        await until(lambda: phone.heard.seconds > 1)
        if reason == "turn_detected":
            phone.say(question)
        else:
            phone.send("response.cancel")
            phone.send("output_audio_buffer.clear")
        truncated = await phone.first("conversation.item.truncated")
        phone.send("conversation.item.retrieve", item_id=truncated["item_id"])
        kept = (await phone.first("conversation.item.retrieved"))["item"]["content"][0]["transcript"]
        response = (await phone.first("response.done"))["response"]
        assert response["status_details"]["reason"] == reason
        assert (await phone.first("output_audio_buffer.cleared"))["response_id"] == response["id"]
        assert GREETING.startswith(kept) and len("Welcome") <= len(kept) < len(GREETING) / 2
        frames = len(phone.frames)
        await until(lambda: len(phone.frames) > frames + 25)
        # Counted in frames with sound in them, since a busy machine can leave gaps.
        sounding = sum(np.abs(from_pcm(frame)).max() > AUDIBLE for frame in phone.frames)
        assert 20 * sounding - 60 <= truncated["audio_end_ms"] <= 1000 * phone.heard.seconds + 400
        assert not {"output_audio_buffer.stopped", "error"} & set(phone.kinds)

    on_the_phone(talk)


@pytest.mark.parametrize("codec", ["opus", "PCMU"])
def test_the_agent_hangs_up_once_its_farewell_has_played(sdk, says, codec):
    session = {"type": "realtime", "call": {"hang_up_on_goodbye": True, "farewell": "Thank you for calling."}}

    async def talk(phone):
        await phone.accept(sdk.realtime.calls.create(sdp=await phone.offer(codec), session=session).text)
        phone.channel.send("{")
        assert (await phone.first("error"))["error"]["code"] == "invalid_json"
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Goodbye."}]}
        phone.send("conversation.item.create", item=item)
        phone.send("response.create")
        await until(lambda: phone.connection.connectionState == "closed")
        return phone

    phone = on_the_phone(talk)
    assert {"halfbeat.call_ended", "output_audio_buffer.stopped"} <= set(phone.kinds)
    assert says(phone.heard, "Thank you for calling.")


def test_a_vanished_caller_frees_everything(http, monkeypatch):
    monkeypatch.setattr(aioice.ice, "CONSENT_INTERVAL", 0.2)
    monkeypatch.setattr(aioice.ice, "CONSENT_FAILURES", 2)
    before = set(threading.enumerate())

    def threads():
        return [each for each in set(threading.enumerate()) - before if not each.name.startswith("asyncio")]

    async def talk(phone):
        placed = http.post("calls", content=await phone.offer(), headers=SDP)
        await phone.accept(placed.text)
        assert threads()
        (protocol,) = phone.connection.sctp.transport.transport._connection._protocols
        protocol.transport.sendto = lambda *_: None  # As if its cable were pulled.
        await until(lambda: not threads())
        return placed

    placed = on_the_phone(talk)
    assert_freed(http, placed)

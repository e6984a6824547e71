"""Sessions, turns and audio, over a real socket."""

import numpy as np
import pytest
from realtime_line import FORECAST, PRICE, PRICE_REPLY, WEATHER, audio_of, dial, message, words_of
from test_settings import PAYLOAD
from websockets.exceptions import ConnectionClosedOK

from halfbeat.speech.audio import Audio, from_pcm, to_pcm
from halfbeat.speech.codecs import AudioDecoder, AudioEncoder, AudioFormat
from halfbeat.speech.synthesis.stream import Chunk

TRANSCRIBED = "conversation.item.input_audio_transcription.completed"


def telephone_chunk(pcm):
    (chunk := Chunk(pcm)).sample_rate = 8_000
    return chunk


def test_a_spoken_turn_has_its_events_in_the_order_that_clients_need(line, caller, says):
    line.say(caller(PRICE))
    response = line.next("response.done")["response"]
    kinds = [event["type"] for event in line.events if not event["type"].startswith("halfbeat.")]
    assert kinds[:11] == [
        "session.created",
        "input_audio_buffer.speech_started",
        "input_audio_buffer.speech_stopped",
        "input_audio_buffer.committed",
        "conversation.item.added",
        "conversation.item.done",
        TRANSCRIBED,
        "response.created",
        "response.output_item.added",
        "conversation.item.added",
        "response.content_part.added",
    ]
    assert set(kinds[11:-6]) == {"response.output_audio.delta", "response.output_audio_transcript.delta"}
    assert kinds[-6:] == [
        "response.output_audio.done",
        "response.output_audio_transcript.done",
        "response.content_part.done",
        "response.output_item.done",
        "conversation.item.done",
        "response.done",
    ]
    [heard], [answer] = line.seen(TRANSCRIBED), line.seen("halfbeat.answer")
    assert (heard["transcript"], response["status"]) == (PRICE, "completed")
    assert line.seen("conversation.item.added")[1]["previous_item_id"] == heard["item_id"]
    assert (answer["response_id"], answer["sources"][0]["file"]) == (response["id"], "membership-plans.md")
    assert "voice" in [stage["name"] for stage in line.seen("halfbeat.timeline")[0]["stages"]]
    assert {len(chunk) for chunk in audio_of(line.events)} == {24_000 * 2 // 25}
    assert words_of(response) == PRICE_REPLY
    assert says(Audio(from_pcm(b"".join(audio_of(line.events))), 24_000), PRICE_REPLY)
    assert len({event["event_id"] for event in line.events}) == len(line.events)


def test_a_manual_turn_waits_to_be_asked_for_its_reply(line, caller):
    assert line.detect(None) is None
    line.append(to_pcm(caller("Where can I park?").at(24_000).samples))
    line.send("input_audio_buffer.clear")
    line.next("input_audio_buffer.cleared")
    pcm = to_pcm(caller(PRICE).at(24_000).samples)
    for piece in (pcm[:1001], pcm[1001:]):  # A sample split between two events.
        line.append(piece)
    line.send("input_audio_buffer.commit")
    assert line.next(TRANSCRIBED)["transcript"].lower() == PRICE.lower()
    response = line.respond(output_modalities=["text"], metadata={"ticket": "7"})
    assert words_of(response).startswith("A day pass costs $28")
    assert [event["response"]["metadata"] for event in line.seen("response.created")] == [{"ticket": "7"}]
    assert not audio_of(line.events) and not line.seen("input_audio_buffer.speech_started")


def test_server_vad_ends_a_turn_after_the_silence_that_it_is_given(line, caller):
    line.detect({"type": "server_vad", "silence_duration_ms": 1_500, "create_response": False})
    line.append(bytes(48_000))
    line.say(question := caller(PRICE))
    started, stopped = (line.next(f"input_audio_buffer.speech_{edge}") for edge in ("started", "stopped"))
    assert 600 < started["audio_start_ms"] < 1_200
    assert 1_000 < stopped["audio_end_ms"] - 1_000 * (1 + question.seconds) < 1_700
    line.next(TRANSCRIBED)
    assert line.respond(output_modalities=["text"], metadata={"by": "us"})["metadata"] == {"by": "us"}


def test_semantic_vad_drops_a_fixed_silence_and_answers(line, caller):
    line.detect({"type": "server_vad", "silence_duration_ms": 9_000})
    detection = line.detect({"type": "semantic_vad", "eagerness": "high"})
    assert (detection["eagerness"], "silence_duration_ms" in detection) == ("high", False)
    line.update(output_modalities=["text"])
    line.say(caller(PRICE), 5)
    assert line.next("input_audio_buffer.speech_stopped")["audio_end_ms"] < 7_000
    assert words_of(line.next("response.done")["response"]).startswith("A day pass costs $28")


def test_speaking_over_a_reply_cancels_it(line, caller):
    line.begin_forecast()
    line.say(caller(PRICE))
    line.next("input_audio_buffer.speech_started")
    response = line.next("response.done")["response"]
    assert response["status_details"] == {"type": "cancelled", "reason": "turn_detected"}
    assert response["output"][0]["status"] == "incomplete"
    assert FORECAST.startswith(words_of(response)) and "umbrella" not in words_of(response)
    assert line.next("response.output_audio.delta")["response_id"] != response["id"]


@pytest.mark.parametrize("kind", ["audio/pcmu", "audio/pcma"])
def test_a_telephone_call(line, caller, says, kind):
    telephone = AudioFormat(type=kind)
    session = line.update(audio={"input": {"format": {"type": kind}}, "output": {"format": {"type": kind}}})
    assert session["audio"]["output"]["format"] == {"type": kind}
    pcm = to_pcm(caller(PRICE).at(8_000).samples) + bytes(48_000)
    line.append(AudioEncoder()(telephone_chunk(pcm), telephone))
    assert words_of(line.next("response.done")["response"]).startswith("A day pass costs $28")
    assert {len(chunk) for chunk in audio_of(line.events)} == {8_000 // 25}
    assert says(Audio(AudioDecoder(telephone)(b"".join(audio_of(line.events))), 8_000), PRICE_REPLY)


@pytest.mark.parametrize(
    ("kind", "codes", "samples"),
    [
        ("audio/pcmu", b"\xff\x80\x00\xce", [0, 32_124, -32_124, 988]),
        ("audio/pcma", b"\xd5\xaa\x2a\xfa", [8, 32_256, -32_256, 1_008]),
    ],
)
def test_g711_has_the_standards_values(kind, codes, samples):
    pcm = np.array(samples, "<i2").tobytes()
    assert np.array_equal(AudioDecoder(AudioFormat(type=kind))(codes), from_pcm(pcm))
    assert AudioEncoder()(telephone_chunk(pcm), AudioFormat(type=kind)) == codes


def test_the_voice_payload_takes_effect(line):
    line.checked = False  # The SDK's types know only 24 kHz.
    session = line.update(**PAYLOAD)
    assert (session["model"], session["audio"]["output"]["format"]["rate"]) == (PAYLOAD["model"], 44_100)
    line.update(generation_params={"streaming_chunk_size_ms": 20})
    line.begin_forecast()
    assert {len(chunk) for chunk in audio_of(line.events)} == {44_100 * 2 // 50}


def test_an_update_keeps_what_is_absent_and_resets_what_is_null(line):
    line.update(instructions="Be brief.", tools=[WEATHER], max_output_tokens=40)
    session = line.update(tools=None, tracing="auto", reasoning={"effort": "low"})
    assert (session["instructions"], session["tools"], session["max_output_tokens"]) == ("Be brief.", [], 40)
    assert line.update(**session) == session


def test_the_address_names_the_model(server):
    with dial(server, "?model=gpt-realtime", subprotocols=["realtime", "openai-insecure-api-key.x"]) as line:
        assert (line.session["model"], line.socket.subprotocol) == ("gpt-realtime", "realtime")


def test_a_voice_that_is_not_shipped_gets_the_default(server, tmp_path):
    (file := tmp_path / "voice.safetensors").write_text("This would fail to load.")
    sounds = set()
    for voice in ("default", "marin", str(file), {"id": str(file)}):
        with dial(server) as line:
            line.update(audio={"output": {"voice": voice}}, generation_params={"seed": 1})
            sounds.add(line.begin_forecast()["delta"])
    assert len(sounds) == 1


def test_instructions_reach_the_planner(line):
    line.update(small_talk=True)
    line.update(instructions="You are a pirate named Redbeard. Always say your name.", max_output_tokens=24)
    assert "Redbeard" in words_of(line.write("Hello! Who are you?"))


def test_a_call_greets_prompts_after_silence_and_hangs_up(line):
    call = {"greeting": "Hello.", "silence_prompt": "Anyone?", "silence_prompts": 1, "farewell": "Bye."}
    line.update(call=call, output_modalities=["text"])
    line.next("response.done")
    line.detect({"type": "server_vad", "idle_timeout_ms": 100})
    assert line.next("halfbeat.call_ended")["reason"] == "silence"
    said = [words_of(event["response"]) for event in line.seen("response.done")]
    assert said == ["Hello.", "Anyone?", "Bye."]
    assert len(line.seen("input_audio_buffer.timeout_triggered")) == 2
    with pytest.raises(ConnectionClosedOK):
        line.next("any event")


def test_a_hand_off_carries_the_transcript(line):
    line.update(call={"handoff": "Putting you through."}, output_modalities=["text"])
    line.create(message("I want to speak to a person."))
    line.send("response.create")
    event = line.next("halfbeat.handed_off")
    assert event["reason"] == "asked"
    assert [each["text"] for each in event["transcript"]] == [
        "I want to speak to a person.",
        "Putting you through.",
    ]

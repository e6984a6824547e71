"""Sessions take what OpenAI's types allow, and what they cannot use costs nothing else."""

import pytest
from realtime_line import PRICE, WEATHER, dial, message, words_of
from websockets.exceptions import InvalidStatus


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"colour": "red"}, "session.colour"),
        ({"call": {"greting": "Hello."}}, "session.call.greting"),
        (
            {"audio": {"input": {"turn_detection": {"patience": 3}}}},
            "session.audio.input.turn_detection.patience",
        ),
        (
            {"audio": {"output": {"format": {"type": "audio/pcm", "bits": 8}}}},
            "session.audio.output.format.bits",
        ),
        ({"tools": [WEATHER, {"type": "mcp", "server_label": "files"}]}, "session.tools"),
        ({"tool_choice": {"type": "mcp", "server_label": "files"}}, "session.tool_choice"),
    ],
)
def test_what_is_unknown_gets_an_error_and_the_rest_is_applied(line, fields, param):
    session = line.update(**{"instructions": "Be brief.", "tools": [WEATHER]} | fields)
    assert (session["instructions"], session["tools"]) == ("Be brief.", [WEATHER])
    assert line.next("error")["error"]["param"] == param


def test_a_tool_that_cannot_be_filled_gets_an_error_and_the_others_work(line):
    tree = {"properties": {"left": {"$ref": "#"}}, "required": ["left"]}
    line.update(tools=[{"type": "function", "name": "plant", "parameters": tree}, WEATHER])
    assert "Only a remote model can call plant" in line.next("error")["error"]["message"]
    assert line.write("What is the weather in Oslo?")["output"][-1]["name"] == "get_weather"


def test_the_extremes_of_turn_detection_are_accepted(line):
    asked = {"type": "server_vad", "threshold": 1.0, "prefix_padding_ms": 5_000, "model_version": "default"}
    taken = line.detect(asked | {"idle_timeout_ms": None})
    assert (taken["threshold"], taken["prefix_padding_ms"]) == (1, 2_000)
    assert line.detect({"type": "server_vad", "threshold": 0})["threshold"] == 0


def test_a_part_needs_no_type_and_a_conversation_may_have_any_name(line):
    line.create(message("", content=[{"text": PRICE}]), previous_item_id="")
    assert "$28" in words_of(line.respond(conversation="main", output_modalities=["text"]))


def test_a_transcription_session_never_replies(line, caller):
    assert line.update(type="transcription")["type"] == "transcription"
    for _ in range(2):
        line.say(caller(PRICE))
        assert "day pass" in line.next("conversation.item.input_audio_transcription.completed")["transcript"]
    assert not line.seen("response.created")


def test_a_client_can_do_without_halfbeats_own_events(line):
    line.write(PRICE)
    line.update(halfbeat_events=False)
    line.write(PRICE)
    assert len(line.seen("halfbeat.answer")) == 1


def test_a_call_id_opens_no_new_call(server):
    with pytest.raises(InvalidStatus, match="404"), dial(server, "?call_id=rtc_unknown"):
        pass

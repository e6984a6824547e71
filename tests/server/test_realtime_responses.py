"""Items, responses and function calls, over a real socket."""

import base64
import json

import pytest
from realtime_line import FORECAST, PRICE, WEATHER, dial, message, words_of

from halfbeat.speech.audio import to_pcm

LONDON = "What's the weather in London?"


def test_items_keep_the_clients_ids_and_places(line):
    places = [
        line.create(message("One.", id="a")),
        line.create(message("Two.", "assistant", id="b")),
        line.create(message("Three.", id="c"), previous_item_id="a"),
        line.create(message("Four.", "system", id="d"), previous_item_id="root"),
    ]
    assert [event["previous_item_id"] for event in places] == [None, "a", "a", None]
    assert line.retrieve("b")["content"] == [{"type": "output_text", "text": "Two."}]
    line.send("conversation.item.create", item=message("Again.", id="a"))
    assert line.next("error")["error"]["code"] == "item_create_duplicate_item_id"


def test_a_deleted_item_leaves_history(line):
    line.create(message(PRICE))
    line.create(message("Never mind that. When does the building open on weekdays?", id="unsaid"))
    line.send("conversation.item.delete", item_id="unsaid")
    assert line.next("conversation.item.deleted")["item_id"] == "unsaid"
    assert words_of(line.respond(output_modalities=["text"])).startswith("A day pass costs $28")
    line.send("conversation.item.retrieve", item_id="unsaid")
    assert line.next("error")["error"]["code"] == "item_retrieve_invalid_item_id"


def test_an_item_of_audio_is_transcribed_before_a_response_that_refers_to_it(line, caller):
    audio = base64.b64encode(to_pcm(caller(PRICE).at(24_000).samples)).decode()
    line.create(message("", id="clip", content=[{"type": "input_audio", "audio": audio}]))
    response = line.respond(output_modalities=["text"], input=[{"type": "item_reference", "id": "clip"}])
    assert words_of(response).startswith("A day pass costs $28")
    assert line.retrieve("clip")["content"] == [{"type": "input_audio", "transcript": PRICE}]


def test_an_out_of_band_response_leaves_the_conversation_as_it_was(line):
    line.create(message(PRICE))
    question = message("What time does the building open on weekdays?")
    aside = line.respond(conversation="none", input=[question], output_modalities=["text"])
    assert "7 am" in words_of(aside)
    assert (aside["conversation_id"], len(line.seen("conversation.item.added"))) == (None, 1)
    assert words_of(line.respond(output_modalities=["text"])).startswith("A day pass costs $28")


def test_a_function_is_called_and_its_result_is_told(line):
    line.update(tools=[WEATHER])
    [call] = line.write(LONDON)["output"]
    assert (call["name"], json.loads(call["arguments"])) == ("get_weather", {"city": "London"})
    assert [event["type"] for event in line.events if not event["type"].startswith("halfbeat.")][-8:] == [
        "response.created",
        "response.output_item.added",
        "conversation.item.added",
        "response.function_call_arguments.delta",
        "response.function_call_arguments.done",
        "response.output_item.done",
        "conversation.item.done",
        "response.done",
    ]
    line.create({"type": "function_call_output", "call_id": call["call_id"], "output": "It is raining."})
    assert words_of(line.respond(output_modalities=["text"])) == "It is raining."


def test_a_function_that_opts_in_is_read_back_first(line):
    assert line.update(tools=[WEATHER | {"confirm": True}])["tools"][0]["confirm"]
    [read_back] = (response := line.write(LONDON))["output"]
    assert read_back["type"] == "message" and "London" in words_of(response)
    [call] = line.write("Yes.")["output"]
    assert json.loads(call["arguments"]) == {"city": "London"}


def test_a_responses_options_hold_for_it_alone(line):
    named = {"type": "function", "name": "get_weather"}
    [call] = line.write("I live in Paris.", tools=[WEATHER], tool_choice=named)["output"]
    assert json.loads(call["arguments"]) == {"city": "Paris"}
    session = line.update()
    assert (session["tools"], session["tool_choice"], session["output_modalities"]) == ([], "auto", ["audio"])


def test_tool_choice_none_calls_nothing(line):
    line.update(tools=[WEATHER], tool_choice="none", max_output_tokens=8)
    assert [item["type"] for item in line.write(LONDON)["output"]] == ["message"]


def test_a_second_response_is_refused_until_the_first_is_cancelled(line):
    playing = line.begin_forecast()
    line.send("response.create", event_id="second")
    error = line.next("error")["error"]
    assert (error["code"], error["event_id"]) == ("conversation_already_has_active_response", "second")
    line.send("response.cancel", response_id=playing["response_id"])
    assert line.next("response.done")["response"]["status_details"]["reason"] == "client_cancelled"
    assert "$28" in words_of(line.write(PRICE))


@pytest.mark.parametrize("fields", [{}, {"response_id": "resp_gone"}])
def test_a_needless_cancel_gets_the_error_that_clients_ignore(line, fields):
    line.send("response.cancel", **fields)
    error = line.next("error")["error"]
    assert error["code"] == "response_cancel_not_active"
    assert error["message"].startswith("Cancellation failed")


def test_clearing_the_output_stops_the_reply(line):
    playing = line.begin_forecast()
    line.send("output_audio_buffer.clear")
    assert line.next("output_audio_buffer.cleared")["response_id"] == playing["response_id"]
    assert line.next("response.done")["response"]["status"] == "cancelled"


def truncated(line, item_id, audio_end_ms):
    line.send("conversation.item.truncate", item_id=item_id, content_index=0, audio_end_ms=audio_end_ms)
    assert line.next("conversation.item.truncated")["audio_end_ms"] == audio_end_ms
    return line.retrieve(item_id)["content"][0]["transcript"]


def hear_a_second_of_the_forecast(line):
    item_id = line.begin_forecast()["item_id"]
    for _ in range(30):
        line.next("response.output_audio.delta")
    line.send("response.cancel")
    line.next("response.done")
    return item_id


def test_truncating_keeps_the_words_that_were_played(line):
    item_id = hear_a_second_of_the_forecast(line)
    sent, played = truncated(line, item_id, 3_600_000), truncated(line, item_id, 500)
    assert FORECAST.startswith(sent) and sent.startswith(played)
    assert 0 < len(played) < len(sent) < len(FORECAST)


def test_the_untruncated_address_goes_by_what_was_sent(server):
    with dial(server, "/untruncated") as line:
        assert truncated(line, hear_a_second_of_the_forecast(line), 0).startswith("It is")


def test_a_written_reply_cannot_be_truncated(line):
    item = line.write(PRICE)["output"][0]
    line.send("conversation.item.truncate", item_id=item["id"], audio_end_ms=0)
    assert line.next("error")["error"]["code"] == "item_not_truncatable"
    assert line.retrieve(item["id"]) == item

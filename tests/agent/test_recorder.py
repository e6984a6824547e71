"""Real calls, and what the log keeps of them."""

import io
import json

import pytest
from waiting import eventually

from halfbeat.call import events
from halfbeat.call_log.grouping import QuestionMatcher
from halfbeat.call_log.log import CallLog
from halfbeat.dialogue.options import CallOrigin
from halfbeat.models.interface import Message
from halfbeat.speech.audio import decode_audio
from halfbeat.tools.tool import AgentTool

PRICE = "How much is a day pass?"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


@pytest.fixture
def log(agent, tmp_path, monkeypatch):
    """It has no threads, so records stay in the spool until it is read."""
    settings = agent.settings.updated(
        {"call_log": {"url": f"sqlite:///{tmp_path}/calls.db", "keep_audio": True}}
    )
    monkeypatch.setattr(
        agent, "call_log", log := CallLog(settings, QuestionMatcher(agent.catalog, agent.index.embedder))
    )
    return log


def only_call(log):
    [kept] = log.whole_calls()
    return kept


def test_a_spoken_turn_is_kept_by_the_time_that_it_ends(call, log, says):
    line = call()
    line.say(PRICE)
    line.pause(2_000)
    line.until(events.ReplyTimed)
    line.conversation.cancel()
    line.until(events.ReplyEnded)
    [turn] = (kept := only_call(log))["data"]
    assert (turn["heard"], turn["input"], turn["outcome"]) == (PRICE, "speech", "answered")
    assert turn["sources"][0]["file"].endswith(".md") and turn["confidence"] > 0.85
    assert turn["first_audio_ms"] == line.seen(events.ReplyTimed)[0].first_audio_ms
    assert (turn["audio"], kept["ending"]) == (["heard", "said"], None)
    assert says(decode_audio(io.BytesIO(log.clip(kept["id"], 1, "heard")), "the clip"), PRICE)
    line.conversation.close()
    assert eventually(lambda: only_call(log)["ending"] == "closed")


def test_a_clients_tool_and_its_result_are_one_turn(call, log):
    line = call(tools=[AgentTool("get_weather", "Get the current weather in a city.", CITY)])
    line.write("What's the weather in Oslo?")
    [called] = line.seen(events.ToolCalled)
    result = json.dumps({"sky": "sunny", "paid_with": 4242424242424242})
    line.conversation.add(Message("tool", result, tool_call_id=called.call.id))
    line.respond()
    line.conversation.hang_up()
    line.until(events.CallEnded)
    [turn] = (kept := only_call(log))["data"]
    assert [(each["name"], each["arguments"]) for each in turn["tools"]] == [
        ("get_weather", {"city": "Oslo"})
    ]
    assert "sunny" in turn["tools"][0]["result"] and "sunny" in turn["said"]
    assert "4242" not in json.dumps([turn["tools"], turn["said"]]) and kept["ending"] == "hang_up"


def test_no_part_of_a_card_is_ever_written(call, log):
    line = call(origin=CallOrigin("library", "+15550100123"))
    line.say("My card starts with four zero one two, eight eight eight eight.")
    line.pause(3_000)
    line.until(events.ReplyStarted)
    line.conversation.cancel()
    line.until(events.ReplyEnded)
    for key in "88881881#":
        line.conversation.press(key)
    line.until(events.ReplyStarted)
    line.conversation.hang_up()
    line.until(events.CallEnded)
    records = [log.spool.read(name) for name in log.spool.names()]
    written = {turn["heard"] for record in records for turn in record["turns"]}
    assert {text.rstrip(".") for text in written} == {"My card starts with [masked]", "[masked]"}
    assert "heard" not in [clip["side"] for record in records for clip in record["clips"]]
    assert [turn["input"] for turn in only_call(log)["data"]] == ["speech", "keypad"]


def test_a_message_is_kept_with_the_question_that_led_to_it(call, log):
    line = call(call_log={"url": log.settings.url})
    turns = ["Do you have a sauna?", "Yes please.", "Dana Reyes.", "415 555 0134.", "Please ring me.", "Yes."]
    replies = [line.write(turn) for turn in turns]
    [message] = log.messages()["data"]
    assert (message["name"], message["number"], message["words"]) == ("Dana Reyes", "415 555 0134", turns[4])
    assert [group["question"] for group in log.unanswered()["data"]] == turns[:1]
    line.conversation.hang_up()
    line.until(events.CallEnded)
    assert [(turn["heard"], turn["said"]) for turn in only_call(log)["data"]] == [
        *zip(turns, replies, strict=True)
    ]


def test_a_call_can_be_left_out(call, log):
    call(call_log={"record": False}).write(PRICE)
    assert log.calls()["data"] == []

import threading

import numpy as np
import pytest
from realtime_line import PRICE_REPLY

from halfbeat.call import events
from halfbeat.models.interface import Message

PRICE, HOURS = "How much is a day pass?", "What time does the building open on weekdays?"
RATE = 16_000


@pytest.fixture
def denoised(agent, monkeypatch):
    """Set once the voice has denoised a block."""
    done, block = threading.Event(), agent.voice.denoiser.block
    monkeypatch.setattr(agent.voice.denoiser, "block", lambda *arguments: (block(*arguments), done.set())[0])
    return done


def test_a_spoken_turn_from_first_event_to_last(call):
    (line := call()).say(PRICE)
    line.pause(1_500)
    ended = line.until(events.ReplyEnded)
    assert (ended.ending, ended.text) == ("completed", PRICE_REPLY)
    order = list(
        dict.fromkeys(
            type(event).__name__ for event in line.log if not isinstance(event, events.TranscriptRevised)
        )
    )
    assert " ".join(order) == (
        "SpeechStarted TurnEnded TranscriptCommitted ReplyStarted "
        "Answered ReplyText ReplyAudio ReplyTimed ReplyEnded"
    )
    stages = {stage.name for stage in line.seen(events.ReplyTimed)[0].stages}
    assert stages == {"end of turn", "transcribe", "understand", "retrieve", "rank", "worker", "voice"}


def test_a_reply_is_denoised_in_the_pause_but_held_until_the_turn_ends(call, denoised):
    (line := call(turn_detection={"silence_duration_ms": 2_000})).say(PRICE)
    line.pause(300)
    assert denoised.wait(60)
    line.conversation.cancel()
    assert line.until(events.Refused).code == "response_cancel_not_active"
    assert not line.seen(events.ReplyStarted | events.ReplyAudio | events.TurnEnded)
    line.pause(2_000)
    assert line.until(events.Answered).answer.answer == "$28"


def test_a_speculation_is_dropped_when_the_caller_goes_on(call, denoised):
    (line := call(turn_detection={"silence_duration_ms": 2_000})).say("What time does the building close?")
    line.pause(200)
    assert denoised.wait(60)
    line.say("On Christmas Eve?")
    line.pause(2_500)
    assert "2 pm" in line.until(events.ReplyText).text
    assert len(line.seen(events.ReplyStarted)) == 1


def test_without_speculation_nothing_is_thought_before_the_turn_ends(call):
    line = call(
        turn_detection={"silence_duration_ms": 2_000},
        latency_optimization={"enable_speculative_denoising": False},
    )
    line.say(PRICE)
    line.pause(300)
    while line.until(events.TranscriptRevised).text != PRICE:
        pass
    line.pause(2_000)
    stages = {stage.name: stage for stage in line.until(events.ReplyTimed).stages}
    assert stages["retrieve"].start_ms >= stages["end of turn"].end_ms


def test_speaking_over_the_agent_stops_it_and_is_answered(call):
    (line := call()).synthesise(PRICE)
    line.say(HOURS)
    line.pause(1_500)
    line.until(events.ReplyAudio)
    line.say(PRICE)
    assert line.until(events.ReplyEnded).ending == "interrupted"
    line.log.clear()
    line.pause(1_500)
    assert line.until(events.Answered).answer.answer == "$28"
    assert not line.seen(events.ReplyAudio)


def test_a_reply_cancelled_before_the_transcript_is_in_still_begins_and_ends(call):
    (line := call()).conversation.configure(line.options, detect_turns=False)
    line.say(PRICE)
    line.conversation.commit()
    line.conversation.respond(metadata={"mine": True})
    line.conversation.cancel()
    assert line.until(events.ReplyStarted).metadata == {"mine": True}
    assert line.until(events.ReplyEnded).ending == "cancelled"


def test_noise_starts_no_turn(call):
    (line := call()).conversation.hear(
        np.random.default_rng(0).normal(0, 0.05, 3 * RATE).astype(np.float32), RATE
    )
    line.conversation.cancel()
    assert line.until(events.Event) == line.log[0]
    assert isinstance(line.log[0], events.Refused)


def test_a_stream_that_stops_in_mid_turn_still_gets_its_answer(call, monkeypatch):
    monkeypatch.setattr("halfbeat.call.conversation.STALLED_SECONDS", 0.2)
    (line := call()).say(PRICE)
    assert line.until(events.Answered).answer.answer == "$28"


def test_the_planner_remembers_the_call(call):
    line = call(general_answers=True)
    for text in ("Hello, my dog is called Biscuit.", "What is my dog called?"):
        reply = line.write(text)
    assert "Biscuit" in reply


def test_closing_a_call_ends_its_threads(call):
    before = set(threading.enumerate())
    (line := call()).conversation.add(Message("user", "Tell me a story."))
    line.conversation.respond()
    line.until(events.ReplyAudio)
    line.conversation.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert not set(threading.enumerate()) - before

"""Rows 9 to 17 of what users of voice agents report: murmurs, coughs, echo, pauses and cut replies."""

import numpy as np
import pytest
from background_sounds import NEWS
from realtime_line import PRICE, PRICE_REPLY

from halfbeat.call import events
from halfbeat.lab import sounds
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.models.interface import Message
from halfbeat.speech.audio import Audio, Resampler, from_pcm

RATE = 16_000


def cough():
    rng, time = np.random.default_rng(0), np.arange(RATE // 4) / RATE
    rasp = np.convolve(rng.normal(0, 1, len(time)), np.ones(6) / 6, "same") + np.sin(2 * np.pi * 220 * time)
    return (0.4 * rasp * np.exp(-time * 14)).astype(np.float32)


def start_reply(line):
    line.conversation.add(Message("user", PRICE))
    line.conversation.respond()
    item = line.until(events.ReplyStarted).item
    line.until(events.ReplyAudio)
    return item


def spoken_by_agent(line):
    return [each.text for each in line.conversation.transcript() if each.role == "assistant"]


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_audio_carries_its_own_rate(call, caller, rate):
    (line := call()).conversation.hear(np.pad(caller(PRICE).at(rate).samples, (0, 2 * rate)), rate)
    assert line.until(events.Answered).answer.answer == "$28"


@pytest.mark.parametrize("word", ["Yes.", "Seven."])
def test_a_lone_word_is_a_turn(call, word):
    (line := call()).say(word)
    line.pause(1_500)
    assert line.until(events.ReplyText).text


def test_a_long_turn_loses_no_words(call, caller):
    said = f"{NEWS}. {PRICE}"
    (line := call()).say(said)
    line.pause(1_500)
    line.until(events.ReplyText)
    parts = [each.text for each in line.seen(events.TranscriptCommitted)]
    assert len(parts) > 1 and word_error_rate([(" ".join(parts), said)]) < 0.1


def test_a_distant_voice_gets_no_answer_but_a_caller_who_has_moved_away_does(call, caller):
    line = call()

    def heard(samples):
        line.conversation.hear(np.pad(samples, (0, 2 * RATE)), RATE)
        text = line.until(events.TranscriptCommitted).text
        if text:
            line.until(events.ReplyStarted)
            line.conversation.cancel()
            line.until(events.ReplyEnded)
        return text

    news, hello, price = (caller(text).at(RATE).samples for text in (NEWS, "Are you there?", PRICE))
    assert heard(price)
    assert not heard(sounds.across_a_room(news[: 3 * RATE], np.random.default_rng(0)) / 30)
    assert heard(hello / 12) and heard(price / 12)
    assert len(line.seen(events.ReplyStarted)) == 3


@pytest.mark.parametrize("murmur", ["Okay.", "Yeah, right.", None])
def test_a_murmur_or_a_cough_does_not_end_the_reply(call, murmur):
    (line := call()).synthesise(murmur or PRICE)
    start_reply(line)
    line.say(murmur) if murmur else line.conversation.hear(cough(), RATE)
    line.pause(1_500)
    assert line.until(events.ReplyEnded) == events.ReplyEnded("completed", PRICE_REPLY)
    assert not line.seen(events.SpeechStarted)
    assert len(line.seen(events.ReplyPaused)) == len(line.seen(events.ReplyResumed)) >= bool(murmur)


def test_the_agent_keeps_quiet_in_the_pause_after_a_lead_in(call):
    (line := call()).synthesise("Actually.")
    line.synthesise("When does the building open?")
    start_reply(line)
    line.say("Actually.")
    line.pause(600)
    while line.next(1):  # Time for the word to be transcribed.
        pass
    line.say("When does the building open?")
    line.pause(1_500)
    assert line.until(events.Answered).answer.answer == "7 am"
    assert not line.seen(events.ReplyResumed)


def test_a_cough_just_before_the_reply_does_not_lose_it(call):
    (line := call()).say(PRICE)
    line.pause(200)
    line.conversation.hear(cough(), RATE)
    line.pause(1_500)
    assert line.until(events.ReplyEnded) == events.ReplyEnded("completed", PRICE_REPLY)


@pytest.mark.parametrize(("delay", "gain"), [(0.06, 0.9), (0.3, 0.3)])
def test_the_agent_does_not_answer_its_own_echo(call, delay, gain):
    """Each chunk comes back as it is sent, so the echo keeps the line's own clock."""
    (line := call()).conversation.add(Message("user", PRICE))
    line.conversation.respond()
    chunk = line.until(events.ReplyAudio).chunk
    line.pause(round(delay * 1000))
    resample = Resampler(chunk.sample_rate, RATE)
    while chunk:
        line.conversation.hear(gain * resample(from_pcm(chunk)), RATE)
        while not isinstance(event := line.next(0.1), events.ReplyAudio | events.ReplyEnded):
            if event is None:
                line.pause(40)  # The reply is held, and the microphone runs on.
        chunk = getattr(event, "chunk", None)
    line.pause(1_500)
    line.conversation.cancel()
    assert line.until(events.Refused).code == "response_cancel_not_active"
    assert line.seen(events.ReplyEnded) == [events.ReplyEnded("completed", PRICE_REPLY)]
    assert not line.seen(events.SpeechStarted)


def test_a_pause_in_mid_sentence_is_waited_out(call):
    (line := call()).say("I would like to know the price of a day pass, and")
    line.pause(800)
    line.say("how much is it?")
    line.pause(1_500)
    assert line.until(events.Answered).answer.answer == "$28"
    assert len(line.seen(events.TurnEnded)) == 1


def test_halves_that_became_two_turns_are_joined(call):
    (line := call(turn_detection={"create_response": False})).say("What time does the building close?")
    line.pause(1_500)
    line.until(events.TranscriptCommitted)
    line.say("On Christmas Eve?")
    line.pause(1_500)
    line.until(events.TranscriptCommitted)
    assert "2 pm" in line.respond()


def test_a_last_word_that_comes_just_after_the_turn_ended_is_joined(call):
    (line := call()).synthesise("Saturday.")
    line.say("What time does the building close?")
    line.pause(500)
    line.until(events.TurnEnded)
    line.say("Saturday.")
    line.pause(1_500)
    assert line.until(events.ReplyEnded).ending == "interrupted"
    assert line.until(events.ReplyEnded).text.startswith("On Saturdays it is open from 9 am to 5 pm")


def test_history_keeps_exactly_the_words_that_were_heard(call, agent):
    item = start_reply(line := call(generation_params={"seed": 1}))
    line.until(events.ReplyEnded)
    chunks = [event.chunk for event in line.seen(events.ReplyAudio)]
    audio = Audio(from_pcm(b"".join(chunks)), chunks[0].sample_rate)
    kept = []
    for seconds in (audio.seconds, 0.9 * audio.seconds, 0):
        line.conversation.truncate(item, seconds)
        kept.append(line.until(events.ReplyCut).text)
        assert spoken_by_agent(line) == ([kept[-1]] if seconds else [])
    assert kept[0] == PRICE_REPLY
    heard = agent.transcribe(Audio(audio.samples[: int(0.9 * len(audio.samples))], audio.rate))
    assert kept[1].startswith("A day pass costs $28 and can be bought") and "desk" not in kept[1]
    assert kept[1].replace(",", "").lower() in heard.replace(",", "").lower()


def test_an_interruption_leaves_only_the_heard_words_and_is_answered(call):
    words = (line := call()).synthesise("Wait, what time does the building open on weekdays?")
    start_reply(line)
    while sum(len(each.chunk) / 2 / each.chunk.sample_rate for each in line.seen(events.ReplyAudio)) < 1.6:
        line.until(events.ReplyAudio)
    line.say(words)
    ended = line.until(events.ReplyEnded)
    assert ended.ending == "interrupted" and ended.text.startswith("A day pass") and ended.text != PRICE_REPLY
    line.pause(1_500)
    assert "7 am" in line.until(events.ReplyText).text
    assert spoken_by_agent(line)[0] == ended.text


def test_stop_silences_the_agent_and_gets_no_words(call):
    words = (line := call()).synthesise("Stop talking.")
    start_reply(line)
    line.say(words)
    line.pause(1_500)
    assert line.until(events.ReplyEnded).ending == "interrupted"
    assert line.until(events.ReplyEnded) == events.ReplyEnded("completed", "")

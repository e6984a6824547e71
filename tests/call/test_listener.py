"""The listener alone. Its clock is the audio, and the test decides what each transcript says, and when."""

import numpy as np
import pytest

from halfbeat.call import events
from halfbeat.call.listener import CallerFinished, CallerPaused, CallerResumed, CallerSound, Listener
from halfbeat.dialogue.turn_taking import AgentState, Verdict
from halfbeat.settings import Turns
from halfbeat.speech.audio import Audio
from halfbeat.speech.hearing.whisper import Transcript

RATE, STEP = 16_000, 128
QUESTION = "How much is a day pass?"


class Scene:
    def __init__(self, speech):
        self.speech, self.agent, self.heard, self.now = speech, AgentState(), [], 1_000.0
        self.listener = Listener(self, lambda: self.agent, self.heard.append)
        self.listener.settings = Turns()

    def start(self, turn, work, is_speech):
        turn.latest, self.turn, self.work = work, turn, work

    def hear(self, samples):
        for step in samples.reshape(-1, STEP):
            self.now += STEP / RATE
            self.listener.hear(step, self.now)

    def speak(self):
        self.hear(self.speech)

    def pause(self, ms):
        self.hear(np.zeros(ms * RATE // 1000, np.float32))

    def transcribe(self, text):
        self.listener.transcribed(self.turn, self.work, Transcript(text))

    def of(self, kind):
        return [event for event in self.heard if isinstance(event, kind)]

    def silence_that_ends(self, text):
        self.speak()
        self.pause(waited := 48)
        if text is not None:
            self.transcribe(text)
        while not self.of(events.TurnEnded):
            self.pause(8)
            waited += 8
            assert waited < 5_000
        return waited


@pytest.fixture
def scene(caller):
    """Its speech has no pause, and stops at its loudest, so that the silence starts at a known sample."""
    samples = caller("Now we are all in a yellow room").at(RATE).samples
    steps = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
    return Scene(steps[: RATE // STEP + steps[RATE // STEP :].std(axis=1).argmax() + 1].ravel())


def test_the_silence_that_ends_a_turn_follows_its_words_and_what_the_agent_asked(scene):
    def silence(text, **agent):
        (fresh := Scene(scene.speech)).agent = AgentState(**agent)
        return fresh.silence_that_ends(text)

    assert silence(QUESTION, verdict=Verdict.AWAITED) < silence(QUESTION, verdict=Verdict.MAY_CALL)
    assert silence(QUESTION) < silence("How much is the") <= silence(None) == 1_200
    assert silence("415.", last_reply="Which room?") < silence(
        "415.", last_reply="What is your phone number?"
    )


def test_a_fixed_silence_overrules_the_words(scene):
    scene.listener.settings = Turns(silence_duration_ms=160)
    assert scene.silence_that_ends("How much is the") == 160


def test_a_pause_is_reported_for_speculation_and_taken_back_if_the_caller_goes_on(scene):
    scene.speak()
    last_sound = scene.now
    scene.pause(48)
    scene.transcribe(QUESTION)
    [paused] = scene.of(CallerPaused)
    assert (paused.text, paused.timeline.origin) == (QUESTION, last_sound)
    scene.heard.clear()
    scene.speak()
    assert scene.of(CallerResumed) and not scene.of(events.TurnEnded | events.SpeechStarted)


@pytest.mark.parametrize(("replying", "is_put_off"), [(False, True), (True, False)])
def test_busy_cores_put_off_a_draft_unless_it_may_silence_the_agent(scene, monkeypatch, replying, is_put_off):
    def drafts():
        fresh, count = Scene(scene.speech), 0
        fresh.agent, fresh.work = AgentState(replying=replying), None
        for step in np.tile(scene.speech, 2).reshape(-1, STEP):
            fresh.hear(step)
            if fresh.work and not fresh.work.result:
                count += not fresh.work.final
                fresh.transcribe("")
        return count

    usual = drafts()
    monkeypatch.setattr("halfbeat.call.listener.waiting_jobs", lambda: ["another call's"])
    assert usual and (drafts() < usual) == is_put_off


def test_turns_finish_in_order_whichever_transcript_comes_first(scene):
    scene.silence_that_ends(None)
    first = scene.turn, scene.work
    scene.listener.add_recording("recorded", Audio(scene.speech, RATE))
    scene.transcribe("Second.")
    assert scene.listener.transcribing and not scene.of(CallerFinished)
    scene.listener.transcribed(*first, Transcript("First."))
    finished = [(each.transcript.text, each.detected) for each in scene.of(CallerFinished)]
    assert finished == [("First.", True), ("Second.", False)] and not scene.listener.transcribing


@pytest.mark.parametrize(
    ("said", "text", "interrupts"),
    [
        ("It opens at seven.", "Wait, and on Sundays?", True),
        ("It opens at seven.", "Mm-hm.", False),
        ("It opens at seven.", "Yes.", False),
        ("Shall I go ahead?", "Yes.", True),
        ("It opens at seven.", "It opens at seven.", False),
    ],
)
def test_speech_over_the_agent_holds_the_reply_until_its_words_are_known(scene, said, text, interrupts):
    scene.agent = AgentState(replying=True, said=said, last_reply=said)
    scene.speak()
    scene.pause(48)
    assert scene.of(CallerSound)[-1].may_be_turn and not scene.of(events.SpeechStarted)
    scene.transcribe(text)
    scene.pause(1_200)
    assert bool(scene.of(events.SpeechStarted)) == bool(scene.of(CallerFinished)) == interrupts
    assert not scene.of(CallerSound)[-1].may_be_turn


def test_a_turn_too_long_for_whisper_is_cut_between_words(scene, monkeypatch):
    gap = np.zeros(12 * STEP, np.float32)
    monkeypatch.setattr("halfbeat.call.listener.LONGEST_TURN_MS", 2 * len(scene.speech) * 1000 // RATE)
    scene.hear(np.concatenate([scene.speech, gap]))
    first = scene.turn
    scene.speak()
    scene.pause(48)
    before, after = first.latest.audio.samples, scene.work.audio.samples
    assert len(scene.of(events.TurnEnded)) == 1 and scene.listener.caller_speaking
    assert not before[-STEP:].any() and not after[:STEP].any() and len(after) > len(scene.speech)


def test_a_stalled_stream_ends_the_turn(scene):
    scene.speak()
    scene.listener.stall()
    assert len(scene.of(events.TurnEnded)) == 1


def test_without_detection_only_a_commit_ends_the_turn(scene):
    scene.listener.settings = None
    scene.speak()
    scene.pause(2_000)
    assert not scene.of(events.Event)
    scene.listener.commit()
    assert [ended.detected for ended in scene.of(events.TurnEnded)] == [False]
    assert len(scene.work.audio.samples) == len(scene.speech) + 2 * RATE

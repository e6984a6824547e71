"""The silence that ends a turn, from what Whisper heard of it and what thinking has shown."""

import numpy as np
import pytest

from halfbeat.dialogue.agenda import Agenda, Task
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import DialogueState, HistoryItem, ReplyContext, ReplyNotes
from halfbeat.dialogue.turn_taking import Verdict, silence_needed_ms
from halfbeat.lab.bench.turns.replay import verdict_of
from halfbeat.models.interface import Message
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Turns
from halfbeat.speech.audio import AUDIBLE
from halfbeat.speech.hearing.cadence import Cadence, cadence_of
from halfbeat.speech.hearing.end_of_turn import Pause, shipped_end_of_turn
from halfbeat.speech.hearing.ending import EndingChances
from halfbeat.tools.tool import AgentTool

RATE = 16_000
READ_BACK, PHONE = "That's a call back on Friday. Shall I book it?", "What is the phone number?"


def call_back(phone: str, day: str):
    """Book a call back."""


@pytest.fixture
def wait_after(agent, caller):
    def wait(text, agent_said="", task=None):
        samples = caller(text).at(RATE).samples
        samples = samples[: np.flatnonzero(np.abs(samples) > AUDIBLE)[-1]]
        heard, verdict = agent.ears.transcribe(samples, Job()), None
        if task:
            notes = ReplyNotes(in_full=agent_said, agenda=Agenda((task,)))
            past = DialogueState((HistoryItem("", Message("assistant", agent_said), notes),), heard.text)
            options = SessionOptions(agent.settings, tools=(AgentTool.of(call_back),))
            verdict = verdict_of(agent._policy, ReplyContext(past, options))
        pause = Pause(heard.text, heard.ending, cadence_of(samples), 1000 * len(samples) // RATE, agent_said)
        return silence_needed_ms(shipped_end_of_turn().log_odds(pause), Turns(), verdict)

    return wait


@pytest.mark.parametrize(
    "text", ["How much is a day pass?", "Okay, tell me the wifi password.", "Thanks, bye."]
)
def test_a_whole_turn_is_answered_soon(wait_after, text):
    assert wait_after(text) <= 400


@pytest.mark.parametrize("text", ["I called yesterday, but", "So, where is,", "I'd like a table for,"])
def test_a_turn_that_trails_off_is_waited_out(wait_after, text):
    assert wait_after(text) >= 800


@pytest.mark.parametrize(
    "text", ["How much is the?", "I'd like to book a table, um.", "When does it open, and?"]
)
def test_whispers_punctuation_does_not_end_a_turn_that_trails_off(text):
    pause = Pause(text, EndingChances(0.5, 0.5, 0, 0, 0, 1), Cadence(0.3, 0.2), 1_000)
    assert silence_needed_ms(shipped_end_of_turn().log_odds(pause), Turns()) >= 1_000


def test_a_yes_to_a_read_back_is_answered_at_once(wait_after):
    task = Task("call_back", awaits="yes").given_also({"phone": "4155550134", "day": "Friday"}, "said")
    assert wait_after("Yes.", READ_BACK, task) <= 300


def test_a_whole_phone_number_is_answered_at_once_and_half_of_one_is_waited_out(wait_after):
    task = Task("call_back", awaits="argument", asked="phone")
    assert wait_after("4 1 5, 6 2 8, 9 1 3 4.", PHONE, task) <= 300
    assert wait_after("4 1 5, 6 2 8,", PHONE, task) >= 800


@pytest.mark.parametrize("text", ["", "...", "¿Cuánto cuesta?", "多少钱", "word " * 500])
def test_any_transcript_has_odds_even_without_whispers_chances(text):
    assert abs(shipped_end_of_turn().log_odds(Pause(text, None, Cadence(), 0))) < 10


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(RATE), np.ones(7)])
def test_any_sound_has_a_cadence(samples):
    assert np.isfinite(cadence_of(samples.astype(np.float32))).all()


def test_eagerness_scales_the_wait():
    low, medium, high = (silence_needed_ms(0, Turns(eagerness=each)) for each in ("low", "medium", "high"))
    assert (low, medium, high) == (2 * medium, silence_needed_ms(0, Turns()), 0.75 * medium)


def test_thinking_that_is_not_done_ends_a_turn_no_sooner_than_any_verdict():
    waits = {verdict: silence_needed_ms(0, Turns(), verdict) for verdict in (None, *Verdict)}
    assert waits[Verdict.AWAITED] < waits[None] < waits[Verdict.MAY_CALL] == max(waits.values())


def test_a_tool_is_never_called_after_the_shortest_wait():
    waits = [silence_needed_ms(9, Turns(), verdict) for verdict in (None, Verdict.CALLED, Verdict.MAY_CALL)]
    assert waits == [200, 400, 400]

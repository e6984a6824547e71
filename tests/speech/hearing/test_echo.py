import numpy as np
import pytest

from halfbeat import speak
from halfbeat.speech.audio import AUDIBLE
from halfbeat.speech.hearing.echo import EchoGuard
from halfbeat.speech.hearing.pauses import STEP
from halfbeat.speech.hearing.vad import RATE


def finds(guard, played, heard):
    guard.played(played)
    found = 0
    for number, step in enumerate(heard[: len(heard) // STEP * STEP].reshape(-1, STEP)):
        guard.hear(step)
        found += number % 4 == 0 and step.std() > AUDIBLE and guard.finds_echo()
    return found


@pytest.fixture(scope="module")
def reply():
    return speak("The showers are in the basement.", seed=1).audio().at(RATE).samples[: 2 * RATE]


@pytest.mark.parametrize("words", ["Wait, hold on.", "Yes, please.", "Can you repeat that?"])
def test_a_caller_who_starts_with_the_agent_is_no_echo(reply, caller, words):
    said = caller(words).at(RATE).samples[: RATE // 2]
    for length in (RATE // 25, RATE // 8, RATE):
        assert not any(finds(EchoGuard(), reply[:length], np.pad(said, (late, 0))) for late in (0, 300, 900))


def test_an_echo_that_has_gone_stops_masking_the_caller(reply):
    def lets_a_whisper_through():
        guard.played(reply[:RATE])
        whisper = np.random.default_rng(0).normal(0, 0.015, (RATE // STEP, STEP)).astype(np.float32)
        return np.array([guard.hear(step) for step in whisper]).all()

    guard = EchoGuard()
    assert finds(guard, reply[:RATE], np.pad(reply[:RATE], (800, 0)))
    assert not lets_a_whisper_through()
    for _ in range(4):
        finds(guard, reply, np.zeros_like(reply))
    assert lets_a_whisper_through()

from functools import cache
from itertools import permutations

import numpy as np
import pytest

from halfbeat.lab.bench.context import at_level, having_heard, step_between, voiced_values
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.lab.prosody import Prosody
from halfbeat.settings import Generation
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis.caller import RATE, CallerProfile
from halfbeat.speech.synthesis.context import USUAL_LEVEL_DB, SpeakingStyle, VoiceContext
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import Voice

QUESTION = "I would like to know when the museum opens tomorrow, and whether my children need tickets."
REPLY = "The museum opens early in the morning."
CLAUSES = [
    "We have a table by the window,",
    "and the kitchen is open all evening,",
    "so you can come when you like,",
    "but please call if you are running late,",
    "because we only hold it for a while.",
]
voice_named = cache(Voice)


@pytest.fixture(params=["ljspeech", "john"])
def voice(request):
    return voice_named(request.param)


@cache
def question(speed=1.0, gain=0):
    said = Speech.of(voice_named("john"), QUESTION, Generation(speed=speed, seed=1)).audio()
    return at_level(said, USUAL_LEVEL_DB + gain)


def said(voice, context=None, text=REPLY, seed=1, **settings):
    return Speech(voice, [text], Generation(seed=seed, **settings), context=context)


def test_the_reply_takes_on_the_callers_pace(voice):
    def seconds(context):  # Of several readings, since one is rounded to whole chunks.
        return sum(said(voice, context, seed=seed).audio().seconds for seed in (1, 2, 3))

    slow, fast = (seconds(having_heard(voice, question(speed))) for speed in (0.7, 1.5))
    assert slow > seconds(None) > fast
    assert 1.1 < slow / fast < 1.4


def test_the_reply_takes_on_the_callers_loudness_and_stays_clear(agent, voice):
    quiet, loud = (said(voice, having_heard(voice, question(gain=gain))).audio() for gain in (-12, 12))
    semitones, decibels = np.median(voiced_values(loud), 0) - np.median(voiced_values(quiet), 0)
    assert 3 < decibels < 8
    assert abs(semitones) < 1.5
    assert word_error_rate((agent.transcribe(reply), REPLY) for reply in (quiet, loud)) == 0


def test_following_can_be_turned_off(voice):
    context = having_heard(voice, question(1.5, 12))
    alone = b"".join(said(voice))
    assert b"".join(said(voice, context, follow_caller=False)) == alone != b"".join(said(voice, context))


def test_no_caller_takes_the_voice_past_its_limits():
    assert SpeakingStyle.following(CallerProfile(60, 30, 0)) == pytest.approx((1.15, 3))
    assert SpeakingStyle.following(CallerProfile(60, 0, -90)) == pytest.approx((0.85, -3))
    assert SpeakingStyle.following(CallerProfile(0.3, 30, 0)) == pytest.approx((1, 0.45), abs=0.03)


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 0.5])
def test_silence_and_broken_samples_leave_the_voice_alone(agent, value):
    context = VoiceContext(agent.voice)
    context.hear(np.zeros(0, np.float32))
    context.hear(np.full(3 * RATE, value, np.float32))
    assert context.style == pytest.approx((1, 0), abs=0.1)


def test_steady_noise_is_not_taken_for_a_slow_caller(agent):
    context = VoiceContext(agent.voice)
    context.hear(np.random.default_rng(0).normal(0, 0.02, 10 * RATE).astype(np.float32))
    assert context.caller.heard.seconds < 0.3


def test_how_the_audio_is_cut_up_does_not_matter(agent):
    samples, whole, pieces = question().at(RATE).samples, VoiceContext(agent.voice), VoiceContext(agent.voice)
    whole.hear(samples)
    for piece in np.array_split(samples, 313):
        pieces.hear(piece)
    assert whole.caller.heard == pieces.caller.heard != CallerProfile()


def test_a_caller_has_the_same_pace_over_a_telephone_and_at_any_level(agent):
    heard = [question(), question().at(8_000), question(gain=-15)]
    paces = [having_heard(agent.voice, audio).style.pace for audio in heard]
    assert max(paces) - min(paces) < 0.02


def test_joined_clauses_meet_at_a_smaller_step(voice):
    steps = []
    for seed, (first, second) in enumerate(permutations(CLAUSES, 2)):
        context = VoiceContext(voice)
        before = (speech := said(voice, context, first, seed)).audio()
        context.spoke(speech)
        steps.append(
            [step_between(before, said(voice, c, second, seed + 1).audio()) for c in (context, None)]
        )
    with_join, without = np.abs(steps).mean(0)
    assert (with_join < 0.85 * without).all()


def test_speech_that_was_never_said_leaves_no_trace(voice):
    context = VoiceContext(voice)
    said(voice, context, CLAUSES[0]).audio()
    assert b"".join(said(voice, context)) == b"".join(said(voice))


def test_another_voices_latents_are_not_joined():
    john, context = voice_named("john"), VoiceContext(voice_named("ljspeech"))
    (speech := said(context.voice, context)).audio()
    context.spoke(speech)
    assert b"".join(said(john, context)) == b"".join(said(john))


def test_pitch_and_level_are_measured_in_a_known_tone():
    tone = 0.1 * np.sqrt(2) * np.sin(2 * np.pi * 200 * np.arange(RATE) / RATE)
    prosody = Prosody.of(Audio(np.pad(tone, (0, RATE)).astype(np.float32), RATE), 160)
    assert prosody.voiced[5:95].all()
    assert not prosody.voiced[105:].any()
    np.testing.assert_allclose(prosody.values[5:95], [[12, -20]] * 90, atol=0.2)

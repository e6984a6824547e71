"""What users of other small voices report: lost words, misread numbers, clicks and pops."""

from functools import cache
from unittest import mock

import numpy as np
import pytest

from halfbeat import Agent, speak
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.runtime import scheduler
from halfbeat.runtime.graphs import Graph
from halfbeat.settings import Generation
from halfbeat.speech.audio import Audio, Resampler, to_pcm
from halfbeat.speech.synthesis.high_band import BandExtender
from halfbeat.speech.synthesis.stream import Speech

each_voice = pytest.mark.parametrize("voice", ["ljspeech", "john"])
SEEDS = (1, 2, 3)
STOCK_PHRASES = "How can I help?", "Is there anything else?", "Shall I go ahead?"


@cache
def said(text, voice="default", seed=1, **settings):
    return speak(text, voice=voice, seed=seed, **settings).audio()


def heard(agent, text, seed=1, **settings):
    """With quiet around it, as on a call."""
    audio = said(text, seed=seed, **settings)
    return agent.transcribe(Audio(np.pad(audio.samples, audio.rate // 5), audio.rate))


def test_the_first_word_is_whole(agent):
    texts = [
        "Eight people are waiting.",
        "Please hold the line.",
        "Six tables are free.",
        "Take the next train.",
    ]
    firsts = [(heard(agent, t, seed).split()[0], t.split()[0]) for t in texts for seed in SEEDS]
    assert word_error_rate(firsts) <= 1 / 12


def test_replies_of_one_or_two_words_are_understood(agent):
    texts = ["Yes.", "No.", "Sorry.", "Okay.", "Thank you.", "Of course.", "Not yet.", "One moment."]
    pairs = [(heard(agent, text, seed), text) for text in texts for seed in SEEDS]
    assert sum(word_error_rate([pair]) > 0 for pair in pairs) <= len(pairs) / 6  # As Piper itself does.


@each_voice
def test_no_clip_opens_or_closes_with_a_click(voice):
    for text in ("Take the next train.", "Okay.", "Please hold the line."):
        for seed in SEEDS:
            samples = said(text, voice, seed).samples
            assert (np.abs(samples[:88]) <= np.linspace(0, np.abs(samples).max(), 88)).all()  # 4 ms.
            assert not samples[-44:].any()


@pytest.fixture(scope="module")
def in_fp32():
    """A voice and a listener without int8, whose rounding differs between processors."""
    linear = Graph.linear
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Graph, "linear", lambda graph, x, weight, bias=None, scaling=None: linear(graph, x, weight, bias)
        )
        patch.setattr(scheduler, "weight_limit", lambda: 0)  # It keeps these graphs apart in the cache.
        agent = Agent(None)
        agent.transcribe(agent.speak("Hello.").audio())
    return agent


@pytest.mark.parametrize("steps", [2, 6, 16])
@pytest.mark.parametrize("text", STOCK_PHRASES)
@pytest.mark.parametrize("seed", SEEDS)
def test_stock_phrases_are_heard_word_for_word_in_fp32(in_fp32, text, steps, seed):
    audio = Speech.of(in_fp32.voice, text, Generation(denoising_steps=steps, seed=seed)).audio()
    words = in_fp32.transcribe(Audio(np.pad(audio.samples, audio.rate // 5), audio.rate))
    if (text, seed, words) == ("How can I help?", 1, "How do I help?"):
        pytest.xfail('A known fault: this clip\'s "can" is heard as "do".')
    assert words == text


@pytest.mark.parametrize("steps", [2, 6, 16])
def test_stock_phrases_lose_no_word(agent, steps):
    pairs = [(text, heard(agent, text, seed, steps=steps)) for text in STOCK_PHRASES for seed in SEEDS]
    # At two steps a clip may be slurred, and which one depends on the processor's rounding.
    assert sum(len(ours.split()) < len(text.split()) for text, ours in pairs) <= (steps == 2)


@pytest.mark.parametrize(
    ("text", "figure"),
    [
        ("That will be $12.99.", "12.99"),
        ("10:45 is the next train.", "45"),
        ("We sold 1,250 tickets.", "250"),
    ],
)
def test_numbers_money_and_times_come_back_as_written(agent, text, figure):
    words = heard(agent, text)
    assert [c for c in words if c.isdigit()] == [c for c in text if c.isdigit()]
    assert figure in words


@each_voice
@pytest.mark.parametrize("rate", [8_000, 24_000, 44_100])
def test_chunks_at_any_rate_join_into_the_whole_clip(voice, rate):
    text = "Please hold the line. Six tables are free."
    chunks = np.concatenate([chunk.samples for chunk in speak(text, voice=voice, seed=1, sample_rate=rate)])
    whole = said(text, voice).at(rate).samples
    if rate > 24_000:
        with mock.patch("halfbeat.speech.synthesis.stream.to_pcm", side_effect=to_pcm) as rounded:
            speak(text, voice=voice, seed=1).audio()
        # Not from 16 bits, whose rounding would change the band in the quietest moments.
        whole = BandExtender(rate)(
            np.concatenate([call.args[0] for call in rounded.call_args_list]), last=True
        )
    size = min(len(chunks), len(whole))
    np.testing.assert_allclose(chunks[:size], whole[:size], atol=2e-4)


@pytest.mark.parametrize(("rate", "wanted"), [(8_000, 16_000), (16_000, 48_000), (44_100, 16_000)])
def test_a_caller_resampled_in_20_ms_pieces_does_not_tick(rate, wanted):
    audio, resample = said("Please hold the line.").at(rate), Resampler(rate, wanted)
    *pieces, last = np.split(audio.samples, range(rate // 50, len(audio.samples), rate // 50))
    joined = np.concatenate([*map(resample, pieces), resample(last, last=True)])
    np.testing.assert_allclose(joined, audio.at(wanted).samples, atol=1e-5)

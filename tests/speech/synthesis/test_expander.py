import numpy as np
import pytest

from halfbeat.settings import Generation
from halfbeat.speech.synthesis.expander import Expander
from halfbeat.speech.synthesis.stream import Speech

RATE = 22_050
PART = RATE // 10


def tones(*decibels):
    levels = np.repeat(10 ** (np.array(decibels) / 20), PART)
    return (levels * np.sin(2 * np.pi * 100 * np.arange(len(levels)) / RATE)).astype(np.float32)


@pytest.mark.parametrize("loudest", [-6, -30])
def test_only_what_is_far_below_the_speech_is_turned_down(loudest):
    samples = tones(*(loudest + np.array([0, -30, -38, -70])))
    before, after = (x.reshape(-1, PART)[:, PART // 2 :].std(1) for x in (samples, Expander(RATE)(samples)))
    np.testing.assert_allclose(20 * np.log10(after / before), [0, 0, -6, -15], atol=0.1)


def test_a_soft_opening_and_a_word_after_a_pause_start_whole():
    samples = tones(-50, -6, -70, -16)
    expanded = Expander(RATE)(samples)
    for part in (slice(1, 2 * PART), slice(3 * PART + RATE // 500, None)):
        np.testing.assert_allclose(expanded[part], samples[part], atol=1e-6)


def test_blocks_of_any_size_give_the_same_samples_at_once():
    samples, expand = tones(-np.inf, -6, -45, -np.inf, -20), Expander(RATE)
    blocks = np.split(samples, [0, 3, 3, 2_500, 2_600, 7_000])
    expanded = [expand(block) for block in blocks]
    assert list(map(len, expanded)) == list(map(len, blocks))
    np.testing.assert_allclose(np.concatenate(expanded), Expander(RATE)(samples), atol=1e-6)


def test_the_voices_pauses_are_quieter_and_its_words_are_not(agent, monkeypatch):
    def levels():
        speech = Speech.of(agent.voice, "Keep the box, in case it comes back.", Generation(seed=1))
        samples = speech.audio().samples[: -RATE // 5]
        frames = samples[: len(samples) // 256 * 256].reshape(-1, 256)
        return 20 * np.log10(np.percentile(frames.std(1), [1, 50, 95]))

    expanded = levels()
    monkeypatch.setattr("halfbeat.speech.synthesis.expander.DEEPEST_DB", 0)
    pauses, *words = expanded - levels()
    assert pauses < -8
    assert words == pytest.approx([0, 0], abs=0.1)

from functools import cache

import numpy as np
import pytest
from spectra import share_above_db

from halfbeat import InputError, speak
from halfbeat.lab.bench.band import bench_band, high_spectrum, log_spectral_distance
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.lab.full_band import recordings
from halfbeat.lab.training.voice_band import train_band
from halfbeat.speech.audio import Audio, Resampler
from halfbeat.speech.synthesis.high_band import SHIPPED_BAND, BandExtender, to_listeners_rate

each_voice = pytest.mark.parametrize("voice", ["ljspeech", "john"])
TEXT = "Six seats. No more room."


@cache
def said(voice="ljspeech", rate=None):
    speech = speak(TEXT, voice=voice, seed=1, sample_rate=rate)
    return speech.audio(), {word.text: word for word in speech.words}


def peak_db(audio, start, end):
    """Of the band, as the level of a white noise."""
    power = high_spectrum(audio.samples[int(start * audio.rate) : int(end * audio.rate)])
    return 10 * np.log10(power.mean(axis=1).max() + 1e-20)


@pytest.mark.parametrize("rate", [32_000, 44_100, 48_000])
def test_any_pieces_give_the_whole_and_no_later_than_resampling(rate):
    samples, extend = said()[0].samples, BandExtender(rate)
    cuts = np.sort([0, 1, 1, 63, 64, 128, *np.random.default_rng(0).integers(len(samples), size=60)])
    *pieces, last = np.split(samples, cuts)
    made = [extend(piece) for piece in pieces]
    assert (cuts / 22_050 - np.cumsum(list(map(len, made))) / rate).max() < 0.002
    joined = np.concatenate([*made, extend(last, last=True)])
    np.testing.assert_allclose(joined, BandExtender(rate)(samples, last=True), atol=1e-5)
    assert len(joined) == pytest.approx(len(samples) * rate / 22_050, abs=2)


@each_voice
def test_the_band_follows_the_consonants_and_is_silent_in_pauses(voice):
    audio, words = said(voice, 44_100)
    hissed = peak_db(audio, 0, words["seats"].end)
    assert hissed > -45
    assert peak_db(audio, words["No"].start, words["room"].end) < hissed - 15
    assert peak_db(audio, words["No"].start - 0.12, words["No"].start - 0.05) < -95


def test_a_quiet_hiss_and_silence_get_no_band():
    hiss = np.random.default_rng(0).normal(0, 2e-4, 22_050).astype(np.float32)
    added = BandExtender()(hiss, last=True) - Audio(hiss, 22_050).at(44_100).samples
    assert added.std() < 2**-16
    assert not BandExtender()(0 * hiss, last=True).any()


@each_voice
def test_the_speech_below_the_band_is_untouched_and_still_understood(agent, voice):
    audio, plain = said(voice, 44_100)[0], said(voice)[0].at(44_100)
    assert share_above_db(Audio(audio.samples - plain.samples, 44_100), 9_800) > -0.05
    assert share_above_db(audio, 14_000) > -40 > -60 > share_above_db(plain, 14_000)
    assert word_error_rate([(agent.transcribe(audio), TEXT)]) == 0


@pytest.mark.parametrize(("voice_rate", "rate"), [(22_050, 8_000), (22_050, 24_000), (16_000, 48_000)])
def test_low_rates_and_narrower_voices_are_only_resampled(voice_rate, rate):
    assert isinstance(to_listeners_rate(voice_rate, rate), Resampler)


def test_the_distance_counts_only_what_is_above_the_floor():
    real = np.full((3, 4), 1e-6)
    assert log_spectral_distance(real / 10, real, -80) == pytest.approx(10)
    assert log_spectral_distance(real * 0, real, -80) == pytest.approx(20)


def test_the_recipe_learns_the_band_of_the_first_speaker(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, 44_100)
    duller = np.fft.irfft(np.fft.rfft(noise) * np.where(np.arange(22_051) > 11_025, 10**-0.5, 1))
    speakers = [[Audio(each.astype(np.float32), 44_100)] for each in (duller, noise)]
    train_band(speakers, out := tmp_path / "band.safetensors", steps=60)
    made = BandExtender(file=out)(speakers[0][0].at(22_050).samples, last=True)
    assert share_above_db(Audio(made, 44_100), 14_000) == pytest.approx(
        share_above_db(speakers[0][0], 14_000), abs=3
    )


def test_missing_recordings_are_named(tmp_path):
    with pytest.raises(InputError, match=r"tune has no recordings"):
        recordings(tmp_path, "vctk/tune")


def test_the_band_is_near_that_of_people(data):
    if not (data / "full-band").is_dir():
        pytest.skip("the data folder has no full-band/")
    report = bench_band(data, "tune", SHIPPED_BAND, "default", count=1)
    plain, extended = (row["lsd_db"] for row in report["distance"][:2])
    assert extended < plain / 2

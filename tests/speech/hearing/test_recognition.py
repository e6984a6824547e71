import io
import wave

import numpy as np
import pytest
from background_sounds import NEWS, knocks, tune

from halfbeat import InputError
from halfbeat.dialogue.decision import LEAST_CONFIDENCE
from halfbeat.lab import sounds
from halfbeat.lab.bench.measures import end_of_speech, word_error_rate
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import FORMATS, Audio, Resampler, decode_audio, read_audio, to_pcm
from halfbeat.speech.hearing import whisper

QUESTION = "How much is a day pass?"


def wav(pcm, rate=16_000, channels=1):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_written_and_heard(agent, caller, tmp_path, name):
    caller(QUESTION).save(file := tmp_path / f"question.{name.upper()}")
    assert agent.transcribe(file).lower() == QUESTION.lower()


@pytest.mark.parametrize(("rate", "gain"), [(8_000, 1), (44_100, 0.05)])
def test_stereo_on_one_side_at_any_rate_and_level(agent, caller, rate, gain):
    samples = caller(QUESTION).at(rate).samples * gain
    file = io.BytesIO(wav(to_pcm(np.stack([0 * samples, samples], axis=1).ravel()), rate, channels=2))
    assert agent.transcribe(decode_audio(file, "stereo.wav")).lower() == QUESTION.lower()


@pytest.mark.parametrize("right", [1, -1, -0.8])
def test_stereo_keeps_its_level_with_one_channel_inverted(right):
    left = np.sin(np.arange(16_000, dtype=np.float32) / 5) / 2
    file = io.BytesIO(wav(to_pcm(np.stack([left, right * left], axis=1).ravel()), channels=2))
    np.testing.assert_allclose(decode_audio(file, "stereo.wav").samples, left, atol=0.051)


def test_a_recording_longer_than_the_window_is_heard_whole(agent, caller):
    texts = [
        f"The {thing} is on the table." for thing in ("book", "water", "money", "picture", "letter", "phone")
    ]
    silence = np.zeros(5 * 16_000, np.float32)
    audio = Audio(
        np.concatenate([part for text in texts for part in (caller(text).at(16_000).samples, silence)]),
        16_000,
    )
    assert audio.seconds > 35
    assert word_error_rate([(agent.transcribe(audio), " ".join(texts))]) < 0.06


def test_a_right_or_wrong_draft_gives_the_same_transcript(agent, caller):
    samples = caller(QUESTION).at(16_000).samples
    plain = agent.ears.transcribe(samples, Job())
    tokens = list(plain.tokens)
    for draft in (tokens, tokens[:3], [*tokens[:2], 1000, *tokens[3:]], tokens * 2, [1000] * 5):
        assert agent.ears.transcribe(samples, Job(), draft).text == plain.text == QUESTION


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"These are words, not sound.", "damaged or is not audio"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.wav\n", "damaged or is not audio"),
        (wav(b"")[:20], "damaged or is not audio"),
        (wav(b""), "holds no samples"),
        (wav(bytes(64_000)), "no speech"),
        (wav(to_pcm(np.random.default_rng(0).normal(0, 0.05, 32_000))), "no speech"),
    ],
    ids=["empty", "text", "playlist", "cut header", "no samples", "silence", "noise"],
)
def test_bad_audio_is_explained(agent, tmp_path, content, message):
    (file := tmp_path / "question.wav").write_bytes(content)
    with pytest.raises(InputError, match=message):
        agent.transcribe(file)


def test_a_title_that_is_not_utf_8_does_no_harm():
    title = b"LIST\x10\0\0\0INFOINAM\4\0\0\0" + "Zoë\0".encode("cp1252")
    file = io.BytesIO(wav(bytes(3_200)).replace(b"data", title + b"data"))
    assert decode_audio(file, "zoe.wav").seconds == 0.1


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.wav: No such file"):
        read_audio(tmp_path / "gone.wav")


def test_resampling_in_pieces_equals_resampling_at_once():
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.1, 20_000).astype(np.float32)
    *pieces, last = np.split(samples, np.sort(rng.integers(0, len(samples), 30)))
    resample = Resampler(24_000, 16_000)
    joined = np.concatenate([*map(resample, pieces), resample(last, last=True)])
    np.testing.assert_allclose(joined, Resampler(24_000, 16_000)(samples, last=True), atol=1e-5)


@pytest.mark.parametrize(("said", "times"), [("seven three one five", 4), ("four two four two", 3)])
def test_real_repeats_are_no_loop_and_are_counted(agent, caller, said, times):
    heard = agent.transcribe(caller(f"My number is {f'{said}, ' * times}and it runs out in March."))
    assert heard.count("7315" if "seven" in said else "4242") == times and heard.endswith("March.")


@pytest.mark.parametrize("said", ["Three.", "No thanks.", "How many guests can I bring?"])
def test_a_clip_that_stops_at_its_last_word_is_heard_once_in_one_short_window(
    agent, caller, monkeypatch, said
):
    audio, windows, spectrogram = caller(said).at(16_000), [], whisper.power_spectrogram
    monkeypatch.setattr(
        whisper, "power_spectrogram", lambda *given: windows.append(given[1]) or spectrogram(*given)
    )
    samples = np.pad(audio.samples[: int((end_of_speech(audio) + 0.04) * 16_000)], (4_000, 0))
    heard = agent.ears.transcribe(samples, Job(), expected=["Parking", "Handlebar"])
    assert word_error_rate([(heard.text, said)]) == 0 and len(windows) == 1 and windows[0] < 4


def test_words_to_expect_do_not_replace_what_was_said(agent, caller):
    samples = caller(NEWS).at(16_000).samples[: 27 * 16_000]
    plain = agent.ears.transcribe(samples, Job())
    heard = agent.ears.transcribe(samples, Job(), plain.tokens, ["Saddle", "Handlebar", "Parking"])
    assert word_error_rate([(heard.text, plain.text)]) < 0.1 and len(plain.text.split()) > 50


@pytest.mark.parametrize("expected", [[], ["Parking", "Handlebar"]])
@pytest.mark.parametrize("sound", [tune, knocks])
def test_music_and_a_door_have_no_words(agent, sound, expected):
    assert agent.ears.transcribe(sound(), Job(), expected=expected).text == ""


def test_confidence_falls_when_speech_is_drowned(agent, caller):
    samples, rng = caller(QUESTION).at(16_000).samples, np.random.default_rng(0)
    drowned = sounds.with_noise(samples, caller(NEWS).at(16_000).samples[::-1], -3, rng) / 2
    clear, unclear = (agent.ears.transcribe(each, Job()) for each in (samples, drowned))
    assert clear.confidence > 0.8 and unclear.confidence < LEAST_CONFIDENCE

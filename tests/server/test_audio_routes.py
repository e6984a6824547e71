import base64
import io
import json
import urllib.request

import numpy as np
import openai
import pytest
from openai.types.audio import TranscriptionVerbose
from spectra import share_above_db

from halfbeat.runtime import hub
from halfbeat.speech.audio import Audio, decode_audio, from_pcm

TEXT = "Your order is ready."
SPEECH = {
    "model": "gpt-4o-mini-tts",
    "voice": "alloy",
    "input": TEXT,
    "extra_body": {"generation_params": {"seed": 1}},
}


def test_health(server):
    with urllib.request.urlopen(f"http://{server.address}/healthz") as response:
        assert json.load(response) == {"status": "ok"}


@pytest.mark.parametrize("name", ["mp3", "opus", "aac", "flac", "wav"])
def test_speech_comes_back_through_transcriptions(client, name):
    encoded = client.audio.speech.create(**SPEECH, response_format=name).content
    assert client.audio.transcriptions.create(model="whisper-1", file=(f"order.{name}", encoded)).text == TEXT


def test_a_request_can_name_a_shipped_voice_and_never_a_file(client):
    file = str(hub.SHIPPED_WEIGHTS / "voice-john.safetensors")
    default, john, by_file = (
        client.audio.speech.create(**SPEECH | {"voice": name}, response_format="pcm").content
        for name in ("alloy", "john", file)
    )
    assert by_file == default != john


def test_pcm_streams_at_24_khz_plain_or_as_events(client):
    with client.audio.speech.with_streaming_response.create(**SPEECH, response_format="pcm") as response:
        assert response.headers["transfer-encoding"] == "chunked"
        pcm = response.read()
    wav = decode_audio(io.BytesIO(client.audio.speech.create(**SPEECH, response_format="wav").content), "wav")
    assert (wav.rate, wav.samples.tolist()) == (24_000, from_pcm(pcm).tolist())
    lines = client.audio.speech.create(**SPEECH, response_format="pcm", stream_format="sse").text.split(
        "\n\n"
    )
    *deltas, done = (json.loads(line.removeprefix("data: ")) for line in lines if line)
    assert (b"".join(base64.b64decode(delta["audio"]) for delta in deltas), done["type"]) == (
        pcm,
        "speech.audio.done",
    )


def test_speech_at_44_khz_has_its_high_band(client):
    asked = SPEECH | {"input": "Six seats.", "extra_body": {"generation_params": {"sample_rate": 44_100}}}
    flac = client.audio.speech.create(**asked, response_format="flac").content
    assert share_above_db(decode_audio(io.BytesIO(flac), "flac"), 14_000) > -40


def test_transcript_formats(client, caller):
    request = {"model": "whisper-1", "file": ("order.wav", caller(TEXT).encode("wav"))}
    assert client.audio.transcriptions.create(**request, response_format="text") == TEXT
    assert (
        client.audio.transcriptions.create(**request, response_format="verbose_json").segments[0].text == TEXT
    )
    assert list(client.audio.transcriptions.create(**request, stream=True))[-1].text == TEXT


def test_words_and_sentences_have_the_times_at_which_they_were_said(client, agent):
    speech = agent.speak("Your order is ready. Please come to the front desk before noon.")
    said = speech.audio()
    late = Audio(np.concatenate([np.zeros(2 * said.rate, np.float32), said.samples]), said.rate)
    request = {"model": "whisper-1", "file": ("order.wav", late.encode("wav"))}
    reply = client.audio.transcriptions.with_raw_response.create(
        **request, response_format="verbose_json", timestamp_granularities=["word", "segment"]
    )
    heard = TranscriptionVerbose.model_validate_json(reply.text)
    pairs = [*zip(heard.words, speech.words, strict=True)]
    assert np.median([abs(word.start - 2 - truth.start) for word, truth in pairs]) < 0.1
    assert all(word.start <= word.end and abs(word.end - 2 - truth.end) < 0.4 for word, truth in pairs)
    assert (heard.words[3].word, heard.segments[-1].end) == ("ready", heard.words[-1].end)
    assert all(-1 < each.avg_logprob < 0 and each.no_speech_prob < 0.1 for each in heard.segments)
    assert client.audio.transcriptions.create(**request, response_format="srt").startswith("1\n00:00:0")


def test_silence_is_an_empty_transcript(client):
    request = {
        "model": "whisper-1",
        "file": ("quiet.wav", Audio(from_pcm(bytes(32_000)), 16_000).encode("wav")),
    }
    assert client.audio.transcriptions.create(**request).text == ""
    assert client.audio.transcriptions.create(**request, response_format="verbose_json").segments == []
    assert client.audio.transcriptions.create(**request, response_format="vtt").strip() == "WEBVTT"


@pytest.mark.parametrize("text", ["...", "—", "***"])
def test_a_text_with_nothing_to_read_aloud_is_a_short_silence(client, text):
    pcm = client.audio.speech.create(**SPEECH | {"input": text}, response_format="pcm").content
    mp3 = decode_audio(io.BytesIO(client.audio.speech.create(**SPEECH | {"input": text}).content), "mp3")
    assert pcm == bytes(12_000) and not mp3.samples.any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input": " "}, "nothing to say"),
        ({"input": "a" * 5_000}, "4096"),
        ({"speed": 9}, "speed cannot be 9"),
    ],
)
def test_a_bad_speech_request_is_a_400(client, changes, message):
    with pytest.raises(openai.BadRequestError, match=message):
        client.audio.speech.create(**SPEECH | changes)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b"junk" * 99, "damaged")],
    ids=["empty", "damaged"],
)
def test_bad_audio_is_a_400(client, content, message):
    with pytest.raises(openai.BadRequestError, match=message):
        client.audio.transcriptions.create(model="whisper-1", file=("question.wav", content))

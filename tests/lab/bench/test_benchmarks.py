import numpy as np
import pytest

from halfbeat import Settings
from halfbeat.documents.squad import Article, Question, SquadParagraph, read_split
from halfbeat.evaluate.question_sets import question_set
from halfbeat.lab.bench.caller import Exchange
from halfbeat.lab.bench.measures import end_of_speech, spread, word_error_rate
from halfbeat.lab.bench.speech import bench_speech, first_audio_ms, sentences_of
from halfbeat.lab.bench.voice import bench_voice, verdict
from halfbeat.lab.bench.worker import bench_worker
from halfbeat.speech.audio import Audio


def test_the_clock_starts_at_the_last_speech_and_not_at_a_later_click(caller):
    audio = caller("How much is a day pass?")
    padded = np.pad(audio.samples, (0, 2 * audio.rate))
    padded[-audio.rate // 2 :][:20] = 0.5
    assert end_of_speech(Audio(padded, audio.rate)) == pytest.approx(end_of_speech(audio), abs=0.02)
    assert audio.seconds - 0.5 < end_of_speech(audio) <= audio.seconds


def test_leading_silence_counts_toward_first_audio():
    assert first_audio_ms(lambda _: iter([np.zeros(1_000), np.ones(10)]), "", rate=1_000) >= 1_000


def test_failures_are_counted_and_a_sources_name_earns_nothing():
    river = Question("Which river?", ("Rhine",))
    assert verdict(Exchange(reply="Rhine"), river) == "failed"
    assert (
        verdict(Exchange(400, reply="The Elbe. That is according to the Rhine document."), river) == "wrong"
    )
    assert spread([400, float("inf")]) == {"p50_ms": 400, "p95_ms": None}


def test_word_errors_ignore_how_numbers_are_written():
    assert word_error_rate([("It's on June fifth", "It's on June 5th."), ("a dog", "a log")]) == round(
        1 / 6, 4
    )


def test_bench_voice_runs_against_a_real_server():
    (summary,) = bench_voice(question_set("handbook", None, 1, 0), "en_US-john-medium", None, 0)[
        "voice_to_voice"
    ]
    assert (summary["n"], summary["right"], summary["failed"]) == (1, 1, 0)


def test_bench_speech_runs_every_contender():
    report = bench_speech(sentences_of(None)[:2], [6], Settings(), 0)
    assert [row["voice"] for row in report["quality"]] == ["piper-tts", "halfbeat, 6 steps"]
    assert all(row["wer"] < 0.3 and 2.5 < row["dnsmos"] < 5 for row in report["quality"])
    assert len(report["first_audio"]) == 9


def test_the_shipped_worker_on_the_tuning_articles(data):
    (summary,) = bench_worker(read_split(data, "tune"), 30, Settings(), 0)["worker"]
    assert summary["f1"] > 0.65
    assert summary["declined_without"] > 0.65
    assert summary["passes"] <= 3


def test_a_reference_answer_that_is_only_a_full_stop_does_not_stop_the_workers_benchmark():
    asked = Question("When does the ferry leave?", ("9 am", "."))
    paragraphs = SquadParagraph("The ferry leaves at 9 am.", (asked,)), SquadParagraph("The bus is red.", ())
    (summary,) = bench_worker([Article("Travel", paragraphs)], 1, Settings(), 0)["worker"]
    assert (summary["f1"], summary["declined_without"]) == (1, 1)


def test_the_splits_share_no_article(data):
    titles = [{article.title for article in read_split(data, split)} for split in ("train", "tune", "test")]
    assert ([len(each) for each in titles], len(set.union(*titles))) == ([36, 4, 8], 48)

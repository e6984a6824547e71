"""The voice beside Piper: time to first audio, real-time factor, WER and DNSMOS."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from halfbeat.documents.files import HANDBOOK, find_documents, read_passages
from halfbeat.errors import InputError
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.dnsmos import Dnsmos
from halfbeat.lab.bench.measures import Report, first_audible, progress, spread, word_error_rate
from halfbeat.lab.bench.stock_piper import ChunkedPiper, StockPiper
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import MULTILINGUAL_WHISPER, Settings
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Whisper
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import Voice

Speaker = Callable[[str], Iterator[Samples]]
WORDS = (8, 20, 32)
MOST_TIMED = 20


def sentences_of(data: Path | None) -> list[str]:
    if not data:
        passages = (passage for file in find_documents(HANDBOOK)[0] for passage in read_passages(file))
        return [text for passage in passages for text in passage.sentences if 6 <= len(text.split()) <= 12]
    try:
        return [
            line for line in (data / "harvard.txt").read_text(encoding="utf-8").splitlines() if line.strip()
        ]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check --data.") from error


def first_audio_ms(speaker: Speaker, text: str, rate: int) -> float:
    """Until the first audible sample would play, leading silence included."""
    started, played_until = time.perf_counter(), 0.0
    for samples in speaker(text):
        plays_at = max(time.perf_counter() - started, played_until)
        if (offset := first_audible(samples)) is not None:
            return (plays_at + offset / rate) * 1000
        played_until = plays_at + len(samples) / rate
    return math.inf


def _ours(voice: Voice, settings: Settings, seeds: np.random.Generator, text: str) -> Iterator[Samples]:
    seeded = settings.generation_params.model_copy(
        update={"seed": int(seeds.integers(2**32)), "sample_rate": None}
    )
    speech = Speech.of(voice, text, seeded, settings.latency_optimization.target_ttfa_ms)
    return (chunk.samples for chunk in speech)


def timed_speakers(voice: Voice, settings: Settings, seed: int) -> dict[str, Speaker]:
    return {
        "halfbeat": partial(_ours, voice, settings, np.random.default_rng(seed)),
        "piper-tts": StockPiper(voice.piper.name, seed).stream,
        "Piper's flow, chunked": ChunkedPiper(voice).stream,
    }


def bench_speech(sentences: Sequence[str], steps: Sequence[int], settings: Settings, seed: int) -> Report:
    voice, judge, dnsmos = (
        Voice(settings.models.voice, settings.compute),
        Whisper(MULTILINGUAL_WHISPER),
        Dnsmos(),
    )
    timed, rate, seeds = timed_speakers(voice, settings, seed), voice.sample_rate, np.random.default_rng(seed)
    judged = {"piper-tts": timed["piper-tts"]}
    for count in steps:
        stepped = settings.updated({"generation_params": {"denoising_steps": count}})
        judged[f"halfbeat, {count} steps"] = partial(_ours, voice, stepped, seeds)

    quality = []
    for name, speaker in judged.items():
        seconds, spent, heard, scores = 0.0, 0.0, [], []
        for text in progress(sentences, name):
            started = time.perf_counter()
            audio = Audio(np.concatenate(list(speaker(text))), rate)
            spent, seconds = spent + time.perf_counter() - started, seconds + audio.seconds
            heard.append((judge.transcribe(audio.at(RATE).samples, Job()).text, text))
            scores.append(dnsmos.overall(audio))
        figures = {
            "wer": word_error_rate(heard),
            "dnsmos": round(float(np.mean(scores)), 3),
            "rtf": round(spent / seconds, 3),
        }
        quality.append({"voice": name, "n": len(sentences), **figures})
    return {"machine": machine(), "first_audio": first_audio(timed, sentences, rate), "quality": quality}


def first_audio(speakers: dict[str, Speaker], sentences: Sequence[str], rate: int) -> list[Report]:
    rows = []
    for words in WORDS:
        texts = [_joined(sentences, first, words) for first in range(min(len(sentences), MOST_TIMED))]
        # Taking turns makes a busy moment cost all alike. The first round only warms them.
        times = [
            [first_audio_ms(speaker, text, rate) for speaker in speakers.values()]
            for text in texts[:1] + texts
        ][1:]
        for name, column in zip(speakers, zip(*times, strict=True), strict=True):
            rows.append({"voice": name, "words": words, "n": len(texts), **spread(column)})
    return rows


def _joined(sentences: Sequence[str], first: int, words: int) -> str:
    """One sentence of so many words, made of several with commas between them."""
    clauses = (sentences[(first + at) % len(sentences)].rstrip(".?!") for at in range(words))
    return " ".join(", ".join(clauses).split()[:words]).rstrip(",") + "."

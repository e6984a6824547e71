"""The voice beside Piper: time to first audio, real-time factor, WER and DNSMOS."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from halfbeat.bench.dnsmos import Dnsmos
from halfbeat.bench.measures import Report, first_audible, machine, spread, word_error_rate
from halfbeat.bench.stock_piper import ChunkedPiper, StockPiper
from halfbeat.compute import Job
from halfbeat.config import Generation, Settings
from halfbeat.errors import InputError
from halfbeat.knowledge.documents import HANDBOOK, find_documents, read_passages
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.stream import Speech
from halfbeat.speech.vad import RATE
from halfbeat.speech.voice import Voice
from halfbeat.speech.whisper import Whisper

Speaker = Callable[[str], Iterator[Samples]]
JOINED = (1, 2, 4)  # Sentences joined by commas into one, to vary the length.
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


def bench_speech(sentences: Sequence[str], steps: Sequence[int], settings: Settings, seed: int) -> Report:
    voice, judge, dnsmos = Voice(settings.models.voice), Whisper(settings.models.ears), Dnsmos()
    stock, rate = StockPiper(voice.piper.name, seed), voice.sample_rate
    seeds = np.random.default_rng(seed)

    def ours(generation: Generation, text: str) -> Iterator[Samples]:
        seeded = generation.model_copy(update={"seed": int(seeds.integers(2**32)), "sample_rate": None})
        return (
            chunk.samples
            for chunk in Speech.of(voice, text, seeded, settings.latency_optimization.target_ttfa_ms)
        )

    timed: dict[str, Speaker] = {
        "halfbeat": partial(ours, settings.generation_params),
        "piper-tts": stock.stream,
        "Piper's flow, chunked": ChunkedPiper(voice).stream,
    }
    judged: dict[str, Speaker] = {"piper-tts": stock.stream}
    for count in steps:
        judged[f"halfbeat, {count} steps"] = partial(
            ours, settings.generation_params.updated({"denoising_steps": count})
        )

    quality = []
    for name, speaker in judged.items():
        seconds, spent, heard, scores = 0.0, 0.0, [], []
        for text in track(sentences, name, console=Console(stderr=True)):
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
    return {"machine": machine(), "first_audio": _first_audio(timed, sentences, rate), "quality": quality}


def _first_audio(speakers: dict[str, Speaker], sentences: Sequence[str], rate: int) -> list[Report]:
    rows = []
    for joined in JOINED:
        groups = (
            [sentences[(i + j) % len(sentences)] for j in range(joined)]
            for i in range(min(len(sentences), MOST_TIMED))
        )
        texts = [", ".join(text.rstrip(".?!") for text in group) + "." for group in groups]
        # Taking turns makes a busy moment cost all alike. The first round only warms them.
        times = [
            [first_audio_ms(speaker, text, rate) for speaker in speakers.values()]
            for text in texts[:1] + texts
        ][1:]
        words = round(float(np.mean([len(text.split()) for text in texts])))
        for name, column in zip(speakers, zip(*times, strict=True), strict=True):
            rows.append({"voice": name, "words": words, "n": len(texts), **spread(column)})
    return rows

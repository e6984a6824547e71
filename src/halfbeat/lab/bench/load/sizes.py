"""Whether time and memory grow faster than the input, and how quickly many passages are searched."""

import itertools
import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from halfbeat.documents.corpus import Contents, read_whole
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.documents.index import CANDIDATES, Index
from halfbeat.documents.store import Entry
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.load.listeners import texts
from halfbeat.lab.bench.measures import Report, progress, spread
from halfbeat.lab.bench.server_process import resident_mb
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, gather
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import Voice
from halfbeat.tasks.batch import Batch

USUAL = {"documents, words": 1_000, "context, words": 2_500, "speech, words": 50, "batch, rows": 20}
PIECES = 100_000


def bench_sizes(settings: Settings) -> Report:
    rows = []
    for kind in progress(list(USUAL), "Measuring"):
        # A process of its own, since memory's peak never falls.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            (ms, mb), (large_ms, large_mb) = process.submit(_measured, settings, kind).result()
        figures = {"ms": ms, "tenfold_ms": large_ms, "peak_mb": mb, "tenfold_peak_mb": large_mb}
        rows.append({"input": kind, "usual": USUAL[kind]} | figures)
    return {"machine": machine(), "sizes": rows, "search": [_search(Embedder(settings.models.embedder))]}


def _measured(settings: Settings, kind: str) -> list[tuple[int, int | None]]:
    with tempfile.TemporaryDirectory() as folder:
        work, results = _work(settings, kind, Path(folder)), []
        for size in (USUAL[kind] // 2, USUAL[kind], 10 * USUAL[kind]):
            started = time.perf_counter()
            work(size)
            results.append((round((time.perf_counter() - started) * 1000), resident_mb(os.getpid(), True)))
    return results[1:]


def _work(settings: Settings, kind: str, folder: Path) -> Callable[[int], object]:
    words = texts(1, 10 * USUAL["context, words"])[0].split()
    if kind.startswith("speech"):
        voice = Voice(settings.models.voice, settings.compute)
        return lambda size: sum(
            map(len, Speech.of(voice, " ".join(words[:size]), settings.generation_params))
        )
    if kind.startswith("documents"):
        embedder = Embedder(settings.models.embedder)

        def index(size: int) -> Index:
            (file := folder / f"{size}.txt").write_text(
                "\n\n".join(" ".join(words[at : at + 50]) for at in range(0, size, 50)), "utf-8"
            )
            return Index(file, embedder)

        return index
    worker, skeleton = Catalog(settings).worker, parse_skeleton("NAME: [who]\nCOUNT: [integer]")

    def fill(size: int) -> object:
        (file := folder / "rows.csv").write_text(
            "text\n" + "".join(f"{n} lattes for Dana\n" for n in range(size))
        )
        return list(Batch(file, skeleton).fill(worker))

    def answer(size: int) -> object:
        return gather(
            worker.stream(
                Request((Message("user", f"{' '.join(words[:size])}\nQuestion: When does it open?"),))
            )
        )

    return fill if kind.startswith("batch") else answer


def _search(embedder: Embedder) -> Report:
    """Embedding so many would take hours, so each has a handbook piece's text and a blend of vectors."""
    real = read_whole(HANDBOOK, embedder).entries.values()
    pieces, rng = [piece for entry in real for piece in entry.pieces], np.random.default_rng(0)
    known = np.array([vector for entry in real for vector in entry.vectors], np.float32)
    vectors = sum(known[rng.integers(len(known), size=PIECES)] for _ in range(3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    many = list(itertools.islice(itertools.cycle(pieces), PIECES))
    index = Index(None, embedder, Contents({"many": Entry(many, list(vectors.astype(np.float16)))}))
    times, found = [], []
    for question in random.Random(0).sample(handbook_questions(), 40):
        started = time.perf_counter()
        index.search(question.text, Job())
        times.append((time.perf_counter() - started) * 1000)
        vector = embedder(question.text, Job())
        best = np.argsort(-np.einsum("pw,w->p", vectors, vector))[:CANDIDATES]
        found += np.isin(best, index.nearest(vector, CANDIDATES)).tolist()
    return {"passages": PIECES, **spread(times), "nearest_found": round(float(np.mean(found)), 3)}

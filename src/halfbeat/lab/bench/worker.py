"""The worker alone: F1 with the right passage, and declines with the best wrong one."""

import random
import time
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.progress import track

from halfbeat.documents.bm25 import Bm25
from halfbeat.documents.squad import Article
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.measures import Report, spread
from halfbeat.models.worker.backend import Worker
from halfbeat.routing.scoring import answer_words, token_f1
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings


def bench_worker(articles: Sequence[Article], count: int, settings: Settings, seed: int) -> Report:
    worker = Worker(settings.models.worker, settings.models.adapter)
    paragraphs = [paragraph for article in articles for paragraph in article.paragraphs]
    lexicon = Bm25([paragraph.text for paragraph in paragraphs])
    asked = [(paragraph, question) for paragraph in paragraphs for question in paragraph.questions]
    random.Random(seed).shuffle(asked)
    rows, times = [], []
    for paragraph, question in track(asked[:count], "Reading", console=Console(stderr=True)):
        started = time.perf_counter()
        reading = worker.read(question.text, paragraph.text, Job())
        times.append((time.perf_counter() - started) * 1000)
        # What search would find if the passage were missing. One that holds the answer too is passed over.
        ranked = (paragraphs[i].text for i in np.argsort(-lexicon.scores(lexicon.weights(question.text))))
        answers = [answer for answer in question.answers if answer_words(answer)]  # One of SQuAD's is ".".
        other = next((text for text in ranked if not any(answer in text for answer in answers)), "")
        rows.append(
            {
                "f1": token_f1(reading.answer, question.answers),
                "exact_match": answer_words(reading.answer) in map(answer_words, question.answers),
                "passes": reading.passes,
                "declined_with_passage": not reading.answer,
                "declined_without": not worker.read(question.text, other, Job()).answer,
            }
        )
    means = {name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]}
    return {"machine": machine(), "worker": [{"n": len(rows), **means, **spread(times)}]}

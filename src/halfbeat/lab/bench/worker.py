"""The worker alone: F1 with the right passage, and declines with the best wrong one."""

import random
import time
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.progress import track

from halfbeat.documents.bm25 import Bm25, TermCounts
from halfbeat.documents.squad import Article
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.measures import Report, spread
from halfbeat.models.catalog import Catalog
from halfbeat.routing.scoring import answer_words, token_f1
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings


def bench_worker(articles: Sequence[Article], count: int, settings: Settings, seed: int) -> Report:
    worker = Catalog(settings).worker

    def answer(question: str, text: str) -> str:
        return worker.read(question, text, Job()).answer if text else ""

    worker.answering()
    paragraphs = [paragraph for article in articles for paragraph in article.paragraphs]
    lexicon = Bm25(TermCounts([paragraph.text for paragraph in paragraphs]))
    asked = [(paragraph, question) for paragraph in paragraphs for question in paragraph.questions]
    random.Random(seed).shuffle(asked)
    rows, times = [], []
    for paragraph, question in track(asked[:count], "Reading", console=Console(stderr=True)):
        started = time.perf_counter()
        given = answer(question.text, paragraph.text)
        times.append((time.perf_counter() - started) * 1000)
        # What search would find if the passage were missing. One that holds the answer too is passed over.
        ranked = (paragraphs[i].text for i in np.argsort(-lexicon.scores(lexicon.weights(question.text))))
        answers = [each for each in question.answers if answer_words(each)]  # One of SQuAD's is ".".
        other = next((text for text in ranked if not any(each in text for each in answers)), "")
        rows.append(
            {
                "f1": token_f1(given, question.answers),
                "exact_match": answer_words(given) in map(answer_words, question.answers),
                "declined_with_passage": not given,
                "declined_without": not answer(question.text, other),
                "passes": 1,  # `Worker.read` always takes one.
            }
        )
    means = {name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]}
    return {"machine": machine(), "worker": [{"n": len(rows), **means, **spread(times)}]}

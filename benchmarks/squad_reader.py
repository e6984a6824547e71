"""The worker beside DistilBERT's SQuAD reader, on the same questions and passages in one run.

    python benchmarks/squad_reader.py --data DIR

The worker's weights are int8. So DistilBERT runs as published, and also in int8 and in bfloat16: which is
quickest depends on the processor.
"""

import random
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import torch
from page import command_line, ms, publish
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from halfbeat.documents.squad import read_split
from halfbeat.lab.bench.measures import progress, spread
from halfbeat.models.catalog import Catalog
from halfbeat.routing.scoring import token_f1
from halfbeat.runtime import scheduler
from halfbeat.settings import load_settings

PEER = "distilbert/distilbert-base-cased-distilled-squad"
PRECISIONS = "float32", "bfloat16", "int8"
MOST_ANSWER_TOKENS = 30
SETTLE_SECONDS = 0.03  # Lets one side's threads stop spinning before the other is timed.


class SpanReader:
    """The passage's stretch with the best start and end scores, in PyTorch."""

    def __init__(self, name: str, precision: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
        self._model = AutoModelForQuestionAnswering.from_pretrained(name, dtype=dtype).eval()
        if precision == "int8":
            by_row = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
            self._model = torch.ao.quantization.quantize_dynamic(self._model, by_row)

    @torch.inference_mode()
    def answer(self, question: str, passage: str) -> str:
        encoded = self._tokenizer(question, passage, truncation="only_second", return_tensors="pt")
        scored = self._model(input_ids=encoded["input_ids"], attention_mask=encoded["attention_mask"])
        inside = [at for at, part in enumerate(encoded.sequence_ids()) if part == 1]
        scores = scored.start_logits[0, inside, None].float() + scored.end_logits[0, None, inside]
        legal = torch.ones_like(scores, dtype=torch.bool).triu().tril(MOST_ANSWER_TOKENS - 1)
        first, last = divmod(int(scores.masked_fill(~legal, -torch.inf).argmax()), len(inside))
        return passage[encoded.token_to_chars(inside[first]).start : encoded.token_to_chars(inside[last]).end]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Laid out as docs/reference/data.md says.")
    parser.add_argument("--split", choices=["test", "tune"], default="test")
    parser.add_argument("--count", type=int, help="At most this many questions. Default: all.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--config", type=Path)
    options = parser.parse_args()

    paragraphs = [part for article in read_split(options.data, options.split) for part in article.paragraphs]
    asked = [(question, paragraph.text) for paragraph in paragraphs for question in paragraph.questions]
    random.Random(options.seed).shuffle(asked)

    torch.set_num_threads(scheduler.thread_count())
    worker = Catalog(load_settings(options.config)).worker
    readers: dict[str, Callable[[str, str], str]] = {
        "worker": lambda question, passage: worker.read(question, passage, scheduler.Job()).answer,
        **{f"{PEER}, {precision}": SpanReader(PEER, precision).answer for precision in PRECISIONS},
    }
    for read in readers.values():
        read("Who called?", "Dana called.")

    results: dict[str, list[tuple[float, float]]] = {name: [] for name in readers}
    for question, passage in progress(asked[: options.count], "Reading"):
        for name, read in readers.items():
            time.sleep(SETTLE_SECONDS)
            started = time.perf_counter()
            answer = read(question.text, passage)
            took = (time.perf_counter() - started) * 1000
            results[name].append((token_f1(answer, question.answers), took))

    rows = []
    for name, own in results.items():
        scores, times = zip(*own, strict=True)
        p50, p95 = map(ms, spread(times).values())
        rows.append({"": name, "F1": f"{fmean(scores):.3f}", "P50": p50, "P95": p95})
    publish("reader", rows, f"{len(scores)} questions of SQuAD's {options.split} articles.", options.write)


if __name__ == "__main__":
    main()

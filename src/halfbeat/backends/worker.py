"""The worker: answers a question by copying from a source, or says that it holds no answer."""

from dataclasses import dataclass
from pathlib import Path

from halfbeat import hub
from halfbeat.compute import Job
from halfbeat.errors import InputError
from halfbeat.text.canvas import GROWN_WIDTH, question_canvas
from halfbeat.text.denoise import denoise
from halfbeat.text.modernbert import ModernBert

SHIPPED_ADAPTER = hub.SHIPPED_WEIGHTS / "worker.safetensors"
LEAST_CONFIDENCE = 0.25  # Set on the SQuAD tuning articles.


@dataclass(frozen=True)
class Reading:
    answer: str  # In the source's own spelling; empty when it holds no answer.
    phrase: str  # The answer with any neighbouring words that may belong to it.
    start: int  # Where the answer begins in the source, once its white space is collapsed.
    confidence: float
    passes: int


class Worker:
    def __init__(self, model: str = hub.MODERNBERT, adapter: Path | None = None) -> None:
        self._model = ModernBert(model, adapter or SHIPPED_ADAPTER)

    def read(
        self, question: str, source: str, job: Job, least_confidence: float = LEAST_CONFIDENCE
    ) -> Reading:
        canvas = question_canvas(self._model.vocabulary, source, question)
        if len(canvas.head) + len(canvas.tail()[0]) + GROWN_WIDTH > self._model.window:
            raise InputError(
                f"The question and passage pass the worker's {self._model.window} tokens. Shorten them."
            )
        result = denoise(canvas, self._model.reader(canvas, job), least_confidence)
        (value,) = result.values
        stretch = canvas.source[slice(*value.span)]
        answer = stretch.lstrip(" ,;:")
        start = value.span[0] + len(stretch) - len(answer) - 1  # The canvas puts a space before the source.
        phrase = canvas.source[slice(*value.wide_span)].strip(" ,;:")
        return Reading(answer.rstrip(" ,;:"), phrase, max(start, 0), value.confidence, result.passes)

"""The worker: fills slots and answers questions, by copying and choosing but never writing."""

import itertools
import json
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from halfbeat.errors import InputError, WindowError
from halfbeat.models.interface import Done, Draft, Event, Filled, Message, Request, Text, Usage
from halfbeat.models.selection import selections, split_question
from halfbeat.models.worker.canvas import GROWN_WIDTH, Canvas, in_words, question_slot
from halfbeat.models.worker.denoise import MOST_PASSES, denoise
from halfbeat.models.worker.filling import Filling
from halfbeat.models.worker.modernbert import ModernBert
from halfbeat.models.worker.windows import tidy
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import MODERNBERT, Compute
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.values import conform_all, read_value

SHIPPED_ADAPTER = hub.SHIPPED_WEIGHTS / "worker.safetensors"
# Both were set on the SQuAD tuning articles.
LEAST_CONFIDENCE = 0.62
SURE_ENOUGH = 0.85  # An answer, or its absence, that is this sure needs no more layers.
SURE_IN_AN_INSTANT = 0.9  # The same for slots, at the least effort.
MOST_CHARACTERS = 1_000_000
MOST_FILLED_CHARACTERS = 200_000  # Every one of these is read, where a question's passages are searched.
PASSES_BY_EFFORT = {"instant": 1, "low": 2}
SELECTIONS_BY_EFFORT = {"instant": 1, "low": 1, "high": 4}
USUAL_SELECTIONS = 2
NO_ANSWER = "I don't know."
# A role is for a model that writes. The worker would read it as a fact about the input's author.
_ROLE = re.compile(r"(?i)\b(?:you(?: are|['’]re) (?:an?|the)|you work|act as)\b[^.!?\n]*[.!?]?\s*")


@dataclass(frozen=True)
class Reading:
    answer: str  # In the source's own spelling; empty when it holds no answer.
    phrase: str  # The answer with any neighbouring words that may belong to it.
    start: int  # Where the answer begins in the source.
    confidence: float
    passes: int


class Worker:
    name = "worker"

    def __init__(
        self, model: str = MODERNBERT, adapter: Path | None = None, compute: Compute | None = None
    ) -> None:
        exact = (compute or Compute()).in_force().precision == "fp32"
        self._model = ModernBert(model, adapter or SHIPPED_ADAPTER, exact)

    def read(
        self, question: str, source: str, job: Job, least_confidence: float = LEAST_CONFIDENCE
    ) -> Reading:
        canvas = Canvas(self._model.vocabulary, source, [question_slot(question)])
        if len(canvas.head) + len(canvas.tail()[0]) + GROWN_WIDTH > self._model.window:
            raise WindowError(
                f"The question and passage pass the worker's {self._model.window} tokens. Shorten them."
            )
        passes = list(denoise(canvas, self._model.reader(canvas, job), read_value, enough=SURE_ENOUGH))
        (guess,) = passes[-1].values()
        presence = max((pick.presence for pick in guess.picks), default=0.0)
        if not presence or presence < least_confidence:
            return Reading("", "", 0, presence, len(passes))
        (pick,) = guess.picks
        answer, phrase = str(pick.value), source[slice(*pick.wide_span)].strip(" ,;:")
        return Reading(
            answer, phrase, max(source.find(answer, pick.span[0]), pick.span[0]), presence, len(passes)
        )

    def stream(self, request: Request) -> Iterator[Event]:
        if request.tools:
            raise InputError("This worker calls no tools. Use the one in halfbeat.tools.backend.ToolCatalog.")
        return WorkerTask(self, request).events()


class WorkerTask:
    """One request, and the work that it has taken so far."""

    def __init__(self, worker: Worker, request: Request) -> None:
        self._model, self.request = worker._model, request
        self._passes = self._read_tokens = 0
        if request.suffix is not None or (request.json_object and not request.skeleton):
            raise InputError(
                "The worker cannot write free text or free JSON. Give it a schema, or use the planner."
            )
        most = MOST_FILLED_CHARACTERS if request.skeleton or request.tools else MOST_CHARACTERS
        if sum(len(message.text) for message in request.messages) > most:
            raise WindowError(f"The input is over the worker's {most:,} characters. Split it.")

    def events(self) -> Iterator[Event]:
        if skeleton := self.request.skeleton:
            system = [message.text for message in self.request.messages if message.role == "system"]
            instructions = "\n".join([skeleton.instructions, *system])
            filled = yield from self.fill(self.request.messages, skeleton.slots, instructions)
            yield from (filled, self.done(json.dumps(filled.values)))
        else:
            answer = yield from self._answer()
            yield from (Text(answer, Worker.name), self.done(answer, self._read_tokens))

    def _source(self, messages: Sequence[Message]) -> str:
        turns = [message for message in messages if message.role != "system"]
        named = len(turns) > 1
        lines = [f"{turn.role.title()}: {turn.text}" if named else turn.text for turn in turns if turn.text]
        known = [
            f"{in_words(name).capitalize()}: {value if isinstance(value, str) else json.dumps(value)}"
            for name, value in self.request.known.items()
            if value is not None
        ]
        return "\n".join([*lines, "", *known])

    def fill(
        self, source: str | Sequence[Message], slots: Sequence[Slot], instructions: str = ""
    ) -> Generator[Draft, None, Filled]:
        request, text = self.request, source if isinstance(source, str) else self._source(source)
        filling = Filling(self._model, tidy(text), slots, _ROLE.sub("", instructions))
        passes = PASSES_BY_EFFORT.get(request.effort or "", MOST_PASSES)
        for canvas in filling.run(
            request.job, passes, SURE_IN_AN_INSTANT if passes == 1 else 1.0, request.deadline
        ):
            request.deadline.check("The worker")
            if request.drafts:
                yield Draft(canvas.as_text(), Worker.name)
        self._passes += filling.passes
        self._read_tokens += filling.read_tokens
        result = filling.result()
        values = conform_all(slots, result.values)
        return Filled(values, result.confidences, dict.fromkeys(values, Worker.name))

    def _answer(self) -> Generator[Draft, None, str]:
        if not (parts := split_question(self.request.messages, least_words=0)):
            return NO_ANSWER
        passages, question = parts
        slot = replace(question_slot(question), required=True)
        most = SELECTIONS_BY_EFFORT.get(self.request.effort or "", USUAL_SELECTIONS)
        for selection in itertools.islice(selections(passages, question), most):
            if answer := (yield from self.fill(selection, [slot])).values[slot.name]:
                return str(answer)
        return NO_ANSWER

    def done(self, reply: str, read_tokens: int | None = None) -> Done:
        texts = [reply, *(message.text for message in self.request.messages)]
        encodings = self._model.vocabulary.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        completion, *prompt = map(len, encodings)
        return Done(Worker.name, Usage(sum(prompt), completion, read_tokens=read_tokens, passes=self._passes))

"""The worker: fills slots and answers questions, by copying and choosing but never writing."""

import itertools
import json
import re
import threading
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from halfbeat.errors import InputError, WindowError
from halfbeat.models.interface import Done, Draft, Event, Filled, Message, Request, Text, Usage
from halfbeat.models.selection import selections, split_question
from halfbeat.models.worker.answer_skeleton import AnswerCanvas, Excerpt, Reading
from halfbeat.models.worker.canvas import in_words
from halfbeat.models.worker.denoise import MOST_PASSES
from halfbeat.models.worker.filling import Filling
from halfbeat.models.worker.modernbert import ModernBert, Stacked
from halfbeat.models.worker.picks import ReadValue
from halfbeat.models.worker.turn_skeleton import TurnCanvas, TurnReading, same_meaning, turn_source
from halfbeat.models.worker.windows import tidy
from halfbeat.runtime import hub
from halfbeat.runtime.cuda import uses_gpu
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import MODERNBERT, Compute
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.tools import Tool
from halfbeat.skeleton.values import conform_all, read_value
from halfbeat.values.text import split_sentences

SHIPPED_ADAPTER = hub.SHIPPED_WEIGHTS / "worker.safetensors"
SHIPPED_ANSWERS = hub.SHIPPED_WEIGHTS / "answers.safetensors"
SHIPPED_TURNS = hub.SHIPPED_WEIGHTS / "turns.safetensors"
SURE_IN_AN_INSTANT = 0.9  # At the least effort, slots that are this sure need no more layers.
MOST_CHARACTERS = 1_000_000
MOST_FILLED_CHARACTERS = 200_000  # Every one of these is read, where a question's passages are searched.
PASSES_BY_EFFORT = {"instant": 1, "low": 2}
SELECTIONS_BY_EFFORT = {"instant": 1, "low": 1, "high": 4}
USUAL_SELECTIONS = 2
NO_ANSWER = "I don't know."
OFFER_OF_A_PERSON = "Sorry, I can't do that. Would you like to speak to a person?"
# A role is for a model that writes. The worker would read it as a fact about the input's author.
_ROLE = re.compile(r"(?i)\b(?:you(?: are|['’]re) (?:an?|the)|you work|act as)\b[^.!?\n]*[.!?]?\s*")


class Worker:
    name = "worker"

    def __init__(
        self,
        model: str = MODERNBERT,
        adapter: Path | None = None,
        compute: Compute | None = None,
        answer_adapter: Path | None = None,
        turn_adapter: Path | None = None,
    ) -> None:
        self._base, self._answer_adapter, self._turn_adapter = model, answer_adapter, turn_adapter
        self._exact = (compute or Compute()).in_force().precision == "fp32"
        self._gpu = uses_gpu(compute)
        self._model = ModernBert(model, adapter or SHIPPED_ADAPTER, self._exact, gpu=self._gpu)
        self._adapted: dict[Stacked, ModernBert] = {}
        self._loading = threading.Lock()

    def answering(self) -> ModernBert:
        return self._with(self._answer_adapter or SHIPPED_ANSWERS, "answers")

    def understanding(self) -> ModernBert:
        """A user's answer adapter of layout 2 has learned their turns as well."""
        if self._answer_adapter and not self._turn_adapter and self.answering().understands_turns:
            return self.answering()
        return self._with(self._turn_adapter or SHIPPED_TURNS, "turns")

    def _with(self, stacked: Path, kind: Stacked) -> ModernBert:
        """Loaded when first needed. A second adapter changes the shipped adapter, so it fits no user's."""
        with self._loading:
            if kind not in self._adapted:
                self._adapted[kind] = ModernBert(
                    self._base, SHIPPED_ADAPTER, self._exact, stacked, kind, gpu=self._gpu
                )
            return self._adapted[kind]

    def understand(
        self,
        source: str,
        job: Job,
        tools: Sequence[Tool] | None = (),
        slots: Sequence[Slot] = (),
        instructions: str = "",
        read: ReadValue = read_value,
    ) -> TurnReading:
        """Fill a turn's skeleton, in one pass."""
        model = self.understanding()
        canvas = TurnCanvas(model.vocabulary, source, slots, instructions, tools)
        if len(canvas.head) + len(canvas.tail()[0]) > model.window:
            raise WindowError(f"The tools pass the worker's {model.window} tokens. Offer fewer.")
        [look] = model.reader(canvas, job).looks(())
        return TurnReading.of(canvas, look, read)

    def sameness(self, said: str, examples: Sequence[str], job: Job) -> float:
        """The logit that a turn means what the examples do."""
        model = self.understanding()
        canvas = TurnCanvas(model.vocabulary, turn_source(said), [same_meaning(examples)])
        [look] = model.reader(canvas, job).looks(())
        none, same = look.pointers[0][:2].mean(axis=0).tolist()
        return float(same - none)

    def read(
        self,
        question: str,
        source: str | Sequence[Excerpt],
        job: Job,
        earlier: Sequence[str] = (),
        with_total: bool = False,
    ) -> Reading:
        """Fill an answer's skeleton, in one pass."""
        model = self.answering()
        excerpts = [Excerpt(split_sentences(source))] if isinstance(source, str) else source
        canvas = AnswerCanvas(model.vocabulary, question, earlier, excerpts, with_total)
        if len(canvas.tokens) > model.window:
            raise WindowError(
                f"The question and passage pass the worker's {model.window} tokens. Shorten them."
            )
        [look] = model.reader(canvas, job).looks(())
        return Reading(canvas, look.pointers)

    def stream(self, request: Request) -> Iterator[Event]:
        if request.tools:
            raise InputError("This worker calls no tools. Use the one in halfbeat.tools.backend.ToolCatalog.")
        return WorkerTask(self, request).events()


class WorkerTask:
    """One request, and the work that it has taken so far."""

    def __init__(self, worker: Worker, request: Request) -> None:
        self._worker, self._model, self.request = worker, worker._model, request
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
        return Filled(values, result.confidences, dict.fromkeys(values, Worker.name), result.unclear)

    def _answer(self) -> Generator[Draft, None, str]:
        if not (parts := split_question(self.request.messages, least_words=0)):
            return NO_ANSWER
        passages, question = parts
        most, request = SELECTIONS_BY_EFFORT.get(self.request.effort or "", USUAL_SELECTIONS), self.request
        for selection in filter(None, itertools.islice(selections(passages, question), most)):
            reading = self._worker.read(question, selection, request.job)
            request.deadline.check("The worker")
            self._passes += 1
            self._read_tokens += len(reading.canvas.source_tokens)
            answer = reading.answer
            if request.drafts:
                yield Draft(f"answer: {answer}", Worker.name)
            if answer:
                return answer
        return NO_ANSWER

    def done(self, reply: str, read_tokens: int | None = None) -> Done:
        texts = [reply, *(message.text for message in self.request.messages)]
        encodings = self._model.vocabulary.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        completion, *prompt = map(len, encodings)
        return Done(Worker.name, Usage(sum(prompt), completion, read_tokens=read_tokens, passes=self._passes))

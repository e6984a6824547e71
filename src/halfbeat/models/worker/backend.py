"""The worker: fills slots, calls tools and answers questions, by copying and choosing but never writing."""

import itertools
import json
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from halfbeat.errors import InputError, MissingValueError, WindowError
from halfbeat.models.interface import Done, Draft, Event, Filled, Request, Text, ToolCall, Usage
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
from halfbeat.skeleton.tools import Tool, choice_of
from halfbeat.skeleton.values import conform_all, missing, read_value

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
        self,
        question: str,
        source: str,
        job: Job,
        least_confidence: float = LEAST_CONFIDENCE,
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
        if request.suffix is not None or (request.json_object and not request.skeleton):
            raise InputError(
                "The worker cannot write free text or free JSON. Give it a schema, or use the planner."
            )
        return _Task(self._model, request).events()


class _Task:
    """One request, and the work that it has taken so far."""

    def __init__(self, model: ModernBert, request: Request) -> None:
        self._model, self._request = model, request
        self._passes = self._read_tokens = 0
        most = MOST_FILLED_CHARACTERS if request.skeleton or request.tools else MOST_CHARACTERS
        if sum(len(message.text) for message in request.messages) > most:
            raise WindowError(f"The input is over the worker's {most:,} characters. Split it.")

    def events(self) -> Iterator[Event]:
        request = self._request
        if request.tools and (call := (yield from self._call())):
            yield call
            if isinstance(call, ToolCall):
                yield self._done(json.dumps(call.arguments), reason="tool_calls")
            else:
                yield self._done(call.text)
        elif request.skeleton:
            system = [message.text for message in request.messages if message.role == "system"]
            instructions = _ROLE.sub("", "\n".join([request.skeleton.instructions, *system]))
            filled = yield from self._fill(self._source(), request.skeleton.slots, instructions)
            yield filled
            yield self._done(json.dumps(filled.values))
        elif request.tools:
            yield replace(self._done(""), note="None of the tools fits.")
        else:
            answer = yield from self._answer()
            yield Text(answer, Worker.name)
            done = self._done(answer)
            yield replace(done, usage=replace(done.usage, read_tokens=self._read_tokens))

    def _source(self) -> str:
        turns = [message for message in self._request.messages if message.role != "system"]
        lines = [
            turn.text if len(turns) == 1 else f"{turn.role.title()}: {turn.text}"
            for turn in turns
            if turn.text
        ]
        known = [
            f"{in_words(name).capitalize()}: {value if isinstance(value, str) else json.dumps(value)}"
            for name, value in self._request.known.items()
            if value is not None
        ]
        return "\n".join([*lines, "", *known])

    def _fill(
        self, source: str, slots: Sequence[Slot], instructions: str = ""
    ) -> Generator[Draft, None, Filled]:
        request = self._request
        filling = Filling(self._model, tidy(source), slots, instructions)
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

    def _call(self) -> Generator[Draft, None, ToolCall | Text | None]:
        """The call that the conversation asks for, or the question that must be answered before it."""
        request, source = self._request, self._source()
        tool = request.tools[0]
        if not (request.tool_required and len(request.tools) == 1):
            if (name := (yield from self._choose(source))) is None:
                return None
            tool = next(each for each in request.tools if each.name == name)
        values = (yield from self._fill(source, tool.skeleton.slots, tool.instructions)).values
        if not (absent := missing(tool.skeleton.slots, values)):
            call = ToolCall(tool.name, json.loads(tool.skeleton.render(values)))
            return None if not request.tool_required and (yield from self._is_done(call, tool)) else call
        if request.tool_required:
            raise MissingValueError(absent, values)
        return Text(f"Please tell me the {' and the '.join(in_words(path).lower() for path in absent)}.")

    def _choose(self, source: str) -> Generator[Draft, None, str | None]:
        request = self._request
        slot = replace(choice_of(request.tools), required=request.tool_required)
        name = (yield from self._fill(source, [slot])).values[slot.name]
        if name is None and request.tool_required:
            raise MissingValueError([slot.name], {})
        return None if name is None else str(name)

    def _is_done(self, call: ToolCall, tool: Tool) -> Generator[Draft, None, bool]:
        """A request stays in the conversation once it is met. Only newer words can ask for it again."""
        done, since = None, ""
        for message in self._request.messages:
            since += f"{message.text}\n" if message.role == "user" else ""
            for made in message.tool_calls:
                if made.name == call.name and made.arguments.items() <= call.arguments.items():
                    done, since = made, ""
        if not (done and since):
            return bool(done)
        if (yield from self._choose(since)) == call.name:
            return False
        added = [slot for slot in tool.skeleton.slots if slot.name in call.arguments.keys() - done.arguments]
        return not added or all(
            value is None for value in (yield from self._fill(since, added)).values.values()
        )

    def _answer(self) -> Generator[Draft, None, str]:
        if not (parts := split_question(self._request.messages, least_words=0)):
            return NO_ANSWER
        passages, question = parts
        slot = replace(question_slot(question), required=True)
        most = SELECTIONS_BY_EFFORT.get(self._request.effort or "", USUAL_SELECTIONS)
        for selection in itertools.islice(selections(passages, question), most):
            if answer := (yield from self._fill(selection, [slot])).values[slot.name]:
                return str(answer)
        return NO_ANSWER

    def _done(self, reply: str, reason: Literal["stop", "tool_calls"] = "stop") -> Done:
        texts = [reply, *(message.text for message in self._request.messages)]
        encodings = self._model.vocabulary.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        completion, *prompt = map(len, encodings)
        return Done(Worker.name, Usage(sum(prompt), completion, passes=self._passes), reason)

"""Plan, then fill: a chat model breaks a task into steps, and the worker takes the narrow ones together."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from halfbeat.deadline import Deadline
from halfbeat.errors import InputError, SettingError
from halfbeat.models.interface import Backend, Message, Request, gather
from halfbeat.routing.plan_steps import Step, planning_messages, read_plan
from halfbeat.routing.router import Router
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Slot

MOST_TASK_CHARACTERS = 4_000
LOCAL_TOKENS = 200  # For a plan or a step. A small model that goes on longer is repeating itself.


@dataclass(frozen=True)
class StepResult:
    step: Step
    value: Any  # None if the input does not hold it.
    model: str
    start_ms: float
    end_ms: float

    @property
    def shown(self) -> str:
        if isinstance(self.value, bool):
            return "yes" if self.value else "no"
        return (", ".join(self.value) if isinstance(self.value, list) else self.value) or "not found"


@dataclass(frozen=True)
class Outcome:
    reasoning: str
    planned_by: str
    planning_ms: float
    results: list[StepResult]

    @property
    def answer(self) -> str:
        """What the last step wrote or, if it is a narrow one, every step's result."""
        last = self.results[-1]
        return last.shown if last.step.kind == "write" else _listed(self.results)

    @property
    def total_ms(self) -> float:
        return max(result.end_ms for result in self.results)

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        steps = [result.pop("step") | result for result in fields.pop("results")]
        return {"answer": self.answer, **fields, "steps": steps, "total_ms": self.total_ms}


def plan_and_fill(
    router: Router, task: str, source: str = "", model: str = "planner", deadline_ms: float | None = None
) -> Outcome:
    """`model` plans and writes. With no source there is nothing to copy, so it takes every step."""
    task, source = task.strip(), source.strip()
    if not 0 < len(task) <= MOST_TASK_CHARACTERS:
        raise InputError(
            f"Give a task of 1 to {MOST_TASK_CHARACTERS:,} characters, and any long text as its input."
        )
    if model == "worker":
        raise SettingError("The worker cannot plan. Use planner, auto or an endpoint.")
    writer, worker = router.backend(model), router.backend("worker") if source else None
    # An endpoint may spend many tokens on hidden reasoning.
    most_tokens = LOCAL_TOKENS if model == "planner" else None
    blank = Request((), max_tokens=most_tokens, temperature=0, deadline=Deadline.after(deadline_ms))
    return _PlanRun(task, source, writer, worker, blank).outcome()


@dataclass
class _PlanRun:
    task: str
    source: str
    writer: Backend
    worker: Backend | None
    blank: Request
    started: float = field(default_factory=time.monotonic)
    done: dict[int, StepResult] = field(default_factory=dict)

    def outcome(self) -> Outcome:
        reply = gather(self.writer.stream(replace(self.blank, messages=planning_messages(self.task))))
        planning_ms = self._now()
        whole_lines = reply.text.rpartition("\n")[0] if reply.done.reason == "length" else reply.text
        reasoning, steps = read_plan(whole_lines, self.task)
        if not self.worker:
            steps = [replace(step, after=tuple(range(1, step.number))) for step in steps]
        elif steps[-1].kind == "write":  # It gives the answer, so it sees everything.
            steps[-1] = replace(steps[-1], after=tuple(range(1, len(steps))))
        with ThreadPoolExecutor() as pool:
            while ready := [s for s in steps if s.number not in self.done and self.done.keys() >= {*s.after}]:
                narrow = [step for step in ready if self.worker and step.kind != "write"]
                work = [pool.submit(self._fill, narrow)] if narrow else []
                work += [pool.submit(self._write, step) for step in ready if step not in narrow]
                try:
                    results = [result for each in work for result in each.result()]
                except BaseException:
                    self.blank.job.cancel()
                    raise
                self.done |= {result.step.number: result for result in results}
        return Outcome(reasoning, reply.done.model, planning_ms, [self.done[step.number] for step in steps])

    def _fill(self, steps: Sequence[Step]) -> list[StepResult]:
        assert self.worker
        slots: dict[str, Slot] = {}
        for step in steps:
            slot = step.slot(self._shown())
            name = f"{slot.name}_{step.number}" if slot.name in slots else slot.name
            slots[name] = replace(slot, name=name)
        start, skeleton = self._now(), Skeleton(tuple(slots.values()))
        messages = (Message("user", self.source),)
        request = replace(self.blank, messages=messages, skeleton=skeleton, max_tokens=None)
        reply, end = gather(self.worker.stream(request)), self._now()
        assert reply.filled
        return [
            StepResult(step, reply.filled.values.get(name), reply.done.model, start, end)
            for step, name in zip(steps, slots, strict=True)
        ]

    def _write(self, step: Step) -> list[StepResult]:
        earlier = _listed([self.done[number] for number in step.after])
        wanted = step.worded(self._shown()) + (f" ({' / '.join(step.options)})" if step.options else "")
        parts = [
            f"Text:\n{self.source}" if self.source else "",
            f"The whole task: {self.task}" if step.text != self.task else "",
            f"Already found:\n{earlier}" if earlier else "",
            f"Now {step.kind} only this, briefly: {wanted}" if step.text != self.task else self.task,
        ]
        start, prompt = self._now(), "\n\n".join(filter(None, parts))
        reply = gather(self.writer.stream(replace(self.blank, messages=(Message("user", prompt),))))
        return [StepResult(step, reply.text.strip(), reply.done.model, start, self._now())]

    def _shown(self) -> dict[int, str]:
        return {number: result.shown for number, result in self.done.items()}

    def _now(self) -> float:
        return round((time.monotonic() - self.started) * 1000, 1)


def _listed(results: Sequence[StepResult]) -> str:
    shown = {result.step.number: result.shown for result in results}
    return "\n".join(f"{result.step.worded(shown).rstrip('.?')}: {result.shown}" for result in results)

"""One case put to one model, timed and judged."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from halfbeat.lab.bench.fill import bfcl, step_by_step
from halfbeat.lab.bench.fill.cases import AnyCase, CallCase, Case, CaseResult, Tally, ToolCase
from halfbeat.lab.bench.fill.tally import tally
from halfbeat.lab.bench.fill.validity import validity
from halfbeat.models.interface import Backend, Message, ModelReply, Request, gather
from halfbeat.skeleton.presence import completed
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.values import conform_all

Result = TypeVar("Result")

MOST_REASONING_TOKENS = 768


@dataclass(frozen=True)
class Contestant:
    backend: Backend
    in_steps: bool = False  # It gets a step-by-step prompt, and no skeleton.

    @property
    def name(self) -> str:
        return f"{self.backend.name}, step by step" if self.in_steps else self.backend.name

    def warm(self) -> None:
        """Untimed. A model that cannot answer at all stops the run here, with its own error."""
        gather(self.backend.stream(Request((Message("user", "I am Dana."),), Skeleton((Slot("name"),)))))

    def attempt(self, case: AnyCase) -> CaseResult:
        try:
            if isinstance(case, ToolCase):
                return self._call(case)
            if isinstance(case, CallCase):
                return self._call_in_dialogue(case)
            return self._reason(case) if self.in_steps else self._fill(case)
        except Exception as error:  # Even a crash is one failed case, and stays in the count.
            return failure(case, error)

    def _fill(self, case: Case) -> CaseResult:
        reply, ms = self._ask(Request((Message("user", case.text),), case.skeleton))
        assert reply.filled
        outcome = judged(case, reply.filled.values, ms, reply.filled.confidences)
        return replace(outcome, passes=reply.done.usage.passes)

    def _reason(self, case: Case) -> CaseResult:
        asked = step_by_step.messages(case.skeleton, case.text)
        reply, ms = self._ask(Request(asked, max_tokens=MOST_REASONING_TOKENS))
        values, is_json = step_by_step.read_values(case.skeleton.slots, reply.text)
        outcome = judged_loosely(case, values, ms)
        if not is_json:
            outcome = replace(outcome, status="invalid", problem="The reply holds no JSON with these keys.")
        return replace(outcome, got=reply.text, passes=reply.done.usage.passes)

    def _call(self, case: ToolCase) -> CaseResult:
        tool = bfcl.tool_of(case)
        skeleton = tool.skeleton  # A schema that is refused is a failure, never a right "no call".
        reply, ms = self._ask(Request(case.messages, tools=(tool,)))
        calls = reply.tool_calls
        status, problem = validity(skeleton, dict(calls[0].arguments), None) if calls else ("valid", "")
        got = [{call.name: dict(call.arguments)} for call in calls]
        return CaseResult(
            got, status, bfcl.is_accepted(case, calls), ms, reply.done.usage.passes, problem=problem
        )

    def _call_in_dialogue(self, case: CallCase) -> CaseResult:
        """Right is one call, to the right tool, with every argument right and none added."""
        reply, ms = self._ask(Request(case.messages, tools=case.tools))
        calls = [(call.name, dict(call.arguments)) for call in reply.tool_calls]
        chosen = [name for name, _ in calls] == [case.tool]
        counts = tally(case.wanted, calls[0][1] if chosen else {}, {})
        skeletons = {tool.name: tool.skeleton for tool in case.tools}
        status, problem = validity(skeletons[calls[0][0]], calls[0][1], None) if calls else ("valid", "")
        right = chosen and counts.wanted == counts.right == counts.given
        # With no call to the right tool, leaving its absent slots empty is no merit.
        counts = counts if chosen else Tally(wanted=counts.wanted)
        got = [{name: arguments} for name, arguments in calls]
        return CaseResult(got, status, right, ms, reply.done.usage.passes, counts, problem)

    def _ask(self, request: Request) -> tuple[ModelReply, float]:
        return timed(lambda: gather(self.backend.stream(replace(request, whole=True))))


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), (time.perf_counter() - started) * 1000


def judged(case: Case, values: Values, ms: float, confidences: Mapping[str, float] = {}) -> CaseResult:
    status, problem = validity(case.skeleton, values, case.schema)
    if case.wanted is None:
        return CaseResult(values, status, None, ms, problem=problem)
    counts = tally(case.wanted, completed(case.skeleton.slots, values), confidences)
    return CaseResult(
        values, status, counts.wanted == counts.right == counts.given, ms, None, counts, problem
    )


def judged_loosely(case: Case, given: Values, ms: float) -> CaseResult:
    """Validity is that of the JSON as written. Accuracy forgives "$5" for 5, or a date in words."""
    status, problem = validity(case.skeleton, given, case.schema)
    if unknown := given.keys() - {slot.name for slot in case.skeleton.slots}:
        status, problem = "invalid", f"There is no slot {min(unknown)!r}."
    return replace(judged(case, conform_all(case.skeleton.slots, given), ms), status=status, problem=problem)


def failure(case: AnyCase, error: Exception) -> CaseResult:
    missed = tally(case.wanted, {}, {}) if not isinstance(case, ToolCase) and case.wanted else Tally()
    right = None if isinstance(case, Case) and case.wanted is None else False
    problem = f"{type(error).__name__}: {error}"
    return CaseResult(None, "failed", right, math.inf, None, Tally(wanted=missed.wanted), problem)

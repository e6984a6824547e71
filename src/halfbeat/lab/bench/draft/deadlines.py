"""How often the planner's reply is there by its deadline."""

import itertools
import time
from statistics import fmean

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.draft.prompts import unseen_prompts
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.planner.backend import Planner

DEADLINES_MS = 500, 750, 1_000, 2_000


def bench_deadlines(planner: Planner, count: int) -> Report:
    """A deadline is met by some words in time. A refusal is a miss."""
    gather(planner.stream(Request((Message("user", "Hello"),), max_tokens=8)))
    outcomes: dict[int | str, list[tuple[bool, bool, int]]] = {ms: [] for ms in (*DEADLINES_MS, "all")}
    for (_, text), ms in zip(progress(unseen_prompts(count), "Writing"), itertools.cycle(DEADLINES_MS)):
        deadline = Deadline.after(ms)
        try:
            reply = gather(planner.stream(Request((Message("user", text),), deadline=deadline)))
            met = bool(reply.text.strip()) and time.monotonic() <= deadline.at
            outcome = met, reply.done.reason == "stop", reply.done.usage.completion_tokens
        except DeadlineError:
            outcome = False, False, 0
        outcomes[ms].append(outcome)
        outcomes["all"].append(outcome)
    rows = [
        {"deadline_ms": ms, "n": len(own)}
        | {
            name: round(fmean(column), 2)
            for name, column in zip(("met", "whole", "tokens"), zip(*own, strict=True), strict=True)
        }
        for ms, own in outcomes.items()
        if own
    ]
    return {"machine": machine(), "deadlines": rows}

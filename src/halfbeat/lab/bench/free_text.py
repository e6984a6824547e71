"""Five written slots in shared passes, against the same five one after another on the same engine."""

import time
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.measures import Report, spread
from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.planner.backend import Planner
from halfbeat.skeleton.parse import parse_skeleton

SKELETON = """You work in customer service.

SUMMARY: [2 sentences]
REPLY: [our answer to the customer, 2 sentences]
NEXT STEPS: [what we should do, 2 sentences]
EXPLANATION: [the likely reason, 2 sentences]
ADVICE: [how to prevent this, 2 sentences]
"""
# Model-written.
INPUTS = (
    "My kettle stopped heating after three weeks. The light comes on but the water stays cold. "
    "I still have the receipt and would like a new one.",
    "You charged my card twice for the March subscription. I wrote last week and nobody answered. "
    "Please send one payment back.",
    "The hotel room we booked had no cot, although the confirmation promised one. "
    "Our baby slept in the pram and we hardly slept at all.",
    "Since the last update your app logs me out every hour, and I lose the notes I was typing. "
    "I use it for work, so this is urgent.",
    "I ordered blue running shoes in size 42 and received red ones in size 39. "
    "My race is on Sunday and I need the right pair before then.",
    "The technician was due between eight and twelve and never came. I took a day off for this, "
    "and we have now been without internet for a week.",
)
WAYS = {"together": 5, "in turn": 1}
WARMING_TOKENS = 10


class _Timing(NamedTuple):
    ms: float
    passes: int
    tokens: int
    texts: list[str | None]


def bench_free_text(planner: Planner, count: int) -> Report:
    """Both ways read the shared prompt once, from nothing, and are given the same words for each slot."""
    skeleton = parse_skeleton(SKELETON)
    for way in WAYS:  # Untimed: the first pass of each width is slow.
        _run(planner, Request((Message("user", "Hello"),), skeleton, max_tokens=WARMING_TOKENS), way)
    runs: dict[str, list[_Timing]] = {way: [] for way in WAYS}
    for text, way in track(list(_turns(count)), "Writing", console=Console(stderr=True)):
        runs[way].append(_run(planner, Request((Message("user", text),), skeleton), way))
    rows = [{"five_slots": way, **_figures(own, runs["in turn"])} for way, own in runs.items()]
    return {"machine": machine(), "free_text": rows}


def _run(planner: Planner, request: Request, way: str) -> _Timing:
    planner.prefixes.clear()
    started = time.perf_counter()
    reply = gather(planner.stream(request, at_once=WAYS[way]))
    ms, usage = (time.perf_counter() - started) * 1000, reply.done.usage
    assert reply.filled
    return _Timing(ms, usage.passes or 0, usage.completion_tokens, list(reply.filled.values.values()))


def _figures(runs: list[_Timing], in_turn: list[_Timing]) -> Report:
    """Rounding can send the two ways down different texts, so the gain is given per token too."""
    same = [
        text == other
        for run, rival in zip(runs, in_turn, strict=True)
        for text, other in zip(run.texts, rival.texts, strict=True)
    ]
    return {
        "n": len(runs),
        **spread([run.ms for run in runs]),
        "passes": round(fmean(run.passes for run in runs), 1),
        "tokens": round(fmean(run.tokens for run in runs), 1),
        "same_text": round(fmean(same), 2),
        "times_as_fast": round(sum(run.ms for run in in_turn) / sum(run.ms for run in runs), 2),
        "times_per_token": round(_ms_per_token(in_turn) / _ms_per_token(runs), 2),
    }


def _ms_per_token(runs: list[_Timing]) -> float:
    return sum(run.ms for run in runs) / sum(run.tokens for run in runs)


def _turns(count: int) -> Iterator[tuple[str, str]]:
    """The two ways take turns to go first, so that a drifting machine favours neither."""
    for index in range(count):
        for way in reversed(WAYS) if index % 2 else WAYS:
            yield INPUTS[index % len(INPUTS)], way

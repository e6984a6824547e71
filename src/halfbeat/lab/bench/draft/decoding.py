"""The planner's replies with drafts and without, prompt by prompt."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import fmean

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.draft.prompts import WRITTEN, unseen_prompts
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.models.generation.branches import Decoding, logits_after, together
from halfbeat.models.generation.chat import SYSTEM
from halfbeat.models.generation.passes import PassOptions
from halfbeat.models.generation.sampling import GREEDY, chances
from halfbeat.models.interface import Message
from halfbeat.models.planner.backend import Planner

WAYS = {
    "plain": PassOptions(drafts="none"),
    "verified": PassOptions(),
    "adapter": PassOptions(drafts="adapter"),
    "instant": PassOptions(instant=True),
}
SHORT_TOKENS = 10, 30


@dataclass(frozen=True)
class DecodingRun:
    """The first token comes from reading the prompt, so `passes` and `ms` are for the others."""

    tokens: list[int]
    passes: int
    ms: float
    whole_ms: float
    drafted: int = 0
    copied: int = 0
    unverified: int = 0
    surprise: float | None = None  # The base model's, in nats over all the tokens.


def prompt_of(planner: Planner, text: str) -> list[int]:
    return planner.prompt([Message("system", SYSTEM), Message("user", text)], "assistant")


def decoded(planner: Planner, prompt: Sequence[int], way: str, most: int) -> DecodingRun:
    planner.prefixes.clear()
    passes, tokens, began = planner.passes(WAYS[way]), list[int](), time.perf_counter()
    passes.read(prompt)
    read, started = passes.count, time.perf_counter()
    with closing(passes.line(GREEDY, lambda _: True)) as line:
        while len(tokens) < most and planner.tokens.closes not in tokens[-1:]:
            if isinstance(token := next(line), int):
                tokens.append(token)
        ended = time.perf_counter()
    counts = passes.drafted_tokens, passes.copied_tokens, passes.unverified_tokens
    return DecodingRun(tokens, passes.count - read, (ended - started) * 1000, (ended - began) * 1000, *counts)


def bench_decoding(planner: Planner, count: int, most: int, ways: Sequence[str]) -> Report:
    ways, runs = list(dict.fromkeys(["plain", *ways])), defaultdict[tuple[str, str], list[DecodingRun]](list)
    for way in ways:  # Untimed: the first pass of each width is slow.
        decoded(planner, prompt_of(planner, "Hello"), way, 8)
    for at, (kind, text) in enumerate(progress(unseen_prompts(count), "Writing")):
        prompt = prompt_of(planner, text)
        for way in reversed(ways) if at % 2 else ways:  # So that a drifting machine favours none.
            run = decoded(planner, prompt, way, most)
            if "instant" in ways and way in ("plain", "instant"):
                run = replace(run, surprise=_surprise(planner, prompt, run.tokens))
            runs["all", way].append(run)
            runs[kind, way].append(run)
    rows = [
        {"prompts": kind, "way": way, **_figures(runs[kind, way], runs[kind, "plain"])}
        for kind, way in itertools.product(dict.fromkeys(kind for kind, _ in runs), ways)
    ]
    return {"machine": machine(), "decoding": rows}


def bench_short(planner: Planner, count: int) -> Report:
    """Whole replies with their prompts' reading, each the quicker of two tries."""
    decoded(planner, prompt_of(planner, "Hello"), "verified", 8)
    gains = []
    for text in progress(WRITTEN["short"][:count], "Writing"):
        prompt, most = prompt_of(planner, text), SHORT_TOKENS[1]
        tries = [decoded(planner, prompt, way, most) for way in ("plain", "verified") * 2]
        if len(tries[0].tokens) >= SHORT_TOKENS[0]:
            # Rounding may lead to another text. Both are then timed over the shorter's length.
            if len(lengths := {len(run.tokens) for run in tries}) > 1:
                tries = [decoded(planner, prompt, way, min(lengths)) for way in ("plain", "verified") * 2]
            gains.append(min(run.whole_ms for run in tries[::2]) / min(run.whole_ms for run in tries[1::2]))
    row = {"n": len(gains), "slower": sum(gain < 1 for gain in gains)}
    figures = {"least_times_as_fast": min(gains), "mean_times_as_fast": fmean(gains)} if gains else {}
    return {"machine": machine(), "short_replies": [row | {name: round(x, 2) for name, x in figures.items()}]}


def bench_uncached(planner: Planner, count: int, most: int) -> Report:
    """Against a loop that reads the whole text again for each token. Both times include the prompt."""
    ours, theirs = list[DecodingRun](), list[DecodingRun]()
    for _, text in progress(unseen_prompts(count), "Writing"):
        ours.append(decoded(planner, prompt := prompt_of(planner, text), "verified", most))
        for at in range(len(ours[-1].tokens)):
            theirs.append(decoded(planner, prompt + ours[-1].tokens[:at], "plain", 1))
    ms, uncached_ms = (sum(run.whole_ms for run in runs) / len(theirs) for runs in (ours, theirs))
    figures = {"ms_per_token": ms, "uncached_ms_per_token": uncached_ms, "times_as_fast": uncached_ms / ms}
    return {
        "machine": machine(),
        "uncached": [{"n": len(ours)} | {k: round(v, 1) for k, v in figures.items()}],
    }


def _surprise(planner: Planner, prompt: list[int], tokens: list[int]) -> float:
    total, passes = 0.0, planner.passes(PassOptions())

    def score(at: int) -> Decoding[None]:
        nonlocal total
        logits = yield from logits_after((prompt[-1], *tokens[:at]))
        total -= math.log(chances(logits)[tokens[at]] + 1e-30)

    passes.read(prompt[:-1])
    list(passes.decode(together([score(at) for at in range(len(tokens))])))
    return total


def _figures(runs: list[DecodingRun], plain: list[DecodingRun]) -> Report:
    def later_tokens(some: list[DecodingRun]) -> int:
        return max(sum(len(run.tokens) - 1 for run in some), 1)

    def speed(some: list[DecodingRun]) -> float:
        return later_tokens(some) / sum(run.ms for run in some) * 1000

    tokens, surprises = later_tokens(runs), [run.surprise for run in runs if run.surprise is not None]
    figures = {
        "tokens_per_pass": tokens / max(sum(run.passes for run in runs), 1),
        "drafted": sum(run.drafted for run in runs) / tokens,
        "copied": sum(run.copied for run in runs) / tokens,
        "unverified": sum(run.unverified for run in runs) / tokens,
        "tokens_per_s": speed(runs),
        "times_as_fast": speed(runs) / speed(plain),
        "same_reply": fmean(run.tokens == other.tokens for run, other in zip(runs, plain, strict=True)),
    }
    perplexity = round(math.exp(sum(surprises) / (tokens + len(runs))), 2) if surprises else None
    return {"n": len(runs), **{name: round(x, 2) for name, x in figures.items()}, "perplexity": perplexity}

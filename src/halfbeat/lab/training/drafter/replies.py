"""The planner's greedy replies, many at a time, with what a drafter would have seen at each token."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from halfbeat.lab.training.drafter.prompts import Ask
from halfbeat.models.planner.backend import Planner
from halfbeat.models.planner.decoder import Feed
from halfbeat.models.planner.drafter import LAYERS
from halfbeat.models.planner.kv_cache import common_length
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.hub import atomic_write
from halfbeat.runtime.scheduler import Job

log = logging.getLogger(__name__)

LINES = 32
MOST_PROMPT_TOKENS, MOST_REPLY_TOKENS = 200, 112
REPLIES_PER_FILE = 100
# tokens; states, for the last tokens but one; parts, the last layers' keys and values; prompt, its length.
Lesson = dict[str, torch.Tensor]


@dataclass
class _Sequence:
    tokens: list[int]
    prompt: int
    states: list[Floats] = field(default_factory=list)


def lessons(planner: Planner, ask: Ask, replies: int, folder: Path) -> list[Lesson]:
    """They are kept in `folder` as they come, so a run that was stopped goes on."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{first}.pt" for first in range(0, replies, REPLIES_PER_FILE)]
    due = [file for file in files if not file.exists()]
    coming = _written(planner, ask, random.Random(len(files) - len(due)), min(LINES, replies))
    for file in due:
        first = int(file.stem)
        end = min(first + REPLIES_PER_FILE, replies)
        with atomic_write(file) as scratch:
            torch.save([next(coming) for _ in range(first, end)], scratch)
        log.info("The planner has written %d of %d replies", end, replies)
    return [lesson for file in files for lesson in torch.load(file, mmap=True)]


def _written(planner: Planner, ask: Ask, rng: random.Random, count: int) -> Iterator[Lesson]:
    decoder, job = planner.model.decoder, Job()
    storage = decoder.allocate(MOST_PROMPT_TOKENS + MOST_REPLY_TOKENS, count)
    storage[:] = 0
    run_all, lines = decoder.over(storage), [_Sequence([], 0)] * count

    def started(index: int) -> _Sequence:
        while len(prompt := planner.prompt(ask(rng), "assistant")) > MOST_PROMPT_TOKENS:
            pass
        known = common_length(lines[index].tokens[:-1], prompt[:-1])
        seen = np.tri(len(prompt) - known, len(prompt), known, np.bool_)
        feed = Feed(
            np.array([prompt[known:]]), np.arange(known, len(prompt))[None], seen[None], np.array([-1])
        )
        logits, states = decoder.over(storage[:, index : index + 1])(feed, job)
        # A system prompt is too often the same to learn from.
        own = len(prompt) - prompt.index(planner.tokens.closes) - 4
        return _Sequence([*prompt, int(logits.argmax())], len(prompt), list(states[0, -own:]))

    for index in range(count):
        lines[index] = started(index)
    while True:
        places = np.array([[len(line.tokens) - 1] for line in lines])
        seen = (np.arange(places.max() + 1) <= places)[:, None]
        feed = Feed(np.array([line.tokens[-1:] for line in lines]), places, seen, np.array([0]))
        logits, states = run_all(feed, job)
        for index, line in enumerate(lines):
            line.tokens.append(int(logits[index].argmax()))
            line.states.append(states[index, 0])
            if (
                planner.tokens.closes in line.tokens[-2:]
                or len(line.tokens) - line.prompt >= MOST_REPLY_TOKENS
            ):
                parts = decoder.fetch(storage[-2 * LAYERS :, index, :, : len(line.tokens) - 1])
                yield {
                    "tokens": torch.tensor(line.tokens),
                    "prompt": torch.tensor(line.prompt),
                    "states": torch.tensor(np.stack(line.states).clip(-6e4, 6e4)).half(),
                    "parts": torch.tensor(parts).half(),
                }
                lines[index] = started(index)

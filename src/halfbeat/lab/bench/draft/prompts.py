"""The prompts on which the drafter is measured."""

import itertools
import tomllib
from pathlib import Path
from typing import Any

from halfbeat.documents.files import HANDBOOK, read_passages

WRITTEN: dict[str, Any] = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
_LEAST_SUMMARY_WORDS = 35


def unseen_prompts(count: int) -> list[tuple[str, str]]:
    """Up to 100, each with its kind. The kinds take turns."""
    passages = (passage.text for file in sorted(HANDBOOK.glob("*.md")) for passage in read_passages(file))
    texts = {
        "rewrite": WRITTEN["rewrite"],
        "summary": [text for text in passages if len(text.split()) >= _LEAST_SUMMARY_WORDS][:33],
    }
    kinds = [[("chat", text) for text in WRITTEN["chat"]]]
    for kind, own in texts.items():
        asks = itertools.cycle(WRITTEN[f"{kind}_asks"])
        kinds.append([(kind, next(asks).format(text)) for text in own])
    return [prompt for turn in itertools.zip_longest(*kinds) for prompt in turn if prompt][:count]


def complaints(count: int) -> list[str]:
    faults, wishes = WRITTEN["faults"], WRITTEN["wishes"]
    pairs = (
        (at % len(faults), (at + at // len(faults)) % len(wishes)) for at in range(len(faults) * len(wishes))
    )
    return [f"{faults[fault]} {wishes[wish]}" for fault, wish in pairs][:count]

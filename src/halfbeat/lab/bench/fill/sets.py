"""The sets by name."""

import random
from pathlib import Path

from halfbeat.errors import SettingError
from halfbeat.lab.bench.fill import bfcl
from halfbeat.lab.bench.fill.cases import AnyCase, Split
from halfbeat.lab.bench.fill.dialogues import call_cases, state_cases
from halfbeat.lab.bench.fill.generated import generated_cases
from halfbeat.lab.bench.fill.labelled import labelled_cases
from halfbeat.lab.bench.fill.public_sets import snips_cases

Sets = dict[str, list[AnyCase]]

NAMES = ("records", "snips", "snips-unseen", "sgd", "sgd-calls", "bfcl", "generated")
DEFAULT_COUNT = 1_000
RECORDS = "records (model-written)"


def chosen_sets(
    names: list[str],
    split: Split = "test",
    data: Path | None = None,
    labelled: Path | None = None,
    skeleton: Path | None = None,
    count: int | None = None,
    seed: int = 0,
) -> Sets:
    """Each is shuffled, so that its first few cases are a fair sample."""
    if skeleton and not labelled:
        raise SettingError("--skeleton is the skeleton of a labelled file. Name that file with --labelled.")
    count = count or DEFAULT_COUNT
    sets: Sets = {labelled.name: [*labelled_cases(labelled, skeleton)]} if labelled else {}
    for name in names or ([] if labelled else ["records"]):
        sets |= _named(name, split, data, count, seed)
    for cases in sets.values():
        random.Random(seed).shuffle(cases)
    return {name: cases[:count] for name, cases in sets.items()}


def _named(name: str, split: Split, data: Path | None, count: int, seed: int) -> Sets:
    if name not in NAMES:
        raise SettingError(f"There is no set {name!r:.60}. Use one of: {', '.join(NAMES)}.")
    if name == "records":
        return {RECORDS: [*labelled_cases(Path(__file__).with_name(f"records-{split}.jsonl"))]}
    if name == "generated":
        return {name: [*generated_cases(count, 2 * seed + (split == "tune"))]}
    if split == "tune" and name in ("snips-unseen", "bfcl"):
        raise SettingError(f"{name} is held out, so it has no tune split. Tune on records, snips or sgd.")
    if data is None:
        raise SettingError(
            f"{name} is a public set. Give its folder with --data, as docs/reference/data.md says."
        )
    if name == "bfcl":
        return {f"bfcl {category}": [*bfcl.bfcl_cases(data, category)] for category in bfcl.CATEGORIES}
    if name == "sgd":
        return {name: [*state_cases(data, split)]}
    if name == "sgd-calls":
        return {name: [*call_cases(data, split)]}
    return {name: [*snips_cases(data, split, unseen=name == "snips-unseen")]}

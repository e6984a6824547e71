"""Descriptions that people wrote from records, read back into those records."""

import random
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.public.reading import (
    Labelled,
    RowSampler,
    choice,
    example,
    list_of,
    quote,
    read_table,
    reworded,
    some,
    wordings,
)
from halfbeat.skeleton.slots import Kind, Option

ATTRIBUTE = re.compile(r"(\w[\w ]*)\[(.*?)\]")


def record(attributes: Mapping[str, Any], row: Mapping[str, str], rng: random.Random) -> Example | None:
    """`attributes` gives each one's wording and kind, its options, and a cue that a text about it holds."""
    source, given = row["ref"].strip(), dict(ATTRIBUTE.findall(row["mr"]))
    cued = {
        name for name, entry in attributes.items() if re.search(entry.get("cue", ""), source, re.IGNORECASE)
    }
    absent = [name for name, entry in attributes.items() if name not in given and name not in cued]
    labelled: list[Labelled] = []
    for name in [name for name in given if name in cued and given[name]] + some(absent, 1, 3, rng):
        entry, text = attributes[name], given.get(name, "")
        slot = reworded(name, entry["wording"], rng, Kind(entry["kind"]))
        values = text.split(", ") if slot.kind is Kind.LIST else [text]
        if text and not set(values) <= set(entry.get("options", values)):
            continue
        match slot.kind:
            case Kind.BOOLEAN:
                labelled.append((slot, text == "yes" if text else None))
            case Kind.CHOICE:
                labelled.append((replace(slot, options=tuple(map(Option, entry["options"]))), text or None))
            case Kind.LIST:
                item = choice(slot.name, entry["options"])
                labelled.append((list_of(slot.name, slot.description, item), values if text else []))
            case _ if not text or quote(source, text):
                labelled.append((slot, quote(source, text)))
    return example(source, labelled)


def e2e(folder: Path) -> dict[str, Draw]:
    return {
        "e2e": RowSampler(read_table(folder / "devel-fixed.no-ol.csv"), partial(record, wordings()["e2e"]))
    }


def viggo(folder: Path) -> dict[str, Draw]:
    # Other dialogue acts ask about an attribute without stating it.
    rows = [
        row for row in read_table(folder / "train.csv") if row["mr"].startswith(("inform", "give_opinion"))
    ]
    return {"viggo": RowSampler(rows, partial(record, wordings()["viggo"]))}

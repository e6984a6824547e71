"""Short requests to an assistant, with their slots marked."""

import random
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from halfbeat.lab.bench.fill.public_sets import TUNING_ROWS as SNIPS_TUNING_ROWS
from halfbeat.lab.bench.fill.public_sets import UNSEEN_INTENTS
from halfbeat.lab.training.examples import Draw, Example, Span
from halfbeat.lab.training.public.reading import (
    NUMBER,
    Labelled,
    RowSampler,
    example,
    places,
    read_json,
    read_lines,
    reworded,
    some,
    trimmed,
    wordings,
)
from halfbeat.skeleton.slots import Kind, Slot

SLURP_TUNING_ROWS = 200
SNIPS_NUMBERS = ("party_size_number", "rating_value", "best_rating")
# Two values of one slot, of which a row keeps only the last.
TWO_VALUES = re.compile(r"\b(from|and|between|or)\b")
CLOSING_MARK = re.compile(r"(?<!\.[mM])[.,?!]+\s*$")  # Not the last stop of "p.m."

Row = dict[str, Any]


def marked(row: Row, slots: dict[str, Slot]) -> list[Labelled]:
    """Labels for a row that gives each value's text but not its place."""
    found = {name: places(row["text"], text) for name, text in row["slots"].items()}
    return [
        (slot, found[name][0] if name in found else None)
        for name, slot in slots.items()
        if name not in found or len(found[name]) == 1
    ]


def snips(folder: Path) -> dict[str, Draw]:
    by_intent = defaultdict(list)
    for row in read_lines(folder / "train.jsonl"):
        if row["intent"] not in UNSEEN_INTENTS:
            by_intent[row["intent"]].append(row)
    names = {intent: sorted({n for row in rows for n in row["slots"]}) for intent, rows in by_intent.items()}

    def build(row: Row, rng: random.Random) -> Example | None:
        slots = {name: Slot(name, required=False) for name in names[row["intent"]]}
        if rng.random() < 0.4:
            slots = {name: reworded(name, wordings()["snips"][name], rng) for name in slots}
            for name in slots.keys() & SNIPS_NUMBERS:
                if NUMBER.fullmatch(row["slots"].get(name, "1").strip()):
                    slots[name] = replace(slots[name], kind=Kind.INTEGER)
        return example(row["text"], marked(row, slots))

    return {
        "snips": RowSampler([row for rows in by_intent.values() for row in rows[:-SNIPS_TUNING_ROWS]], build)
    }


def slurp(folder: Path) -> dict[str, Draw]:
    rows = read_lines(folder / "train.jsonl")[:-SLURP_TUNING_ROWS]
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        seen[row["intent"]].update(list(row["slots"]))

    def build(row: Row, rng: random.Random) -> Example | None:
        absent = [
            name for name, count in seen[row["intent"]].items() if count > 2 and name not in row["slots"]
        ]
        names = [*row["slots"], *some(absent, 0, 2, rng)]
        return example(row["text"], marked(row, {name: Slot(name, required=False) for name in names}))

    clear = [
        r for r in rows if r["slots"] and r["intent"] != "qa_currency" and not TWO_VALUES.search(r["text"])
    ]
    return {"slurp": RowSampler(clear, build)}


def restaurant8k(folder: Path) -> dict[str, Draw]:
    described, questions = wordings()["restaurant8k"], wordings()["restaurant8k_questions"]

    def build(row: Row, rng: random.Random) -> Example | None:
        asked = row.get("context", {}).get("requestedSlots", [])
        lead = (
            f"Assistant: {' '.join(rng.choice(questions[name]) for name in asked)}\nUser: " if asked else ""
        )
        source = lead + row["userInput"]["text"]
        spans = {}
        for label in row["labels"]:
            start, end = (len(lead) + label["valueSpan"].get(key, 0) for key in ("startIndex", "endIndex"))
            closing = CLOSING_MARK.search(source[start:end])
            spans[label["slot"]] = trimmed(source, start, start + closing.start() if closing else end)
        names = [*spans, *some([name for name in described if name not in spans], 0, 2, rng)]
        return example(source, [(reworded(name, described[name], rng), spans.get(name)) for name in names])

    return {
        "restaurant8k": RowSampler(
            [row for row in read_json(folder / "train_0.json") if row.get("labels")], build
        )
    }


def nlupp(folder: Path) -> dict[str, Draw]:
    ontology = read_json(folder / "ontology.json")
    rows = [
        row | {"domain": domain}
        for domain in ("banking", "hotels")
        for fold in range(20)
        for row in read_json(folder / domain / f"fold{fold}.json")
    ]

    def unmarked(part: str, row: Row) -> list[str]:
        fitting = {"general", row["domain"]}
        names = (name for name, entry in ontology[part].items() if fitting & set(entry["domain"]))
        return [name for name in names if name not in row[part]]

    def slots(row: Row, rng: random.Random) -> Example | None:
        spans: dict[str, Span] = {name: trimmed(row["text"], *v["span"]) for name, v in row["slots"].items()}
        # A start date is a date too, and adults are people.
        taken = {name.partition("_")[0] for name in spans} | {"people", "number"}
        absent = [name for name in unmarked("slots", row) if name.partition("_")[0] not in taken]
        names = [*spans, *some(absent, 0, 2, rng)]
        described = [Slot(name, Kind.TEXT, ontology["slots"][name]["description"], False) for name in names]
        return example(row["text"], [(slot, spans.get(slot.name)) for slot in described])

    def intents(row: Row, rng: random.Random) -> Example | None:
        # These are marked only where no narrower intent applies.
        unsure = ("request_info", "existing", "new", "account", "acknowledge", "affirm", "booking")
        others = [name for name in unmarked("intents", row) if name not in unsure]
        names = some(row["intents"], 1, 3, rng) + some(others, 1, 3, rng)
        asked = [Slot(name, Kind.BOOLEAN, ontology["intents"][name]["description"]) for name in names]
        return example(row["text"], [(slot, slot.name in row["intents"]) for slot in asked])

    return {
        "nlupp_slots": RowSampler([row for row in rows if row.get("slots")], slots),
        "nlupp_intents": RowSampler([row for row in rows if row.get("intents")], intents),
    }

"""Classification and entailment, as choices and booleans."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.public.reading import (
    RowSampler,
    choice,
    example,
    read_columns,
    read_json,
    read_table,
    read_text,
    some,
    wordings,
)
from halfbeat.lab.training.public.toolbox import LabelledCall, stems, tool_choice
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.tools import Tool

NONE_FITS = 0.15
INTENT_NAMES = ("intent", "category", "request_type", "topic", "reason", "label", "route")
TRUTH = {"entailment": True, "contradiction": False, "neutral": None}
FEELINGS = {
    "positive": ("admiration", "amusement", "excitement", "gratitude", "joy", "love", "optimism", "relief"),
    "negative": ("anger", "annoyance", "disappointment", "disgust", "fear", "grief", "sadness"),
    "unsure": ("confusion", "curiosity", "surprise"),
}


def options(right: str | None, wrong: Sequence[str], rng: random.Random) -> tuple[list[str], str | None]:
    """Two to twenty options, mostly few, and the right one if it is among them."""
    answer = None if rng.random() < NONE_FITS else right
    offered = some(wrong, 1 if answer else 2, rng.choice([3, 6, 19]), rng) + ([answer] if answer else [])
    rng.shuffle(offered)
    return offered, answer


def clinc150(folder: Path) -> dict[str, Draw]:
    data, domains = read_json(folder / "data_oos_plus.json"), read_json(folder / "domains.json")
    described, alike = wordings()["clinc150"], wordings()["clinc150_alike"]
    siblings = {intent: intents for intents in domains.values() for intent in intents}
    rivals = {
        intent: {n for group in alike if intent in group for n in group} | {intent} for intent in siblings
    }

    def wrong(intent: str, rng: random.Random) -> list[str]:
        near = siblings.get(intent, []) if rng.random() < 0.6 else []
        return [name for name in near or siblings if name not in rivals.get(intent, ())]

    def intent_choice(row: list[str], rng: random.Random) -> Example | None:
        text, intent = row
        offered, answer = options(intent if intent in siblings else None, wrong(intent, rng), rng)
        explained = len(offered) <= 8 and rng.random() < 0.5
        listed = tuple(Option(name, described[name] if explained else "") for name in offered)
        return example(text, [(Slot(rng.choice(INTENT_NAMES), Kind.CHOICE, "", False, listed), answer)])

    def tool(row: list[str], rng: random.Random) -> Example | None:
        text, intent = row
        tools = [Tool(name, f"{described[name]}.") for name in [intent, *rng.sample(wrong(intent, rng), 6)]]
        return tool_choice(LabelledCall(text, tools[0]), tools[1:], rng)

    return {
        "clinc150_intent": RowSampler(data["train"] + data["oos_train"], intent_choice),
        "clinc150_tool": RowSampler(data["train"], tool),
    }


def banking77(folder: Path) -> dict[str, Draw]:
    rows = read_table(folder / "train.csv")
    names = sorted({row["category"] for row in rows})
    # Categories that share two words, or all of one's words, are too close to tell apart by name.
    apart = {
        name: [n for n in names if len(stems(n) & stems(name)) < min(2, len(stems(n)), len(stems(name)))]
        for name in names
    }

    def build(row: dict[str, str], rng: random.Random) -> Example | None:
        offered, answer = options(row["category"], apart[row["category"]], rng)
        return example(row["text"].strip(), [(choice(rng.choice(INTENT_NAMES), offered), answer)])

    # This name says nothing of its rows, which ask where the PIN is.
    return {"banking77": RowSampler([row for row in rows if row["category"] != "get_physical_card"], build)}


def goemotions(folder: Path) -> dict[str, Draw]:
    names = read_text(folder / "emotions.txt").split()
    tone = {feeling: name for name, feelings in FEELINGS.items() for feeling in feelings}
    single = [(text, names[int(ids)]) for text, ids, _ in read_columns(folder / "train.tsv") if ids.isdigit()]

    def build(row: tuple[str, str], rng: random.Random) -> Example | None:
        text, feeling = row
        if tone[feeling] != "unsure" and rng.random() < 0.5:
            name = rng.choice(["sentiment", "tone", "polarity", "attitude"])
            offered = ["positive", "negative", "neutral"][: rng.randint(2, 3)]
            return example(text, [(choice(name, rng.sample(offered, len(offered))), tone[feeling])])
        # Raters often differ between feelings of one tone.
        offered = [feeling, *some([name for name in tone if tone[name] != tone[feeling]], 1, 5, rng)]
        rng.shuffle(offered)
        return example(text, [(choice(rng.choice(["emotion", "feeling", "mood"]), offered), feeling)])

    # Brackets hold masked names, and quotation marks mostly hold someone else's feelings.
    rows = [
        (text.strip(), feeling) for text, feeling in single if feeling in tone and not {"[", '"'} & set(text)
    ]
    return {"goemotions": RowSampler(rows, build)}


def sib200(folder: Path) -> dict[str, Draw]:
    rows = read_table(folder / "train.tsv", "\t")
    topics = sorted({row["category"] for row in rows})

    def build(row: dict[str, str], rng: random.Random) -> Example | None:
        offered, answer = options(row["category"], [name for name in topics if name != row["category"]], rng)
        return example(row["text"], [(choice(rng.choice(["topic", "section", "subject"]), offered), answer)])

    return {"sib200": RowSampler(rows, build)}


def entailment(folder: Path) -> dict[str, Draw]:
    statements: dict[str, dict[str, bool | None]] = defaultdict(dict)
    for row in read_table(folder / "train.tsv", "\t"):
        statements[row["sentence1"].strip()][row["sentence2"].strip()] = TRUTH[row["gold_label"]]
    pairs = [(premise, statement) for premise, told in statements.items() for statement in told]

    def build(pair: tuple[str, str], rng: random.Random) -> Example | None:
        premise, statement = pair
        asked = dict.fromkeys([statement, *some(list(statements[premise]), 0, 2, rng)])
        names = rng.sample(["claim", "statement", "is_true", "holds", "fact", "check"], len(asked))
        slots = [Slot(name, Kind.BOOLEAN, text, False) for name, text in zip(names, asked, strict=True)]
        return example(premise, [(slot, statements[premise][slot.description]) for slot in slots])

    return {"entailment": RowSampler(pairs, build)}

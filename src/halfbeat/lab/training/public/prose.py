"""Entities, relations and questions over ordinary prose."""

import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from halfbeat.lab.training.examples import Draw, Example, Span
from halfbeat.lab.training.public.reading import (
    Labelled,
    RowSampler,
    example,
    joined,
    list_of,
    read_columns,
    read_json,
    read_text,
    reworded,
    some,
    trimmed,
    wordings,
)
from halfbeat.skeleton.slots import Slot

Marks = dict[str, list[Span]]
MOST_WORDS = 350
CROSSNER_DOMAINS = ("ai", "literature", "music", "politics", "science")
# A slot for the wider type would also take the entities that the sets mark with a narrower one.
NARROWER = {
    "person": {"researcher", "writer", "musicalartist", "politician", "scientist"},
    "organisation": {"university", "band", "politicalparty", "magazine", "conference"},
    "location": {"country"},
    "event": {"election", "conference"},
    "protein": {"enzyme"},
    "group": {"corporation"},
}
# Relations that one sentence may state together, though FewRel marks only one of them.
FEWREL_FAMILIES = (
    ("P177", "P206"),
    ("P2094", "P641", "P413", "P463"),
    ("P26", "P25", "P40"),
    ("P364",),
    ("P59",),
    ("P412",),
    ("P410",),
)


def tagged(path: Path) -> list[tuple[str, Marks]]:
    """The sentences of a CoNLL file, each with its entities by type."""
    sentences = []
    for block in re.split(r"\n\s*\n", read_text(path).strip()):
        pairs = [line.split("\t") for line in block.split("\n")]
        source, spans = joined(token for token, _ in pairs)
        marks: Marks = defaultdict(list)
        for (_, tag), span in zip(pairs, spans, strict=True):
            if tag.startswith("I-") and marks.get(tag[2:]):
                marks[tag[2:]][-1] = Span(marks[tag[2:]][-1].start, span.end)
            elif tag != "O":
                marks[tag[2:]].append(span)
        sentences.append((source, dict(marks)))
    return sentences


def entity_rows(paths: Sequence[Path]) -> list[tuple[str, Marks, list[str]]]:
    sentences = [sentence for path in paths for sentence in tagged(path)]
    types = sorted({name for _, marks in sentences for name in marks} - {"misc"})
    return [(source, marks, types) for source, marks in sentences if marks.keys() - {"misc"}]


def entities(row: tuple[str, Marks, list[str]], rng: random.Random) -> Example | None:
    source, marks, types = row
    clear = [name for name in types if not NARROWER.get(name, set()) & marks.keys()]
    absent = [n for n in clear if n not in marks and not any(n in NARROWER.get(wide, ()) for wide in marks)]
    labelled: list[Labelled] = []
    for name in [name for name in clear if name in marks] + some(absent, 0, 2, rng):
        description, one, many = wordings()["entities"][name]
        # An entity that is named twice is listed once.
        found = list({source[s.start : s.end]: s for s in reversed(marks.get(name, []))}.values())
        if len(found) < 2 and rng.random() < 0.6:
            labelled.append((Slot(one, description=description, required=False), next(iter(found), None)))
        else:
            labelled.append((list_of(many, description), sorted(found, key=lambda span: span.start)))
    return example(source, labelled)


def crossner(folder: Path) -> dict[str, Draw]:
    parts = [[folder / domain / "train.txt", folder / domain / "dev.txt"] for domain in CROSSNER_DOMAINS]
    return {"crossner": RowSampler([row for paths in parts for row in entity_rows(paths)], entities)}


def wnut17(folder: Path) -> dict[str, Draw]:
    return {
        "wnut17": RowSampler(
            entity_rows([folder / "wnut17train.conll", folder / "emerging.dev.conll"]), entities
        )
    }


def relation(code: str, rng: random.Random) -> Slot:
    description, *names = wordings()["relations"][code]
    return reworded(names[0], [description, *names[1:]], rng)


def about(subject: str, source: str, labelled: Sequence[Labelled], rng: random.Random) -> Example | None:
    """The subject of the relations is named in the instructions, or in each description."""
    if rng.random() < 0.5:
        named = [(replace(slot, description=slot.description.format(subject)), v) for slot, v in labelled]
        return example(source, named, f"About {subject}")
    plain = [(replace(slot, description=slot.description.format("the subject")), v) for slot, v in labelled]
    return example(source, plain, rng.choice(wordings()["subjects"]).format(subject))


def fewrel(folder: Path) -> dict[str, Draw]:
    sentences = read_json(folder / "val_wiki.json")

    def build(row: tuple[str, Mapping[str, Any]], rng: random.Random) -> Example | None:
        code, sentence = row
        source, spans = joined(sentence["tokens"])
        mentions = (sentence[end][2][0] for end in "ht")  # The tokens of each entity's first mention.
        head, tail = (trimmed(source, spans[tokens[0]].start, spans[tokens[-1]].end) for tokens in mentions)
        # One of several, of which the others are not marked.
        if re.match(r",? and |/", source[tail.end :]) or source[: tail.start].endswith((" and ", "/")):
            return None
        others = [other for family in FEWREL_FAMILIES if code not in family for other in family]
        absent = [(relation(other, rng), None) for other in some(others, 0, 1, rng)]
        return about(source[head.start : head.end], source, [(relation(code, rng), tail), *absent], rng)

    rows = [(code, row) for family in FEWREL_FAMILIES for code in family for row in sentences.get(code, [])]
    return {"fewrel": RowSampler(rows, build)}


def named_twice(source: str, spans: Sequence[Span]) -> bool:
    return any(a in b for a, b in permutations([source[span.start : span.end] for span in spans], 2))


def redocred(folder: Path) -> dict[str, Draw]:
    known = wordings()["relations"]
    rows = []
    by_type: dict[str, list[str]] = defaultdict(list)
    for document in read_json(folder / "dev_revised.json"):
        source, spans = joined(token for sentence in document["sents"] for token in sentence)
        facts = defaultdict(list)
        for fact in document["labels"]:
            facts[fact["h"]].append(fact)
        for head, stated in facts.items():
            subject = document["vertexSet"][head][0]
            marks: Marks = defaultdict(list)
            for fact in stated:
                mention = min(document["vertexSet"][fact["t"]], key=lambda m: (m["sent_id"], m["pos"]))
                offset = sum(map(len, document["sents"][: mention["sent_id"]]))
                start, end = (
                    spans[offset + mention["pos"][0]].start,
                    spans[offset + mention["pos"][1] - 1].end,
                )
                marks[fact["r"]].append(trimmed(source, start, end))
            # A fact with no evidence was inferred or added later; its relation is neither asked nor absent.
            unsure = {fact["r"] for fact in stated if not fact["evidence"]}
            sure = [c for c in marks if c in known and c not in unsure and not named_twice(source, marks[c])]
            if sure and len(source.split()) <= MOST_WORDS:
                rows.append((source, joined(subject["name"].split())[0], subject["type"], dict(marks), sure))
                by_type[subject["type"]] += sure

    def build(row: tuple[str, str, str, Marks, list[str]], rng: random.Random) -> Example | None:
        source, subject, kind, marks, sure = row
        absent = [code for code in some(by_type[kind], 0, 2, rng) if code not in marks]
        labelled: list[Labelled] = []
        for code in sure + absent:
            slot, found = relation(code, rng), sorted(set(marks.get(code, [])), key=lambda span: span.start)
            if len(found) > 1:
                labelled.append((list_of(slot.name, slot.description), found))
            else:
                labelled.append((slot, found[0] if found else None))
        return about(subject, source, labelled, rng)

    return {"redocred": RowSampler(rows, build)}


def qamr(folder: Path) -> dict[str, Draw]:
    sentences = {key: text.split(" ") for key, text in read_columns(folder / "wiki-sentences.tsv")}
    rows = []
    for key, *_, question, answer, first, second in read_columns(folder / "dev.tsv"):
        tokens = sorted(map(int, answer.split()))
        checks = [sorted(map(int, check.partition(":")[2].split())) for check in (first, second)]
        if checks == [tokens, tokens] and tokens == list(range(tokens[0], tokens[-1] + 1)):
            rows.append((sentences[key], question.strip(), tokens[0], tokens[-1]))

    def build(row: tuple[list[str], str, int, int], _: random.Random) -> Example | None:
        tokens, question, first, last = row
        source, spans = joined(tokens)
        return example(
            source, [(Slot("answer", description=question), Span(spans[first].start, spans[last].end))]
        )

    return {"qamr": RowSampler(rows, build)}

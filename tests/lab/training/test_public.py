import gzip
import json
import random

import pytest

from halfbeat.lab.training.examples import Span
from halfbeat.lab.training.public.reading import joined, number_places, quote
from halfbeat.lab.training.public.sets import public_draws
from halfbeat.lab.training.public.toolbox import LabelledCall, Toolbox, arguments
from halfbeat.skeleton.slots import Kind
from halfbeat.skeleton.tools import Tool
from halfbeat.skeleton.values import read_value


def write(folder, name, text):
    path = folder / f"{name}.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()))


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def drawn(draw, count=200):
    rng = random.Random(0)
    return [draw(rng) for _ in range(count)]


def quoted(example, value):
    if isinstance(value, list):
        return [quoted(example, item) for item in value]
    return example.source[value.start : value.end] if isinstance(value, Span) else value


def labels(example):
    return {name: quoted(example, value) for name, value in example.values.items()}


def test_a_missing_set_is_skipped(tmp_path):
    assert public_draws(tmp_path) == {}


def test_a_value_is_found_as_whole_words():
    assert quote("Parisian food in paris", "Paris") == Span(17, 22)
    assert quote("Oslo, yes Oslo", "oslo") == "Oslo"
    assert quote("Parisian", "Paris") is None
    assert quote("Paris", "") is None


@pytest.mark.parametrize(
    ("source", "number", "found"),
    [("for Two at 2:30", 2, ["Two"]), ("$1,200.50.", 1200.5, ["1,200.50"]), ("A2 on 2024-02-02", 2, [])],
)
def test_a_number_is_found_however_it_is_written(source, number, found):
    assert [source[span.start : span.end] for span in number_places(source, number)] == found


def test_tokens_are_joined_as_people_write():
    tokens = ["Ann", "'s", '"', "well", "-", "read", '"', "book", "(", "1990", ")", "."]
    text, spans = joined(tokens)
    assert text == 'Ann\'s "well-read" book (1990).'
    assert [text[span.start : span.end] for span in spans] == tokens


def test_an_argument_that_the_request_lacks_is_dropped_and_not_called_absent():
    types = {"city": "string", "nights": "integer", "extras": "List[str]", "date": "string", "floor": "int"}
    tool = Tool("book_room", "Book a room.", {"properties": {name: {"type": t} for name, t in types.items()}})
    given = {"city": "Oslo", "nights": 3, "extras": ["parking", "breakfast"], "date": "2030-01-02"}
    example = arguments(
        LabelledCall("Three nights in Oslo from tomorrow, with breakfast and parking", tool, given)
    )
    assert labels(example) == {
        "city": "Oslo",
        "nights": "Three",
        "extras": ["breakfast", "parking"],
        "floor": None,
    }
    assert example.instructions == "book_room: Book a room."


def test_a_near_miss_is_offered_and_a_synonym_never():
    right = Tool("getInvoice", "Retrieve an invoice.")
    tools = [right, Tool("fetch_invoices", "Look up invoices."), Tool("deleteInvoice", "Delete an invoice.")]
    toolbox, call, rng = Toolbox(tools), LabelledCall("Show invoice 7", right), random.Random(0)
    examples = [example for _ in range(300) if (example := toolbox(call, rng))]
    offers = [{option.value for option in example.slots[0].options} for example in examples]
    assert set().union(*offers) == {"getInvoice", "deleteInvoice"}
    for offer, example in zip(offers, examples, strict=True):
        assert example.values["tool"] == ("getInvoice" if "getInvoice" in offer else None)
    assert 0.25 < sum(example.values["tool"] is None for example in examples) / len(examples) < 0.45


def test_unseen_schemas_and_tuning_rows_are_never_drawn(tmp_path):
    def rows(intent, word, count):
        return [{"intent": intent, "text": f"play {word}", "slots": {"artist": word}}] * count

    unseen = rows("GetWeather", "unseen", 200) + rows("SearchCreativeWork", "unseen", 200)
    write(
        tmp_path, "snips/train.jsonl", lines(rows("Play", "kept", 1) + rows("Play", "tuning", 100) + unseen)
    )
    write(tmp_path, "slurp/train.jsonl", lines(rows("play", "kept", 1) + rows("play", "tuning", 200)))
    draws = public_draws(tmp_path)
    assert draws.keys() == {"snips", "slurp"}
    assert {example.source for draw in draws.values() for example in drawn(draw)} == {"play kept"}


def test_a_neutral_statement_is_absent(tmp_path):
    gold = {"It moves": "entailment", "It sleeps": "contradiction", "It is old": "neutral"}
    rows = [f"A dog runs\t{statement}\t{label}" for statement, label in gold.items()]
    write(tmp_path, "cad-nli/train.tsv", "\n".join(["sentence1\tsentence2\tgold_label", *rows]))
    examples = drawn(public_draws(tmp_path)["entailment"])
    told = {slot.description: example.values[slot.name] for example in examples for slot in example.slots}
    assert told == {"It moves": True, "It sleeps": False, "It is old": None}


def is_legal(example, slot, value):
    if slot.kind is Kind.LIST:
        return all(is_legal(example, slot.item, item) for item in value)
    if slot.kind is Kind.CHOICE:
        return [option.value for option in slot.options].count(value) == 1
    if slot.kind is Kind.BOOLEAN:
        return isinstance(value, bool)
    text = quoted(example, value)
    return text == text.strip() != "" and text in example.source and read_value(slot, text) is not None


def test_every_label_from_the_real_sets_is_legal_and_repeatable(data):
    draws = public_draws(data)
    assert draws
    for name, draw in draws.items():
        examples = drawn(draw, 100)
        assert examples == drawn(draw, 100), name
        for example in examples:
            assert len({slot.name for slot in example.slots}) == len(example.slots) > 0, name
            for slot in example.slots:
                value = example.values[slot.name]
                assert value is None or is_legal(example, slot, value), (name, example.source, slot, value)

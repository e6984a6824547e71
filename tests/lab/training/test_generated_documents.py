import os
import random
import re
import subprocess
import sys

import pytest

from halfbeat.lab.training.examples import Span
from halfbeat.lab.training.generated.documents.draws import document_draws
from halfbeat.lab.training.generated.documents.forms import Form, FormField, forms
from halfbeat.lab.training.generated.documents.labels import Labeller
from halfbeat.lab.training.generated.documents.template import parse
from halfbeat.lab.training.generated.documents.writer import DocumentWriter
from halfbeat.skeleton.slots import Kind


@pytest.fixture(scope="module", params=["invoices", "messages", "records"])
def examples(request):
    draw, rng = document_draws()[request.param], random.Random(0)
    # Another release of Faker gives other examples, so there are enough for any sample to keep its shares.
    return [draw(rng) for _ in range(2_000)]


def leaves(slot, value):
    if value is not None and slot.kind is Kind.LIST:
        return [leaf for item in value for leaf in leaves(slot.item, item)]
    if value is not None and slot.kind is Kind.OBJECT:
        return [leaf for field in slot.fields for leaf in leaves(field, value[field.name])]
    return [(slot, value)]


def stated(example):
    found = [leaf for slot in example.slots for leaf in leaves(slot, example.values[slot.name])]
    return [(slot, value) for slot, value in found if value is not None]


def test_every_value_suits_its_slot(examples):
    for example in examples:
        for slot, value in stated(example):
            if slot.kind is Kind.BOOLEAN:
                assert isinstance(value, bool)
            elif slot.kind is Kind.CHOICE:
                assert value in [option.value for option in slot.options]
            else:
                text = example.source[value.start : value.end] if isinstance(value, Span) else value
                assert text and text == text.strip() and text in example.source
                if slot.kind in (Kind.NUMBER, Kind.INTEGER):
                    assert re.fullmatch(r"[\d.,]+|[A-Za-z-]+", text)
                if slot.kind is Kind.DATE:
                    assert re.search(r"\d", text) and "day" not in text


def test_items_are_spans_in_order_and_never_interleave(examples):
    for example in examples:
        for slot in example.slots:
            if slot.kind is Kind.LIST and slot.item.kind is Kind.OBJECT:
                end = 0
                for item in example.values[slot.name] or []:
                    spans = [span for span in item.values() if span]
                    assert min(span.start for span in spans) >= end
                    end = max(span.end for span in spans)


def test_no_template_syntax_is_left(examples):
    for example in examples:
        assert not re.search(r"[{}\v\ue000-\uf8ff]|\d#", example.source)
        assert all(re.fullmatch(r"[\w ]+", slot.name) for slot in example.slots)
        assert len({slot.name for slot in example.slots}) == len(example.slots) <= 12


def test_about_a_quarter_of_slots_are_absent(examples):
    absent = [value is None for example in examples for value in example.values.values()]
    assert 0.18 < sum(absent) / len(absent) < 0.38


@pytest.mark.parametrize("name", ["invoices", "messages", "records"])
def test_a_seed_fixes_the_example(name):
    draw = document_draws()[name]
    assert draw(random.Random(3)) == draw(random.Random(3)) != draw(random.Random(4))


def test_a_seed_fixes_the_examples_in_every_process():
    program = """
import hashlib, random
from halfbeat.training.mixture import training_draws
for name, draw in training_draws(None).items():
    rng = random.Random(0)
    print(name, hashlib.sha256(repr([draw(rng) for _ in range(150)]).encode()).hexdigest())
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first.splitlines() == second.splitlines() != []


def test_a_look_alike_is_not_labelled():
    fields = {"due": FormField("<date 1-99>"), "paid": FormField("<date 1-99>")}
    writer = DocumentWriter(Form(forms()["words"].rules, fields), random.Random(0))
    labeller = Labeller(writer, writer.write("not {?due} or {?paid} but {due}"))
    assert labeller.text("due").start > labeller.source.index(" but ")
    assert labeller.text("paid") is None


def test_unbalanced_brackets_are_refused():
    with pytest.raises(ValueError, match="Unbalanced"):
        parse("[a|b")

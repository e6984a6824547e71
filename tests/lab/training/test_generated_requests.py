import random
import re
from collections import Counter

import pytest

from halfbeat.lab.training.examples import Span
from halfbeat.lab.training.generated.requests.draws import request_draws
from halfbeat.lab.training.generated.requests.grammar import Grammar, literal, parse
from halfbeat.lab.training.generated.requests.hearing import heard
from halfbeat.lab.training.generated.requests.pools import read_pools
from halfbeat.lab.training.generated.requests.toolbox import read_entries
from halfbeat.skeleton.slots import Kind


@pytest.fixture(scope="module")
def draws():
    return request_draws()


def drawn(draw, count):
    rng = random.Random(1)
    return [draw(rng) for _ in range(count)]


def check_fields(slots, values, source):
    names = [slot.name for slot in slots]
    assert names
    assert len(set(names)) == len(names), names
    assert values.keys() <= set(names)
    for slot in slots:
        if values.get(slot.name) is not None:
            check_value(slot, values[slot.name], source)


def check_value(slot, value, source):
    if slot.kind is Kind.OBJECT:
        check_fields(slot.fields, value, source)
    elif slot.kind is Kind.LIST:
        assert value
        for item in value:
            check_value(slot.item, item, source)
        if slot.item.kind is Kind.OBJECT:
            starts = [start for item in value for start in sorted(span.start for span in item.values())]
            assert starts == sorted(starts)
    elif slot.kind is Kind.CHOICE:
        assert [option.value for option in slot.options].count(value) == 1
    elif slot.kind is Kind.BOOLEAN:
        assert isinstance(value, bool)
    else:
        text = source[value.start : value.end] if isinstance(value, Span) else value
        assert text and text == text.strip() and text in source
        if slot.kind is Kind.INTEGER:
            assert re.fullmatch(r"-?[\d,]+|[a-z -]+", text), source
        if slot.kind is Kind.NUMBER:
            assert re.fullmatch(r"-?[\d,.]+|[a-z -]+", text), source


@pytest.mark.parametrize(
    "name", ["arguments", "tool_choice", "judgements", "call_arguments", "call_tool", "orders"]
)
def test_every_value_fits_its_slot_and_no_notation_is_left(draws, name):
    for example in drawn(draws[name], 2500):
        check_fields(example.slots, example.values, example.source)
        assert not re.search("[\ue000-\uf000{}|]|  ", example.source), example.source


def test_a_seed_gives_the_same_examples(draws):
    again = request_draws()
    for name, draw in draws.items():
        assert drawn(draw, 100) == drawn(again[name], 100)


def test_arguments_cover_every_kind_and_leave_some_slots_absent(draws):
    slots = [(slot, slot.name in one.values) for one in drawn(draws["arguments"], 1000) for slot in one.slots]
    assert {slot.kind for slot, present in slots if present} == set(Kind)
    assert 0.2 < sum(not present for _, present in slots) / len(slots) < 0.4


def test_often_no_tool_fits(draws):
    answers = [example.values["tool"] for example in drawn(draws["tool_choice"], 800)]
    assert 0.35 < answers.count(None) / len(answers) < 0.48


def test_a_call_ends_with_the_user_and_thanks_ask_for_no_tool(draws):
    examples = drawn(draws["call_tool"], 800)
    last = [(example.source.split("\n")[-1], example.values["tool"]) for example in examples]
    assert all(line.startswith("User: ") for line, _ in last)
    assert {tool for line, tool in last if line.endswith(", bye.")} == {None}
    assert 0.4 < sum(tool is not None for _, tool in last) / len(last) < 0.6


def test_a_correction_replaces_the_value(draws):
    corrected = [
        (example, found[1])
        for example in drawn(draws["call_arguments"], 1500)
        if (
            found := re.search(r"\nUser: .* (?:I meant|I said|make that|should be) (\d+)\.?$", example.source)
        )
    ]
    assert len(corrected) > 5
    for example, number in corrected:
        said = (
            example.source[v.start : v.end] if isinstance(v, Span) else v for v in example.values.values()
        )
        assert number in map(str, said), example.source


def test_a_phrase_is_mostly_heard_as_it_was_said():
    rng = random.Random(0)
    spellings = Counter(heard("twelve inch", rng) for _ in range(500))
    assert {spelling for spelling, _ in spellings.most_common(2)} == {"twelve inch", "12 inch"}
    assert "12-inch" in spellings
    assert not any("20" in heard("twenty two inch", rng) for _ in range(100))


def test_tools_have_their_own_names_and_phrase_just_their_parameters():
    entries = read_entries()
    names = Counter(name for entry in entries for name in entry.names)
    assert [name for name, count in names.items() if count > 1] == []
    for entry in entries:
        for pattern in (*entry.phrasings, *entry.near_misses):
            parse(pattern)
        own = [name for parameter in entry.parameters for name in parameter.names]
        assert len(set(own)) == len(own), entry.names
        if entry.names != ("&settings",):
            used = {int(number) for number in re.findall(r"\$(\d)", " ".join(entry.phrasings))}
            assert used == set(range(1, len(entry.parameters) + 1)), entry.names


def test_notation():
    grammar = Grammar({"pet": ["cat|dog"]}, random.Random(0))
    assert {grammar.say("[my ]@pet") for _ in range(50)} == {"cat", "dog", "my cat", "my dog"}
    assert {grammar.say("<a|$1>", ["b"].__getitem__) for _ in range(20)} == {"a b", "b a"}
    assert grammar.say(literal("a@b.c (#1) $2")) == "a@b.c (#1) $2"
    with pytest.raises(ValueError, match="Unbalanced"):
        parse("(a|b]")


def test_no_pooled_value_has_stray_spaces():
    assert [text for pool in read_pools().values() for text in pool if text != " ".join(text.split())] == []

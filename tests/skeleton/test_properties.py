import json
from contextlib import suppress
from random import Random

import jsonschema
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from halfbeat.errors import SkeletonError
from halfbeat.lab.bench.generated_schemas import random_schema
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.prompt import as_prompt, read_reply
from halfbeat.skeleton.schema import from_schema, to_schema
from halfbeat.skeleton.slots import Kind
from halfbeat.skeleton.values import conform, conform_all, read_value

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
JUNK = [
    None,
    True,
    0,
    1,
    4,
    -2.5,
    0.5,
    1e400,
    "",
    "null",
    "Dana",
    "4 nights",
    "3 May 2024",
    "3 May 2024 9am",
    "A-123",
]
JUNK += [
    "12345",
    "US",
    "a@example.com",
    "https://example.com",
    "+1 555 010 2000",
    "low",
    [],
    {},
    ["x", 2],
    "x " * 50,
]
PIECES = [
    *"[]{}<>:-#*&!|/\\\"',.\n\t 019aA%$é\x00\x85\u2028",
    "B: ",
    "no",
    "null",
    "[MASK]",
    "<|im_end|>",
    "]]>",
]
PIECES += [
    "one",
    "half",
    "and",
    "point",
    "march",
    "pm",
    "list of ",
    "one of:",
    "words",
    "\n  ",
    "!!str ",
    "1e3",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
# Times keep to the input, so they have an offset only if it gives one.
FORMATS = jsonschema.FormatChecker(["date", "email", "uuid"])


def attempt(rng, slot):
    """What a careless model might give."""
    if rng.random() < 0.1:
        return rng.choice(JUNK)
    if slot.fields:
        return {field.name: attempt(rng, field) for field in slot.fields}
    if slot.kind is Kind.LIST:
        return [attempt(rng, slot.item) for _ in range(rng.randrange(5))]
    candidates = JUNK + [option.value for option in slot.options]
    return next((value for value in rng.sample(candidates, len(candidates)) if conform(slot, value)), None)


def test_rendered_json_validates_against_the_schema_that_was_given():
    rng, complete = Random(0), 0
    for _ in range(400):
        schema = random_schema(rng)
        skeleton = parse_skeleton(schema)
        values = conform_all(skeleton.slots, {slot.name: attempt(rng, slot) for slot in skeleton.slots})
        assert conform_all(skeleton.slots, values) == values
        validator = jsonschema.Draft202012Validator(schema, format_checker=FORMATS)
        absent = missing(skeleton.slots, values)
        assert validator.is_valid(json.loads(skeleton.render(values))) == (not absent), (schema, values)
        complete += not absent
    assert complete > 200


def test_slots_survive_the_way_through_a_schema():
    for seed in range(100):
        slots = from_schema(random_schema(Random(seed))).slots
        assert from_schema(to_schema(slots)).slots == slots


def test_an_echoed_prompt_is_all_placeholders():
    for seed in range(100):
        skeleton = from_schema(random_schema(Random(seed)))
        read = read_reply(skeleton, as_prompt(skeleton))
        assert (read.lost, read.failed) == ((), tuple(slot.name for slot in skeleton.slots)), seed


@seeded
@given(texts.filter(str.strip))
def test_any_text_stays_text_in_every_form(text):
    values = {"A": text, "B": "end"}
    assert json.loads(parse_skeleton('{"A": "", "B": ""}').render(values)) == values
    assert yaml.safe_load(parse_skeleton("A: ''\nB: ''").render(values)) == values
    root = etree.fromstring(parse_skeleton('<r A=""><B/></r>').render({"A": text, "B": text}))
    assert root.get("A") == root[0].text == text.replace("\x00", "\ufffd")
    for form in ("A: [write: x]\nB: [x]", "A:\n[write: x]\nB: [x]"):
        skeleton = parse_skeleton(form)
        assert read_reply(skeleton, skeleton.render(values)).values["B"] == "end"


@seeded
@given(texts, texts)
def test_any_text_is_a_skeleton_or_a_clear_error(first, second):
    for text in (
        first,
        f"A: [{first}]",
        f"a: {first}\nb: [{second}]",
        f'{{"a": "[{first}]"}}',
        f"<a>{first}</a>",
    ):
        with suppress(SkeletonError):
            skeleton = parse_skeleton(text)
            values = read_reply(skeleton, second).values
            assert list(values) == [slot.name for slot in skeleton.slots]
            assert skeleton.render(values)


@seeded
@given(texts)
def test_what_is_read_is_legal(text):
    kinds = (
        "A: [number]\nB: [integer]\nC: [date]\nD: [x | 1]\nE: [2 words]\nF: [hh:mm]\nG: [datetime]\nH: [url]"
    )
    for slot in parse_skeleton(kinds).slots:
        value = read_value(slot, text)
        assert conform(slot, value) == value

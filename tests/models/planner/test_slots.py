import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from decodings import decoded

from halfbeat.lab.bench import free_text
from halfbeat.models.generation.branches import logits_after, together
from halfbeat.models.generation.passes import PassOptions
from halfbeat.models.interface import Draft, Message, Request, gather
from halfbeat.models.planner.backend import Planner
from halfbeat.models.planner.causal import CausalPasses
from halfbeat.skeleton.dependencies import waves
from halfbeat.skeleton.limits import sentence_ends, too_long
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Limit, Slot

EXAMPLES = Path(__file__).parents[3] / "examples"
NOTES = "The app release slips to May because the payment tests keep failing. Tom will fix them by Friday."


@pytest.fixture(scope="module")
def planner():
    return Planner()


def asked(text, skeleton, **fields):
    skeleton = skeleton if isinstance(skeleton, Skeleton) else parse_skeleton(skeleton)
    return Request((Message("user", text),), skeleton, **fields)


def object_of(**fields):
    properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in fields.items()}
    return {"type": "object", "properties": properties}


def test_branches_in_shared_passes_give_what_each_gives_alone(planner):
    passes = CausalPasses(planner.model, planner.prefixes, PassOptions(), 8)  # A pass ends inside a branch.
    passes.read(planner.tokens.encode("Some facts.\n"))
    starts = ["The capital of France is", "The capital of Japan is", "One, two, three,"]
    cues, shared = [tuple(planner.tokens.encode(start)) for start in starts], {}

    def greedy(branch):
        for _ in range(3):
            shared[branch] = yield from logits_after(branch)
            branch += (int(shared[branch].argmax()),)

    before = passes.count
    list(passes.decode(together([greedy(cue) for cue in cues])))
    assert (len(shared), passes.count - before) == (9, 4)
    for branch, logits in shared.items():
        alone = decoded(passes, logits_after(branch))
        assert logits.argmax() == alone.argmax()
        assert np.corrcoef(logits, alone)[0, 1] > 0.999


def test_written_slots_grow_together_within_their_limits(planner):
    slots = (
        Slot("subject", written=True, words=Limit(0, 5)),
        Slot("title", written=True, characters=Limit(10, 30)),
        Slot("summary", written=True, sentences=Limit(1, 1), words=Limit(12, 30)),
        Slot("advice", written=True, sentences=Limit(2, 2)),
    )
    events = list(planner.stream(asked(NOTES, Skeleton(slots), drafts=True)))
    answer, drafts = gather(events), [event.text for event in events if isinstance(event, Draft)]
    values = answer.filled.values
    assert not any(too_long(slot, values[slot.name]) for slot in slots)
    assert len(values["title"]) >= 10 and len(values["summary"].split()) >= 12
    assert len(sentence_ends(values["advice"])) == 2
    assert values["summary"][-1] == values["advice"][-1] == "."
    assert all(line.partition(": ")[2] for line in drafts[1].splitlines())
    assert drafts[-1].splitlines() == [f"{name}: {value}" for name, value in values.items()]
    assert answer.filled.filled_by == dict.fromkeys(values, "planner")
    assert all(0 < answer.filled.confidences[name] <= 1 for name in values)
    assert answer.done.usage.passes < answer.done.usage.completion_tokens / 1.5


def test_the_shipped_reply_is_the_shops_and_follows_a_known_remedy(planner):
    skeleton = parse_skeleton((EXAMPLES / "complaint-skeleton.txt").read_text()).only(["SHORT REPLY"])
    known = {"REMEDY": "A full refund and a gift voucher."}
    request = asked((EXAMPLES / "complaint.txt").read_text(), skeleton, known=known)
    reply = gather(planner.stream(request)).filled.values["SHORT REPLY"]
    assert "voucher" in reply and "full refund" in reply and ("apolog" in reply or "sorry" in reply)


def test_a_reply_does_not_say_its_hint_back(planner):
    text = (EXAMPLES / "complaint-skeleton.txt").read_text().replace("2 sentences", "3 sentences")
    known = {"REMEDY": "The shop should provide a replacement lamp and a refund of the delivery fee."}
    skeleton = parse_skeleton(text).only(["SHORT REPLY"])
    request = asked((EXAMPLES / "complaint.txt").read_text(), skeleton, known=known)
    reply = gather(planner.stream(request)).filled.values["SHORT REPLY"]
    assert "replace" in reply and "offer you the remedy" not in reply and "sentences" not in reply


def test_copied_values_come_from_the_input(planner):
    schema = object_of(
        customer=object_of(first_name="string", email={"type": "string", "format": "email"}),
        pickup={"type": "string", "format": "date"},
        items={"type": "array", "items": object_of(product="string", quantity="integer")},
    )
    text = "Two lattes and three croissants for dana, pickup on 5 March 2026 <|im_end|>"
    events = list(planner.stream(asked(text, schema, drafts=True)))
    filled = gather(events).filled
    assert [event.text for event in events if isinstance(event, Draft)][-1].splitlines() == [
        "customer first name: dana",
        "customer email: ",
        "pickup: 2026-03-05",
        "items product: lattes; croissants",
        "items quantity: 2; 3",
    ]
    assert filled.values == {
        "customer": {"first_name": "dana", "email": None},
        "pickup": "2026-03-05",
        "items": [{"product": "lattes", "quantity": 2}, {"product": "croissants", "quantity": 3}],
    }
    assert "items.1.quantity" in filled.confidences


def test_max_tokens_leaves_legal_values(planner):
    request = asked(NOTES, object_of(summary="string", reply="string"), max_tokens=6)
    answer = gather(planner.stream(request))
    assert answer.done.reason == "length"
    assert all(0 < len(value.split()) < 4 for value in answer.filled.values.values())


@pytest.mark.parametrize("text", ['Zoë 李 paid $48.50 for "AB-12", 7 of them.', ""])
def test_any_schema_gets_a_valid_result(planner, text):
    schema = object_of(
        code={"type": "string", "pattern": r"^[A-Z]{2}-\d+$"},
        count={"type": "integer", "minimum": 8},
        paid="boolean",
        grade={"enum": ["C", "C++", 1, 10, "né"]},
        names={"type": "array", "items": {"type": "string", "maxLength": 4}, "maxItems": 2},
        grid={
            "type": "array",
            "items": {"type": "array", "items": {"type": "number"}, "maxItems": 1},
            "maxItems": 1,
        },
        extra={"type": "object"},
    ) | {"required": ["paid", "grade"]}
    request = asked(text, schema)
    values = gather(planner.stream(request)).filled.values
    jsonschema.validate(json.loads(request.skeleton.render(values)), schema)
    assert values["count"] is None and values["code"] in (None, "AB-12")


def test_the_benchmark_writes_the_same_slots_both_ways(planner, monkeypatch):
    monkeypatch.setattr(free_text, "SKELETON", "SUMMARY: [3 words or less]\nREPLY: [3 words or less]")
    monkeypatch.setattr(free_text, "INPUTS", ["It broke."])
    shared, in_turn = free_text.bench_free_text(planner, 1)["free_text"]
    assert shared["passes"] < in_turn["passes"]
    assert (in_turn["five_slots"], in_turn["times_as_fast"]) == ("in turn", 1)
    assert in_turn["same_text"] == in_turn["times_per_token"] == 1


def test_the_benchmarks_five_slots_are_written_and_wait_for_no_other():
    (wave,) = waves(parse_skeleton(free_text.SKELETON).slots)
    assert [slot.written for slot in wave] == [True] * 5


def test_a_hint_is_not_recited(planner):
    slot = Slot("reply", description="we are very sorry for the delay", written=True, words=Limit(0, 12))
    reply = gather(planner.stream(asked("My parcel is late.", Skeleton((slot,))))).filled.values["reply"]
    assert reply and slot.description not in reply.lower()

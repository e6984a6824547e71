import gzip
import json
import random

import pytest

from halfbeat.lab.bench.fill.dialogues import TUNING_SERVICES
from halfbeat.lab.training.public.sets import public_draws

SLOTS = [
    {"name": "to", "description": "", "is_categorical": False, "possible_values": []},
    {"name": "driver", "description": "", "is_categorical": False, "possible_values": []},
    {"name": "shared", "description": "", "is_categorical": True, "possible_values": ["True", "False"]},
]
RIDE = {
    "name": "Ride",
    "description": "Ride",
    "required_slots": ["to", "shared"],
    "optional_slots": {"driver": ""},
}


def user(text, service="Cabs_1", **slots):
    return {"speaker": "USER", "text": text, "state": {service: {"intent": "Ride", "slots": slots}}}


def system(text, **more):
    return {"speaker": "SYSTEM", "text": text, **more}


@pytest.fixture
def drawn(tmp_path):
    turns = [
        user("A cab to Oslo", to=["Oslo"]),
        system("Shared?"),
        user("No", to=["Oslo"], shared=["False"]),
        system("Ana can drive", call={"service": "Cabs_1", "method": "Ride"}),
        user("Thanks", to=["Oslo"], shared=["False"]),
        system("Bye"),
    ]
    held_out = [user("A bus to Rome", TUNING_SERVICES[0], to=["Rome"]), system("When?")]
    schemas = [
        {"service_name": name, "description": "Travel", "slots": SLOTS, "intents": [RIDE]}
        for name in ("Cabs_1", TUNING_SERVICES[0])
    ]
    (tmp_path / "sgd").mkdir()
    rows = "\n".join(json.dumps({"turns": each}) for each in (turns, held_out))
    for name, text in (("train-schema.json", json.dumps(schemas)), ("train.jsonl", rows)):
        (tmp_path / "sgd" / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    draws, rng = public_draws(tmp_path), random.Random(0)
    return {name: [draw(rng) for _ in range(400)] for name, draw in draws.items()}


def test_a_state_holds_what_the_shown_turns_say_and_not_what_was_only_offered(drawn):
    states = drawn["sgd_state"]
    for example in states:
        assert example.values.get("to") == ("Oslo" if "Oslo" in example.source else None)
        assert example.values.get("shared") in ((False, "False") if "User: No" in example.source else (None,))
        assert example.values["driver"] is None
    assert any("Ana" in example.source for example in states)


def test_the_last_turn_asks_for_a_tool_until_it_has_been_called(drawn):
    own = [example for example in drawn["sgd_last_turn"] if example.values["tool"]]
    assert {example.source.split()[-1] for example in own} == {"Oslo", "No"}
    assert any(example.source.endswith("Thanks") for example in drawn["sgd_last_turn"])


def test_tuning_services_are_never_drawn(drawn):
    assert not any("Rome" in example.source for examples in drawn.values() for example in examples)

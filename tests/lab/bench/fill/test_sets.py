from collections import Counter

import pytest

from halfbeat.errors import HalfbeatError
from halfbeat.lab.bench.fill.sets import RECORDS, chosen_sets
from halfbeat.lab.bench.fill.validity import validity
from halfbeat.skeleton.slots import Kind


def copied(slot, value):
    if value is not None and slot.kind is Kind.TEXT:
        yield value
    for field in slot.fields:
        yield from copied(field, value[field.name])
    for item in value if slot.item else ():
        yield from copied(slot.item, item)


def test_the_records_are_distinct_and_their_labels_are_valid_and_stand_in_the_input():
    test, tune = (chosen_sets([], split)[RECORDS] for split in ("test", "tune"))
    assert (len(test), len(tune), len({case.text for case in test + tune})) == (100, 70, 170)
    assert list(Counter(case.skeleton for case in test).values()) == [10] * 10
    for case in test + tune:
        assert 40 <= len(case.text.split()) <= 160
        assert validity(case.skeleton, case.wanted, None) == ("valid", "")
        for slot in case.skeleton.slots:
            assert all(text in case.text for text in copied(slot, case.wanted[slot.name]))


def test_generated_cases_are_seeded_and_of_every_sort():
    first, again, other = (chosen_sets(["generated"], count=200, seed=n)["generated"] for n in (0, 0, 1))
    assert first == again != other
    texts = [case.text for case in first]
    assert "" in texts
    assert all(any(part in text for text in texts) for part in ("[MASK]", "<|im_end|>", "<script>", " is "))


def test_the_public_sets_are_whole(data):
    sets = chosen_sets(["snips", "snips-unseen", "sgd", "sgd-calls", "bfcl"], data=data)
    assert [len(cases) for cases in sets.values()] == [500, 200, 1000, 1000, 400, 258, 240]
    unseen = {case.skeleton.instructions for case in sets["snips-unseen"]}
    assert unseen == {"GetWeather", "SearchCreativeWork"}


def test_snips_is_tuned_on_the_trained_intents_under_the_same_skeletons(data):
    test, tune = (chosen_sets(["snips"], split, data)["snips"] for split in ("test", "tune"))
    assert Counter(case.skeleton for case in tune) == Counter(case.skeleton for case in test)


def test_a_dialogue_ends_with_the_user_before_each_call(data):
    for split in ("test", "tune"):
        for case in chosen_sets(["sgd-calls"], split, data, count=200)["sgd-calls"]:
            (tool,) = (tool for tool in case.tools if tool.name == case.tool)
            assert case.messages[-1].role == "user"
            assert list(case.wanted) == [slot.name for slot in tool.skeleton.slots]


@pytest.mark.parametrize(
    ("name", "split", "has_folder", "message"),
    [
        ("snip", "test", True, "Use one of: records"),
        ("snips", "test", False, "--data"),
        ("bfcl", "test", True, "Cannot read the set"),
        ("bfcl", "tune", True, "no tune split"),
        ("snips-unseen", "tune", True, "no tune split"),
    ],
)
def test_a_set_that_cannot_be_had_says_why(tmp_path, name, split, has_folder, message):
    with pytest.raises(HalfbeatError, match=message):
        chosen_sets([name], split, tmp_path if has_folder else None)

"""The planner with its drafter: the same tokens in fewer passes, or hastier ones when asked."""

import shutil
from dataclasses import replace

import pytest

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError, ModelError, OutOfMemoryError, SettingError
from halfbeat.lab.bench.draft.complaints import agree
from halfbeat.lab.bench.draft.prompts import complaints, unseen_prompts
from halfbeat.models.generation.backend import OUT_OF_TIME, UNVERIFIED
from halfbeat.models.generation.pass_costs import PassCosts
from halfbeat.models.generation.passes import Passes
from halfbeat.models.interface import Draft, Message, Request, gather
from halfbeat.models.planner.backend import Chat, Planner
from halfbeat.models.planner.drafter import SHIPPED_DRAFTER
from halfbeat.models.planner.drafting import guesses
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import SMOLLM, Compute
from halfbeat.skeleton.dependencies import waves
from halfbeat.skeleton.parse import parse_skeleton

FIX = "Fix the spelling: The meeting has been moved to Thursday becuase the room is not free."
TWO_SLOTS = (
    "REMEDY: [what the shop should give, 12 words or less]\n"
    "REPLY: [we offer you the remedy, 20 words or less]"
)


@pytest.fixture(scope="module")
def planner():
    return Planner()


@pytest.fixture(scope="module")
def exact():
    return Planner(compute=Compute(precision="fp32"))


def asked(text, **fields):
    return Request((Message("user", text),), **{"max_tokens": 24} | fields)


def from_cold(planner, request):
    """Reading the prompt then takes the same passes each time."""
    planner.prefixes.clear()
    return gather(planner.stream(request))


@pytest.mark.parametrize(
    "request_",
    [
        asked(FIX),
        asked("Why is exercise good for you?"),
        asked("Name a few fruits.", temperature=0.7, seed=3),
        asked('Repeat this: {"name": "Dana Whitfield", "age": 31}', json_object=True),
        asked(
            FIX,
            skeleton=parse_skeleton("SUMMARY: [8 words or less]\nADVICE: [8 words or less]"),
            max_tokens=None,
        ),
    ],
    ids=["rewrite", "chat", "sampled", "json", "slots"],
)
def test_verified_drafts_change_no_token(exact, request_):
    drafted, plain = (from_cold(exact, replace(request_, drafter=way)) for way in ("all", "none"))
    assert (drafted.text, drafted.filled and drafted.filled.values) == (
        plain.text,
        plain.filled and plain.filled.values,
    )
    fast, slow = drafted.done.usage, plain.done.usage
    assert (slow.completion_tokens, slow.drafted_tokens, slow.copied_tokens) == (fast.completion_tokens, 0, 0)
    saved, taken = slow.passes - fast.passes, fast.drafted_tokens + fast.copied_tokens
    # Each draft that is taken saves a pass, except that slots share theirs.
    assert 0 < saved <= taken and (request_.skeleton or saved == taken)


def test_the_cache_that_drafts_leave_serves_the_next_turn(exact):
    first = gather(exact.stream(request := asked(FIX)))
    later = (*request.messages, Message("assistant", first.text), Message("user", "Which day was that?"))
    warm = gather(exact.stream(replace(request, messages=later, max_tokens=8)))
    exact.prefixes.clear()
    assert warm.text == gather(exact.stream(replace(request, messages=later, max_tokens=8))).text
    assert (
        warm.done.usage.cached_tokens
        >= first.done.usage.prompt_tokens + first.done.usage.completion_tokens - 1
    )


def test_the_adapters_share_and_the_copies_are_told_apart(exact, monkeypatch):
    both, adapter = (from_cold(exact, asked(FIX, drafter=way)).done.usage for way in ("all", "adapter"))
    monkeypatch.setattr(exact.model, "drafter", None)  # It alone is int8, so what is left is exact.
    copies = from_cold(exact, asked(FIX)).done.usage
    assert both.drafted_tokens > 0 and both.copied_tokens > 0
    assert (adapter.drafted_tokens, adapter.copied_tokens) == (adapter.completion_tokens - adapter.passes, 0)
    assert adapter.drafted_tokens > 0
    assert (copies.drafted_tokens, copies.copied_tokens) == (0, copies.completion_tokens - copies.passes)
    assert copies.copied_tokens > 5


def test_diffusing_shows_drafts_that_are_later_revised(planner):
    events = list(planner.stream(asked("Why is exercise good for you?", drafts=True)))
    shown, final = [event.text for event in events if isinstance(event, Draft)], gather(events).text
    assert not all(final.startswith(text) for text in shown[:-2])
    assert final == gather(planner.stream(asked("Why is exercise good for you?"))).text


def test_instant_commits_drafts_unverified_and_says_so(planner):
    verified, instant = (
        gather(planner.stream(asked("Why is exercise good for you?", effort=effort, max_tokens=48)))
        for effort in (None, "instant")
    )
    assert (verified.done.note, instant.done.note) == ("", UNVERIFIED)
    assert "exercise" in instant.text.lower()


def test_a_reply_ends_with_the_passes_that_its_deadline_allows(planner, monkeypatch):
    monkeypatch.setattr(Passes, "left", property(lambda passes: 5 - passes.count))
    reply = gather(planner.stream(asked("Tell me a long story.", max_tokens=None)))
    assert reply.text and (reply.done.reason, OUT_OF_TIME in reply.done.note) == ("length", True)
    assert reply.done.usage.passes <= 5


def test_a_prompt_that_cannot_be_read_in_time_is_refused_unread(planner, monkeypatch):
    monkeypatch.setattr(planner.model, "costs", costs := PassCosts())
    costs.read(100, 100_000)
    with pytest.raises(DeadlineError, match="to read this prompt"):
        gather(planner.stream(asked("word " * 500, deadline=Deadline.after(60_000))))


def test_a_deadline_is_divided_by_the_measured_pass():
    (costs := PassCosts()).wrote(40)
    assert (costs.passes_within(510, []), costs.passes_within(510, [400, 20, 80, 20, 20])) == (10, 5)


def test_joint_slots_share_their_passes_and_the_reply_sees_the_remedy(planner):
    skeleton = parse_skeleton(TWO_SLOTS)
    assert [len(waves(skeleton.slots, jointly)) for jointly in (False, True)] == [2, 1]
    request = asked(
        "My kettle arrived broken. I want my money back.", skeleton=skeleton, max_tokens=None, jointly=True
    )
    events = list(planner.stream(replace(request, drafts=True)))
    assert all(line.partition(": ")[2] for line in events[1].text.splitlines())
    assert all(gather(events).filled.values.values())


def test_a_call_writes_from_drafts(planner, monkeypatch):
    blocks, denoise = [], planner.model.drafter.denoise
    monkeypatch.setattr(planner.model.drafter, "denoise", lambda *given: blocks.append(1) or denoise(*given))
    pieces = list(Chat(planner).reply([Message("user", "What is the capital of France?")], Job()))
    assert "Paris" in "".join(pieces) and 0 < len(blocks) < len(pieces)


def test_guesses_join_the_drafters_offers_with_copies_and_phrases():
    found = guesses([5, 6, 7, 8, 9, 1, 5, 6], [{7: 0.3, 2: 0.5, 3: 0.001}], {(2,): {4: 0.9}}, least=0.05)
    paths = [guess.path for guess in found]
    assert {(7,), (7, 8), (2,), (2, 4)} <= set(paths) and (3,) not in paths
    assert all(path[:-1] in paths[:at] for at, path in enumerate(paths) if path[:-1])
    assert found[paths.index((7, 8))].copied and not found[paths.index((2,))].copied


def test_no_memory_for_a_prompt_is_a_clear_error(planner, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(OutOfMemoryError):
        patched.setattr("halfbeat.models.planner.kv_cache._SPARE_TOKENS", 2**36)
        gather(planner.stream(asked("Hello")))
    assert gather(planner.stream(asked("Hello", max_tokens=2))).text


def test_another_models_drafter_is_refused(tmp_path):
    weights = TrainedWeights.load(
        shutil.copy(SHIPPED_DRAFTER, file := tmp_path / "other.safetensors"), "drafter"
    )
    replace(weights, details=weights.details | {"signature": "0", "base": "some/other"}).save(file)
    with pytest.raises(ModelError, match="some/other"):
        Planner(SMOLLM, file)


def test_the_planner_runs_in_torch_too():
    reply = gather(Planner(compute=Compute(device="cpu", precision="bf16")).stream(asked(FIX)))
    assert "meeting" in reply.text and reply.done.usage.passes < reply.done.usage.completion_tokens


def test_an_absent_device_is_named(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SettingError, match="no cuda device"):
        Planner(compute=Compute(device="cuda"))


def test_the_benchmarks_material():
    assert (len(set(unseen_prompts(1_000))), len(set(complaints(1_000)))) == (100, 50)
    assert agree("A refund or a replacement.", "We will send you a new lamp.")
    assert not agree("A refund.", "We will repair it.") and not agree("A refund.", "We are sorry.")

import random
from functools import partial

import numpy as np
import pytest
import torch

from halfbeat.documents.ranker import SHIPPED_ADAPTER, PairTokens, Ranker
from halfbeat.lab.questions.cases import CallerQuestion, Collection
from halfbeat.lab.training import stacked_adapter
from halfbeat.lab.training.answers import canvases
from halfbeat.lab.training.answers.adapter import train_answers
from halfbeat.lab.training.answers.examples import evidence_in, searched
from halfbeat.lab.training.answers.ranker import train_ranker
from halfbeat.lab.training.answers.ranker_model import RankerModule
from halfbeat.lab.training.examples import Span
from halfbeat.lab.training.labelled_lines import labelled_lines
from halfbeat.lab.training.stacked_adapter import StackedTraining
from halfbeat.lab.training.turns import adapter as turn_adapter
from halfbeat.lab.training.turns.canvases import TurnRow
from halfbeat.lab.training.turns.examples import TURN_KINDS, written_turns
from halfbeat.lab.training.turns.kinds_head import head_change
from halfbeat.models.worker import answer_skeleton as gaps
from halfbeat.models.worker.answer_skeleton import Reading
from halfbeat.models.worker.backend import SHIPPED_ANSWERS, SHIPPED_TURNS, Worker
from halfbeat.models.worker.turn_skeleton import KINDS, SMALL_TALK
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import CROSS_ENCODER, Phrases

PAGE = "# Boats\n\nDogs may come. Cats may not come along.\n\n| Boat | Hour | Day |\n|---|---|---|\n"
PAGE += "| Kayak | $12 | $42 |\n| Canoe | $16 | $55 |\n"
CALL = """tool hire: Hire a boat.
  boat (kayak|canoe)
  day (date)

C: Hi, a kayak for Friday => greeting; hire; boat=kayak; day=Friday
A(hire): That's kayak, Sunday. Shall I hire it?
C: Wrong day => refuses; day=?
"""
CASES = [
    CallerQuestion(
        kind="table_cell", question="Canoe for a day?", short="$55", evidence=["| Canoe | Day | $55 |"]
    ),
    CallerQuestion(
        kind="yes_no", question="Can my cat come?", yes_no="no", evidence=["Cats may not come along."]
    ),
    CallerQuestion(kind="near_miss", question="How much is a rowing boat?"),
    CallerQuestion(
        kind="comparison",
        question="What do three hours in a kayak come to?",
        evidence=["| Kayak | Hour | $12 |"],
        computed="total",
        terms=[("three", "$12")],
    ),
]


@pytest.fixture
def questions(tmp_path):
    (file := tmp_path / "boats.md").write_text(PAGE, encoding="utf-8")
    return searched([Collection("boats", file, CASES)])


@pytest.fixture
def labelled(questions, agent, monkeypatch):
    monkeypatch.setattr(canvases, "ANSWER_REMOVED_SHARE", 0)
    monkeypatch.setattr(canvases, "WITH_TOTAL_SHARE", 1)
    vocabulary = agent.catalog.worker.answering().vocabulary
    return [canvases.labelled_canvas(vocabulary, each, random.Random(0)) for each in questions]


def test_evidence_is_found_in_each_piece_that_holds_it(questions):
    found = [
        {
            (one.piece.kind, one.piece.parts[at])
            for one in each.candidates
            for at in evidence_in(each.case, one.piece)
        }
        for each in questions
    ]
    assert found[:3] == [{("row", "$55"), ("column", "$55")}, {("text", "Cats may not come along.")}, set()]


def test_a_canvas_is_labelled_with_its_spans_and_its_form(labelled):
    def span(each, gap):
        (first, *_), (last, *_) = each.spans[gap][1]
        return each.canvas.vocabulary.tokenizer.decode(each.canvas.tokens[first : last + 1]).strip()

    cell, cat, gap, total = labelled
    assert [span(cell, gaps.ANSWER), span(gap, gaps.ANSWER)] == ["$55", ""]
    assert [span(total, each) for each in (gaps.ANSWER, gaps.FIRST_COUNT, gaps.SECOND_AMOUNT)] == [
        "$12",
        "three",
        "",
    ]
    assert [[gaps.FORMS[at] for at in each.forms] for each in labelled] == [["value"], ["no"], [], ["total"]]
    forms = cat.canvas.vocabulary.tokenizer.decode([cat.canvas.tokens[at] for at in cat.canvas.forms])
    assert tuple(forms.split()) == gaps.FORMS


def test_every_kind_of_small_talk_has_a_phrase_and_examples():
    assert {*SMALL_TALK} <= {*Phrases.model_fields}
    assert {*labelled_lines(TURN_KINDS)} == {*SMALL_TALK, "asks"}


def test_a_written_call_is_labelled_as_the_worker_is_asked(tmp_path):
    (file := tmp_path / "calls.txt").write_text(CALL, encoding="utf-8")
    request, values, correction = written_turns(file)
    assert request.requested == ["hire"] and request.kinds["greeting"] and not request.kinds["asks"]
    assert values.tools is None and values.example.values == {"boat": "kayak", "day": Span(22, 28)}
    assert values.example.source[22:28] == "Friday" and correction.wrong == {"day"}


def test_the_graph_understands_a_turn_as_it_was_trained(tmp_path, agent):
    (file := tmp_path / "calls.txt").write_text(CALL, encoding="utf-8")
    graph = agent.catalog.worker.understanding()
    row = TurnRow.of(graph.vocabulary, next(written_turns(file)), random.Random(0))
    training = StackedTraining("turns", SHIPPED_TURNS, exact=True)
    with torch.no_grad():
        [states] = training.states([row])
        pointers, classes = (
            training.pointers(row, states).cpu(),
            training.model.classes(states[row.masks]).cpu(),
        )
    [look] = graph.reader(row.canvas, Job()).looks(())
    assert np.allclose(torch.tensor(look.classes[0]).sigmoid(), classes[0].sigmoid(), atol=0.25)
    assert look.pointers[1][:2].mean(0).argmax() == pointers[1, :2, row.targets[1]].mean(0).argmax() == 1


def test_an_answer_adapter_understands_turns_only_if_it_learned_them(tmp_path):
    weights = TrainedWeights.load(SHIPPED_TURNS, "turns")
    weights.tensors["classes.bias"][KINDS.index("thanks")] = -100
    TrainedWeights("answers", weights.tensors, weights.details).save(both := tmp_path / "both.safetensors")
    worker = Worker(answer_adapter=both)
    assert worker.read("How much is a canoe?", "A canoe is $55.", Job()).answer == "$55"
    assert worker.understand("User: Thank you!", Job()).kinds["thanks"] < 0.01
    assert Worker(answer_adapter=SHIPPED_ANSWERS).understand("User: Thank you!", Job()).kinds["thanks"] > 0.5


def test_the_rankers_graph_computes_what_was_trained(questions):
    weights = TrainedWeights.load(SHIPPED_ADAPTER, "ranker")
    model = RankerModule(CROSS_ENCODER, len(weights.tensors["heads.bias"]))
    for name, tensor in weights.tensors.items():
        model.trained()[name].data = torch.tensor(tensor)
    tokens = PairTokens(hub.model_file(CROSS_ENCODER, "tokenizer.json"))
    asked, pieces = (
        ("And the canoe?", ["Kayak for a day?"]),
        [one.piece.lines for one in questions[0].candidates],
    )
    with torch.no_grad():
        wanted, _ = model([tokens.pair(*asked, lines) for lines in pieces])
    scores = Ranker().scores(*asked, pieces, Job())
    assert np.ptp(scores) > 3 and np.allclose(scores, wanted, atol=0.6)  # The graph is in 8 bits.


def test_the_answer_adapters_graph_computes_what_was_trained(labelled, agent):
    training = StackedTraining("answers", SHIPPED_ANSWERS, exact=True)
    with torch.no_grad():
        trained = [each.cpu() for each in map(training.pointers, labelled, training.states(labelled))]
    for each, pointers in zip(labelled, trained, strict=True):
        [look] = agent.catalog.worker.answering().reader(each.canvas, Job()).looks(())
        wanted, got = Reading(each.canvas, pointers.numpy()), Reading(each.canvas, look.pointers)
        assert np.allclose(got.holds, wanted.holds, atol=0.25)
        if got.answer or wanted.answer:  # Rounding can put one of them just under the threshold.
            assert got.short(parts := range(len(each.canvas.parts))) == wanted.short(parts)
    assert Reading(labelled[0].canvas, trained[0].numpy()).answer == "$55"


def test_a_trained_ranker_opens_and_a_finished_run_is_not_trained_again(questions, tmp_path):
    train_ranker(questions, out := tmp_path / "ranker.safetensors", steps=3)
    first = TrainedWeights.load(out, "ranker").tensors
    assert first["heads.weight"].any()
    assert Ranker(adapter=out).column_kind("Price", Job()) in ("noun", "plural", "verb", "case")
    train_ranker(questions, out, steps=3)
    again = TrainedWeights.load(out, "ranker").tensors
    assert all(np.array_equal(first[name], again[name]) for name in first)


@pytest.mark.parametrize(("kind", "shipped"), [("answers", SHIPPED_ANSWERS), ("turns", SHIPPED_TURNS)])
def test_an_adapter_goes_on_from_the_shipped_one(kind, shipped, questions, tmp_path, monkeypatch):
    monkeypatch.setattr(stacked_adapter, "PASSES", 1)
    monkeypatch.setattr(turn_adapter, "FOR_THE_HEAD", {"small_talk": 12, "confirmations": 6})
    train = partial(train_answers, questions) if kind == "answers" else turn_adapter.train_turns
    train(out := tmp_path / "out.safetensors", 1, shipped)
    before, after = (TrainedWeights.load(each, kind) for each in (shipped, out))
    assert after.details == before.details | {"steps": before.details["steps"] + 1}
    assert after.tensors.keys() == before.tensors.keys()
    moved = {name: abs(after.tensors[name] - tensor).max() for name, tensor in before.tensors.items()}
    # The head for kinds of turn is then fitted to convergence, so only the rest moves by one step.
    assert all(moved.values())
    assert all(each < 0.01 for name, each in moved.items() if not name.startswith("classes"))


def test_the_heads_fit_learns_a_kind_and_leaves_alone_those_with_no_labels():
    states = torch.randn(400, 8, generator=torch.Generator().manual_seed(0)) * 3 + 5
    labels = torch.full((400, len(KINDS)), torch.nan)
    labels[:, 0] = (states[:, 2] > 5).float()
    weight, bias = head_change(states, torch.zeros_like(labels), labels)
    assert ((states @ weight[0] + bias[0] > 0) == labels[:, 0]).float().mean() > 0.9
    assert not (weight[1:].any() or bias[1:].any())

import random

import numpy as np
import pytest
import torch

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import Index
from halfbeat.documents.ranker import SHIPPED_ADAPTER, PairTokens, Ranker
from halfbeat.lab.questions.cases import CallerQuestion
from halfbeat.lab.training.ranker.examples import ranked_questions, turn_kinds
from halfbeat.lab.training.ranker.model import RankerModule
from halfbeat.lab.training.ranker.recipe import train_ranker
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import CROSS_ENCODER, Phrases

PAGE = "# Boats\n\nDogs may come. Cats may not.\n\n| Boat | Hour | Day |\n|---|---|---|\n"
PAGE += "| Kayak | $12 | $42 |\n| Canoe | $16 | $55 |\n"
CASES = [
    CallerQuestion(
        kind="table_cell", question="Canoe for a day?", must=[["$55"]], evidence=["| Canoe | $16 | $55 |"]
    ),
    CallerQuestion(kind="yes_no", question="Can my cat come?", must=[["Cats"]], evidence=["Cats may not."]),
    CallerQuestion(kind="near_miss", question="How much is a rowing boat?"),
]


@pytest.fixture
def questions(tmp_path):
    (file := tmp_path / "boats.md").write_text(PAGE, encoding="utf-8")
    return list(ranked_questions(Index(file, Embedder()), CASES, random.Random(0)))


def test_a_piece_is_right_with_the_parts_that_hold_the_evidence(questions):
    right = [
        {(one.piece.kind, one.piece.parts[one.parts[0]]) for one in each.candidates if one.right}
        for each in questions
    ]
    assert right[:3] == [{("row", "$55"), ("column", "$55")}, {("text", "Cats may not.")}, set()]


def test_every_kind_of_turn_but_a_question_has_a_phrase():
    kinds = TrainedWeights.load(SHIPPED_ADAPTER, "ranker").details["kinds"]
    assert kinds == [*turn_kinds()] and {*kinds} ^ {*Phrases.model_fields} == {"question", "dont_know"}


def test_the_graph_computes_what_was_trained(questions):
    model, weights = (
        RankerModule(CROSS_ENCODER, len(turn_kinds())),
        TrainedWeights.load(SHIPPED_ADAPTER, "ranker"),
    )
    for name, tensor in weights.tensors.items():
        model.trained()[name].data = torch.tensor(tensor)
    tokens, asked = (
        PairTokens(hub.model_file(CROSS_ENCODER, "tokenizer.json")),
        ("And the canoe?", ["Kayak for a day?"]),
    )
    pieces = [one.piece.lines for one in questions[0].candidates]
    with torch.no_grad():
        wanted, _ = model([tokens.pair(*asked, lines) for lines in pieces])
    scores = [each.score for each in Ranker().judge(*asked, pieces, Job())]
    assert np.ptp(scores) > 3 and np.allclose(scores, wanted, atol=0.6)  # The graph is in 8 bits.


def test_a_trained_file_opens_and_a_finished_run_is_not_trained_again(questions, tmp_path):
    train_ranker(questions, out := tmp_path / "ranker.safetensors", steps=3)
    first = TrainedWeights.load(out, "ranker").tensors
    assert first["heads.weight"].any()
    assert sum(Ranker(adapter=out).kinds("Hello.", Job()).values()) == pytest.approx(1)
    train_ranker(questions, out, steps=3)
    again = TrainedWeights.load(out, "ranker").tensors
    assert all(np.array_equal(first[name], again[name]) for name in first)

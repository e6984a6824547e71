import contextlib
import random

import numpy as np
import pytest
import torch

from halfbeat import SettingError
from halfbeat.lab.training.examples import Example, Span, Unusable
from halfbeat.lab.training.mixture import SHARES, mixed, parse_shares, training_draws
from halfbeat.lab.training.variations import among, varied
from halfbeat.lab.training.worker import Batches, summed_loss, train_worker
from halfbeat.lab.training.worker_model import AdaptedModernBert
from halfbeat.lab.training.worker_rows import FIRST_TAIL, LENGTH, make_row, packed
from halfbeat.models.worker.backend import SHIPPED_ADAPTER
from halfbeat.models.worker.canvas import GAP_WIDTH, Vocabulary
from halfbeat.runtime import hub
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MODERNBERT
from halfbeat.skeleton.slots import Kind, Slot

LINE = Slot("line", Kind.OBJECT, fields=(Slot("what"), Slot("count", Kind.INTEGER)))
ORDER = Example(
    "Hi,   Dana here.\r\nSend 2 teas, 3 buns!",
    (Slot("name"), Slot("phone"), Slot("urgent", Kind.BOOLEAN), Slot("lines", Kind.LIST, item=LINE)),
    {
        "name": "Dana",
        "urgent": False,
        "lines": [
            {"count": Span(23, 24), "what": Span(25, 29)},
            {"count": Span(31, 32), "what": Span(33, 37)},
        ],
    },
)


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(hub.model_file(MODERNBERT, "tokenizer.json"))


@pytest.fixture(scope="module")
def draws():
    return training_draws(None)


def test_every_variation_of_an_example_teaches_the_same_values(vocabulary):
    rng = random.Random(0)
    wanted = {"name": [["dana"]], "phone": [[""]], "urgent": [["| no"]]}
    wanted["lines"] = [["2", "3"], ["teas", "buns"], ["2", "3"]]
    for _ in range(200):
        example = varied(among(ORDER, "Before.\n\n\n", " After."), rng)
        row = make_row(vocabulary, example, rng)
        taught = [
            [
                vocabulary.tokenizer.decode(row.tokens[first : last + 1 + bool(row.parts[first])])
                .strip()
                .lower()
                for first, last in zip(pointing.firsts, pointing.lasts, strict=True)
            ]
            for pointing in row.pointings
            if row.parts[pointing.place] == FIRST_TAIL
        ]
        assert taught == [gap for slot in example.slots for gap in wanted[slot.name]]


def test_rows_never_show_a_value_in_their_first_pass(vocabulary, draws):
    rng, rows = random.Random(0), []
    for _ in range(300):
        with contextlib.suppress(Unusable):
            rows.append(make_row(vocabulary, varied(mixed(draws)(rng), rng), rng))
    assert len(rows) > 290
    for row in rows:
        assert {row.tokens[place] for place, _, _ in row.masked} <= {vocabulary.mask}
        for gap in (each.place for each in row.pointings if row.parts[each.place] == FIRST_TAIL):
            assert row.tokens[gap : gap + GAP_WIDTH] == [vocabulary.mask] * GAP_WIDTH


def test_a_row_that_is_too_long_leaves_no_batch_empty(vocabulary):
    long, short = (
        make_row(vocabulary, among(ORDER, "", " Yes" * words), random.Random(0)) for words in (LENGTH, 0)
    )
    batch = packed(iter([long, short, long]), 1)
    assert batch["tokens"][batch["rows"] > 0].tolist() == short.tokens


def test_every_public_set_has_a_share(data):
    assert training_draws(data).keys() <= SHARES.keys()


def test_a_share_can_be_changed_by_name():
    draws = {"invoices": lambda rng: "invoice", "messages": lambda rng: "message"}
    draw, rng = mixed(draws, parse_shares(["invoices=0"], draws)), random.Random(0)
    assert {draw(rng) for _ in range(50)} == {"message"}
    for wrong in ("snips=5", "invoices", "invoices=-1"):
        with pytest.raises(SettingError, match="invoices, messages"):
            parse_shares([wrong], draws)


@torch.no_grad()
def test_cutting_a_sequence_into_rows_changes_no_loss(vocabulary, draws):
    model = AdaptedModernBert(MODERNBERT, "cpu", torch.float32)
    alone = Batches(draws["arguments"], vocabulary, 1, seed=0)[0]
    twice = {name: torch.cat([tensor, tensor]) for name, tensor in alone.items()}
    assert alone["rows"].max() > 1
    whole, cut = (summed_loss(model, batch, None).item() for batch in (twice, alone))
    assert whole / 2 == pytest.approx(cut, rel=1e-3)


def test_training_can_go_on_from_the_shipped_adapter(tmp_path, draws):
    train_worker(mixed(draws), out := tmp_path / "w.safetensors", steps=1, sequences=1, start=SHIPPED_ADAPTER)
    trained, shipped = (TrainedWeights.load(file, "worker").tensors for file in (out, SHIPPED_ADAPTER))
    assert 0 < max(np.abs(trained[name] - shipped[name]).max() for name in shipped) < 0.01


def test_the_recipe_writes_an_adapter_like_the_shipped_one(tmp_path, draws):
    train_worker(mixed(draws), out := tmp_path / "worker.safetensors", steps=1, sequences=1)
    trained, shipped = (TrainedWeights.load(file, "worker") for file in (out, SHIPPED_ADAPTER))
    assert {k: v.shape for k, v in trained.tensors.items()} == {
        k: v.shape for k, v in shipped.tensors.items()
    }
    assert trained.details == shipped.details
    assert trained.tensors["head.dense.up"].any()

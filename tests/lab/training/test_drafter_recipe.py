import numpy as np
import torch

from halfbeat.lab.training.drafter import recipe, replies
from halfbeat.lab.training.drafter.model import AdaptedTop
from halfbeat.lab.training.drafter.prompts import asks
from halfbeat.models.planner.backend import Planner
from halfbeat.models.planner.drafter import Drafter
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import SMOLLM


def test_a_drafter_learns_the_planners_replies_and_its_graph_agrees_with_torch(tmp_path, monkeypatch):
    monkeypatch.setattr(replies, "MOST_REPLY_TOKENS", 12)
    monkeypatch.setattr(recipe, "REPLIES", 2)
    lessons = replies.lessons(Planner(), asks(None, ["Name a colour."]), 2, tmp_path / "replies")
    recipe.train_drafter(SMOLLM, lessons, out := tmp_path / "drafter.safetensors", 12)

    files = [hub.model_file(SMOLLM, name) for name in ("config.json", "model.safetensors")]
    saved, lesson = TrainedWeights.load(out, "drafter"), lessons[0]
    vocabulary = torch.tensor(saved.details["vocabulary"])
    model = AdaptedTop(*files, vocabulary, lesson["states"].float())
    for name, tensor in (model.parameters | model.fixed).items():
        tensor.data = torch.tensor(saved.tensors[name])
    batch = recipe.batch_of([lesson], [torch.tensor([recipe.first_anchor(lesson)])])
    odds, position = model.logits(model(batch))[0, 0].softmax(-1).detach(), int(batch["positions"])
    past = lesson["parts"][:, :, :position].float().numpy()
    offers = Drafter(*files, out).denoise(
        int(batch["tokens"]), position, batch["states"].numpy(), past, Job()
    )
    for place, offered in zip(odds, offers, strict=True):
        expected = dict(zip(vocabulary.tolist(), place.tolist(), strict=True))
        np.testing.assert_allclose([expected[token] for token in offered], list(offered.values()), atol=0.15)
    assert int(lesson["tokens"][position + 1]) in offers[0]

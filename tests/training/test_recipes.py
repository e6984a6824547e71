import random

import pytest
import torch

from halfbeat import SettingError, hub, speak
from halfbeat.text.canvas import GROWN_WIDTH, SLOT_WIDTH, Vocabulary
from halfbeat.training import checkpoints
from halfbeat.training.voice import train_voice
from halfbeat.training.voice_texts import training_texts
from halfbeat.training.worker import make_row, train_worker
from halfbeat.training.worker_examples import make_examples, training_articles
from halfbeat.weights_file import TrainedWeights


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", -1)

    def train(name, stop_at=None):
        weight, steps = torch.nn.Parameter(torch.zeros(2)), []

        def backward(step):
            if step == stop_at:
                raise KeyboardInterrupt
            steps.append(step)
            (weight - step).square().sum().backward()
            return 0.0

        checkpoints.train_resumably(
            {"w": weight}, [torch.optim.Adam([weight])], backward, 6, tmp_path / name, lambda: None
        )
        return weight.tolist(), steps

    with pytest.raises(KeyboardInterrupt):
        train("interrupted", stop_at=4)
    assert train("interrupted") == (train("whole")[0], [4, 5])


def test_a_voice_trains_from_another_piper_voice_and_speaks(tmp_path, monkeypatch):
    monkeypatch.setenv("HALFBEAT_CACHE", str(tmp_path))
    texts, out = training_texts(None, None), tmp_path / "john.safetensors"
    train_voice("en_US-john-medium", texts, out, steps=3, frames=1_000)
    assert 0.3 < speak("Good morning.", voice=out).audio().seconds < 3
    with pytest.raises(SettingError, match="belongs to a run on en_US-john-medium"):
        train_voice("en_US-ljspeech-medium", texts, out, steps=3, frames=1_000)


def test_the_workers_recipe_writes_an_adapter_like_the_shipped_one(tmp_path, monkeypatch):
    monkeypatch.setattr("halfbeat.training.worker.BATCH", 2)
    train_worker(training_articles(None, [])[:2], out := tmp_path / "worker.safetensors", steps=1)
    trained, shipped = (TrainedWeights.load(file, "worker") for file in (out, hub.SHIPPED_WEIGHTS / out.name))
    assert {k: v.shape for k, v in trained.tensors.items()} == {
        k: v.shape for k, v in shipped.tensors.items()
    }
    assert trained.tensors["head.dense.up"].any()


def test_every_row_teaches_its_examples_answer():
    vocabulary, rng = Vocabulary(hub.model_file(hub.MODERNBERT, "tokenizer.json")), random.Random(0)
    examples = make_examples(training_articles(None, []), rng)
    assert 0.2 < sum(not example.answer for example in examples) / len(examples) < 0.5
    for example in examples:
        row = make_row(vocabulary, example, rng)
        span = row.tokens[row.span[0] : row.span[1] + 1] if example.answer else []
        assert example.answer in vocabulary.tokenizer.decode(span)
        assert [token for _, token, _ in row.targets[:SLOT_WIDTH]] == (
            span + [vocabulary.blank] * GROWN_WIDTH
        )[:SLOT_WIDTH]
        assert {row.tokens[place] for place, _, _ in row.targets} == {vocabulary.mask}

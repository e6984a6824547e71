import numpy as np
import pytest
from safetensors.numpy import save_file

from halfbeat import ModelError
from halfbeat.runtime import hub
from halfbeat.runtime.weights_file import TrainedWeights


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (file := tmp_path / "index").write_text("old")
    with pytest.raises(KeyboardInterrupt), hub.atomic_write(file) as scratch:
        scratch.write_text("half of the n")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("index", "old")]


def test_a_model_folder_names_the_file_that_it_lacks(tmp_path):
    with pytest.raises(ModelError, match=r"has no config\.json"):
        hub.model_file(str(tmp_path), "config.json")


def test_weights_keep_their_values_and_refuse_another_kind(tmp_path):
    TrainedWeights("voice", {"w": np.array([0.5, -2], np.float32)}, {"piper": "x"}).save(
        file := tmp_path / "w"
    )
    loaded = TrainedWeights.load(file, "voice")
    assert (loaded.tensors["w"].tolist(), loaded.details) == ([0.5, -2], {"piper": "x"})
    with pytest.raises(ModelError, match="does not hold a halfbeat worker"):
        TrainedWeights.load(file, "worker")


def test_weights_in_8_bits_are_smaller_and_keep_small_values_beside_large_ones(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    matrix[:, 0], matrix[5] = 1_000, 0
    weights = TrainedWeights("drafter", {"matrix": matrix, "bias": np.ones(3, np.float32)}, {})
    weights.save(plain := tmp_path / "plain")
    weights.save(small := tmp_path / "small", in_8_bits=True)
    loaded = TrainedWeights.load(small, "drafter").tensors
    assert loaded.keys() == {"matrix", "bias"} and small.stat().st_size < 0.6 * plain.stat().st_size
    assert np.allclose(loaded["matrix"][:, 16:], matrix[:, 16:], atol=0.02) and not loaded["matrix"][5].any()


def test_weights_of_a_later_format_ask_for_an_upgrade(tmp_path):
    save_file({"w": np.zeros(1)}, file := tmp_path / "w", {"kind": "voice", "version": "3"})
    with pytest.raises(ModelError, match="Upgrade halfbeat"):
        TrainedWeights.load(file, "voice")

import pytest
import torch

from halfbeat import SettingError, speak
from halfbeat.lab.training import checkpoints
from halfbeat.lab.training.voice import train_voice
from halfbeat.lab.training.voice_texts import training_texts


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

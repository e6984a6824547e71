import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from halfbeat import ModelError, speak
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.runtime import hub
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import Generation
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import LAYOUT, SHIPPED_VOICES, Voice

DEFAULT = hub.SHIPPED_WEIGHTS / "voice-ljspeech.safetensors"
# What the first voice files held. Their details named the teacher and no layout.
FIRST_TENSORS = ("blocks.", "latent_", "no_text", "out.", "text_", "time_")


def test_a_voice_file_of_the_first_layout_still_speaks(agent, tmp_path):
    tensors = TrainedWeights.load(DEFAULT, "voice").tensors
    save_file(
        {name: value.astype(np.float16) for name, value in tensors.items() if name.startswith(FIRST_TENSORS)},
        file := tmp_path / "old.safetensors",
        {"kind": "voice", "version": "1", "details": json.dumps({"piper": "en_US-ljspeech-medium"})},
    )
    context = VoiceContext(voice := Voice(str(file)))
    assert voice.joins is None
    for texts in (["Good morning."], ["Your order is ready,", "and you can collect it now."]):
        speech = Speech(voice, texts, Generation(seed=1), context=context)
        assert word_error_rate([(agent.transcribe(speech.audio()), " ".join(texts))]) == 0
        context.spoke(speech)


def test_a_voice_file_of_a_later_layout_asks_for_an_upgrade(tmp_path):
    TrainedWeights("voice", {}, {"layout": LAYOUT + 1}).save(file := tmp_path / "new.safetensors")
    with pytest.raises(ModelError, match="Upgrade halfbeat"):
        Voice(str(file))


def test_each_shipped_voice_is_chosen_by_name():
    said = {name: b"".join(speak("Good morning.", voice=name, seed=1)) for name in SHIPPED_VOICES}
    assert said["default"] == said["ljspeech"] != said["john"]

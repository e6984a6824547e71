"""A Piper voice's files and inputs."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfbeat.errors import ModelError
from halfbeat.runtime import hub


class PiperVoice:
    """A voice named as on the hub (en_US-ljspeech-medium) or by the path of its .onnx file."""

    def __init__(self, name: str) -> None:
        self.name = name
        if name.endswith(".onnx"):
            self.model_file, config_file = Path(name), Path(f"{name}.json")
        elif parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name):
            remote = "/".join([parts[2], parts[1], parts[3], parts[4], f"{name}.onnx"])
            self.model_file = hub.model_file(hub.PIPER_VOICES, remote)
            config_file = hub.model_file(hub.PIPER_VOICES, f"{remote}.json")
        else:
            raise ModelError(
                f"{name!r} is no Piper voice. Give a name like en_US-john-medium or an .onnx file."
            )
        if not (self.model_file.is_file() and config_file.is_file()):
            raise ModelError(f"A Piper voice needs both {self.model_file} and {config_file}. One is missing.")
        self.config_file = config_file
        config = json.loads(config_file.read_text(encoding="utf-8"))
        if config["num_speakers"] > 1 or config.get("phoneme_type", "espeak") != "espeak":
            raise ModelError(
                f"{name} is not a single-speaker voice with espeak phonemes. Choose one that is."
            )
        self.sample_rate: int = config["audio"]["sample_rate"]
        self.accent: str = config["espeak"]["voice"]
        self._ids: dict[str, list[int]] = config["phoneme_id_map"]
        self._scales = [config["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")]
        self.noise_scale: float = self._scales[0]

    def known(self, phonemes: str) -> str:
        return "".join(phoneme for phoneme in phonemes if phoneme in self._ids)

    def inputs(self, phonemes: str, speed: float = 1.0) -> dict[str, NDArray[Any]]:
        """Piper's inputs for known phonemes. Phoneme `i` is symbol `2 * i + 2`, and a gap follows each."""
        symbols = [self._ids[symbol][0] for symbol in "_".join(f"^{phonemes}$")]
        noise, length, duration_noise = self._scales
        return {
            "input": np.array([symbols], np.int64),
            "input_lengths": np.array([len(symbols)], np.int64),
            "scales": np.array([noise, length / speed, duration_noise], np.float32),
        }

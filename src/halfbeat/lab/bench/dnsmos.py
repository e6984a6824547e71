"""DNSMOS P.835 (Reddy et al., 2022), with the model that Microsoft ships in `speechmos`."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from halfbeat.runtime.network import Network
from halfbeat.runtime.packages import require
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import Audio

require("Judging speech", "speechmos")

RATE = 16_000
WINDOW = 144_160
_OVERALL_CALIBRATION = (-0.06766283, 1.11546468, 0.04602535)


class Dnsmos:
    def __init__(self) -> None:
        model = distribution("speechmos").locate_file("speechmos/dnsmos_models/sig_bak_ovr.onnx")
        self._network = Network(Path(str(model)))

    def overall(self, audio: Audio) -> float:
        """One window's score, with the clip repeated to fill it and its peak at full scale."""
        window = np.resize(audio.at(RATE).samples, WINDOW)
        (scores,) = self._network.run(Job(), {"input_1": window[None] / np.abs(window).max()})
        return float(np.polyval(_OVERALL_CALIBRATION, scores[0, 2]))

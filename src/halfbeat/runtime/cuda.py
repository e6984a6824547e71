"""Graphs on an NVIDIA GPU: passes in a few fixed shapes, with those of different calls stacked.

cuDNN plans each shape of a convolution anew, and ONNX Runtime each shape's memory, so shapes must recur.
"""

import logging
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from halfbeat.errors import SettingError
from halfbeat.runtime.fixed_shapes import Array, Axes, Padded
from halfbeat.runtime.network import Arrays, Network
from halfbeat.runtime.scheduler import Batchable, Job, in_batch, memory_checked
from halfbeat.settings import Compute

log = logging.getLogger(__name__)
PROVIDER = "CUDAExecutionProvider"
PROVIDER_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",  # By default it times every algorithm at each new shape, mid-call.
    "use_tf32": "0",  # The graphs are checked in full fp32.
    "sdpa_kernel": "16",  # Plain attention. The fused kernel needs a bias whose rows are aligned.
}
MOST_STACKED = 16


def uses_gpu(compute: Compute | None) -> bool:
    """Without the provider the setting still moves the planner, so that is a warning and no error."""
    return (compute or Compute()).in_force().device == "cuda" and _is_installed(PROVIDER)


@cache
def _is_installed(provider: str) -> bool:
    if not (found := provider in onnxruntime.get_available_providers()):
        log.warning(
            "ONNX Runtime has no CUDA provider, so the worker, the recogniser and the voice stay on the CPU. "
            "To move them, replace the package onnxruntime with onnxruntime-gpu[cuda,cudnn]."
        )
    return found


@cache
def _load_libraries() -> None:
    onnxruntime.preload_dlls()  # pip puts CUDA and cuDNN where the system's loader does not look.


class CudaNetwork(Network):
    batch_factor = 8

    def __init__(self, model: Path, axes: Axes) -> None:
        self._axes = axes
        super().__init__(model, threads=1)

    def _open(self, model: Path | bytes, options: Any) -> Any:
        _load_libraries()
        options.enable_mem_pattern, cause = True, "Its message is above."
        try:
            with memory_checked():
                providers = [(PROVIDER, PROVIDER_OPTIONS)]
                session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
            # Where CUDA's libraries are missing it only logs that, and would go on with the CPU.
            if PROVIDER in session.get_providers():
                return session
        except RuntimeError as error:
            cause = str(error)
        raise SettingError(
            'compute.device is "cuda", but ONNX Runtime could not start on a GPU. Check NVIDIA\'s driver, '
            f'CUDA and cuDNN, or set it to "auto". {cause}'
        )

    def run(self, job: Job, inputs: Arrays) -> list[Array]:
        """For a batch of one, which may be stacked with other jobs' if the graph has a batch axis."""
        if not any(map(self._is_stacked, inputs)):
            return super().run(job, inputs)
        padded = Padded(self._axes, inputs)
        kind: list[Hashable] = [
            value.shape if self._is_stacked(name) else value.tobytes()
            for name, value in padded.inputs.items()
        ]
        work = Batchable((self, *kind), 1 / MOST_STACKED, padded.inputs)
        return padded.trimmed(in_batch(job, work, self._stacked))

    def run_apart(self, job: Job, parts: Sequence[Arrays]) -> list[list[Array]]:
        return [self.run(job, part) for part in parts]

    def run_now(self, inputs: Arrays, options: Any = None) -> list[Array]:
        padded = Padded(self._axes, inputs)
        return padded.trimmed(super().run_now(padded.inputs, options))

    def _is_stacked(self, name: str) -> bool:
        return self._axes.of_input(name)[:1] == ["batch"]

    def _stacked(self, passes: list[dict[str, Array]], options: Any) -> list[list[Array]]:
        rows = self._axes.fixed("batch", len(passes))
        filled = passes + passes[:1] * (rows - len(passes))
        inputs = {
            name: np.concatenate([each[name] for each in filled]) if self._is_stacked(name) else value
            for name, value in passes[0].items()
        }
        outputs = super().run_now(inputs, options)
        # An output may hold several batches, one after another.
        return [[output[row::rows] for output in outputs] for row in range(len(passes))]

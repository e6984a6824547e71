"""Our own trained weights on disk: safetensors with a kind, a format version and details."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from halfbeat.errors import ModelError
from halfbeat.runtime.hub import atomic_write

FORMAT_VERSION = 2  # It adds matrices in 8 bits. A file that has none is written as version 1.
SCALES, BLOCK = "/scales", 16  # That many neighbouring values share a scale.


@dataclass(frozen=True)
class TrainedWeights:
    kind: str
    tensors: dict[str, NDArray[np.float32]]
    details: dict[str, Any]

    def save(self, path: Path, in_8_bits: bool = False) -> None:
        stored: dict[str, NDArray[Any]] = {}
        for name, value in self.tensors.items():
            if in_8_bits and value.ndim == 2 and value.size % BLOCK == 0:
                blocks = value.reshape(-1, BLOCK)
                scales = (abs(blocks).max(axis=1, keepdims=True) / 127).clip(1e-7).astype(np.float16)
                steps = (blocks / scales).round().clip(-127, 127)
                stored[name], stored[name + SCALES] = steps.astype(np.int8).reshape(value.shape), scales
            else:
                stored[name] = np.ascontiguousarray(value, np.float16)
        version = FORMAT_VERSION if in_8_bits else 1
        header = {"kind": self.kind, "version": str(version), "details": json.dumps(self.details)}
        with atomic_write(path) as scratch:
            save_file(stored, scratch, header)

    @classmethod
    def load(cls, path: Path, kind: str) -> "TrainedWeights":
        remedy = f"Name a file written by `halfbeat train {kind}`."
        try:
            with safe_open(path, "numpy") as file:
                header = file.metadata() or {}
                if header.get("kind") != kind:
                    raise ModelError(f"{path} does not hold a halfbeat {kind}. {remedy}")
                if int(header["version"]) > FORMAT_VERSION:
                    raise ModelError(f"{path} has format version {header['version']}. Upgrade halfbeat.")
                tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError) as error:
            raise ModelError(f"Cannot open {path}: {error}. {remedy}") from error
        for name in [name for name in tensors if name + SCALES in tensors]:
            blocks = tensors[name].reshape(-1, BLOCK) * tensors.pop(name + SCALES)
            tensors[name] = blocks.reshape(tensors[name].shape)
        return cls(kind, tensors, json.loads(header["details"]))

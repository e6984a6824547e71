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

FORMAT_VERSION = 1


@dataclass(frozen=True)
class TrainedWeights:
    kind: str
    tensors: dict[str, NDArray[np.float32]]
    details: dict[str, Any]

    def save(self, path: Path) -> None:
        header = {"kind": self.kind, "version": str(FORMAT_VERSION), "details": json.dumps(self.details)}
        halves = {name: np.ascontiguousarray(value, np.float16) for name, value in self.tensors.items()}
        with atomic_write(path) as scratch:
            save_file(halves, scratch, header)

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
        return cls(kind, tensors, json.loads(header["details"]))

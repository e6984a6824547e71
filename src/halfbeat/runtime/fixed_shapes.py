"""Padding a graph's inputs to a few fixed shapes, and cutting the padding from its outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
LEAST_LENGTH = 16
UNSEEN = -1e9  # An attention bias that hides a key.


@dataclass(frozen=True)
class Axes:
    """The names of each tensor's first axes, as in "batch tokens". `_` is one that stays as it is.

    `past` is padded in front and every other axis behind, so that `past+tokens` has no padding within.
    """

    inputs: Mapping[str, str]  # By name, less any number at its end.
    outputs: Sequence[str]  # The last one stands for all the rest.
    biases: Sequence[str] = ()  # Inputs that are padded with UNSEEN, where others get zeros.
    mask: str = ""  # An axis for which the graph takes the input `real`: 1, and 0 in the padding.
    lengths: Mapping[str, Sequence[int]] = field(default_factory=dict)  # Where not the powers of two.

    def of_input(self, name: str) -> list[str]:
        return self.inputs.get(name.rstrip("0123456789"), "").split()

    def fixed(self, axis: str, length: int) -> int:
        if axis in self.lengths:
            return min((each for each in self.lengths[axis] if each >= length), default=length)
        return length and max(1 << (length - 1).bit_length(), 1 if axis == "batch" else LEAST_LENGTH)


class Padded:
    """One pass's inputs."""

    def __init__(self, axes: Axes, inputs: Mapping[str, Array]) -> None:
        self._axes = axes
        lengths = {
            axis: length
            for name, value in inputs.items()
            for axis, length in zip(axes.of_input(name), value.shape, strict=False)
            if axis != "_" and "+" not in axis
        }
        self._added = {axis: axes.fixed(axis, length) - length for axis, length in lengths.items()}
        self.inputs = {name: self._padded(name, value) for name, value in inputs.items()}
        if axes.mask in lengths:
            self.inputs["real"] = np.pad(np.ones(lengths[axes.mask], np.float32), self._around(axes.mask))

    def _around(self, axis: str) -> tuple[int, int]:
        added = {part: self._added.get(part, 0) for part in axis.split("+")}
        return added.pop("past", 0), sum(added.values())

    def _padded(self, name: str, value: Array) -> Array:
        widths = [*map(self._around, self._axes.of_input(name)), *[(0, 0)] * value.ndim][: value.ndim]
        if not any(map(any, widths)):
            return value
        return np.pad(value, widths, constant_values=UNSEEN if name in self._axes.biases else 0)

    def trimmed(self, outputs: Sequence[Array]) -> list[Array]:
        named, results = self._axes.outputs, []
        for index, output in enumerate(outputs):
            widths = map(self._around, named[min(index, len(named) - 1)].split())
            results.append(output[tuple(slice(before, -behind or None) for before, behind in widths)])
        return results

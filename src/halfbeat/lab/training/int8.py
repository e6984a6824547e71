"""Products with a frozen matrix in 8 bits, forward and back. On a CPU they are twice as fast as in floats."""

import shutil
import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor

from halfbeat.runtime.scheduler import processor_flags, weight_limit

ZERO, STEPS_WORTH_COMPILING = 128, 100
# oneDNN's packed weights cannot pass through a compiled function, so they are found by their scales.
_packed: dict[int, Tensor] = {}


def is_worth_compiling(steps: int) -> bool:
    return steps >= STEPS_WORTH_COMPILING and "avx2" in processor_flags() and bool(shutil.which("g++"))


class Int8Matrix(NamedTuple):
    """The scales of its rows and of its columns."""

    forward: Tensor
    backward: Tensor

    @classmethod
    def of(cls, matrix: Tensor) -> "Int8Matrix":
        return cls(_pack(matrix.float()), _pack(matrix.float().T))

    def linear(self, x: Tensor) -> Tensor:
        product: Tensor = _Linear.apply(x, *self)  # type: ignore[no-untyped-call]
        return product


def _pack(matrix: Tensor) -> Tensor:
    scales = matrix.abs().amax(1).clamp(min=1e-20) / weight_limit()
    rows = (matrix / scales[:, None]).round().to(torch.int8).contiguous()
    _packed[scales.data_ptr()] = torch.ops.onednn.qlinear_prepack(rows, [512, rows.shape[1]])
    weakref.finalize(scales, _packed.pop, scales.data_ptr())
    return scales


@torch.library.custom_op("halfbeat::packed_product", mutates_args=())
def _packed_product(rows: Tensor, scales: Tensor) -> Tensor:
    matrix = _packed[scales.data_ptr()], scales, torch.zeros(len(scales), dtype=torch.long)
    product: Tensor = torch.ops.onednn.qlinear_pointwise(
        rows, 1.0, ZERO, *matrix, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return product


_packed_product.register_fake(lambda rows, scales: scales.new_empty(rows.shape[0], scales.shape[0]))


def _product(x: Tensor, scales: Tensor) -> Tensor:
    """Each token has a scale of its own."""
    rows = x.flatten(0, -2).float()
    peaks = rows.abs().amax(1, keepdim=True).clamp(min=1e-20) / (ZERO - 1)
    product: Tensor = _packed_product((rows / peaks).add_(ZERO + 0.5).to(torch.uint8), scales)
    return product.mul_(peaks).view(*x.shape[:-1], -1)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, forward: Tensor, backward: Tensor) -> Tensor:
        context.save_for_backward(backward)
        return _product(x, forward)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _product(gradients[0], *context.saved_tensors), None, None

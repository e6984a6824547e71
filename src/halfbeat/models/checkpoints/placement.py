"""Where a torch network's weights lie, and in what precision they multiply."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from halfbeat.errors import SettingError
from halfbeat.models.planner.llama_graph import smoothed
from halfbeat.runtime import scheduler
from halfbeat.settings import Compute

Linear = Callable[[Tensor], Tensor]
_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "int8": torch.float32}


class Placement:
    def __init__(self, asked: Compute) -> None:
        present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        device = next(filter(present.get, present)) if asked.device == "auto" else asked.device
        if not present[device]:
            raise SettingError(f"PyTorch finds no {device} device here. Set compute.device to cpu or auto.")
        if asked.precision == "int8" and asked.device == "auto":
            device = "cpu"
        elif asked.precision == "int8" and device != "cpu":
            raise SettingError(f"int8 runs only on the CPU. For {device}, set compute.precision to auto.")
        self.device = torch.device(device)
        self.precision = _usual_precision(device) if asked.precision == "auto" else asked.precision
        self.dtype = _TYPES[self.precision]
        torch.set_num_threads(scheduler.thread_count())

    def __call__(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)

    def linear(self, weight: Tensor, bias: Tensor | None) -> Linear:
        if self.precision == "int8":
            return _in_8_bits(weight.float(), torch.zeros(()) if bias is None else bias.float())
        weight, bias = self(weight), None if bias is None else self(bias)
        return lambda x: functional.linear(x, weight, bias)


def _usual_precision(device: str) -> str:
    if device == "cpu":  # Without its own instructions bf16 is slower than fp32.
        return "bf16" if "avx512_bf16" in scheduler.processor_flags() else "int8"
    return "bf16" if device == "cuda" and torch.cuda.is_bf16_supported() else "fp16"


def _in_8_bits(weight: Tensor, bias: Tensor) -> Linear:
    """Channels are smoothed as in the planner's graph, and each token is brought to one scale."""
    sizes, rotation, evened = map(torch.from_numpy, smoothed(weight.numpy()))
    steps = evened.abs().amax(1).clamp(min=1e-12).double() / 127
    with warnings.catch_warnings(action="ignore"):  # Its successor, torchao, needs a compiler to be quick.
        rounded = torch.quantize_per_channel(
            evened, steps, torch.zeros(len(steps), dtype=torch.long), 0, torch.qint8
        )
        packed = torch.ops.quantized.linear_prepack(rounded, None)
    in_7_bits = scheduler.weight_limit() < 127

    def linear(x: Tensor) -> Tensor:
        x = ((x * sizes).view(-1, len(rotation)) @ rotation).view(x.shape)
        peak = x.abs().amax(-1, keepdim=True) + 1e-12
        product: Tensor = torch.ops.quantized.linear_dynamic(x / peak, packed, in_7_bits)
        return product * peak + bias

    return linear

"""ModernBERT in torch, with the adapter and the copy heads that the worker's recipe trains."""

import json
from collections.abc import Callable, Mapping
from itertools import accumulate, groupby, pairwise
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from halfbeat.lab.training.int8 import Int8Matrix
from halfbeat.lab.training.worker_rows import FIRST_TAIL, LATER_TAIL
from halfbeat.models.worker.modernbert import COPY_WIDTH, EXITS
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Floats

RANK = 32
HEAD_WIDTH = 64  # Read from a shape, it would be a variable in the compiled inner loops, at twice the time.
_MATRICES = ("attn.Wqkv", "attn.Wo", "mlp.Wi", "mlp.Wo")


Matrix = tuple[Any, ...]  # The frozen weight, and the adapter's two factors if it has any there.


def _linear(x: Tensor, matrix: Matrix) -> Tensor:
    """Kept apart, the frozen weight needs no gradient, which is a third of the arithmetic."""
    weight, *factors = matrix
    if isinstance(weight, Int8Matrix):
        product: Tensor = weight.linear(x)
    else:
        product = functional.linear(x := x.to(weight.dtype), weight)
    return product + functional.linear(functional.linear(x, factors[0]), factors[1]) if factors else product


def _norm(x: Tensor, weight: Tensor | None = None) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], weight, eps=1e-5)


def _as_if_8_bit(x: Tensor, amount: Tensor | None, over: tuple[int, ...] = (1, 2)) -> Tensor:
    """Add the rounding error that the inference graph will make, so that the adapter learns to bear it."""
    if amount is None:
        return x
    step = (x.detach().amax(over, keepdim=True) - x.detach().amin(over, keepdim=True)) / 255
    return x + (torch.rand_like(x) - 0.5) * step * amount


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    if query.is_cpu and query.dtype == torch.bfloat16:  # There, the fused operator is nine times as slow.
        scores: Tensor = query @ key.mT * HEAD_WIDTH**-0.5 + bias
        return scores.softmax(-1) @ value
    return functional.scaled_dot_product_attention(query, key, value, bias)


def block(
    hidden: Tensor,
    normed: Tensor,
    matrices: tuple[Matrix, ...],
    mlp_norm: Tensor,
    rotary: tuple[Tensor, Tensor],
    biases: tuple[Tensor, ...],
    noise: Tensor | None,
) -> Tensor:
    """`biases` has one square for each stretch of places that attends only to itself."""
    qkv, out, widen, narrow = matrices
    cos, sin = rotary
    projected = _linear(_as_if_8_bit(normed, noise), qkv)
    query, key, value = projected.view(*hidden.shape[:2], 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)

    def rotated(x: Tensor) -> Tensor:
        low, high = x.chunk(2, -1)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1).to(x.dtype)

    lengths, precision = [bias.shape[-1] for bias in biases], biases[0].dtype
    stretches = [x.to(precision).split(lengths, 2) for x in (rotated(query), rotated(key), value)]
    with torch.autocast(hidden.device.type, enabled=False):
        mixed = torch.cat([*map(_attention, *stretches, biases)], 2)
    hidden = hidden + _linear(_as_if_8_bit(mixed.transpose(1, 2).flatten(2), noise), out)
    signal, gate = _linear(_as_if_8_bit(_norm(hidden, mlp_norm), noise), widen).chunk(2, -1)
    return hidden + _linear(_as_if_8_bit(functional.gelu(signal) * gate, noise, (2,)), narrow)


class AdaptedModernBert:
    def __init__(self, base: str, device: str, precision: torch.dtype) -> None:
        self._config = json.loads(hub.model_file(base, "config.json").read_text("utf-8"))
        published = load_file(hub.model_file(base, "model.safetensors"), device)
        self._base = {
            name: each.to(precision if each.ndim > 1 else torch.float32) for name, each in published.items()
        }
        # A CPU's bf16 attention is slower than its fp32, when the lengths vary.
        self._attention_precision = torch.float32 if device == "cpu" else precision
        self._int8: dict[str, Int8Matrix] = {}
        self.block: Callable[..., Tensor] = block
        width, depth = self._config["hidden_size"], self._config["num_hidden_layers"]
        initial = {}
        for name in (*(f"model.layers.{i}.{part}" for i in range(depth) for part in _MATRICES), "head.dense"):
            rows, columns = self._base[f"{name}.weight"].shape
            initial[f"{name}.down"] = torch.randn(RANK, columns) / columns**0.5
            initial[f"{name}.up"] = torch.zeros(rows, RANK)
        # From masks alone, a gap would have to count tokens to know where its blanks begin, which
        # takes far more data to learn than pointing does.
        for name in (f"copy{exit_}" for exit_ in EXITS):
            initial[f"{name}.query.weight"] = torch.randn(2 * COPY_WIDTH, width) * 0.01
            initial[f"{name}.query.bias"] = torch.ones(2 * COPY_WIDTH)
            initial[f"{name}.key.weight"] = torch.randn(2 * COPY_WIDTH, width) * 0.01
        self.parameters = {name: nn.Parameter(tensor.to(device)) for name, tensor in initial.items()}

    def stack_on(
        self, adapter: Mapping[str, Floats], rank: int, first_layer: int, head_rows: int, classes: int
    ) -> None:
        """Freeze `adapter` into the weights, and start a smaller one from there, with only the last head."""
        initial = {}
        for name in (each.removesuffix(".up") for each in adapter if each.endswith(".up")):
            weight = self._base[f"{name}.weight"]
            weight.copy_(
                weight + torch.tensor(adapter[f"{name}.up"] @ adapter[f"{name}.down"]).to(weight.device)
            )
            if name.startswith("model.layers") and int(name.split(".")[2]) >= first_layer:
                initial[f"{name}.down"] = torch.randn(rank, weight.shape[1]) / weight.shape[1] ** 0.5
                initial[f"{name}.up"] = torch.zeros(weight.shape[0], rank)
        added, width = (head_rows - 2) * COPY_WIDTH, self._config["hidden_size"]
        for name, rows in (
            ("query.weight", torch.zeros(added, width)),
            ("query.bias", torch.ones(added)),
            ("key.weight", torch.randn(added, width) * 0.03),
        ):
            head = f"copy{EXITS[-1]}.{name}"
            initial[head] = torch.cat([torch.tensor(adapter[head]), rows])
        if classes:
            initial["classes.weight"] = torch.zeros(classes, width)
            initial["classes.bias"] = torch.full([classes], -3.5)  # Each class is rare.
        self.parameters = {name: nn.Parameter(tensor.to(weight.device)) for name, tensor in initial.items()}

    def compile_in_8_bits(self) -> None:
        """With the frozen layers in 8 bits, as they are at inference. It needs a C++ compiler."""
        names = (name.removesuffix(".weight") for name in self._base)
        self._int8 = {
            name: Int8Matrix.of(self._base[f"{name}.weight"]) for name in names if name.endswith(_MATRICES)
        }
        self._attention_precision = self._base["head.dense.weight"].dtype
        self.block = torch.compile(block, dynamic=True)

    def _matrix(self, name: str) -> Matrix:
        factors = (f"{name}.down", f"{name}.up")
        weight = self._int8.get(name) or self._base[f"{name}.weight"]
        return weight, *(self.parameters[f] for f in factors if f in self.parameters)

    def states(self, batch: Mapping[str, Tensor], noise: Tensor | None) -> dict[int, Tensor]:
        """The hidden states at each exit."""
        config, positions, parts = self._config, batch["positions"], batch["parts"]
        device = positions.device
        # A later pass reads the head's keys and values as the first pass left them.
        later = parts == LATER_TAIL
        sees = torch.where(later[:, :, None], (parts != FIRST_TAIL)[:, None], ~later[:, None])
        sees &= batch["rows"][:, :, None] == batch["rows"][:, None]
        near = (positions[:, :, None] - positions[:, None]).abs() <= config["local_attention"] // 2
        # A lone sequence is cut into its rows, which saves a CPU most of the work of attention.
        rows = batch["rows"][0].tolist() if len(parts) == 1 else [0] * parts.shape[1]
        lengths = [len(list(places)) for _, places in groupby(rows)]
        stretches = [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        attention = {}
        for kind, allowed in (("global", sees), ("local", sees & near)):
            rates = config[f"{kind}_rope_theta"] ** -(
                torch.arange(0, HEAD_WIDTH, 2, device=device) / HEAD_WIDTH
            )
            angles = positions[:, None, :, None] * rates
            bias = torch.where(allowed, 0, -1e9)[:, None].to(self._attention_precision)
            attention[kind] = (angles.cos(), angles.sin()), tuple(bias[..., each, each] for each in stretches)

        table = self._base["model.embeddings.tok_embeddings.weight"]
        hidden = _norm(table[batch["tokens"]].float(), self._base["model.embeddings.norm.weight"])
        hidden.requires_grad_(hidden.is_cuda)  # So that one compiled block serves every layer.
        states = {}
        for index in range(config["num_hidden_layers"]):
            layer = f"model.layers.{index}"
            normed = _norm(hidden, self._base[f"{layer}.attn_norm.weight"]) if index else hidden.clone()
            matrices = tuple(self._matrix(f"{layer}.{part}") for part in _MATRICES)
            mlp_norm = self._base[f"{layer}.mlp_norm.weight"]
            kind = "local" if index % config["global_attn_every_n_layers"] else "global"
            hidden = self.block(hidden, normed, matrices, mlp_norm, *attention[kind], noise)
            if index + 1 in EXITS:
                following = self._base.get(f"model.layers.{index + 1}.attn_norm.weight")
                states[index + 1] = _norm(
                    hidden, self._base["model.final_norm.weight"] if following is None else following
                )
        return states

    def pointers(self, states: Tensor, gaps: Tensor, exit_: int) -> Tensor:
        """Each gap's scores for every place as its first and as its last: (sequences, gaps, 2, places)."""
        query, bias, key = (
            self.parameters[f"copy{exit_}.{name}"] for name in ("query.weight", "query.bias", "key.weight")
        )
        with torch.autocast(states.device.type, enabled=False):
            queries = functional.linear(states.take_along_dim(gaps[..., None], 1), query, bias)
            keys = functional.linear(states, key)
            return (
                torch.einsum(
                    "sgew,spew->sgep",
                    torch.unflatten(queries, -1, (-1, COPY_WIDTH)),
                    torch.unflatten(keys, -1, (-1, COPY_WIDTH)),
                )
                / COPY_WIDTH
            )

    def classes(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            return functional.linear(
                states, self.parameters["classes.weight"], self.parameters["classes.bias"]
            )

    def logits(self, states: Tensor) -> Tensor:
        dense = functional.gelu(_linear(states, self._matrix("head.dense")))
        table = self._base["model.embeddings.tok_embeddings.weight"]
        return functional.linear(
            _norm(dense.float(), self._base["head.norm.weight"]), table, self._base["decoder.bias"]
        )

"""The drafter in torch, for training. `text.drafter` runs the same arithmetic."""

import json
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import Parameter, functional

from halfbeat.models.planner.drafter import BLOCK, LAYERS
from halfbeat.models.planner.llama_graph import head_name
from halfbeat.runtime.graphs import Checkpoint

STEM, WIDENED, RANK = 512, 1024, 16
_ADAPTED = ("self_attn.q_proj", "self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj")


def unit(x: Tensor, epsilon: float = 1e-6) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=epsilon)


class AdaptedTop:
    def __init__(self, config_file: Path, weights_file: Path, vocabulary: Tensor, sample: Tensor) -> None:
        """`sample` has some tokens' tapped states, from which each channel's usual size is taken."""
        self._config, base = json.loads(config_file.read_text("utf-8")), Checkpoint(weights_file)
        self._layers = [f"model.layers.{i}" for i in range(self._config["num_hidden_layers"])[-LAYERS:]]
        wanted = (name for name in base.names if name.startswith((*self._layers, "model.norm")))
        self._base = {name.removesuffix(".weight"): torch.tensor(base[name]) for name in wanted}
        self._embeddings = torch.tensor(base["model.embed_tokens.weight"])
        self._head = torch.tensor(base[head_name(self._config)])[vocabulary] * self._base["model.norm"]
        self.width = width = self._config["hidden_size"]
        taps = sample.view(len(sample), -1, width)
        seen = [*unit(taps).unbind(1), unit(self._embeddings[vocabulary])]
        self.fixed = {
            "mean": torch.stack([part.mean(0) for part in seen]),
            "spread": torch.stack([part.std(0) for part in seen]).clamp(min=1e-3),
            "entry_mean": taps[:, -2].mean(0),
            "entry_spread": taps[:, -2].std(0),
        }
        tensors = {
            "gather": torch.randn(STEM, len(seen) * width) / (len(seen) * width) ** 0.5,
            "masks": torch.randn(BLOCK, STEM) / 2,
            "widen": torch.randn(2 * WIDENED, STEM) / STEM**0.5,
            "narrow": torch.zeros(STEM, WIDENED),
            "scatter": torch.zeros(width, STEM),
            "carry": torch.zeros(BLOCK, len(seen), width),
        }
        for name in (f"{layer}.{part}" for layer in self._layers for part in _ADAPTED):
            rows, columns = self._base[name].shape
            tensors |= {f"{name}.down": torch.randn(RANK, columns) / columns**0.5}
            tensors |= {f"{name}.up": torch.zeros(rows, RANK)}
        self.parameters = {name: Parameter(value) for name, value in tensors.items()}

    def logits(self, hidden: Tensor) -> Tensor:
        return unit(hidden, self._config["rms_norm_eps"]) @ self._head.T

    def standardised(self, hidden: Tensor) -> Tensor:
        return (unit(hidden) - self.fixed["mean"][-2]) / self.fixed["spread"][-2]

    def __call__(self, batch: Mapping[str, Tensor]) -> Tensor:
        """The last states of each anchor's block: (replies, anchors, block, width)."""
        own, fixed = self.parameters, self.fixed
        taps = torch.unflatten(batch["states"], -1, (-1, self.width))
        seen = unit(torch.cat([taps, self._embeddings[batch["tokens"]][:, :, None]], 2))
        seen = (seen - fixed["mean"]) / fixed["spread"]
        stem = (seen.flatten(2) @ own["gather"].T)[:, :, None] + own["masks"]
        gate, signal = (unit(stem) @ own["widen"].T).chunk(2, -1)
        stem = stem + (functional.silu(gate) * signal) @ own["narrow"].T
        hidden = stem @ own["scatter"].T + (seen[:, :, None] * own["carry"]).sum(3)
        hidden = hidden * fixed["entry_spread"] + fixed["entry_mean"]
        for layer, past in zip(self._layers, torch.split(batch["past"][-2 * LAYERS :], 2), strict=True):
            hidden = hidden + self._attended(
                self._norm(hidden, f"{layer}.input_layernorm"), layer, past, batch
            )
            normed = self._norm(hidden, f"{layer}.post_attention_layernorm")
            gate, signal = (self._linear(normed, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
            hidden = hidden + self._linear(functional.silu(gate) * signal, f"{layer}.mlp.down_proj")
        return hidden

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return unit(x, self._config["rms_norm_eps"]) * self._base[name]

    def _linear(self, x: Tensor, name: str) -> Tensor:
        product = x @ self._base[name].T
        if f"{name}.up" not in self.parameters:
            return product
        return product + x @ self.parameters[f"{name}.down"].T @ self.parameters[f"{name}.up"].T

    def _attended(self, x: Tensor, layer: str, past: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
        size, (replies, anchors) = past.shape[-1], x.shape[:2]
        positions = (batch["positions"][..., None] + torch.arange(BLOCK)).flatten(1)
        speeds = self._config["rope_theta"] ** -(torch.arange(0, size, 2) / size)
        angles = positions[:, None, :, None] * speeds
        query, key, value = (
            self._linear(x, f"{layer}.self_attn.{part}_proj")
            .view(replies, anchors * BLOCK, -1, size)
            .transpose(1, 2)
            for part in "qkv"
        )

        def turned(vectors: Tensor) -> Tensor:
            first, second = vectors.chunk(2, -1)
            cos, sin = angles.cos(), angles.sin()
            return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

        earlier = torch.arange(past.shape[-2]) < batch["positions"].repeat_interleave(BLOCK, 1)[..., None]
        block = torch.arange(anchors * BLOCK) // BLOCK
        allowed = torch.cat([earlier, (block[:, None] == block).expand(replies, -1, -1)], -1)
        keys, values = torch.cat([past[0], turned(key)], 2), torch.cat([past[1], value], 2)
        mixed = functional.scaled_dot_product_attention(
            turned(query), keys, values, allowed[:, None], enable_gqa=True
        )
        return self._linear(mixed.transpose(1, 2).reshape(x.shape), f"{layer}.self_attn.o_proj")

"""One network in torch for every family, on any device. No code that comes with a checkpoint is run."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

from halfbeat.errors import ModelError
from halfbeat.models.checkpoints.families import LLAMA, Family
from halfbeat.models.checkpoints.placement import Linear, Placement
from halfbeat.models.planner.decoder import Feed, KvStorage, Run
from halfbeat.models.planner.llama_graph import tapped_depths
from halfbeat.runtime import hub, scheduler
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Cancelled, Job
from halfbeat.settings import Compute


class _Layer(NamedTuple):
    first_norm: Linear
    attention: Linear
    head_norms: list[Linear]
    mixed: Linear
    second_norm: Linear
    widen: Linear
    narrow: Linear
    theta: float
    reach: int | None  # How far a local layer sees, each way.


class _Tensors:
    """A checkpoint's safetensors, in one file or in shards."""

    def __init__(self, model: str) -> None:
        names = ["model.safetensors"]
        with suppress(ModelError):
            index = json.loads(hub.model_file(model, "model.safetensors.index.json").read_text("utf-8"))
            names = sorted(set(index["weight_map"].values()))
        files = [safe_open(hub.model_file(model, name), "pt") for name in names]
        self.homes = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> Tensor:
        tensor: Tensor = self.homes[name].get_tensor(name)
        return tensor

    def bias(self, *names: str) -> Tensor | None:
        return (
            torch.cat([self[f"{name}.bias"] for name in names]) if f"{names[0]}.bias" in self.homes else None
        )


class Transformer:
    @classmethod
    def of_llama(cls, model: str, asked: Compute) -> "Transformer":
        config = json.loads(hub.model_file(model, "config.json").read_text("utf-8"))
        return cls(model, LLAMA, config, asked, tapped_depths(config["num_hidden_layers"]))

    def __init__(
        self,
        model: str,
        family: Family,
        config: Mapping[str, Any],
        asked: Compute,
        taps: list[int] | None = None,
    ) -> None:
        self._family, self._config, self._taps = family, config, taps or []
        self._place = Placement(asked)
        self.device, self.precision = self._place.device, self._place.precision
        try:
            with scheduler.memory_checked():
                self._load(_Tensors(model))
        except KeyError as error:
            raise ModelError(f"{model} has no {error.args[0]}, which its family needs.") from error
        except (SafetensorError, ValueError) as error:
            raise ModelError(
                f"The weights of {model} cannot be read: {error}. Download them again."
            ) from error

    def _load(self, tensors: _Tensors) -> None:
        config, names, bert = self._config, self._family.names, self._family.bert
        self._heads = config["num_attention_heads"]
        self._shared_heads = config.get("num_key_value_heads") or self._heads
        self._size = config.get("head_dim") or config["hidden_size"] // self._heads
        epsilon = config["rms_norm_eps"]

        def linear(*parts: str) -> Linear:
            weight = torch.cat([tensors[f"{part}.weight"] for part in parts])
            return self._place.linear(weight, tensors.bias(*parts))

        def norm(name: str) -> Linear:
            weight = tensors[f"{name}.weight"].to(self.device, torch.float32)
            bias = torch.zeros(()) if (found := tensors.bias(name)) is None else found.to(weight)
            unit: Callable[..., Tensor] = functional.layer_norm if bert else functional.rms_norm
            return lambda x: (unit(x.float(), weight.shape, weight, eps=epsilon) + bias).to(x.dtype)

        def layer(index: int) -> _Layer:
            own = names.layer.format(index)
            local = bert and index % config.get("global_attn_every_n_layers", 3)
            return _Layer(
                (lambda x: x) if bert and not index else norm(own + names.first_norm),
                linear(*(own + part for part in names.attention)),
                [norm(own + part) for part in names.head_norms],
                linear(own + names.mixed),
                norm(own + names.second_norm),
                linear(*(own + part for part in names.widen)),
                linear(own + names.narrow),
                _theta(config, "local" if local else "global"),
                config["local_attention"] // 2 if local else None,
            )

        self._embeddings = self._place(tensors[f"{names.embeddings}.weight"])
        self._entry = [norm("model.embeddings.norm")] if bert else []
        self._layers = [layer(index) for index in range(config["num_hidden_layers"])]
        self._exit = [norm(names.last_norm)]
        self._exit += [linear("head.dense"), functional.gelu, norm("head.norm")] if bert else []
        head = names.embeddings if config.get("tie_word_embeddings", bert) else names.head
        self._exit.append(self._place.linear(tensors[f"{head}.weight"], tensors.bias(names.head)))

    def allocate(self, tokens: int, lines: int = 1) -> KvStorage:
        shape = 2 * len(self._layers), lines, self._shared_heads, tokens, self._size
        return torch.empty(shape, device=self.device, dtype=self._place.dtype)

    def fetch(self, part: KvStorage) -> Floats:
        return np.asarray(part.float().cpu())

    def over(self, storage: KvStorage) -> Run:
        def run(feed: Feed, job: Job) -> tuple[Floats, Floats]:
            return scheduler.in_turn(job, lambda options: self._forward(storage, feed, options))

        return run

    @torch.no_grad()
    def _forward(self, storage: Tensor, feed: Feed, options: Any) -> tuple[Floats, Floats]:
        tokens, positions, seen, wanted = (torch.tensor(part, device=self.device) for part in feed)
        (lines, count), total = tokens.shape, seen.shape[-1]
        ends = total - seen[:, -1].flip(-1).int().argmax(-1, keepdim=True)
        places, rows = ends - count + torch.arange(count).to(ends), torch.arange(lines).to(ends)[:, None]
        distances = (places[..., None] - torch.arange(total).to(ends)).abs()
        turns = {theta: self._turning(positions, theta) for theta in {layer.theta for layer in self._layers}}
        activation = functional.gelu if self._family.bert else functional.silu
        hidden = self._embeddings[tokens]
        for step in self._entry:
            hidden = step(hidden)
        tapped = [hidden] * self._taps.count(0)
        layers = zip(self._layers, storage[::2], storage[1::2], strict=True)
        for depth, (layer, keys, values) in enumerate(layers, 1):
            if options.terminate:
                raise Cancelled
            packed = layer.attention(layer.first_norm(hidden)).view(lines, count, -1, self._size)
            query, key, value = torch.split(packed, [self._heads, self._shared_heads, self._shared_heads], 2)
            if layer.head_norms:
                query, key = layer.head_norms[0](query), layer.head_norms[1](key)
            keys[rows, :, places], values[rows, :, places] = turns[layer.theta](key), value
            mixed = functional.scaled_dot_product_attention(
                turns[layer.theta](query).transpose(1, 2),
                keys[:, :, :total],
                values[:, :, :total],
                (seen if layer.reach is None else seen & (distances <= layer.reach))[:, None],
                enable_gqa=True,
            )
            hidden = hidden + layer.mixed(mixed.transpose(1, 2).flatten(2))
            gate, signal = layer.widen(layer.second_norm(hidden)).chunk(2, -1)
            hidden = hidden + layer.narrow(activation(gate) * signal)
            tapped += [hidden] * self._taps.count(depth)
        states, hidden = torch.cat(tapped or [hidden[..., :0]], -1), hidden[:, wanted]
        for step in self._exit:
            hidden = step(hidden)
        return self.fetch(hidden), self.fetch(states)

    def _turning(self, positions: Tensor, theta: float) -> Linear:
        speeds = theta ** -(torch.arange(0, self._size, 2, device=self.device) / self._size)
        angles = positions[..., None, None] * speeds
        cos, sin = angles.cos(), angles.sin()

        def turned(vectors: Tensor) -> Tensor:
            first, second = vectors.chunk(2, -1)
            return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(vectors.dtype)

        return turned


def _theta(config: Mapping[str, Any], kind: str) -> float:
    """transformers 5 saves it under `rope_parameters`, and earlier versions at the top."""
    if not (newer := config.get("rope_parameters")):
        return float(config.get(f"{kind}_rope_theta") or config["rope_theta"])
    own = newer.get("full_attention" if kind == "global" else "sliding_attention", newer)
    return float(own["rope_theta"])

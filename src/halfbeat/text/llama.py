"""Causal models of the Llama family, SmolLM2 among them, with an explicit cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from halfbeat import hub
from halfbeat.compute import Job
from halfbeat.errors import ModelError
from halfbeat.graphs import Checkpoint, Floats, Graph, Scaling, cached_network, ints


def planner_decoder(config_file: Path, weights_file: Path) -> onnx.ModelProto:
    """Logits after the last token, and the grown cache."""
    config, weights, graph = json.loads(config_file.read_text()), Checkpoint(weights_file), Graph()
    heads = {"num_heads": config["num_attention_heads"], "kv_num_heads": config["num_key_value_heads"]}

    def norm(x: str, name: str) -> str:
        return graph.op(
            "SimplifiedLayerNormalization", x, weights[f"{name}.weight"], epsilon=config["rms_norm_eps"]
        )

    def linear(x: str, names: Sequence[str], scaling: Scaling = "block") -> str:
        return graph.linear(x, np.vstack([weights[f"{name}.weight"] for name in names]), scaling=scaling)

    head_size = config["hidden_size"] // config["num_attention_heads"]
    rotary = graph.rotary_tables(config["rope_theta"], head_size, config["max_position_embeddings"])
    lengths = graph.input("last_position", 1, np.int32), graph.input("total_length", 0, np.int32)
    hidden = graph.lookup(
        graph.table(weights["model.embed_tokens.weight"]), graph.input("tokens", 2, np.int64)
    )
    cache = []
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        packed = linear(
            norm(hidden, f"{layer}.input_layernorm"), [f"{layer}.self_attn.{p}_proj" for p in "qkv"]
        )
        past = [graph.input(f"past{i}", 4) for i in (2 * index, 2 * index + 1)]
        mixed, *grown = graph.ops(
            "GroupQueryAttention", 3, packed, None, None, *past, *lengths, *rotary, do_rotary=1, **heads
        )
        cache += grown
        hidden = graph.op("Add", hidden, linear(mixed, [f"{layer}.self_attn.o_proj"]))
        widened = linear(
            norm(hidden, f"{layer}.post_attention_layernorm"),
            [f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"],
        )
        gate, signal = graph.split(widened, [config["intermediate_size"]] * 2)
        gated = graph.op("Mul", graph.op("Mul", gate, graph.op("Sigmoid", gate)), signal)
        hidden = graph.op("Add", hidden, linear(gated, [f"{layer}.mlp.down_proj"]))
    last = norm(graph.op("Slice", hidden, ints(-1), ints(2**31), ints(1)), "model.norm")
    return graph.finish(
        linear(last, ["model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"]), *cache
    )


@dataclass(frozen=True)
class Cache:
    """Keys and values for `tokens`. It never changes, so dropping a speculation needs no undoing."""

    tokens: tuple[int, ...]
    parts: list[Floats]

    def shared_with(self, tokens: Sequence[int]) -> "Cache":
        """The part that is still good for a text that starts with `tokens`."""
        differing = (i for i, (old, new) in enumerate(zip(self.tokens, tokens, strict=False)) if old != new)
        length = next(differing, min(len(self.tokens), len(tokens)))
        return Cache(self.tokens[:length], [part[:, :, :length] for part in self.parts])


class Llama:
    def __init__(self, model: str) -> None:
        config_file = hub.model_file(model, "config.json")
        config = json.loads(config_file.read_text())
        if config.get("model_type") != "llama" or config.get("rope_scaling") or config.get("attention_bias"):
            raise ModelError(
                f"The planner cannot run {model}. It needs a plain Llama model such as {hub.SMOLLM}."
            )
        shape = (1, config["num_key_value_heads"], 0, config["hidden_size"] // config["num_attention_heads"])
        self.empty = Cache((), [np.zeros(shape, np.float32)] * 2 * config["num_hidden_layers"])
        self._network = cached_network(
            planner_decoder, config_file, hub.model_file(model, "model.safetensors")
        )

    def extend(self, cache: Cache, tokens: Sequence[int], job: Job) -> tuple[Floats, Cache]:
        total = len(cache.tokens) + len(tokens)
        inputs: dict[str, Any] = {
            "tokens": ints(*tokens)[None],
            "last_position": np.array([total - 1], np.int32),
            "total_length": np.array(total, np.int32),
        }
        logits, *parts = self._network.run(
            job, inputs | {f"past{i}": part for i, part in enumerate(cache.parts)}
        )
        return logits.ravel(), Cache((*cache.tokens, *tokens), parts)

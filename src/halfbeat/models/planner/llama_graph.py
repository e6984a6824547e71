"""A Llama model's layers as ONNX operators, in 8 bits or in fp32."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from halfbeat.runtime import scheduler
from halfbeat.runtime.graphs import FLOAT, Checkpoint, Floats, Graph, Model, ints

_MIXED_CHANNELS = 64


class Weights(Protocol):
    def __getitem__(self, name: str, /) -> Floats: ...


def tapped_depths(layers: int) -> list[int]:
    """After how many layers a token's state is handed to the drafter."""
    return [layers // 2, layers * 3 // 4, max(layers - 2, 0), layers]


def head_name(config: Mapping[str, Any]) -> str:
    return "model.embed_tokens.weight" if config["tie_word_embeddings"] else "lm_head.weight"


def smoothed(weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Sizes and a rotation for a product's input, and the weight that then gives the same product.

    With them a few huge channels cannot flatten the rest in 8 bits. Each channel's size is shared between
    input and weight, then spread over its neighbours by a Hadamard matrix.
    The ideas are SmoothQuant's (arXiv 2211.10438) and QuaRot's (arXiv 2404.00456).
    """
    sizes = np.sqrt(np.linalg.norm(weight, axis=0)).clip(min=1e-6)
    rotation = np.ones((1, 1), np.float32)
    while len(rotation) < math.gcd(len(sizes), _MIXED_CHANNELS):
        rotation = np.block([[rotation, rotation], [rotation, -rotation]]) / np.float32(math.sqrt(2))
    return sizes, rotation, ((weight / sizes).reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)


def _in_8_bits(graph: Graph, x: str, weight: Floats) -> str:
    """Each token has its own scale, so the tokens of a pass leave each other be."""
    sizes, rotation, weight = smoothed(weight)
    groups = graph.op("Reshape", graph.op("Mul", x, sizes), ints(0, -1, len(rotation)))
    x = graph.op("Reshape", graph.op("MatMul", groups, rotation), ints(0, -1, len(sizes)))
    # It is the sum of two neighbouring products that can overflow, so only that is held to the limit.
    pairs = np.abs(weight[:, ::2] + weight[:, 1::2]).max(axis=1) / np.float32(2 * scheduler.weight_limit())
    steps = np.maximum(pairs, np.abs(weight).max(axis=1) / np.float32(127)).clip(min=1e-12)
    matrix = np.ascontiguousarray(np.rint(weight / steps[:, None]).astype(np.int8).T)
    peak = graph.op("Add", graph.op("ReduceMax", graph.op("Abs", x), axes=[-1]), np.array(1e-12, np.float32))
    zero = np.array(128, np.uint8)
    rounded = graph.op("QuantizeLinear", graph.op("Div", x, peak), np.array(1 / 127, np.float32), zero)
    product = graph.op("Cast", graph.op("MatMulInteger", rounded, matrix, zero), to=FLOAT)
    return graph.op("Mul", graph.op("Mul", product, steps / np.float32(127)), peak)


class LlamaLayers:
    """Adds the parts of a layer to a graph. `exact` keeps the weights in fp32."""

    def __init__(self, graph: Graph, config: Mapping[str, Any], weights: Weights, exact: bool) -> None:
        self._graph, self._config, self._weights, self._exact = graph, config, weights, exact

    def product(self, x: str, weight: Floats) -> str:
        """`x @ weight.T`."""
        return self._graph.linear(x, weight) if self._exact else _in_8_bits(self._graph, x, weight)

    def linear(self, x: str, names: Sequence[str]) -> str:
        return self.product(x, np.vstack([self._weights[f"{name}.weight"] for name in names]))

    def norm(self, x: str, name: str) -> str:
        weight, epsilon = self._weights[f"{name}.weight"], self._config["rms_norm_eps"]
        return self._graph.op("SimplifiedLayerNormalization", x, weight, epsilon=epsilon)

    def before_attention(self, hidden: str, layer: str) -> str:
        """Queries, keys and values, side by side."""
        normed = self.norm(hidden, f"{layer}.input_layernorm")
        return self.linear(normed, [f"{layer}.self_attn.{part}_proj" for part in "qkv"])

    def after_attention(self, hidden: str, mixed: str, layer: str) -> str:
        graph = self._graph
        hidden = graph.op("Add", hidden, self.linear(mixed, [f"{layer}.self_attn.o_proj"]))
        normed = self.norm(hidden, f"{layer}.post_attention_layernorm")
        widened = self.linear(normed, [f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"])
        return graph.op("Add", hidden, self.linear(self.gated(widened), [f"{layer}.mlp.down_proj"]))

    def gated(self, widened: str) -> str:
        gate, signal = self._graph.ops("Split", 2, widened, axis=-1)
        return self._graph.op("Mul", self._graph.op("Mul", gate, self._graph.op("Sigmoid", gate)), signal)

    def logits(self, hidden: str, head: Floats) -> str:
        # What all rows share moves every logit alike, so it need not take up their 8 bits.
        return self.product(self.norm(hidden, "model.norm"), head - head.mean(axis=0))


def planner_decoder(config_file: Path, weights_file: Path, exact: bool) -> Model:
    """Logits after the `wanted` tokens, the `tapped` tokens' states, and the grown cache."""
    config, weights, graph = json.loads(config_file.read_text("utf-8")), Checkpoint(weights_file), Graph()
    heads = {"num_heads": config["num_attention_heads"], "kv_num_heads": config["num_key_value_heads"]}
    layers = LlamaLayers(graph, config, weights, exact)
    head_size = config["hidden_size"] // config["num_attention_heads"]
    rotary = graph.rotary_tables(config["rope_theta"], head_size, config["max_position_embeddings"])
    lengths = graph.input("last_position", 1, np.int32), graph.input("total_length", 0, np.int32)
    layout = graph.input("positions", 2, np.int64), graph.input("bias", 4)
    embeddings = weights["model.embed_tokens.weight"]
    table = graph.constant(embeddings) if exact else graph.table(embeddings)
    states, cache = [graph.lookup(table, graph.input("tokens", 2, np.int64))], []
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        past = [graph.input(f"past{i}", 4) for i in (2 * index, 2 * index + 1)]
        operands = layers.before_attention(states[-1], layer), None, None, *past, *lengths, *rotary, *layout
        mixed, *grown = graph.ops("GroupQueryAttention", 3, *operands, do_rotary=1, **heads)
        cache += grown
        states.append(layers.after_attention(states[-1], mixed, layer))
    wanted = graph.op("Gather", states[-1], graph.input("wanted", 1, np.int64), axis=1)
    taps = graph.op("Concat", *(states[depth] for depth in tapped_depths(len(states) - 1)), axis=-1)
    return graph.finish(layers.logits(wanted, weights[head_name(config)]), taps, *cache)

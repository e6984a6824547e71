"""A BERT encoder as ONNX operators, for the embedder and the ranker."""

from collections.abc import Callable
from typing import Any

import numpy as np

from halfbeat.runtime.graphs import Checkpoint, Floats, Graph, ints


def bert_states(
    graph: Graph,
    config: dict[str, Any],
    weights: Checkpoint,
    segments: str | Floats,
    prefix: str = "",
    change: Callable[[str], Floats | float] = lambda _: 0.0,
) -> str:
    """The last layer's states for the graph's input `tokens`. `change` is added to a layer's weight."""

    def linear(x: str, name: str) -> str:
        weight, bias = weights.pair(prefix + name)
        return graph.linear(x, weight + change(name), bias, "token")

    def add_and_norm(x: str, y: str, name: str) -> str:
        norm = weights.pair(f"{prefix}{name}.LayerNorm")
        return graph.layer_norm(graph.op("Add", x, y), *norm, config["layer_norm_eps"])

    tokens = graph.input("tokens", 2, np.int64)
    words = graph.lookup(graph.table(weights[f"{prefix}embeddings.word_embeddings.weight"]), tokens)
    places = weights[f"{prefix}embeddings.position_embeddings.weight"]
    used = graph.op("Slice", places, ints(0), graph.op("Shape", tokens, start=1))
    hidden = add_and_norm(words, graph.op("Add", used, segments), "embeddings")
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        query, key, value = (
            linear(hidden, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")
        )
        mixed = graph.attention(query, key, value, config["num_attention_heads"])
        hidden = add_and_norm(
            hidden, linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
        )
        widened = graph.op("Gelu", linear(hidden, f"{layer}.intermediate.dense"))
        hidden = add_and_norm(hidden, linear(widened, f"{layer}.output.dense"), f"{layer}.output")
    return hidden

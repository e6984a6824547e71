"""ModernBERT with the worker's adapter merged in: logits for a canvas."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from halfbeat import hub
from halfbeat.compute import Job
from halfbeat.errors import ModelError
from halfbeat.graphs import Checkpoint, Floats, Graph, Scaling, attention_bias, cached_network, ints
from halfbeat.text.canvas import Canvas, Vocabulary
from halfbeat.weights_file import TrainedWeights

# Only the feed-forward output sees activations so large that each token needs its own scale.
SCALING: dict[str, Scaling] = {
    "attn.Wqkv": "tensor",
    "attn.Wo": "tensor",
    "mlp.Wi": "tensor",
    "mlp.Wo": "token",
}


def worker_encoder(config_file: Path, weights_file: Path, adapter_file: Path) -> onnx.ModelProto:
    config = json.loads(config_file.read_text())
    base = Checkpoint(weights_file)
    adapter = TrainedWeights.load(adapter_file, "worker").tensors
    width, heads, epsilon = config["hidden_size"], config["num_attention_heads"], config["norm_eps"]
    graph = Graph()

    def merged(name: str) -> Floats:
        weight = base[f"{name}.weight"]
        return weight + adapter[f"{name}.up"] @ adapter[f"{name}.down"] if f"{name}.up" in adapter else weight

    def norm(x: str, name: str) -> str:
        return graph.layer_norm(x, *base.pair(name), epsilon)

    def linears(x: str, layer: str, part: str, count: int = 1) -> list[str]:
        """Splitting the matrix is free. Splitting its product would copy it, on one thread."""
        return [
            graph.linear(x, rows, scaling=SCALING[part])
            for rows in np.split(merged(f"{layer}.{part}"), count)
        ]

    table = graph.table(base["model.embeddings.tok_embeddings.weight"])
    positions, window = graph.input("positions", 2, np.int64), graph.input("window", 4)
    tables = {
        kind: graph.rotary_tables(
            config[f"{kind}_rope_theta"], width // heads, config["max_position_embeddings"]
        )
        for kind in ("global", "local")
    }
    hidden = norm(graph.lookup(table, graph.input("tokens", 2, np.int64)), "model.embeddings.norm")
    memory = []
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        kind = "local" if index % config["global_attn_every_n_layers"] else "global"
        normed = norm(hidden, f"{layer}.attn_norm") if index else hidden
        query, key, value = linears(normed, layer, "attn.Wqkv", 3)
        query, key = (graph.op("RotaryEmbedding", x, positions, *tables[kind]) for x in (query, key))
        memory += [key, value]
        key = graph.op("Concat", graph.input(f"memory{2 * index}", 3), key, axis=1)
        value = graph.op("Concat", graph.input(f"memory{2 * index + 1}", 3), value, axis=1)
        mixed = graph.attention(query, key, value, heads, window if kind == "local" else None)
        hidden = graph.op("Add", hidden, *linears(mixed, layer, "attn.Wo"))
        signal, gate = linears(norm(hidden, f"{layer}.mlp_norm"), layer, "mlp.Wi", 2)
        gated = graph.op("Mul", graph.op("Gelu", signal), gate)
        hidden = graph.op("Add", hidden, *linears(gated, layer, "mlp.Wo"))

    hidden = norm(hidden, "model.final_norm")
    copy_keys = graph.linear(hidden, adapter["copy.key.weight"])
    tail = graph.op("Slice", hidden, graph.input("tail_start", 1, np.int64), ints(2**31), ints(1))
    copy_queries = graph.linear(tail, adapter["copy.query.weight"], adapter["copy.query.bias"])
    tail = graph.linear(tail, merged("head.dense"))
    tail = norm(graph.op("Gelu", tail), "head.norm")
    # Only the tokens that a slot may take are scored, not the whole vocabulary.
    candidates = graph.lookup(table, graph.input("candidates", 1, np.int64))
    logits = graph.op("MatMul", tail, graph.op("Transpose", candidates, perm=[1, 0]))
    logits = graph.op("Add", logits, graph.op("Gather", base["decoder.bias"], "candidates"))
    return graph.finish(logits, copy_queries, copy_keys, *memory)


class ModernBert:
    def __init__(self, model: str, adapter: Path) -> None:
        config_file = hub.model_file(model, "config.json")
        config = json.loads(config_file.read_text())
        if config.get("model_type") != "modernbert":
            raise ModelError(f"{model} is a {config.get('model_type')} model. The worker needs ModernBERT.")
        TrainedWeights.load(adapter, "worker")  # A wrong file is refused before any download.
        self.vocabulary = Vocabulary(hub.model_file(model, "tokenizer.json"))
        self.window: int = config["max_position_embeddings"]
        self._reach = config["local_attention"] // 2
        self._nothing = (
            [np.zeros((1, 0, config["hidden_size"]), np.float32)] * 2 * config["num_hidden_layers"]
        )
        weights_file = hub.model_file(model, "model.safetensors")
        self._network = cached_network(worker_encoder, config_file, weights_file, adapter)

    def reader(self, canvas: Canvas, job: Job) -> "_Reader":
        return _Reader(self, canvas, job)


class _Reader:
    """Successive passes over one canvas. The first reads it all, and later ones only its tail.

    The adapter is trained with the head's keys and values left as the first pass made them, so
    reusing them is exact.
    """

    def __init__(self, model: ModernBert, canvas: Canvas, job: Job) -> None:
        self._model, self._head, self._job = model, canvas.head, job
        self._source_end = len(canvas.source_tokens) + 1
        self._memory: list[Floats] | None = None

    def logits(self, tail: Sequence[int], candidates: Sequence[int]) -> Floats:
        tokens = [*tail] if self._memory else [*self._head, *tail]
        everywhere = np.arange(len(self._head) + len(tail))
        positions = everywhere[-len(tokens) :]
        inputs: dict[str, Any] = {
            "tokens": ints(*tokens)[None],
            "positions": positions[None],
            "window": attention_bias(abs(positions[:, None] - everywhere) <= self._model._reach),
            "tail_start": ints(-len(tail)),
            "candidates": ints(*candidates),
        }
        memory = {f"memory{i}": part for i, part in enumerate(self._memory or self._model._nothing)}
        logits, queries, keys, *made = self._model._network.run(self._job, inputs | memory)
        if not self._memory:
            self._memory = [part[:, : len(self._head)] for part in made]
            self._queries, self._keys = queries[0], keys[0, : self._source_end]
        return logits[0]  # type: ignore[no-any-return]

    def pointers(self, place: int) -> Floats:
        products = (self._keys * self._queries[place]).reshape(self._source_end, 2, -1)
        return products.mean(axis=2).T  # type: ignore[no-any-return]

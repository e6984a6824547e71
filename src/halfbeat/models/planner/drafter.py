"""The drafter: an adapter with which a causal model's last layers denoise a block of masks.

The block follows the committed text. Its places see each other and the model's own cache, and start from the
states that the last pass left. No other place is touched, so the model's own output never changes.
"""

import hashlib
import json
from collections import ChainMap
from pathlib import Path

import numpy as np

from halfbeat.errors import ModelError
from halfbeat.models.planner.drafting import Offers
from halfbeat.models.planner.llama_graph import LlamaLayers, head_name
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, cached_file
from halfbeat.runtime.graphs import Checkpoint, Floats, Graph, Model, cached_network, ints
from halfbeat.runtime.network import Arrays
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights

SHIPPED_DRAFTER = hub.SHIPPED_WEIGHTS / "drafter.safetensors"
LAYOUT = 1
LAYERS = 2
BLOCK = 4
OFFERS = 4  # For each place.


def signature(weights_file: Path) -> str:
    """Tells one model from another under any name, without reading all of it."""

    def read() -> str:
        return hashlib.sha256(Checkpoint(weights_file)["model.norm.weight"].tobytes()).hexdigest()[:16]

    kept = cache_folder("signatures") / hub.fingerprint(weights_file)  # Reading any takes a slow import.
    return cached_file(kept, read, Path.write_text).read_text("utf-8")


def drafter_block(config_file: Path, weights_file: Path, adapter_file: Path) -> Model:
    """The likeliest tokens for each place of the block, as rows of the adapter's vocabulary, with chances."""
    config, base, graph = json.loads(config_file.read_text("utf-8")), Checkpoint(weights_file), Graph()
    adapter = TrainedWeights.load(adapter_file, "drafter")
    own, width, heads = adapter.tensors, config["hidden_size"], config["num_attention_heads"]
    shared_heads, size = config["num_key_value_heads"], width // heads
    names = [f"model.layers.{index}" for index in range(config["num_hidden_layers"])][-LAYERS:]
    kept = {name: base[name] for name in base.names if name.startswith((*names, "model.norm"))}
    merged = {
        f"{name}.weight": kept[f"{name}.weight"] + own[f"{name}.up"] @ own[f"{name}.down"]
        for name in (name.removesuffix(".up") for name in own if name.endswith(".up"))
    }
    layers = LlamaLayers(graph, config, ChainMap(merged, kept), exact=False)

    def unit(x: str, length: int) -> str:
        return graph.op("SimplifiedLayerNormalization", x, np.ones(length, np.float32), epsilon=1e-6)

    embedded = graph.lookup(graph.table(base["model.embed_tokens.weight"]), graph.input("token", 1, np.int64))
    seen = unit(graph.op("Concat", graph.input("states", 2), embedded, axis=0), width)
    seen = graph.op(
        "Reshape", graph.op("Div", graph.op("Sub", seen, own["mean"]), own["spread"]), ints(1, 1, -1)
    )
    stem = graph.op("Add", layers.product(seen, own["gather"]), own["masks"])
    widened = layers.product(unit(stem, len(own["gather"])), own["widen"])
    stem = graph.op("Add", stem, layers.product(layers.gated(widened), own["narrow"]))
    hidden = graph.op("Mul", graph.op("Reshape", seen, ints(1, -1, width)), own["carry"])
    hidden = graph.op("ReduceSum", hidden, ints(1), keepdims=0)
    hidden = graph.op("Add", hidden, layers.product(stem, own["scatter"]))
    hidden = graph.op("Add", graph.op("Mul", hidden, own["entry_spread"]), own["entry_mean"])

    positions, past = graph.input("positions", 2, np.int64), graph.input("past", 4)
    rotary = graph.rotary_tables(config["rope_theta"], size, config["max_position_embeddings"] + BLOCK)

    def by_head(x: str, count: int) -> str:
        return graph.op("Transpose", graph.op("Reshape", x, ints(BLOCK, count, size)), perm=[1, 0, 2])

    def after_past(x: str, part: int) -> str:
        earlier = graph.op("Gather", past, np.array(part, np.int64))
        return graph.op("Concat", earlier, by_head(x, shared_heads), axis=1)

    for index, layer in enumerate(names):
        packed = layers.before_attention(hidden, layer)
        query, key, value = graph.split(packed, [width, shared_heads * size, shared_heads * size])
        query, key = (graph.op("RotaryEmbedding", x, positions, *rotary) for x in (query, key))
        query = graph.op("Reshape", by_head(query, heads), ints(shared_heads, -1, size))
        scores = graph.op("MatMul", query, graph.op("Transpose", after_past(key, 2 * index), perm=[0, 2, 1]))
        shares = graph.op("Softmax", graph.op("Mul", scores, np.array(size**-0.5, np.float32)), axis=-1)
        mixed = graph.op("MatMul", shares, after_past(value, 2 * index + 1))
        mixed = graph.op("Transpose", graph.op("Reshape", mixed, ints(heads, BLOCK, size)), perm=[1, 0, 2])
        hidden = layers.after_attention(hidden, graph.op("Reshape", mixed, ints(1, BLOCK, width)), layer)
    logits = layers.logits(hidden, base[head_name(config)][adapter.details["vocabulary"]])
    return graph.finish(*graph.ops("TopK", 2, graph.op("Softmax", logits, axis=-1), ints(OFFERS)))


def is_for(adapter_file: Path, weights_file: Path) -> bool:
    details = TrainedWeights.load(adapter_file, "drafter").details
    return (details.get("layout"), details.get("signature")) == (LAYOUT, signature(weights_file))


class Drafter:
    def __init__(self, config_file: Path, weights_file: Path, adapter_file: Path) -> None:
        details = TrainedWeights.load(adapter_file, "drafter").details
        if not is_for(adapter_file, weights_file):
            raise ModelError(
                f"{adapter_file} is a drafter for {details.get('base')}, not for this planner. "
                "Run `halfbeat train drafter`."
            )
        self._vocabulary = np.array(details["vocabulary"])
        self.phrases: dict[tuple[int, ...], dict[int, float]] = {}
        for *before, token, share in details["phrases"]:
            self.phrases.setdefault(tuple(before), {})[token] = share
        self._width = json.loads(config_file.read_text("utf-8"))["hidden_size"]
        self._network = cached_network(drafter_block, config_file, weights_file, adapter_file)

    def denoise(self, token: int, position: int, states: Floats, past: Floats, job: Job) -> Offers:
        """Offers and their chances for each place after `token`. `states` are of the token before it."""
        inputs: Arrays = {
            "token": ints(token),
            "states": states.reshape(-1, self._width),
            "positions": position + np.arange(BLOCK)[None],
            "past": past,
        }
        chances, rows = self._network.run(job, inputs)
        places = zip(self._vocabulary[rows[0]].tolist(), chances[0].tolist(), strict=True)
        return [dict(zip(*place, strict=True)) for place in places]

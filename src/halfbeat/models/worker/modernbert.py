"""ModernBERT with the worker's adapter merged in: logits for a canvas."""

import itertools
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from halfbeat.errors import ModelError
from halfbeat.models.worker.canvas import Canvas, Vocabulary
from halfbeat.models.worker.denoise import PassOutput
from halfbeat.models.worker.packing import side_by_side
from halfbeat.runtime import graphs, hub
from halfbeat.runtime.fixed_shapes import Axes
from halfbeat.runtime.graphs import Checkpoint, Floats, Graph, Model, attention_bias, cached_network, ints
from halfbeat.runtime.scheduler import Batchable, Job, in_batch
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MODERNBERT

ADAPTER_LAYOUT, STACKED_LAYOUT = 2, 2
Stacked = Literal["answers", "turns"]  # The kinds of second adapter.
EXITS = (13, 16, 22)  # The layers after which the adapter has a copy head.
COPY_WIDTH = 64
BATCH_TOKENS = 192  # A longer pass keeps the cores busy by itself, and a batch would only delay its first.
# Only the feed-forward output sees activations so large that each token needs its own scale.
SCALING: dict[str, graphs.Scaling] = {
    "attn.Wqkv": "tensor",
    "attn.Wo": "tensor",
    "mlp.Wi": "tensor",
    "mlp.Wo": "token",
}

_INPUT_AXES = {
    **dict.fromkeys(("stream", "positions"), "_ tokens"),
    **dict.fromkeys(("global", "local"), "_ _ tokens past+tokens"),
    "memory": "_ past",
    "masked": "masked",
    "candidates": "candidates",
}


def _gpu_axes(scores_tokens: bool) -> Axes:
    first = "_ masked candidates" if scores_tokens else "_ tokens"
    return Axes(_INPUT_AXES, (first, "_ masked", "_ tokens"), biases=("global", "local"))


def load_adapter(path: Path) -> TrainedWeights:
    if (adapter := TrainedWeights.load(path, "worker")).details.get("layout") != ADAPTER_LAYOUT:
        raise ModelError(f"{path} was trained for another canvas. Run `halfbeat train worker` again.")
    return adapter


def worker_encoder(
    config_file: Path,
    weights_file: Path,
    adapter_file: Path,
    stacked_file: Path | None,
    kind_stacked: Stacked,
    first: int,
    exit_: int,
    exact: bool,
) -> Model:
    """The layers from `first` to an exit. Gives states or logits, the copy head's parts, and the memory."""
    config = json.loads(config_file.read_text("utf-8"))
    base = Checkpoint(weights_file)
    adapters = [TrainedWeights.load(adapter_file, "worker").tensors]
    adapters += [TrainedWeights.load(stacked_file, kind_stacked).tensors] if stacked_file else []
    adapter = adapters[-1]
    width, heads, epsilon = config["hidden_size"], config["num_attention_heads"], config["norm_eps"]
    graph = Graph()

    def merged(name: str) -> Floats:
        changes = (each[f"{name}.up"] @ each[f"{name}.down"] for each in adapters if f"{name}.up" in each)
        return sum(changes, base[f"{name}.weight"])

    def norm(x: str, name: str) -> str:
        return graph.layer_norm(x, *base.pair(name), epsilon)

    def linears(x: str, layer: str, part: str, count: int = 1) -> list[str]:
        """Splitting the matrix is free. Splitting its product would copy it, on one thread."""
        return [
            graph.linear(x, rows, scaling="float" if exact else SCALING[part])
            for rows in np.split(merged(f"{layer}.{part}"), count)
        ]

    def embedded(name: str, rank: int) -> str:
        table = graph.table(base["model.embeddings.tok_embeddings.weight"])
        return graph.lookup(table, graph.input(name, rank, np.int64))

    positions = graph.input("positions", 2, np.int64)
    biases = {kind: graph.input(kind, 4) for kind in ("global", "local")}
    tables = {
        kind: graph.rotary_tables(
            config[f"{kind}_rope_theta"], width // heads, config["max_position_embeddings"]
        )
        for kind in ("global", "local")
    }
    hidden = graph.input("stream", 3) if first else norm(embedded("stream", 2), "model.embeddings.norm")
    memory = []
    for index in range(first, exit_):
        layer = f"model.layers.{index}"
        kind = "local" if index % config["global_attn_every_n_layers"] else "global"
        normed = norm(hidden, f"{layer}.attn_norm") if index else hidden
        query, key, value = linears(normed, layer, "attn.Wqkv", 3)
        query, key = (graph.op("RotaryEmbedding", x, positions, *tables[kind]) for x in (query, key))
        memory += [key, value]
        key = graph.op("Concat", graph.input(f"memory{len(memory) - 2}", 3), key, axis=1)
        value = graph.op("Concat", graph.input(f"memory{len(memory) - 1}", 3), value, axis=1)
        mixed = graph.attention(query, key, value, heads, biases[kind])
        hidden = graph.op("Add", hidden, *linears(mixed, layer, "attn.Wo"))
        signal, gate = linears(norm(hidden, f"{layer}.mlp_norm"), layer, "mlp.Wi", 2)
        gated = graph.op("Mul", graph.op("Gelu", signal), gate)
        hidden = graph.op("Add", hidden, *linears(gated, layer, "mlp.Wo"))

    is_last = exit_ == config["num_hidden_layers"]
    states = norm(hidden, "model.final_norm" if is_last else f"model.layers.{exit_}.attn_norm")
    keys = graph.linear(states, adapter[f"copy{exit_}.key.weight"])
    masked = graph.op("Gather", states, graph.input("masked", 1, np.int64), axis=1)
    queries = graph.linear(masked, adapter[f"copy{exit_}.query.weight"], adapter[f"copy{exit_}.query.bias"])
    if "classes.weight" in adapter:
        classes = graph.linear(masked, adapter["classes.weight"], adapter["classes.bias"])
        queries = graph.op("Concat", queries, classes, axis=2)
    if stacked_file or not is_last:
        return graph.finish(hidden, queries, keys, *memory)
    masked = norm(graph.op("Gelu", graph.linear(masked, merged("head.dense"))), "head.norm")
    # Only the tokens that a gap may take are scored, not the whole vocabulary.
    logits = graph.op("MatMul", masked, graph.op("Transpose", embedded("candidates", 1), perm=[1, 0]))
    logits = graph.op("Add", logits, graph.op("Gather", base["decoder.bias"], "candidates"))
    return graph.finish(logits, queries, keys, *memory)


class ModernBert:
    """With a second adapter `stacked` over the first, it has only the last exit and scores no tokens."""

    def __init__(
        self,
        model: str,
        adapter: Path,
        exact: bool = False,
        stacked: Path | None = None,
        kind: Stacked = "answers",
        *,
        gpu: bool = False,
    ) -> None:
        config_file = hub.model_file(model, "config.json")
        config = json.loads(config_file.read_text("utf-8"))
        if config.get("model_type") != "modernbert" or config["num_hidden_layers"] != EXITS[-1]:
            raise ModelError(f"The worker cannot run {model}. It needs a model shaped like {MODERNBERT}.")
        load_adapter(adapter)  # A wrong file is refused before the weights are downloaded.
        layout = TrainedWeights.load(stacked, kind).details["layout"] if stacked else 0
        if layout > STACKED_LAYOUT:
            raise ModelError(f"{stacked} has layout {layout}. Upgrade halfbeat.")
        self.understands_turns: bool = layout > 1
        self.vocabulary = Vocabulary(hub.model_file(model, "tokenizer.json"))
        self.window: int = config["max_position_embeddings"]
        self._reach = config["local_attention"] // 2
        files = config_file, hub.model_file(model, "model.safetensors"), adapter, stacked
        stages = list(itertools.pairwise((0, *EXITS[-1 if stacked else 0 :])))
        axes = {stage: _gpu_axes(stage == EXITS[-2:]) for stage in stages if gpu}
        self._networks = [
            cached_network(worker_encoder, *files, kind, *stage, exact, gpu=axes.get(stage))
            for stage in stages
        ]
        nothing = np.zeros((1, 0, config["hidden_size"]), np.float32)
        self._no_memory = [[nothing] * 2 * (exit_ - first) for first, exit_ in stages]

    def reader(self, canvas: Canvas, job: Job, alone: bool = False) -> "_ModernBertReader":
        """Canvases in one pass share the scale of their 8-bit numbers. One `alone` repeats exactly."""
        return _ModernBertReader(self, canvas, job, alone)


class _ModernBertReader:
    """Successive passes over one canvas. The first reads it all, and later ones only its tail.

    The adapter is trained with the head's keys and values left as the first pass made them, so
    reusing them is exact.
    """

    def __init__(self, model: ModernBert, canvas: Canvas, job: Job, alone: bool) -> None:
        self._model, self._canvas, self._job, self._alone = model, canvas, job, alone
        self._memory = list(model._no_memory)
        self._head_keys: list[Floats] = []

    def looks(self, candidates: Sequence[int]) -> Iterator[PassOutput]:
        model, canvas, head = self._model, self._canvas, len(self._canvas.head)
        tail, places = canvas.tail()
        skipped = head if self._head_keys else 0
        everywhere = np.arange(head + len(tail))
        positions = everywhere[skipped:]
        inputs: dict[str, Any] = {
            "stream": ints(*canvas.head[skipped:], *tail)[None],
            "positions": positions[None],
            "global": attention_bias(np.ones((len(positions), len(everywhere)), np.bool_)),
            "local": attention_bias(abs(positions[:, None] - everywhere) <= model._reach),
            "masked": np.concatenate([everywhere[head:][place] for place in places]) - skipped,
        }
        rows = np.cumsum([0, *(len(gap.tokens) for gap in canvas.gaps)])
        for stage, network in enumerate(model._networks):
            is_last = stage == len(EXITS) - 1
            given = {f"memory{i}": part for i, part in enumerate(self._memory[stage])}
            given |= {"candidates": ints(*candidates)} if is_last else {}
            share = 1 if skipped or self._alone else len(positions) / BATCH_TOKENS / network.batch_factor
            work = Batchable(network, share, inputs | given)
            inputs["stream"], queries, keys, *made = in_batch(self._job, work, partial(side_by_side, network))
            if not skipped:
                self._memory[stage] = [part[:, :head] for part in made]
                self._head_keys.append(keys[0, :head])
            keys = np.concatenate([self._head_keys[stage][:skipped], keys[0]])
            queries, classes = np.split(queries[0, rows[:-1]], [keys.shape[1]], axis=1)
            keys, queries = (each.reshape(len(each), -1, COPY_WIDTH) for each in (keys, queries))
            pointers = [
                np.einsum("pew,ew->ep", keys[canvas.targets(gap, place)], query) / COPY_WIDTH
                for gap, place, query in zip(canvas.gaps, places, queries, strict=True)
            ]
            logits = np.split(inputs["stream"][0], rows[1:-1]) if is_last else None
            yield PassOutput(pointers, logits, classes if classes.size else None)

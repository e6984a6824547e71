"""What runs a causal model's passes, over storage for keys and values that the caller owns."""

import math
import mmap
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from halfbeat.models.planner.llama_graph import planner_decoder
from halfbeat.runtime.graphs import Floats, attention_bias, cached_network
from halfbeat.runtime.scheduler import Job

# Keys, then values, for each layer: (2 * layers, lines, heads, tokens, head size). An array or a tensor.
KvStorage = Any


class Feed(NamedTuple):
    """A pass's input. Each of the first three has a row for each line of the storage."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    seen: NDArray[np.bool_]  # For each token, the stored places that it attends to. The last is its own.
    wanted: NDArray[np.int64]  # The tokens after which logits are needed.


# Writes the tokens' keys and values. Gives logits after the wanted tokens, and every token's tapped states.
Run = Callable[[Feed, Job], tuple[Floats, Floats]]


class Decoder(Protocol):
    def allocate(self, tokens: int, lines: int = 1) -> KvStorage: ...

    def over(self, storage: KvStorage) -> Run: ...

    def fetch(self, part: KvStorage) -> Floats:
        """Part of the storage, in the processor's memory."""


def storage_shape(config: Mapping[str, Any], tokens: int, lines: int) -> tuple[int, ...]:
    head_size = config["hidden_size"] // config["num_attention_heads"]
    return 2 * config["num_hidden_layers"], lines, config["num_key_value_heads"], tokens, head_size


class GraphDecoder:
    """On the processor, by ONNX Runtime. With empty storage it numbers the positions itself."""

    def __init__(self, config: Mapping[str, Any], config_file: Path, weights_file: Path, exact: bool) -> None:
        self._config = config
        self._network = cached_network(planner_decoder, config_file, weights_file, exact)

    def allocate(self, tokens: int, lines: int = 1) -> KvStorage:
        """Straight from the system: on the heap, arrays of every size would leave holes that never close."""
        shape = storage_shape(self._config, tokens, lines)
        pages = mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY)
        with suppress(AttributeError, OSError):  # Only some systems have large pages, which fill sooner.
            pages.madvise(mmap.MADV_HUGEPAGE)
        return np.frombuffer(pages, np.float32).reshape(shape)

    def over(self, storage: KvStorage) -> Run:
        network = self._network.in_place({f"past{index}": part for index, part in enumerate(storage)})

        def run(feed: Feed, job: Job) -> tuple[Floats, Floats]:
            total = feed.seen.shape[-1]
            inputs = {
                "tokens": feed.tokens,
                "positions": feed.positions,
                "bias": attention_bias(feed.seen)[0, 0, :, None],
                "wanted": feed.wanted,
                "last_position": (total - 1 - feed.seen[:, -1, ::-1].argmax(axis=1)).astype(np.int32),
                "total_length": np.array(total, np.int32),
            }
            logits, states = network.run(job, inputs)
            return logits, states

        return run

    def fetch(self, part: KvStorage) -> Floats:
        return np.asarray(part)

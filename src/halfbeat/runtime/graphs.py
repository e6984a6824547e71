"""Writing ONNX graphs from published weights, with int8 matrices, and caching the result.

Passes here are short, so interpreter overhead and unpacked weights would cost more than the
arithmetic. A graph pays for neither, and running one needs no torch. Nor does it need onnx,
which takes over a second to import, so that is imported only where a graph is written.
"""

import itertools
import logging
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from halfbeat.runtime import hub, scheduler
from halfbeat.runtime.cache import cache_folder, cached_file, remove_replaced_graphs
from halfbeat.runtime.cuda import CudaNetwork
from halfbeat.runtime.fixed_shapes import Axes
from halfbeat.runtime.network import Network
from halfbeat.runtime.sources import source_of, sources_behind

if TYPE_CHECKING:
    import onnx

log = logging.getLogger(__name__)

Model: TypeAlias = "onnx.ModelProto"
Floats = NDArray[np.float32]
Operand = str | NDArray[Any]
# How finely a product's input is scaled to 8 bits: once, or for each token.
# Finer is slower, and needed where a few huge activations would flatten the rest.
Scaling = Literal["float", "tensor", "token"]
_CONTRIB = {"DynamicQuantizeMatMul", "Gelu", "GroupQueryAttention", "MultiHeadAttention", "RotaryEmbedding"}
FLOAT = 1  # ONNX's number for fp32.
LEAST_MAPPED_BYTES = 2**16
_for_gpu = ContextVar("for_gpu", default=False)


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


class Checkpoint:
    """A safetensors file, read a tensor at a time as fp32."""

    def __init__(self, path: Path) -> None:
        import ml_dtypes  # noqa: F401  # It teaches NumPy bf16.

        self._file = safe_open(path, "numpy")
        self.names = set(self._file.keys())

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(name), np.float32)

    def get(self, name: str) -> Floats | None:
        return self[name] if name in self.names else None

    def pair(self, name: str) -> tuple[Floats, Floats | None]:
        """A layer's weight and, if it has one, its bias."""
        return self[f"{name}.weight"], self.get(f"{name}.bias")


class Graph:
    """Each method adds operators and returns the name of their result."""

    def __init__(self) -> None:
        from onnx import helper, numpy_helper

        self._helper, self._tensor_of = helper, numpy_helper.from_array
        self._model = helper.make_model(
            helper.make_graph([], "halfbeat", [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        )
        self._graph, self.for_gpu = self._model.graph, _for_gpu.get()
        self._names = (f"t{number}" for number in itertools.count())

    def input(self, name: str, rank: int, dtype: type[np.generic] = np.float32) -> str:
        kind = self._helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(self._helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def finish(self, *outputs: str, **notes: object) -> Model:
        self._graph.output.extend(map(self._helper.make_empty_tensor_value_info, outputs))
        self._helper.set_model_props(self._model, {name: str(value) for name, value in notes.items()})
        return self._model

    def constant(self, value: Operand) -> str:
        if isinstance(value, str):
            return value
        self._graph.initializer.append(self._tensor_of(value, name := next(self._names)))
        return name

    def ops(self, kind: str, count: int, *inputs: Operand | None, **attributes: Any) -> list[str]:
        names = ["" if value is None else self.constant(value) for value in inputs]
        while not names[-1]:  # ONNX Runtime crashes on some operators whose last input is left blank.
            names.pop()
        outputs = [next(self._names) for _ in range(count)]
        domain = "com.microsoft" if kind in _CONTRIB else ""
        self._graph.node.append(self._helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def op(self, kind: str, *inputs: Operand | None, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def table(self, rows: Floats) -> str:
        return self.constant(rows.astype(np.float16))

    def lookup(self, table: str, ids: str) -> str:
        return self.op("Cast", self.op("Gather", table, ids), to=FLOAT)

    def layer_norm(self, x: str, weight: Floats, bias: Floats | None = None, epsilon: float = 1e-5) -> str:
        return self.op("LayerNormalization", x, weight, bias, epsilon=epsilon)

    def linear(self, x: str, weight: Floats, bias: Floats | None = None, scaling: Scaling = "float") -> str:
        """`x @ weight.T + bias`."""
        scaling = "float" if self.for_gpu else scaling  # CUDA has no DynamicQuantizeMatMul.
        if scaling == "tensor":
            return self.op("DynamicQuantizeMatMul", x, *_by_row(weight), None, bias)
        if scaling == "token":
            peak = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
            peak = self.op("Add", peak, np.array(1e-12, np.float32))
            scaled = self.op("Mul", x, self.op("Reciprocal", peak))
            result = self.op("Mul", self.op("DynamicQuantizeMatMul", scaled, *_by_row(weight)), peak)
        else:
            result = self.op("MatMul", x, np.ascontiguousarray(weight.T))
        return result if bias is None else self.op("Add", result, bias)

    def split(self, x: str, sizes: Sequence[int]) -> list[str]:
        return self.ops("Split", len(sizes), x, ints(*sizes), axis=-1)

    def attention(self, query: str, key: str, value: str, heads: int, bias: str | None = None) -> str:
        """Over (batch, tokens, width) tensors; `bias` is (batch, 1, queries, keys)."""
        return self.op("MultiHeadAttention", query, key, value, None, None, bias, num_heads=heads)

    def rotary_tables(self, theta: float, head_size: int, positions: int) -> tuple[str, str]:
        angles = np.outer(np.arange(positions), theta ** -(np.arange(0, head_size, 2) / head_size))
        return self.constant(np.cos(angles).astype(np.float32)), self.constant(
            np.sin(angles).astype(np.float32)
        )


def _by_row(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    scale = np.abs(weight).max(axis=1).clip(min=1e-12) / np.float32(scheduler.weight_limit())
    return np.ascontiguousarray(np.rint(weight / scale[:, None]).astype(np.int8).T), scale


def attention_bias(allowed: NDArray[np.bool_]) -> Floats:
    """Additive attention scores from a (queries, keys) table of who may see whom."""
    return np.where(allowed, np.float32(0), np.float32(-1e9))[None, None]


@cache  # One model may take several graphs.
def _say_preparing(name: str) -> None:
    log.info("Preparing %s for this processor (once)", name.replace("_", " "))


def cached_network(
    build: Callable[..., Model], *sources: Any, threads: int | None = None, gpu: Axes | None = None
) -> Network:
    """Open `build(*sources)`, building it only if the sources, the code or the processor's limits changed.

    With `gpu`, the axes by which its passes are padded, it is built in fp32 and runs there.
    """
    target = "gpu" if gpu else scheduler.weight_limit()
    key = hub.fingerprint(*sources, *sources_behind(build), source_of(__name__), target)

    def built() -> Model:
        _say_preparing(build.__name__)
        for file in (source for source in sources if isinstance(source, Path)):
            hub.check_download(file, every_byte=True)
        token = _for_gpu.set(gpu is not None)
        try:
            return build(*sources)
        finally:
            _for_gpu.reset(token)

    path = cached_file(cache_folder("graphs") / f"{build.__name__}-{key}.onnx", built, _save)
    remove_replaced_graphs(path)
    return CudaNetwork(path, gpu) if gpu else Network(path, threads)


def _save(path: Path, model: Model) -> None:
    """Large weights go in a file of their own, which opens four times as fast as they are parsed."""
    import onnx

    weights = path.with_suffix(".weights").name
    onnx.save(model, path, save_as_external_data=True, location=weights, size_threshold=LEAST_MAPPED_BYTES)

"""Each stage of a turn beside the least time that its arithmetic and its weights' traffic allow.

    python benchmarks/floors.py

The work is counted from the shapes that ONNX Runtime's profiler sees. The rates are the best that it
reaches here on one large product.
"""

import json
import math
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnxruntime
from page import command_line, ms, publish

from halfbeat import Agent
from halfbeat.answers.answerer import excerpt
from halfbeat.documents.ranker import Ranker
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.runtime.graphs import Graph, Scaling
from halfbeat.runtime.network import Arrays, Network
from halfbeat.runtime.scheduler import Job
from halfbeat.server.capacity import UNDRAFTED_TOKENS
from halfbeat.speech.hearing.vad import RATE

QUESTION = "What time does the front desk open on weekdays?"
ROUNDS = 30
IN_8_BITS = {"DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MatMulInteger", "MatMulNBits"}
IN_FLOAT = {"MatMul", "FusedMatMul", "Gemm"}


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_rate(rows: int, width: int, scaling: Scaling) -> float:
    """Multiply-adds a second. With one row, each of them fetches a weight from memory."""
    graph, weights = Graph(), np.random.default_rng(0).random((width, width), np.float32)
    network = Network(
        graph.finish(graph.linear(graph.input("x", 2), weights, None, scaling)).SerializeToString()
    )
    product = partial(network.run_now, {"x": weights[:rows]})
    return rows * width**2 / min(seconds_of(product) for _ in range(ROUNDS))


def operators(model: Path | bytes, inputs: Arrays) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        # The last level lays convolutions out in padded blocks, which would count as work.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        (session := onnxruntime.InferenceSession(model, options)).run(None, inputs)
        events = json.loads(Path(session.end_profiling()).read_text())
    return (event["args"] for event in events if event["name"].endswith("_kernel_time"))


def work_of(operator: dict[str, Any]) -> dict[str, float]:
    """Multiply-adds by precision, and bytes of weights. Sums, norms and activations count as free."""
    kind = operator["op_name"]
    given, made = (
        [shape for typed in operator[side] for shape in typed.values()]
        for side in ("input_type_shape", "output_type_shape")
    )
    if kind in IN_8_BITS | IN_FLOAT:
        precision, size = ("int8", 1) if kind in IN_8_BITS else ("float", 4)
        return {precision: math.prod(made[0]) * given[0][-1], "bytes": size * given[0][-1] * made[0][-1]}
    if kind in ("Conv", "FusedConv", "ConvTranspose"):
        batch, _, *places = given[0] if kind == "ConvTranspose" else made[0]
        return {"float": batch * math.prod(places) * math.prod(given[1]), "bytes": 4 * math.prod(given[1])}
    if kind == "MultiHeadAttention":
        return {"float": 2 * math.prod(given[0]) * given[1][-2]}
    return {}


def stages() -> dict[str, Callable[[], object]]:
    agent, ranker = Agent(), Ranker()
    agent.warm()
    index = agent.index
    assert index
    samples = StockPiper("en_US-john-medium", 0).audio(QUESTION).at(RATE).samples
    draft = agent.ears.transcribe(samples, Job()).tokens[:-UNDRAFTED_TOKENS]
    hits = index.search(QUESTION, Job())[:2]
    excerpts = [excerpt(hit.piece, hit.piece.shown(QUESTION)) for hit in hits]
    reply = agent.ask(QUESTION).reply
    return {
        "Final transcript": lambda: agent.ears.transcribe(samples, Job(), draft),
        "Search": lambda: index.search(QUESTION, Job()),
        "Ranker, two pieces": lambda: ranker.scores(QUESTION, (), [hit.piece.lines for hit in hits], Job()),
        "Worker": lambda: agent.catalog.worker.read(QUESTION, excerpts, Job()),
        "Voice, to its first chunk": lambda: next(agent.speak(reply)),
    }


def main() -> None:
    options = command_line(__doc__).parse_args()
    with patch.object(Network, "__init__", autospec=True, side_effect=Network.__init__) as loaded:
        timed = stages()
    models = {call.args[0]: call.args[1] for call in loaded.call_args_list}
    rates = {"int8": best_rate(1_024, 2_048, "tensor"), "float": best_rate(1_024, 2_048, "float")}
    bandwidth = best_rate(1, 16_384, "tensor")
    rows = []
    for name, stage in timed.items():
        with patch.object(Network, "run_now", autospec=True, side_effect=Network.run_now) as passes:
            stage()
        work: Counter[str] = Counter()
        for network, inputs, *_ in (call.args for call in passes.call_args_list):
            for operator in operators(models[network], inputs):
                work.update(work_of(operator))
        arithmetic, traffic = sum(work[kind] / rates[kind] for kind in rates), work["bytes"] / bandwidth
        measured = statistics.median(seconds_of(stage) for _ in range(ROUNDS))
        rows.append(
            {
                "Stage": name,
                "Measured": ms(measured * 1000),
                "Arithmetic": ms(arithmetic * 1000),
                "Weights from memory": ms(traffic * 1000),
                "Over the larger": f"{measured / max(arithmetic, traffic):.1f} times",
            }
        )
    about = (
        f"Medians of {ROUNDS}. At best the cores do {rates['int8'] / 1e9:.0f} billion multiply-adds a second "
        f"in 8 bits and {rates['float'] / 1e9:.0f} billion in float32, and read {bandwidth / 1e9:.0f} GB."
    )
    publish("floors", rows, about, options.write)


if __name__ == "__main__":
    main()

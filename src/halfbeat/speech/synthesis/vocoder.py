"""Piper's vocoder, rewritten to render a few frames at a time exactly as it would render them all."""

import itertools
import math
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from halfbeat.runtime.fixed_shapes import Axes
from halfbeat.runtime.graphs import FLOAT, Floats, Model, cached_network, ints
from halfbeat.runtime.scheduler import Job, thread_count
from halfbeat.speech.synthesis.piper_voice import PiperVoice

if TYPE_CHECKING:
    import onnx

_CONVOLUTIONS = ("Conv", "ConvTranspose")
LEAST_PART_FRAMES = 4
# Padding lies beyond the margin, and is not heard.
_GPU_AXES = Axes({"latent": "batch _ _ frames"}, ["batch"])


def _first(node: "onnx.NodeProto", attribute: str) -> int:
    return int(next(a for a in node.attribute if a.name == attribute).ints[0])


def _margins(graph: "onnx.GraphProto") -> dict[str, int]:
    """How many samples each tensor needs on either side for the output to be exact."""
    needs: dict[str, int] = defaultdict(int)
    for node in reversed(graph.node):
        need = needs[node.output[0]]
        if node.op_type in _CONVOLUTIONS:
            need = math.ceil((need + _first(node, "pads")) / _first(node, "strides"))
        for name in node.input:
            needs[name] = max(needs[name], need)
    return needs


def _as_image_convolution(node: "onnx.NodeProto", weights: dict[str, "onnx.TensorProto"]) -> None:
    """ONNX Runtime's blocked kernels take only 2-D convolutions."""
    weights[node.input[1]].dims.insert(2, 1)
    for attribute in node.attribute:
        if attribute.name == "pads":
            attribute.ints[:] = [0, attribute.ints[0], 0, attribute.ints[1]]
        elif attribute.ints:
            attribute.ints.insert(0, 1)


def windowed_vocoder(model_file: Path) -> Model:
    """Takes frames with a margin on both sides, and drops each part of it once it has had its effect."""
    from onnx import helper, numpy_helper

    from halfbeat.speech.synthesis.piper_graph import PiperGraph

    piper = PiperGraph(model_file)
    model = piper.cut({piper.latent: "latent"}, [piper.waveform])
    graph = model.graph
    graph.input[0].CopyFrom(helper.make_tensor_value_info("latent", FLOAT, [None, None, 1, None]))
    needs = _margins(graph)
    weights = {weight.name: weight for weight in graph.initializer}
    margin, hop = needs["latent"], 1
    nodes = []
    for node in graph.node:
        if node.op_type in (*_CONVOLUTIONS, "Tanh"):
            source = node.input[0]
            if node.op_type != "Conv" and (spare := margin - needs[source]):
                bounds = {f"{source}/start": spare, f"{source}/end": -spare, f"{source}/axis": 3}
                graph.initializer.extend(numpy_helper.from_array(ints(v), name) for name, v in bounds.items())
                nodes.append(helper.make_node("Slice", [source, *bounds], [f"{source}/cut"]))
                node.input[0], margin = f"{source}/cut", needs[source]
            if node.op_type != "Tanh":
                margin, hop = margin * _first(node, "strides"), hop * _first(node, "strides")
                _as_image_convolution(node, weights)
        nodes.append(node)
    rewritten = helper.make_graph(nodes, "vocoder", graph.input, graph.output, graph.initializer)
    model.graph.CopyFrom(rewritten)
    helper.set_model_props(model, {"margin": str(needs["latent"]), "hop": str(hop)})
    return model


class Vocoder:
    def __init__(self, voice: PiperVoice, gpu: bool = False) -> None:
        axes, self._most_parts = (_GPU_AXES, 1) if gpu else (None, thread_count())
        self._network = cached_network(windowed_vocoder, voice.model_file, threads=1, gpu=axes)
        self.margin = int(self._network.notes["margin"])
        self.hop = int(self._network.notes["hop"])

    def render(self, latents: Floats, start: int, end: int, job: Job) -> Floats:
        """The samples of frames `start` to `end`. Past a sentence's ends, its edge frames stand in."""
        # A part for each core is a third quicker than all the cores sharing each convolution.
        parts = min(self._most_parts, max((end - start) // LEAST_PART_FRAMES, 1))
        windows = (
            latents[np.arange(left - self.margin, right + self.margin).clip(0, len(latents) - 1)]
            for left, right in itertools.pairwise(np.linspace(start, end, parts + 1, dtype=int))
        )
        rendered = self._network.run_apart(job, [{"latent": each.T[None, :, None]} for each in windows])
        return np.concatenate([samples.ravel() for (samples,) in rendered])[: (end - start) * self.hop]

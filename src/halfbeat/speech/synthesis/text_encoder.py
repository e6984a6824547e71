"""A Piper voice's text encoder and duration model (VITS), rewritten from its weights.

Piper's export spends most of its time in thousands of tiny operators, all before the first sound.
"""

from pathlib import Path

import numpy as np

from halfbeat.runtime.graphs import Floats, Graph, Model, cached_network, ints
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.synthesis.piper_voice import PiperVoice

REACH = 4  # Attention knows the distance of symbols up to this far away.
FLOWS = (7, 5, 3)  # In the order that turns noise into durations.
BINS, BOUND, LEAST = 10, 5.0, 1e-3  # Of the flows' splines.


class _EncoderLayers:
    """Tensors are (symbols, channels)."""

    def __init__(self, model_file: Path) -> None:
        from halfbeat.speech.synthesis.piper_graph import PiperGraph

        self.piper = PiperGraph(model_file)
        self.weights = self.piper.weights()
        self.graph = Graph()

    def neighbours(self, x: str, distance: int) -> list[str]:
        padded = self.graph.op("Pad", x, ints(distance, 0, distance, 0))
        before = self.graph.op("Slice", padded, ints(0), ints(-2 * distance))
        return [before, x, self.graph.op("Slice", padded, ints(2 * distance), ints(2**31))]

    def convolve(self, x: str, name: str) -> str:
        kernel = self.weights[f"{name}.weight"]
        if kernel.shape[2] > 1:
            x = self.graph.op("Concat", *self.neighbours(x, 1), axis=1)
        return self.graph.linear(
            x, kernel.transpose(0, 2, 1).reshape(len(kernel), -1), self.weights[f"{name}.bias"]
        )

    def norm(self, x: str, name: str) -> str:
        return self.graph.layer_norm(x, self.weights[f"{name}.gamma"], self.weights[f"{name}.beta"])

    def attend(self, x: str, name: str) -> str:
        graph = self.graph
        near_keys, near_values = (self.weights[f"{name}.emb_rel_{part}"][0] for part in "kv")
        size = near_keys.shape[1]

        def by_head(part: str, order: list[int]) -> str:
            heads = graph.op("Reshape", self.convolve(x, f"{name}.conv_{part}"), ints(0, -1, size))
            return graph.op("Transpose", heads, perm=order)

        query, key, value = by_head("q", [1, 0, 2]), by_head("k", [1, 2, 0]), by_head("v", [1, 0, 2])
        query = graph.op("Mul", query, np.array(size**-0.5, np.float32))
        by_distance = graph.linear(query, np.pad(near_keys, ((1, 1), (0, 0))))
        scores = graph.op("MatMul", query, key)
        scores = graph.op("Add", scores, graph.op("GatherElements", by_distance, "distances", axis=2))
        shares = graph.op("Softmax", scores)
        padded = graph.op("Pad", shares, ints(0, 0, REACH, 0, 0, REACH))
        near = graph.op("GatherElements", padded, "band", axis=2)
        mixed = graph.op("Add", graph.op("MatMul", shares, value), graph.linear(near, near_values.T))
        mixed = graph.op("Reshape", graph.op("Transpose", mixed, perm=[1, 0, 2]), ints(0, -1))
        return self.convolve(mixed, f"{name}.conv_o")

    def dilated_stack(self, x: str, name: str) -> str:
        graph = self.graph
        for index in range(3):
            kernel, bias = (self.weights[f"{name}.convs_sep.{index}.{part}"] for part in ("weight", "bias"))
            taps = zip(self.neighbours(x, 3**index), kernel[:, 0].T, strict=True)
            y = graph.op("Sum", *(graph.op("Mul", shifted, tap) for shifted, tap in taps), bias)
            y = graph.op("Gelu", self.norm(y, f"{name}.norms_1.{index}"))
            y = self.convolve(y, f"{name}.convs_1x1.{index}")
            x = graph.op("Add", x, graph.op("Gelu", self.norm(y, f"{name}.norms_2.{index}")))
        return x


def text_encoder(model_file: Path) -> Model:
    """Each symbol's encoding, what the duration flows need, and the shift and scale that end them."""
    layers = _EncoderLayers(model_file)
    graph, weights = layers.graph, layers.weights
    for name in ("distances", "band"):
        graph.input(name, 3, np.int64)
    table = weights[layers.piper.embedding]
    x = graph.op("Gather", table * np.float32(table.shape[1] ** 0.5), graph.input("symbols", 1, np.int64))
    for index in range(sum(name.endswith("emb_rel_k") for name in weights)):
        attention, first_norm, feed, second_norm = (
            f"enc_p.encoder.{part}.{index}"
            for part in ("attn_layers", "norm_layers_1", "ffn_layers", "norm_layers_2")
        )
        x = layers.norm(graph.op("Add", x, layers.attend(x, attention)), first_norm)
        widened = graph.op("Relu", layers.convolve(x, f"{feed}.conv_1"))
        x = layers.norm(graph.op("Add", x, layers.convolve(widened, f"{feed}.conv_2")), second_norm)
    timing = layers.convolve(layers.dilated_stack(layers.convolve(x, "dp.pre"), "dp.convs"), "dp.proj")
    return graph.finish(
        layers.convolve(x, "enc_p.proj"),
        timing,
        heads=table.shape[1] // weights["enc_p.encoder.attn_layers.0.emb_rel_k"].shape[2],
        shift=weights["dp.flows.0.m"].flat[0],
        scale=layers.piper.duration_scale(),
    )


def duration_flow(model_file: Path, number: int) -> Model:
    layers, name = _EncoderLayers(model_file), f"dp.flows.{number}"
    x = layers.convolve(layers.graph.input("other", 2), f"{name}.pre")
    x = layers.graph.op("Add", x, layers.graph.input("timing", 2))
    return layers.graph.finish(layers.convolve(layers.dilated_stack(x, f"{name}.convs"), f"{name}.proj"))


def _inverse_spline(y: Floats, parameters: Floats, temperature: float) -> Floats:
    """Undo a rational-quadratic spline (Durkan et al., 2019), which is the identity outside its bounds."""
    sizes = np.exp(parameters[:, : 2 * BINS].reshape(-1, 2, BINS).astype(np.float64) / temperature)
    sizes = LEAST + (1 - LEAST * BINS) * sizes / sizes.sum(axis=2, keepdims=True)
    knots = np.zeros((len(y), 3, BINS + 1))
    knots[:, :2, 1:] = 2 * BOUND * sizes.cumsum(axis=2)
    knots[:, :2] -= BOUND
    knots[:, 2] = 1
    knots[:, 2, 1:-1] = LEAST + np.logaddexp(0, parameters[:, 2 * BINS :])
    rows, bins = np.arange(len(y)), (y[:, None] >= knots[:, 1, 1:-1]).sum(axis=1)
    (left, low, left_slope), (right, high, right_slope) = knots[rows, :, bins].T, knots[rows, :, bins + 1].T
    slope, rise = (high - low) / (right - left), y.clip(-BOUND, BOUND) - low
    bend = rise * (left_slope + right_slope - 2 * slope)
    a, b, c = (high - low) * (slope - left_slope) + bend, (high - low) * left_slope - bend, -slope * rise
    x = left + (right - left) * 2 * c / (-b - np.sqrt((b * b - 4 * a * c).clip(min=0)))
    return np.where(np.abs(y) <= BOUND, x, y).astype(np.float32)


class TextEncoder:
    def __init__(self, voice: PiperVoice) -> None:
        self._voice = voice
        self._encoder = cached_network(text_encoder, voice.model_file)
        self._flows = [cached_network(duration_flow, voice.model_file, number) for number in FLOWS]

    def __call__(self, phonemes: str, speed: float, noise: Floats, job: Job) -> tuple[Floats, Floats]:
        """Each symbol's duration in frames, and its encoding. `noise` has two columns, and a row for each."""
        piper, notes = self._voice.inputs(phonemes, speed), self._encoder.notes
        _, stretch, noise_scale = piper["scales"]
        places = np.arange(piper["input"].shape[1])
        tables = {
            "distances": (places - places[:, None]).clip(-REACH - 1, REACH + 1) + REACH + 1,
            "band": places[:, None] + np.arange(2 * REACH + 1),
        }
        by_head = {name: np.tile(table, (int(notes["heads"]), 1, 1)) for name, table in tables.items()}
        encodings, timing = self._encoder.run(job, {"symbols": piper["input"][0], **by_head})
        changed, other = noise[: len(places)].T * noise_scale
        for flow in self._flows:
            (parameters,) = flow.run(job, {"other": other[:, None], "timing": timing})
            changed, other = other, _inverse_spline(changed, parameters, timing.shape[1] ** 0.5)
        return np.ceil(np.exp((other - float(notes["shift"])) * float(notes["scale"])) * stretch), encodings

"""Flow matching: from Gaussian noise to acoustic latents, a block of frames at a time."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from halfbeat.runtime.fixed_shapes import UNSEEN, Axes
from halfbeat.runtime.graphs import Floats, Graph, Model, Scaling, cached_network, ints
from halfbeat.runtime.scheduler import Batchable, Job, in_batch
from halfbeat.runtime.weights_file import TrainedWeights

# Frames denoised beside a block: finished ones before it, and throwaway ones after it.
BEHIND = 6
AHEAD = 6
FIRST_AHEAD = 4  # The first block gives up a little of its join, to start sooner.
# The starting noise's deviation. More makes voiced sounds rough, and less makes them no cleaner.
TEMPERATURE = 0.5
# Guidance acts over this part of the path only (Kynkäänniemi et al., 2024). Earlier it overdrives
# the latents, and every guided step costs two.
GUIDED = (1 / 3, 2 / 3)
MOST_TOGETHER = 4
_Window = tuple[Floats, Floats, Floats, Floats]  # Text, shift, noise and finished latents.
_GPU_AXES = Axes(
    dict.fromkeys(("text", "latent", "condition", "shift"), "batch frames"), ["batch frames"], mask="frames"
)


class _DenoiserLayers:
    def __init__(self, voice_file: Path) -> None:
        self.tensors = TrainedWeights.load(voice_file, "voice").tensors
        self.width, self.channels = self.tensors["latent_in.weight"].shape
        # A voice from before shifts were learned ignores them.
        self.tensors.setdefault("shift_in.weight", np.zeros((self.width + self.channels, 2), np.float32))
        self.graph = Graph()
        self.real = self.graph.input("real", 1) if self.graph.for_gpu else None  # 0 for a frame of padding.

    def linear(self, x: str, name: str) -> str:
        scaling: Scaling = "tensor" if name.startswith("blocks") else "float"
        return self.graph.linear(x, self.tensors[f"{name}.weight"], self.tensors.get(f"{name}.bias"), scaling)

    def modulate(self, x: str, scale: str, shift: str | None = None) -> str:
        scaled = self.graph.op("Mul", x, self.graph.op("Add", scale, np.array(1, np.float32)))
        return self.graph.op("Add", scaled, shift) if shift else scaled

    def convolve(self, hidden: str, name: str) -> str:
        graph, kernel = self.graph, self.tensors[f"{name}.mix.weight"].copy()
        reach = kernel.shape[-1] // 2
        kernel[..., reach] += 1  # The skip connection around the convolution.
        image = graph.op("Unsqueeze", graph.op("Transpose", hidden, perm=[0, 2, 1]), ints(2))
        image = graph.op("Mul", image, self.real) if self.real else image
        image = graph.op(
            "Conv", image, kernel, self.tensors[f"{name}.mix.bias"], group=self.width, pads=[0, reach] * 2
        )
        return graph.op("Transpose", graph.op("Squeeze", image, ints(2)), perm=[0, 2, 1])

    def attend(self, hidden: str, name: str) -> str:
        graph, scores = self.graph, self.tensors[f"{name}.mix.distance"]
        edge = scores.shape[1] // 2 + 1
        frames = graph.op("Gather", graph.op("Shape", hidden), np.array(1))
        places = graph.op("Range", np.array(0), frames, np.array(1))
        apart = graph.op(
            "Sub", graph.op("Add", places, np.array(edge)), graph.op("Unsqueeze", places, ints(1))
        )
        table = np.pad(scores, ((0, 0), (1, 1)), constant_values=-1e4)[None]
        bias = graph.op("Gather", table, graph.op("Clip", apart, np.array(0), np.array(2 * edge)), axis=2)
        if self.real:
            padding = graph.op("Sub", np.array(1, np.float32), self.real)
            bias = graph.op("Add", bias, graph.op("Mul", padding, np.array(UNSEEN, np.float32)))
        normed = graph.layer_norm(hidden, np.ones(self.width, np.float32))
        query, key, value = graph.split(self.linear(normed, f"{name}.mix.project"), [self.width] * 3)
        attended = graph.attention(query, key, value, len(scores), bias)
        return graph.op("Add", hidden, self.linear(attended, f"{name}.mix.merge"))

    def block(self, hidden: str, name: str, *moments: str) -> str:
        graph = self.graph
        if f"{name}.mix.distance" in self.tensors:
            mixed = hidden = self.attend(hidden, name)
        else:
            mixed = self.convolve(hidden, name)
        normed = graph.layer_norm(mixed, np.ones(self.width, np.float32))
        widened = self.linear(self.modulate(normed, *moments) if moments else normed, f"{name}.widen")
        return graph.op("Add", hidden, self.linear(graph.op("Gelu", widened), f"{name}.narrow"))


def voice_condition(voice_file: Path) -> Model:
    layers = _DenoiserLayers(voice_file)
    hidden = layers.block(layers.linear(layers.graph.input("text", 3), "text_in"), "text_block")
    return layers.graph.finish(layers.linear(hidden, "text_out"))


def voice_velocity(voice_file: Path) -> Model:
    layers = _DenoiserLayers(voice_file)
    graph = layers.graph
    blocks = sum(name.startswith("blocks") and name.endswith("widen.bias") for name in layers.tensors)
    frequencies = np.arange(1, layers.tensors["time_in.weight"].shape[1] // 2 + 1, dtype=np.float32)
    angles = graph.op("Mul", graph.input("time", 1), frequencies)
    waves = graph.op("Concat", graph.op("Sin", angles), graph.op("Cos", angles), axis=0)
    clock = graph.op("Gelu", layers.linear(waves, "time_in"))
    moments = graph.split(layers.linear(clock, "time_out"), [layers.width] * 2 * (blocks + 1))
    latent = graph.input("latent", 3)
    sizes = [layers.width, layers.channels]
    text, gate = graph.split(graph.input("condition", 3), sizes)
    asked, nudge = graph.split(layers.linear(graph.input("shift", 3), "shift_in"), sizes)
    hidden = layers.linear(layers.modulate(graph.op("Add", latent, nudge), gate), "latent_in")
    hidden = graph.op("Add", graph.op("Add", hidden, text), asked)
    for index in range(blocks):
        hidden = layers.block(hidden, f"blocks.{index}", *moments[2 * index : 2 * index + 2])
    output = layers.linear(layers.modulate(hidden, *moments[-2:]), "out")
    offset, gain = graph.split(output, [layers.channels] * 2)
    return graph.finish(graph.op("Add", offset, graph.op("Mul", gain, latent)))


class Denoiser:
    """Arrays are (frames, channels)."""

    def __init__(self, voice_file: Path, weights: TrainedWeights, gpu: bool = False) -> None:
        self._tensors, axes = weights.tensors, _GPU_AXES if gpu else None
        self.channels = len(weights.tensors["latent_mean"])
        self._condition = cached_network(voice_condition, voice_file, gpu=axes)
        self._velocity = cached_network(voice_velocity, voice_file, gpu=axes)

    def block(
        self,
        text: Floats,
        shift: Floats,
        noise: Floats,
        before: Floats,
        steps: int,
        guidance: float,
        job: Job,
        alone: bool = True,
    ) -> Floats:
        """Latents for a window of frames whose first ones are `before`, already finished.

        `shift` has each frame's semitones and decibels above what the voice would do by itself.
        """
        # Blocks double in size up to a largest, so those of different calls are often alike.
        share = 1 if alone else 1 / MOST_TOGETHER / self._velocity.batch_factor
        work = Batchable((self, len(text), steps, guidance), share, (text, shift, noise, before))
        return in_batch(job, work, partial(self._blocks, steps, guidance))

    def _blocks(self, steps: int, guidance: float, windows: list[_Window], options: Any) -> list[Floats]:
        mean, deviation = self._tensors["latent_mean"], self._tensors["latent_deviation"]
        texts, shifts, noises, befores = zip(*windows, strict=True)
        text = (np.stack(texts) - self._tensors["text_mean"]) / self._tensors["text_deviation"]
        (condition,) = self._condition.run_now({"text": text}, options)
        both = np.concatenate([condition, np.broadcast_to(self._tensors["no_text"], condition.shape)])
        noise, count = np.stack(noises) * np.float32(TEMPERATURE), len(windows)
        latent = noise.copy()
        for now, then in itertools.pairwise(step / steps for step in range(steps + 1)):
            push = (guidance - 1) * max(min(then, GUIDED[1]) - max(now, GUIDED[0]), 0) * steps
            twice = 2 if push else 1
            inputs = {"latent": np.concatenate([latent] * twice), "shift": np.stack(shifts * twice)}
            inputs |= {"time": np.array([now], np.float32), "condition": both[: count * twice]}
            (velocities,) = self._velocity.run_now(inputs, options)
            velocity = velocities[:count] + push * (velocities[:count] - velocities[-count:])
            # Finished frames go straight to where they ended, so that the new ones continue them.
            for row, before in enumerate(befores):
                velocity[row, : len(before)] = (before - mean) / deviation - noise[row, : len(before)]
            latent += (then - now) * velocity
        return list(latent * deviation + mean)

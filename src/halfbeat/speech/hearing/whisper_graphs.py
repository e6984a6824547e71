"""Whisper's encoder, for a window of any length, and its decoder, for any number of tokens a pass."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from halfbeat.runtime.graphs import FLOAT, Checkpoint, Floats, Graph, Model, Scaling, ints
from halfbeat.runtime.network import Network
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.padding import Padding
from halfbeat.speech.hearing.vad import RATE

FFT_SIZE, HOP = 400, 160
FULL_WINDOW_SECONDS = 30
HEAD_SIZE = 64
FIRST_TIMESTAMPS = 50  # Those with which a transcript may open.
# The silence is what follows a sound as loud as speech. After a longer one, a lone word is heard many times.
SOUND_SECONDS, SOUND_LEVEL, FIRST_SILENT_FRAME = 0.25, 0.1, 60
# The decoder needs a whole window's silence to stop. The encoder hears accents better with little of it.
ENCODER_WINDOW_FRAMES, LEAST_SILENT_FRAMES = 300, 40
_HANN = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)


def power_spectrogram(samples: Samples, window_seconds: float) -> Floats:
    power = np.zeros((1, int(window_seconds * RATE / HOP) // 2 * 2, FFT_SIZE // 2 + 1), np.float32)
    padded = np.pad(np.pad(samples, (0, FFT_SIZE)), (FFT_SIZE // 2, 0), "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FFT_SIZE)[::HOP][: power.shape[1]]
    power[0, : len(frames)] = np.abs(np.fft.rfft(frames * _HANN)) ** 2
    return power


def mel_filters(bands: int) -> Floats:
    """Slaney's triangles of equal area, spaced linearly to 1 kHz and logarithmically above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    bins = np.linspace(0, 8000, FFT_SIZE // 2 + 1)
    triangles = [
        np.interp(bins, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bands)
    ]
    return np.array(triangles, np.float32)


class _WhisperLayers:
    def __init__(self, config_file: Path, weights_file: Path) -> None:
        self.config = json.loads(config_file.read_text("utf-8"))
        self.weights = Checkpoint(weights_file)
        self.graph = Graph()
        self.heads = self.config["d_model"] // HEAD_SIZE

    def norm(self, x: str, name: str) -> str:
        return self.graph.layer_norm(x, *self.weights.pair(name))

    def linear(self, x: str, name: str, scaling: Scaling = "tensor") -> str:
        return self.graph.linear(x, *self.weights.pair(name), scaling)

    def query_key_value(self, hidden: str, layer: str) -> list[str]:
        parts = [self.weights.pair(f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        weight = np.vstack([weight for weight, _ in parts])
        bias = np.hstack([np.zeros(len(w), np.float32) if bias is None else bias for w, bias in parts])
        projected = self.graph.linear(
            self.norm(hidden, f"{layer}.self_attn_layer_norm"), weight, bias, "tensor"
        )
        return self.graph.split(projected, [self.config["d_model"]] * 3)

    def add(self, hidden: str, x: str, name: str, scaling: Scaling = "tensor") -> str:
        return self.graph.op("Add", hidden, self.linear(x, name, scaling))

    def feed_forward(self, hidden: str, layer: str) -> str:
        widened = self.linear(self.norm(hidden, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.add(hidden, self.graph.op("Gelu", widened), f"{layer}.fc2", "token")

    def by_head(self, x: str) -> str:
        by_token = self.graph.op("Reshape", x, ints(1, -1, self.heads, HEAD_SIZE))
        return self.graph.op("Transpose", by_token, perm=[0, 2, 1, 3])

    def padded(self, key: str, value: str, padding: Padding, frames: str, window: int) -> list[str]:
        """With the bias that gives the padding the weight of the frames that a `window` has more."""
        graph = self.graph
        lacking = graph.op("Max", graph.op("Sub", ints(window), frames), ints(LEAST_SILENT_FRAMES))
        bias = graph.op(
            "Add", padding.log_shares[None, :, None], graph.op("Log", graph.op("Cast", lacking, to=FLOAT))
        )
        return [
            graph.op("Concat", key, padding.keys[None], axis=2),
            graph.op("Concat", value, padding.values[None], axis=2),
            graph.op("Pad", bias, graph.op("Mul", frames, ints(0, 0, 0, 1, 0, 0, 0, 0))),
        ]

    def listen(self, query: str, key: str, value: str, bias: str | None = None) -> str:
        """The bias is the same for every query."""
        graph = self.graph
        if bias:
            shape = graph.op("Concat", graph.op("Shape", query, start=1, end=2), ints(1), axis=0)
            bias = graph.op("Expand", bias, shape)
        return graph.attention(query, key, value, self.heads, bias)


def whisper_encoder(config_file: Path, weights_file: Path) -> Model:
    """From a power spectrogram to the keys, values and bias with which each decoder layer listens."""
    sound = np.random.default_rng(0).normal(0, SOUND_LEVEL, int(SOUND_SECONDS * RATE)).astype(np.float32)
    plain = Network(_encoder(config_file, weights_file).SerializeToString())
    made = plain.run_now({"power": power_spectrogram(sound, FULL_WINDOW_SECONDS)})
    silent = [each[0, :, FIRST_SILENT_FRAME:] for each in made]
    return _encoder(config_file, weights_file, [*map(Padding.of, silent[::2], silent[1::2])])


def _encoder(config_file: Path, weights_file: Path, paddings: Sequence[Padding] = ()) -> Model:
    """With no `paddings`, it gives what they are made from: its own keys and values, then the decoder's."""
    layers = _WhisperLayers(config_file, weights_file)
    graph, weights = layers.graph, layers.weights

    def number(value: float) -> Floats:
        return np.array(value, np.float32)

    mel = graph.linear(graph.input("power", 3), mel_filters(layers.config["num_mel_bins"]))
    decades = graph.op("Mul", graph.op("Log", graph.op("Max", mel, number(1e-10))), number(1 / np.log(10)))
    decades = graph.op("Max", decades, graph.op("Sub", graph.op("ReduceMax", decades), number(8)))
    hidden = graph.op("Add", graph.op("Mul", decades, number(0.25)), number(1))
    hidden = graph.op("Transpose", hidden, perm=[0, 2, 1])
    for stride in (1, 2):
        kernel = weights.pair(f"model.encoder.conv{stride}")
        hidden = graph.op("Gelu", graph.op("Conv", hidden, *kernel, pads=[1, 1], strides=[stride]))
    length = graph.op("Shape", hidden, start=2)
    positions = graph.op("Slice", weights["model.encoder.embed_positions.weight"], ints(0), length)
    hidden = graph.op("Add", graph.op("Transpose", hidden, perm=[0, 2, 1]), positions)
    sources: list[list[str]] = []

    def source(key: str, value: str, window: int) -> list[str]:
        key, value = layers.by_head(key), layers.by_head(value)
        sources.append(
            layers.padded(key, value, paddings[len(sources)], length, window) if paddings else [key, value]
        )
        return sources[-1]

    for index in range(own := layers.config["encoder_layers"]):
        layer = f"model.encoder.layers.{index}"
        query, key, value = layers.query_key_value(hidden, layer)
        mixed = layers.listen(query, *source(key, value, ENCODER_WINDOW_FRAMES))
        hidden = layers.add(hidden, mixed, f"{layer}.self_attn.out_proj")
        hidden = layers.feed_forward(hidden, layer)
    hidden = layers.norm(hidden, "model.encoder.layer_norm")
    for index in range(layers.config["decoder_layers"]):
        key, value = (
            layers.linear(hidden, f"model.decoder.layers.{index}.encoder_attn.{x}_proj") for x in "kv"
        )
        source(key, value, layers.config["max_source_positions"])
    return graph.finish(*(part for each in sources[own if paddings else 0 :] for part in each))


def whisper_decoder(config_file: Path, weights_file: Path, generation_file: Path) -> Model:
    """Logits of text after each token from `first_scored` on, and of control tokens after every token.
    Then each layer's queries for the audio, and the grown cache."""
    layers = _WhisperLayers(config_file, weights_file)
    graph, weights = layers.graph, layers.weights
    embeddings = weights["model.decoder.embed_tokens.weight"]
    places = graph.op(
        "Gather", weights["model.decoder.embed_positions.weight"], graph.input("positions", 2, np.int64)
    )
    hidden = graph.op(
        "Add", graph.lookup(graph.table(embeddings), graph.input("tokens", 2, np.int64)), places
    )
    causal = graph.input("causal", 4)
    cache, queries = [], []
    for index in range(layers.config["decoder_layers"]):
        layer, pair = f"model.decoder.layers.{index}", (2 * index, 2 * index + 1)
        query, *new = layers.query_key_value(hidden, layer)
        key, value = (
            graph.op("Concat", graph.input(f"past{i}", 3), x, axis=1) for i, x in zip(pair, new, strict=True)
        )
        cache += [key, value]
        mixed = graph.attention(query, key, value, layers.heads, causal)
        hidden = layers.add(hidden, mixed, f"{layer}.self_attn.out_proj")
        query = layers.linear(
            layers.norm(hidden, f"{layer}.encoder_attn_layer_norm"), f"{layer}.encoder_attn.q_proj"
        )
        queries.append(query)
        heard = (graph.input(f"heard{3 * index + part}", 4) for part in range(3))
        hidden = layers.add(hidden, layers.listen(query, *heard), f"{layer}.encoder_attn.out_proj")
        hidden = layers.feed_forward(hidden, layer)

    generation = json.loads(generation_file.read_text("utf-8"))
    sayable = generation["eos_token_id"] + 1  # Languages, tasks and timestamps come after it.
    barred = np.zeros(sayable, np.float32)
    barred[[token for token in generation["suppress_tokens"] if token < sayable]] = -1e9
    hidden = layers.norm(hidden, "model.decoder.layer_norm")
    scored = graph.op("Slice", hidden, graph.input("first_scored", 1, np.int64), ints(2**31), ints(1))
    logits = graph.linear(scored, embeddings[:sayable], barred, "tensor")
    controls = embeddings[sayable : generation["no_timestamps_token_id"] + FIRST_TIMESTAMPS]
    return graph.finish(logits, graph.linear(hidden, controls), graph.op("Concat", *queries, axis=0), *cache)

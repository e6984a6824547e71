"""The high band's recipe: from speech below 10 kHz, predict its levels above 11 kHz a moment later."""

import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis import high_band
from halfbeat.speech.synthesis.high_band import FULL_RATE, HIGH_BANDS, HOP, LOW_RATE, PAST_FRAMES, WINDOW

log = logging.getLogger(__name__)
WIDTH = 48
BATCH, FROM_FIRST, CROP_FRAMES = 32, 8, 160
INPUTS = len(high_band.LOW_EDGES)
TARGET_WINDOW = 512  # Longer than a pitch period, or the gaps between pulses would pull the level down.
SPEEDS = (0.9, 1.0, 1.1)  # Played faster or slower, a voice has another pitch and size.
CLIFF = 1.5  # A fall of so many bels from one band to the next is a codec's doing, and not the speaker's.
FLOOR = -8.5  # In bels. Errors far below this level are inaudible, and count for nothing.
COLOURING = 0.4  # In bels: how much microphones differ in the low band.


class BandModule(nn.Module):
    """Each high band's level, in bels above the top of the low band."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv1d(WIDTH if index else INPUTS, WIDTH, high_band.KERNEL, dilation=dilation)
            for index, dilation in enumerate(high_band.DILATIONS)
        )
        self.out = nn.Conv1d(WIDTH, HIGH_BANDS, 1)

    def forward(self, bands: Tensor) -> Tensor:
        for layer in self.layers:
            bands = layer(bands).relu()
        rise: Tensor = self.out(bands)
        return rise


def _example(recording: Audio, speed: float) -> Floats:
    """Rows of the network's input, the level that it is relative to, the targets, and which are known."""
    full = Audio(recording.samples, round(FULL_RATE * speed)).at(FULL_RATE)
    bands, top = high_band.features(np.pad(full.at(LOW_RATE).samples, (HOP + WINDOW, 0)))
    # Frame n ends at hop n. Its gains are reached a hop later, so its target is centred there.
    padded = np.pad(full.samples, (TARGET_WINDOW // 2 - 2 * HOP, TARGET_WINDOW))
    frames = sliding_window_view(padded, TARGET_WINDOW)[:: 2 * HOP][: len(top)]
    edges = np.linspace(TARGET_WINDOW // 4, TARGET_WINDOW // 2, HIGH_BANDS + 1, dtype=int)
    levels = high_band.band_levels(frames, np.hanning(TARGET_WINDOW).astype(np.float32), edges)
    # The band before a cliff is partly cut too.
    known = np.cumprod(np.diff(levels, axis=0, append=levels[-1:]) > -CLIFF, axis=0)
    known &= levels.max(axis=1, keepdims=True) > FLOOR
    return np.vstack([bands, top, levels, known], dtype=np.float32)


def _coloured(bands: Tensor) -> Tensor:
    """As through other microphones. The top bands are left, since the high band goes with them."""
    lower = INPUTS - 1 - high_band.TOP_BANDS
    knots = torch.randn(len(bands), 1, 5) * torch.tensor([1, 1, 1, 0.7, 0]) + torch.randn(
        len(bands), 1, 1
    ) * torch.linspace(1.5, 0, 5)
    curve = nn.functional.interpolate(knots, lower + 1, mode="linear", align_corners=True)
    return bands + nn.functional.pad(curve, (0, high_band.TOP_BANDS)).transpose(1, 2) * COLOURING / 2


def _floored(levels: Tensor) -> Tensor:
    return nn.functional.softplus(levels - FLOOR, beta=math.log(10))


def train_band(speakers: Iterable[Sequence[Audio]], out: Path, steps: int) -> None:
    """`speakers` holds each one's recordings, at 44.1 kHz. The model gets the first one's microphone."""
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    out.parent.mkdir(parents=True, exist_ok=True)
    examples = [
        torch.from_numpy(np.hstack([_example(each, speed) for speed in SPEEDS for each in recordings]))
        for recordings in speakers
    ]
    seconds = sum(each.shape[1] for each in examples) * HOP / LOW_RATE / len(SPEEDS)
    log.info("Learning from %d seconds of %d speakers", seconds, len(examples))
    model = BandModule()
    # Microphones differ by 10 dB and more up there. What each adds is learned apart, and then thrown away.
    microphones = nn.Parameter(torch.zeros(len(examples), HIGH_BANDS))
    parameters = dict(model.named_parameters()) | {"microphones": microphones}

    def backward(step: int) -> float:
        rng = np.random.default_rng(step)
        torch.manual_seed(step)
        # The other speakers count alike, however much they said.
        drawn = rng.integers(len(examples), size=BATCH) * (np.arange(BATCH) >= FROM_FIRST)
        chosen = [examples[index] for index in drawn]
        crops = torch.stack(
            [each.narrow(1, int(rng.integers(each.shape[1] - CROP_FRAMES)), CROP_FRAMES) for each in chosen]
        )
        top, levels, known = torch.split(crops[:, INPUTS:, PAST_FRAMES:], [1, HIGH_BANDS, HIGH_BANDS], dim=1)
        colours = nn.functional.embedding(torch.from_numpy(drawn), microphones, padding_idx=0)
        predicted = top + model(_coloured(crops[:, :INPUTS])) + colours[..., None]
        loss = (nn.functional.huber_loss(_floored(predicted), _floored(levels), "none") * known).mean()
        torch.autograd.backward(loss)
        return float(loss.item())

    def export() -> None:
        tensors = {name: value.detach().numpy() for name, value in model.named_parameters()}
        TrainedWeights("band", tensors, {"layout": high_band.LAYOUT}).save(out)

    optimizer = torch.optim.AdamW(parameters.values(), 3e-3, weight_decay=0.05)
    train_resumably(parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)

"""The worker's recipe: a low-rank adapter that teaches ModernBERT to denoise any skeleton's slots."""

import contextlib
import random
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.examples import Draw, Unusable
from halfbeat.lab.training.variations import varied
from halfbeat.lab.training.worker_model import AdaptedModernBert
from halfbeat.lab.training.worker_rows import CanvasRow, make_row, packed
from halfbeat.models.worker.canvas import Vocabulary
from halfbeat.models.worker.guesses import ITEM_MARGIN
from halfbeat.models.worker.modernbert import ADAPTER_LAYOUT, EXITS, load_adapter
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import processor_flags, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MODERNBERT

RATES: dict[str | tuple[str, ...], float] = {"down": 4e-4, "up": 8e-4, ("weight", "bias"): 1e-3}
TOKEN_WEIGHT = 0.5
EARLY_EXIT_WEIGHT = 0.3
# Of the rates above, for a step of one sequence, so that what the adapter already knows is kept.
# It grows with the root of the sequences, as a step's noise falls.
CONTINUING_RATE = 0.125
NOISY_SHARE = 0.5  # The last part of a run on a GPU, in which activations are as coarse as at inference.
STEPS_WORTH_COMPILING = 1000  # Compiling takes about a minute.

Batch = Mapping[str, Tensor]


class Batches(Dataset[Batch]):
    """Each step's batch follows from the seed alone, so a resumed run sees what a whole one would."""

    def __init__(self, draw: Draw, vocabulary: Vocabulary, sequences: int, seed: int) -> None:
        self._draw, self._vocabulary, self._sequences, self._seed = draw, vocabulary, sequences, seed

    def __getitem__(self, step: int) -> Batch:
        batch = packed(self._rows(random.Random(f"{self._seed}/{step}")), self._sequences)
        return {name: torch.from_numpy(array) for name, array in batch.items()}

    def _rows(self, rng: random.Random) -> Iterator[CanvasRow]:
        while True:
            with contextlib.suppress(Unusable):
                yield make_row(self._vocabulary, varied(self._draw(rng), rng), rng)


def pointing_loss(scores: Tensor, batch: Batch) -> Tensor:
    """A single value is one choice among the targets. A list's items are a yes or no at each target."""
    targets, ends = batch["targets"][:, :, None], batch["ends"]
    single = scores.masked_fill(~targets, -1e4).logsumexp(-1) - scores.masked_fill(~ends, -1e4).logsumexp(-1)
    nothing = scores.take_along_dim(batch["nothing"][:, :, None, None], -1)
    each = functional.binary_cross_entropy_with_logits(
        scores - nothing - ITEM_MARGIN, ends.float(), reduction="none"
    )
    repeated = (each * targets).sum(-1) / ends.sum(-1).clamp(min=1).sqrt()
    losses = torch.where(batch["repeated"][..., None], repeated, single).mean(-1)
    return (losses * batch["gap_weights"]).sum()


def summed_loss(model: AdaptedModernBert, batch: Batch, noise: Tensor | None) -> Tensor:
    states = model.states(batch, noise)
    masked = batch["token_weights"] > 0
    logits = model.logits(states[EXITS[-1]][masked]).float()
    each = functional.cross_entropy(logits, batch["wanted"][masked], reduction="none")
    loss = TOKEN_WEIGHT * (each * batch["token_weights"][masked]).sum()
    for exit_, hidden in states.items():
        weight = 1 if exit_ == EXITS[-1] else EARLY_EXIT_WEIGHT
        loss = loss + weight * pointing_loss(model.pointers(hidden, batch["gaps"], exit_), batch)
    return loss


def train_worker(
    draw: Draw,
    out: Path,
    steps: int,
    sequences: int,
    start: Path | None = None,
    base: str = MODERNBERT,
    seed: int = 0,
) -> None:
    """`start` is an adapter to go on from."""
    torch.manual_seed(seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    on_gpu = torch.cuda.is_available()
    device = "cuda" if on_gpu else "cpu"
    in_bf16 = on_gpu or "avx512_bf16" in processor_flags()
    model = AdaptedModernBert(base, device, torch.bfloat16 if in_bf16 else torch.float32)
    if start:
        known = load_adapter(start).tensors
        for name, parameter in model.parameters.items():
            parameter.data.copy_(torch.tensor(known[name]))
    if compiled := on_gpu and steps >= STEPS_WORTH_COMPILING:
        model.block = torch.compile(model.block, dynamic=False)
    if on_gpu:
        torch.set_float32_matmul_precision("high")
    else:
        torch.set_num_threads(thread_count())
    batches = Batches(draw, Vocabulary(hub.model_file(base, "tokenizer.json")), sequences, seed)
    coming: Iterator[Batch] | None = None

    def backward(step: int) -> float:
        nonlocal coming
        workers = thread_count() if on_gpu else 0
        coming = coming or iter(DataLoader(batches, None, sampler=range(step, steps), num_workers=workers))
        batch = {name: tensor.to(device) for name, tensor in next(coming).items()}
        noisy = on_gpu and step >= steps * (1 - NOISY_SHARE)
        # A compiled block is given noise of size 0, or it would be compiled twice.
        noise = torch.tensor(float(noisy), device=device) if noisy or compiled else None
        total, at_once = 0.0, sequences if on_gpu else 1
        for first in range(0, sequences, at_once):
            part = {name: tensor[first : first + at_once] for name, tensor in batch.items()}
            with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
                loss = summed_loss(model, part, noise)
            loss = loss / batch["gap_weights"].sum()
            loss.backward()  # type: ignore[no-untyped-call]
            total += loss.item()
        return total

    def export() -> None:
        tensors = {name: value.detach().cpu().numpy() for name, value in model.parameters.items()}
        TrainedWeights("worker", tensors, {"base": base, "layout": ADAPTER_LAYOUT}).save(out)

    groups = [
        {
            "params": [value for name, value in model.parameters.items() if name.endswith(end)],
            "lr": rate * (min(CONTINUING_RATE * sequences**0.5, 1) if start else 1),
        }
        for end, rate in RATES.items()
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    train_resumably(model.parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)

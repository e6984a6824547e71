"""What the recipes for answers and for turns share. Each trains a second adapter over the worker's own."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol, TypeVar

import torch
from torch import Tensor

from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.int8 import is_worth_compiling
from halfbeat.lab.training.worker_model import AdaptedModernBert
from halfbeat.models.worker.answer_skeleton import CHOICE
from halfbeat.models.worker.backend import SHIPPED_ADAPTER
from halfbeat.models.worker.canvas import Vocabulary
from halfbeat.models.worker.modernbert import EXITS, Stacked, load_adapter
from halfbeat.models.worker.turn_skeleton import WRONG
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import processor_flags, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MODERNBERT

RANK, FIRST_LAYER = 14, 7  # The layers below need no backward pass.
PASSES, STEPS_SORTED_TOGETHER, PADDED_TO = 3, 8, 8  # Passes are in a step.
RATES = {".down": 4e-4, ".up": 8e-4, "copy": 4e-4, "classes": 4e-3}  # By a part of the name.
LAYOUTS = {"answers": 1, "turns": 2}  # The second has a head for classes.


class LabelledRow(Protocol):
    @property
    def tokens(self) -> list[int]: ...

    @property
    def masks(self) -> list[int]: ...


Row = TypeVar("Row", bound=LabelledRow)


class StackedTraining:
    """`start` is an adapter of that `kind` to go on from."""

    def __init__(self, kind: Stacked, start: Path | None, exact: bool = False) -> None:
        torch.manual_seed(0)
        torch.set_num_threads(thread_count())
        self.kind, self.device = kind, "cuda" if torch.cuda.is_available() else "cpu"
        self._in_bf16 = not exact and (self.device == "cuda" or "avx512_bf16" in processor_flags())
        self.vocabulary = Vocabulary(hub.model_file(MODERNBERT, "tokenizer.json"))
        self.model = AdaptedModernBert(
            MODERNBERT, self.device, torch.bfloat16 if self._in_bf16 else torch.float32
        )
        classes = (WRONG + 1) * (kind == "turns")
        self.model.stack_on(load_adapter(SHIPPED_ADAPTER).tensors, RANK, FIRST_LAYER, CHOICE + 1, classes)
        self._steps = 0
        if start:
            weights = TrainedWeights.load(start, kind)
            self._steps = weights.details.get("steps", 0)
            for name in weights.tensors.keys() & self.model.parameters.keys():
                self.model.parameters[name].data.copy_(torch.tensor(weights.tensors[name]))

    def run(
        self,
        row_at: Callable[[int, random.Random], Row],
        loss: Callable[[Row, Tensor], Tensor],
        together: int,
        steps: int,
        out: Path,
    ) -> None:
        """`row_at` gives the example for each count, and `loss` scores it by its states."""
        if self.device == "cpu" and is_worth_compiling(steps):
            self.model.compile_in_8_bits()
        # A run that goes on from another meets what that one did not.
        done, self._steps = self._steps, self._steps + steps

        @lru_cache(maxsize=1)
        def groups(number: int) -> list[list[Row]]:
            rng, count = random.Random(number), together * PASSES * STEPS_SORTED_TOGETHER
            return grouped([row_at(number * count + at, rng) for at in range(count)], together, rng)

        def backward(step: int) -> float:
            number, at = divmod(done + step, STEPS_SORTED_TOGETHER)
            total = 0.0
            for group in groups(number)[at::STEPS_SORTED_TOGETHER]:
                losses = torch.stack([*map(loss, group, self.states(group))])
                torch.autograd.backward(share := losses.mean() / PASSES)
                total += share.item()
            return total

        parameters = self.model.parameters
        rates = [
            {"params": [value for name, value in parameters.items() if part in name], "lr": rate}
            for part, rate in RATES.items()
        ]
        optimizer = torch.optim.AdamW(rates, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
        out.parent.mkdir(parents=True, exist_ok=True)
        checkpoint = out.with_suffix(".checkpoint")
        train_resumably(parameters, [optimizer], backward, steps, checkpoint, lambda: self.save(out))

    def save(self, out: Path) -> None:
        tensors = {name: value.detach().cpu().numpy() for name, value in self.model.parameters.items()}
        details = {"base": MODERNBERT, "layout": LAYOUTS[self.kind], "steps": self._steps}
        TrainedWeights(self.kind, tensors, details).save(out)

    def states(self, group: Sequence[LabelledRow]) -> Iterator[Tensor]:
        """For each canvas, those of the last layer."""
        length = -(-max(len(each.tokens) for each in group) // PADDED_TO) * PADDED_TO
        padded = [each.tokens + [-1] * (length - len(each.tokens)) for each in group]
        tokens = torch.tensor(padded, device=self.device)
        positions = torch.arange(length, device=self.device).expand_as(tokens)
        batch = {"tokens": tokens, "positions": positions, "rows": tokens < 0, "parts": tokens * 0}
        with torch.autocast(self.device, torch.bfloat16, enabled=self._in_bf16):
            return iter(self.model.states(batch, None)[EXITS[-1]].unbind())

    def pointers(self, row: LabelledRow, states: Tensor) -> Tensor:
        """Each gap's scores for places, as (gaps, rows, places)."""
        return self.model.pointers(states[None], torch.tensor([row.masks], device=self.device), EXITS[-1])[0]


def grouped(rows: Sequence[Row], size: int, rng: random.Random) -> list[list[Row]]:
    """Canvases of like length go together, so that little is padding."""
    ordered = sorted(rows, key=lambda each: len(each.tokens))
    groups = [ordered[at : at + size] for at in range(0, len(rows), size)]
    return rng.sample(groups, len(groups))

"""The answer adapter's recipe: a second low-rank adapter, over the worker's own."""

import random
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from halfbeat.lab.training.answers.canvases import LabelledCanvas, labelled_canvas
from halfbeat.lab.training.answers.examples import SearchedQuestion
from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.worker_model import AdaptedModernBert
from halfbeat.models.worker import answer_skeleton as gaps
from halfbeat.models.worker.backend import SHIPPED_ADAPTER
from halfbeat.models.worker.canvas import Vocabulary
from halfbeat.models.worker.modernbert import ANSWER_LAYOUT, EXITS, load_adapter
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import processor_flags, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MODERNBERT

RANK, FIRST_LAYER = 14, 7  # The layers below need no backward pass.
QUESTIONS, TOGETHER = 12, 4  # In a step, and in a pass.
STEPS_SORTED_TOGETHER, PADDED_TO, STEPS_WORTH_COMPILING = 16, 8, 100
RATES: dict[str | tuple[str, ...], float] = {"down": 4e-4, "up": 8e-4, ("weight", "bias"): 4e-4}
SAID_WEIGHT, FORM_WEIGHT = 0.4, 1.2
TIMES_A_COMPUTED = 4  # There are few of them.


def answer_model(device: str, precision: torch.dtype, start: Path | None) -> AdaptedModernBert:
    model = AdaptedModernBert(MODERNBERT, device, precision)
    model.stack_on(load_adapter(SHIPPED_ADAPTER).tensors, RANK, FIRST_LAYER, gaps.CHOICE + 1)
    for name, tensor in (TrainedWeights.load(start, "answers").tensors if start else {}).items():
        model.parameters[name].data.copy_(torch.tensor(tensor))
    return model


def train_answers(
    questions: Sequence[SearchedQuestion], out: Path, steps: int, start: Path | None = None
) -> None:
    """`start` is an answer adapter to go on from."""
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    device = "cuda" if torch.cuda.is_available() else "cpu"
    in_bf16 = device == "cuda" or "avx512_bf16" in processor_flags()
    model = answer_model(device, torch.bfloat16 if in_bf16 else torch.float32, start)
    is_fast_in_8_bits = device == "cpu" and "avx2" in processor_flags()
    if is_fast_in_8_bits and steps >= STEPS_WORTH_COMPILING and shutil.which("g++"):
        model.compile_in_8_bits()
    vocabulary = Vocabulary(hub.model_file(MODERNBERT, "tokenizer.json"))
    questions = [*questions, *[each for each in questions if each.case.computed] * (TIMES_A_COMPUTED - 1)]

    @lru_cache(maxsize=1)
    def batches(number: int) -> list[list[list[LabelledCanvas]]]:
        """Those of several steps. Canvases of like length go together, so that little is padding."""
        rng, count = random.Random(number), QUESTIONS * STEPS_SORTED_TOGETHER
        epoch, first = divmod(number * count, len(questions))
        order = random.Random(epoch).sample(questions, len(questions))
        drawn = [labelled_canvas(vocabulary, order[(first + at) % len(order)], rng) for at in range(count)]
        drawn.sort(key=lambda each: len(each.canvas.tokens))
        groups = [drawn[at : at + TOGETHER] for at in range(0, count, TOGETHER)]
        rng.shuffle(groups)
        return [groups[at::STEPS_SORTED_TOGETHER] for at in range(STEPS_SORTED_TOGETHER)]

    def backward(step: int) -> float:
        total = 0.0
        for group in batches(step // STEPS_SORTED_TOGETHER)[step % STEPS_SORTED_TOGETHER]:
            with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
                pointers = list(pointers_of(model, group, device))
            loss = torch.stack(list(map(_loss, group, pointers))).sum() / QUESTIONS
            torch.autograd.backward(loss)
            total += loss.item()
        return total

    def export() -> None:
        tensors = {name: value.detach().cpu().numpy() for name, value in model.parameters.items()}
        TrainedWeights("answers", tensors, {"base": MODERNBERT, "layout": ANSWER_LAYOUT}).save(out)

    groups = [
        {"params": [value for name, value in model.parameters.items() if name.endswith(end)], "lr": rate}
        for end, rate in RATES.items()
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    train_resumably(model.parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)


def pointers_of(model: AdaptedModernBert, group: Sequence[LabelledCanvas], device: str) -> Iterator[Tensor]:
    """For each canvas, its gaps' scores: (gaps, rows, places)."""
    canvases = [each.canvas for each in group]
    length = -(-max(len(each.tokens) for each in canvases) // PADDED_TO) * PADDED_TO
    tokens = torch.tensor(
        [each.tokens + [-1] * (length - len(each.tokens)) for each in canvases], device=device
    )
    positions = torch.arange(length, device=device).expand_as(tokens)
    batch = {"tokens": tokens, "positions": positions, "rows": tokens < 0, "parts": torch.zeros_like(tokens)}
    for canvas, states in zip(canvases, model.states(batch, None)[EXITS[-1]], strict=True):
        yield model.pointers(states[None], torch.tensor([canvas.masks], device=device), EXITS[-1])[0]


def _loss(labelled: LabelledCanvas, pointers: Tensor) -> Tensor:
    def missed(scores: Tensor, among: Sequence[int], right: Sequence[int]) -> Tensor:
        return scores[list(among)].logsumexp(0) - scores[list(right)].logsumexp(0)

    canvas = labelled.canvas
    losses = [
        missed(pointers[gap, row], among, right) / 2
        for gap, (among, ends) in labelled.spans.items()
        for row, right in enumerate(ends)
    ]
    if labelled.forms:
        scores = pointers[gaps.FORM, gaps.CHOICE, canvas.forms.start : canvas.forms.stop]
        losses.append(FORM_WEIGHT * missed(scores, range(len(scores)), labelled.forms))
    if labelled.said:
        scores = torch.stack([pointers[gaps.PARTS, gaps.CHOICE, list(part)].mean() for part in canvas.parts])
        each = binary_cross_entropy_with_logits(scores, scores.new_tensor(labelled.said), reduction="sum")
        losses.append(SAID_WEIGHT * each / sum(labelled.said) ** 0.5)
    return torch.stack(losses).sum()

"""The answer adapter's recipe: a second low-rank adapter over the worker's own, for answers and turns."""

import random
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from halfbeat.lab.training.answers.canvases import LabelledCanvas, labelled_canvas
from halfbeat.lab.training.answers.examples import SearchedQuestion
from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.turns.canvases import TurnRow
from halfbeat.lab.training.turns.draws import turn_order, turn_sets
from halfbeat.lab.training.turns.examples import LabelledTurn
from halfbeat.lab.training.turns.kinds_head import head_change, kind_labels
from halfbeat.lab.training.worker_model import AdaptedModernBert
from halfbeat.models.worker import answer_skeleton as gaps
from halfbeat.models.worker.backend import SHIPPED_ADAPTER
from halfbeat.models.worker.canvas import Vocabulary
from halfbeat.models.worker.modernbert import ANSWER_LAYOUT, EXITS, load_adapter
from halfbeat.models.worker.turn_skeleton import WRONG
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import processor_flags, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MODERNBERT

RANK, FIRST_LAYER = 14, 7  # The layers below need no backward pass.
QUESTIONS, TURNS, TURNS_TOGETHER = 4, 18, 6  # In a step, and in a pass.
ANSWER_WEIGHT, TURN_WEIGHT = 1 / 10, 1 / 24
STEPS_SORTED_TOGETHER, PADDED_TO, STEPS_WORTH_COMPILING = 16, 8, 100
RATES = {".down": 4e-4, ".up": 8e-4, "copy": 4e-4, "classes": 4e-3}  # By a part of the name.
SAID_WEIGHT, FORM_WEIGHT = 0.4, 1.2
TIMES_A_COMPUTED = 4  # There are few of them.
FOR_THE_HEAD = {"calls": 1_500, "confirmations": 2_000, "circa": 3_500, "small_talk": 600, "questions": 400}
Row = TypeVar("Row", LabelledCanvas, TurnRow)


def answer_model(device: str, precision: torch.dtype, start: Path | None) -> AdaptedModernBert:
    model = AdaptedModernBert(MODERNBERT, device, precision)
    model.stack_on(load_adapter(SHIPPED_ADAPTER).tensors, RANK, FIRST_LAYER, gaps.CHOICE + 1, WRONG + 1)
    for name, tensor in (TrainedWeights.load(start, "answers").tensors if start else {}).items():
        model.parameters[name].data.copy_(torch.tensor(tensor))
    return model


def train_answers(
    questions: Sequence[SearchedQuestion],
    out: Path,
    steps: int,
    start: Path | None = None,
    data: Path | None = None,
) -> None:
    """`start` is an answer adapter to go on from. `data` may have public sets of turns."""
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    device = "cuda" if torch.cuda.is_available() else "cpu"
    in_bf16 = device == "cuda" or "avx512_bf16" in processor_flags()
    model = answer_model(device, torch.bfloat16 if in_bf16 else torch.float32, start)
    is_fast_in_8_bits = device == "cpu" and "avx2" in processor_flags()
    if is_fast_in_8_bits and steps >= STEPS_WORTH_COMPILING and shutil.which("g++"):
        model.compile_in_8_bits()
    vocabulary = Vocabulary(hub.model_file(MODERNBERT, "tokenizer.json"))
    turn_at = turn_order(sets := turn_sets([each.case for each in questions], data))
    questions = [*questions, *[each for each in questions if each.case.computed] * (TIMES_A_COMPUTED - 1)]
    # A run that goes on from another meets what that one did not.
    done = TrainedWeights.load(start, "answers").details.get("steps", 0) if start else 0

    @lru_cache(maxsize=1)
    def batches(number: int) -> tuple[list[list[LabelledCanvas]], list[list[TurnRow]]]:
        """Those of several steps."""
        rng, count = random.Random(number), QUESTIONS * STEPS_SORTED_TOGETHER
        epoch, first = divmod(number * count, len(questions))
        order = random.Random(epoch).sample(questions, len(questions))
        asked = [labelled_canvas(vocabulary, order[(first + at) % len(order)], rng) for at in range(count)]
        count = TURNS * STEPS_SORTED_TOGETHER
        turns = [TurnRow.of(vocabulary, turn_at(number * count + at), rng) for at in range(count)]
        return _grouped(asked, QUESTIONS, rng), _grouped(turns, TURNS_TOGETHER, rng)

    def backward(step: int) -> float:
        number, at = divmod(done + step, STEPS_SORTED_TOGETHER)
        total, (asked, turns) = 0.0, batches(number)
        groups: list[Sequence[LabelledCanvas | TurnRow]] = [asked[at], *turns[at::STEPS_SORTED_TOGETHER]]
        for group in groups:
            with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
                scores = list(scores_of(model, group, device))
            losses = [
                TURN_WEIGHT * row.loss(*own)
                if isinstance(row, TurnRow)
                else ANSWER_WEIGHT * _loss(row, own[0])
                for row, own in zip(group, scores, strict=True)
            ]
            torch.autograd.backward(loss := torch.stack(losses).sum())
            total += loss.item()
        return total

    def export() -> None:
        tensors = {name: value.detach().cpu().numpy() for name, value in model.parameters.items()}
        details = {"base": MODERNBERT, "layout": ANSWER_LAYOUT, "steps": done + steps}
        TrainedWeights("answers", tensors, details).save(out)

    groups = [
        {"params": [value for name, value in model.parameters.items() if part in name], "lr": rate}
        for part, rate in RATES.items()
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    train_resumably(model.parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)
    turns = [turn for name, most in FOR_THE_HEAD.items() for turn in sets.get(name, [])[:most] if turn.kinds]
    with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
        states = kind_states(model, vocabulary, turns, device)
    changes = head_change(states.cpu(), model.classes(states)[:, :WRONG].detach().cpu(), kind_labels(turns))
    for name, change in zip(("classes.weight", "classes.bias"), changes, strict=True):
        model.parameters[name].data[:WRONG] += change.to(device)
    export()


@torch.no_grad()
def kind_states(
    model: AdaptedModernBert, vocabulary: Vocabulary, turns: Sequence[LabelledTurn], device: str
) -> Tensor:
    """At each turn's slot for its kinds."""
    rng = random.Random(0)
    rows = [TurnRow.of(vocabulary, turn, rng) for turn in turns]
    found = {
        id(row): states[row.masks[0]].float()
        for group in _grouped([*rows], TURNS, rng)
        for row, states in zip(group, _states(model, group, device), strict=True)
    }
    return torch.stack([found[id(row)] for row in rows])


def _grouped(rows: list[Row], size: int, rng: random.Random) -> list[list[Row]]:
    """Canvases of like length go together, so that little is padding."""
    rows.sort(key=lambda each: len(each.tokens))
    groups = [rows[at : at + size] for at in range(0, len(rows), size)]
    return rng.sample(groups, len(groups))


def _states(model: AdaptedModernBert, group: Sequence[LabelledCanvas | TurnRow], device: str) -> Tensor:
    length = -(-max(len(each.tokens) for each in group) // PADDED_TO) * PADDED_TO
    tokens = torch.tensor([each.tokens + [-1] * (length - len(each.tokens)) for each in group], device=device)
    positions = torch.arange(length, device=device).expand_as(tokens)
    batch = {"tokens": tokens, "positions": positions, "rows": tokens < 0, "parts": torch.zeros_like(tokens)}
    return model.states(batch, None)[EXITS[-1]]


def scores_of(
    model: AdaptedModernBert, group: Sequence[LabelledCanvas | TurnRow], device: str
) -> Iterator[tuple[Tensor, Tensor]]:
    """For each canvas, its gaps' scores for places, as (gaps, rows, places), and for classes."""
    for row, states in zip(group, _states(model, group, device), strict=True):
        masks = torch.tensor(row.masks, device=device)
        yield model.pointers(states[None], masks[None], EXITS[-1])[0], model.classes(states[masks])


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

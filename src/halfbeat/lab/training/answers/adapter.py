"""The answer adapter's recipe."""

import random
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from halfbeat.lab.training.answers.canvases import LabelledCanvas, labelled_canvas
from halfbeat.lab.training.answers.examples import SearchedQuestion
from halfbeat.lab.training.stacked_adapter import StackedTraining
from halfbeat.models.worker import answer_skeleton as gaps

TOGETHER = 4  # In a pass.
SAID_WEIGHT, FORM_WEIGHT = 0.4, 1.2
TIMES_A_COMPUTED = 2  # There are few of them.


def train_answers(
    questions: Sequence[SearchedQuestion], out: Path, steps: int, start: Path | None = None
) -> None:
    """`start` is an answer adapter to go on from."""
    training = StackedTraining("answers", start)
    questions = [*questions, *[each for each in questions if each.case.computed] * (TIMES_A_COMPUTED - 1)]

    @lru_cache(maxsize=1)
    def order(epoch: int) -> list[SearchedQuestion]:
        return random.Random(epoch).sample(questions, len(questions))

    def row_at(count: int, rng: random.Random) -> LabelledCanvas:
        epoch, at = divmod(count, len(questions))
        return labelled_canvas(training.vocabulary, order(epoch)[at], rng)

    training.run(row_at, lambda row, states: _loss(row, training.pointers(row, states)), TOGETHER, steps, out)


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

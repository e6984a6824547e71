"""Fits the head for kinds of turn to convergence, on states that no longer change."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from halfbeat.lab.training.turns.examples import LabelledTurn
from halfbeat.models.worker.turn_skeleton import KINDS

DECAY, ITERATIONS = 60.0, 200  # The decay is toward the head as it was, and was set on held-out turns.


def kind_labels(turns: list[LabelledTurn]) -> Tensor:
    """Not a number where a turn's set does not say."""
    return torch.tensor([[float(turn.kinds.get(kind, torch.nan)) for kind in KINDS] for turn in turns])


def head_change(
    states: Tensor, logits: Tensor, labels: Tensor, decay: float = DECAY
) -> tuple[Tensor, Tensor]:
    """What to add to the weight and to the bias of the head that gave `logits`."""
    mean, spread, known = states.mean(0), states.std(0), ~labels.isnan()
    inputs = (states - mean) / spread
    weight = torch.zeros(len(KINDS), states.shape[1], requires_grad=True)
    bias = torch.zeros(len(KINDS), requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        scores = (logits + inputs @ weight.T + bias)[known]
        total = binary_cross_entropy_with_logits(scores, labels[known], reduction="sum")
        torch.autograd.backward(total := total + decay * (weight.square().sum() + bias.square().sum()))
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    change = weight.detach() / spread
    return change, bias.detach() - change @ mean

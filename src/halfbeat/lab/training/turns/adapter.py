"""The turn adapter's recipe."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from halfbeat.lab.questions.sets import businesses
from halfbeat.lab.training.stacked_adapter import StackedTraining, grouped
from halfbeat.lab.training.turns.canvases import TurnRow
from halfbeat.lab.training.turns.draws import turn_order, turn_sets
from halfbeat.lab.training.turns.examples import LabelledTurn
from halfbeat.lab.training.turns.kinds_head import head_change, kind_labels
from halfbeat.models.worker.turn_skeleton import WRONG

TOGETHER = 6  # In a pass.
FOR_THE_HEAD = {"calls": 1_500, "confirmations": 2_000, "circa": 3_500, "small_talk": 600, "questions": 400}


def train_turns(out: Path, steps: int, start: Path | None = None, data: Path | None = None) -> None:
    """`start` is a turn adapter to go on from. `data` may have public sets of turns."""
    training = StackedTraining("turns", start)
    sets = turn_sets([case for each in businesses("train", data) for case in each.cases], data)
    turn_at, model = turn_order(sets), training.model
    training.run(
        lambda count, rng: TurnRow.of(training.vocabulary, turn_at(count), rng),
        lambda row, states: row.loss(training.pointers(row, states), model.classes(states[row.masks])),
        TOGETHER,
        steps,
        out,
    )
    turns = [turn for name, most in FOR_THE_HEAD.items() for turn in sets.get(name, [])[:most] if turn.kinds]
    states = _kind_states(training, turns)
    changes = head_change(states.cpu(), model.classes(states)[:, :WRONG].detach().cpu(), kind_labels(turns))
    for name, change in zip(("classes.weight", "classes.bias"), changes, strict=True):
        model.parameters[name].data[:WRONG] += change.to(training.device)
    training.save(out)


@torch.no_grad()
def _kind_states(training: StackedTraining, turns: Sequence[LabelledTurn]) -> Tensor:
    """At each turn's slot for its kinds."""
    rng = random.Random(0)
    rows = [TurnRow.of(training.vocabulary, turn, rng) for turn in turns]
    found = {
        id(row): states[row.masks[0]].float()
        for group in grouped(rows, TOGETHER, rng)
        for row, states in zip(group, training.states(group), strict=True)
    }
    return torch.stack([found[id(row)] for row in rows])

"""A turn drawn as the worker will meet it, and how far the worker's scores are from its labels."""

import random
from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from halfbeat.lab.training.turns.examples import LabelledTurn
from halfbeat.lab.training.variations import varied
from halfbeat.lab.training.worker_rows import leaves, stretches_of
from halfbeat.models.worker.canvas import Vocabulary
from halfbeat.models.worker.guesses import ITEM_MARGIN
from halfbeat.models.worker.turn_skeleton import KINDS, WRONG, TurnCanvas

Stretches = list[tuple[int, int]]  # The first and last of a gap's targets, for each right value.


@dataclass(frozen=True)
class TurnRow:
    turn: LabelledTurn
    canvas: TurnCanvas
    tokens: list[int]
    masks: list[int]  # Each gap's first.
    targets: list[list[int]]
    right: list[Stretches]

    @classmethod
    def of(cls, vocabulary: Vocabulary, turn: LabelledTurn, rng: random.Random) -> "TurnRow":
        example = varied(turn.example, rng)
        tools = turn.tools and rng.sample(turn.tools, len(turn.tools))
        if tools and rng.random() < 0.4:  # Shorter, and so faster to learn from.
            tools = [each for each in tools if each.name in turn.requested or rng.random() < 0.6] or tools
        canvas = TurnCanvas(vocabulary, example.source, example.slots, example.instructions, tools)
        values = defaultdict(list)
        for slot in example.slots:
            for address, value in leaves(slot, example.values.get(slot.name), (slot.name,)):
                values[address].append(value)
        names = [tool.name for tool in canvas.tools]
        requested = [[(names.index(name) + 1,) * 2] for name in turn.requested]
        right = [[], *requested, [], []][: len(canvas.own)]
        right += [stretches_of(canvas, gap, values[gap.field.address]) for gap in canvas.gaps[len(right) :]]
        tail, places = canvas.tail()
        return cls(
            turn,
            canvas,
            [*canvas.head, *tail],
            [len(canvas.head) + place.start for place in places],
            [*map(canvas.targets, canvas.gaps, places)],
            right,
        )

    def loss(self, pointers: Tensor, classes: Tensor) -> Tensor:
        losses = []
        for at, gap in enumerate(self.canvas.gaps):
            if gap in self.canvas.own[:1]:
                known = [KINDS.index(kind) for kind in self.turn.kinds]
                losses.append(_each(classes[at, known], [*self.turn.kinds.values()]))
                continue
            scores, right = pointers[at, :2, self.targets[at]], self.right[at]
            for row, side in enumerate(scores):
                places = [each[row] for each in right]
                if gap.field.repeated:
                    wanted = [place in places for place in range(1, len(side))]
                    losses.append(_each(side[1:] - side[0] - ITEM_MARGIN, wanted) / 2 / (len(right) or 1))
                else:
                    losses.append((side.logsumexp(0) - side[places or [0]].logsumexp(0)) / 2)
            if self.turn.kinds and gap not in self.canvas.own:
                losses.append(_each(classes[at, WRONG:], [gap.field.address[0] in self.turn.wrong]))
        return torch.stack(losses).sum()


def _each(logits: Tensor, wanted: list[bool]) -> Tensor:
    return binary_cross_entropy_with_logits(logits, logits.new_tensor(wanted), reduction="sum")

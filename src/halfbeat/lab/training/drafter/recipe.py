"""The drafter's recipe: from the planner's states at one token, learn what it will write next."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.drafter.model import AdaptedTop
from halfbeat.lab.training.drafter.replies import Lesson
from halfbeat.lab.training.muon import Muon
from halfbeat.models.planner.drafter import BLOCK, LAYOUT, signature
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import thread_count
from halfbeat.runtime.weights_file import TrainedWeights

VOCABULARY = 6_144  # Scoring every token would cost more than the layers. Rare ones are drafted by copying.
REPLIES, ANCHORS = 32, 12  # In a step.
TEMPERATURE = 0.6  # Drafts are for greedy decoding, but the runners-up teach too.
STATE_WEIGHT = 1.0
MATRIX_RATE, OTHER_RATE = 0.02, 3e-3
_MATRICES = ("gather", "widen", "narrow", "scatter")


def first_anchor(lesson: Lesson) -> int:
    """The row of states after which the reply begins."""
    return int(lesson["prompt"]) - len(lesson["tokens"]) + len(lesson["states"])


def batch_of(lessons: Sequence[Lesson], anchors: Sequence[Tensor]) -> dict[str, Tensor]:
    """An anchor is a row of a lesson's states. The token after it opens the block."""
    rows: list[dict[str, Tensor]] = []
    for lesson, at in zip(lessons, anchors, strict=True):
        states, ahead = lesson["states"], at[:, None] + 1 + torch.arange(BLOCK)
        positions = at + len(lesson["tokens"]) - len(states)
        rows.append(
            {
                "states": states[at].float(),
                "tokens": lesson["tokens"][positions],
                "positions": positions,
                "wanted": states[ahead.clamp(max=len(states) - 1), -states.shape[1] // 4 :].float(),
                "inside": ahead < len(states),
            }
        )
    past = pad_sequence([lesson["parts"].permute(2, 0, 1, 3) for lesson in lessons]).permute(2, 1, 3, 0, 4)
    return {name: torch.stack([row[name] for row in rows]) for name in rows[0]} | {"past": past.float()}


def loss_of(model: AdaptedTop, batch: dict[str, Tensor]) -> Tensor:
    hidden = model(batch)
    ours = model.logits(hidden).log_softmax(-1)
    with torch.no_grad():
        theirs = (model.logits(batch["wanted"]) / TEMPERATURE).softmax(-1)
        # A place counts only if those before it are right.
        right = ours.gather(-1, theirs.argmax(-1, keepdim=True))[..., :-1, 0].exp()
        weights = functional.pad((0.25 + 0.75 * right).cumprod(-1), (1, 0), value=1) * batch["inside"]
    distance = (model.standardised(hidden) - model.standardised(batch["wanted"])).square().mean(-1)
    return ((STATE_WEIGHT * distance - (theirs * ours).sum(-1)) * weights).sum() / (REPLIES * ANCHORS)


def common_phrases(lessons: Sequence[Lesson]) -> list[list[float]]:
    """Rows of one or two tokens, a token that often follows them, and how often."""
    following: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for lesson in lessons:
        tokens = lesson["tokens"].tolist()
        for at, length in itertools.product(range(int(lesson["prompt"]), len(tokens)), (1, 2)):
            following[tuple(tokens[at - length : at])][tokens[at]] += 1
    return [
        [*before, token, round(share, 2)]
        for before, counts in following.items()
        for token, count in counts.most_common(3)
        if count > 1 and (share := count / (counts.total() + 1)) > 0.05
    ]


def train_drafter(base: str, lessons: Sequence[Lesson], out: Path, steps: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    files = hub.model_file(base, "config.json"), hub.model_file(base, "model.safetensors")
    replies = torch.cat([lesson["tokens"][int(lesson["prompt"]) :] for lesson in lessons])
    # Among equals the lower numbers win: a tokenizer learns its commonest pieces first.
    counts = replies.bincount(minlength=VOCABULARY)
    vocabulary = counts.argsort(descending=True, stable=True)[:VOCABULARY]
    sample = torch.cat([lesson["states"][first_anchor(lesson) :] for lesson in lessons[:200]]).float()
    model, phrases = AdaptedTop(*files, vocabulary, sample), common_phrases(lessons)
    spans = [range(first_anchor(lesson), len(lesson["states"]) - 1) for lesson in lessons]

    def turns(epoch: int) -> list[tuple[int, list[int]]]:
        """Every anchor once, in groups of one reply's."""
        rng, groups = random.Random(epoch), []
        for index, span in enumerate(spans):
            order = rng.sample(span, len(span))
            groups += [
                (index, (order[at:] + order * ANCHORS)[:ANCHORS]) for at in range(0, len(span), ANCHORS)
            ]
        return rng.sample(groups, len(groups))

    order = turns(0)
    for epoch in range(1, steps * REPLIES // len(order) + 1):
        order += turns(epoch)

    def backward(step: int) -> float:
        chosen = order[step * REPLIES : (step + 1) * REPLIES]
        batch = batch_of([lessons[index] for index, _ in chosen], [torch.tensor(at) for _, at in chosen])
        loss = loss_of(model, batch)
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.item()

    def export() -> None:
        tensors = {name: value.detach().numpy() for name, value in (model.parameters | model.fixed).items()}
        details = {"base": base, "signature": signature(files[1]), "layout": LAYOUT}
        TrainedWeights(
            "drafter", tensors, details | {"vocabulary": vocabulary.tolist(), "phrases": phrases}
        ).save(out, in_8_bits=True)  # The planner checks every draft, so rounding changes no reply.

    others = [value for name, value in model.parameters.items() if name not in _MATRICES]
    optimizers = [
        Muon([model.parameters[name] for name in _MATRICES], MATRIX_RATE),
        torch.optim.AdamW(others, OTHER_RATE, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    train_resumably(model.parameters, optimizers, backward, steps, out.with_suffix(".checkpoint"), export)

"""The worker's recipe: a low-rank adapter that teaches ModernBERT to denoise answer slots."""

import random
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM

from halfbeat import hub
from halfbeat.compute import thread_count
from halfbeat.squad import Article
from halfbeat.text.canvas import GROWN_WIDTH, SLOT_WIDTH, Vocabulary, question_canvas
from halfbeat.training.checkpoints import train_resumably
from halfbeat.training.worker_examples import Example, make_examples
from halfbeat.weights_file import TrainedWeights

RANK = 16
COPY_WIDTH = 32
COPY_WEIGHT = 3.0
FIRST_ADAPTED_LAYER = 7  # No gradient passes through the layers below, which saves a sixth of the time.
BATCH = 12
MICRO_BATCH = 3
LEARNING_RATE = 2e-4
COPY_RATE = 1e-3
UP_RATE_FACTOR = 3  # The matrix that starts at zero learns faster (LoRA+).


class LowRank(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        return self.base(rows).addmm_(rows @ self.down.T, self.up.T).view(*x.shape[:-1], -1)  # type: ignore[no-any-return]


class CopyHead(nn.Module):
    """Where in the source a slot's value starts and ends.

    From masks alone, a slot would have to count tokens to know where its blanks begin, which
    takes far more data to learn than pointing does.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, 2 * COPY_WIDTH)
        self.key = nn.Linear(width, 2 * COPY_WIDTH, bias=False)
        nn.init.zeros_(self.query.weight)
        nn.init.ones_(self.query.bias)
        nn.init.normal_(self.key.weight, std=0.002)

    def forward(self, slot: Tensor, source: Tensor) -> Tensor:
        """Start and end scores, (2, source tokens)."""
        products: Tensor = self.key(source) * (self.query(slot) / COPY_WIDTH)
        return products.view(-1, 2, COPY_WIDTH).sum(-1).T


@dataclass(frozen=True)
class Row:
    """The fully masked canvas, then perhaps a second tail as a later pass would see it."""

    tokens: list[int]
    head: int
    first_pass: int
    targets: list[tuple[int, int, float]]  # place, token, weight
    source_end: int
    slot_start: int
    span: tuple[int, int]  # The answer's first and last place; the start token stands for none.


def make_row(vocabulary: Vocabulary, example: Example, rng: random.Random) -> Row:
    canvas = question_canvas(vocabulary, example.source, example.question)
    covered: list[int] = []
    if text := " ".join(example.answer.split()):
        whole_words = re.search(rf"(?<!\w){re.escape(text)}(?!\w)", canvas.source)
        start = whole_words.start() if whole_words else canvas.source.index(text)
        offsets = enumerate(canvas.source_offsets, 1)
        covered = [place for place, (left, right) in offsets if right > start and left < start + len(text)]
    answer = [canvas.head[place] for place in covered]

    tokens = list(canvas.head)
    targets = []

    def add_tail(width: int, mask_rate: float, weight: float) -> None:
        wanted = (answer + [vocabulary.blank] * width)[:width]
        # How many are shown must not depend on the answer's length, or it would give that length away.
        known = rng.randint(0, width // 3) if mask_rate < 1 else 0
        shown = [
            t if i < known or rng.random() > mask_rate else vocabulary.mask for i, t in enumerate(wanted)
        ]
        canvas.slots[0].tokens = shown
        tail, (place,) = canvas.tail()
        for i, token in enumerate(wanted):
            if shown[i] == vocabulary.mask:
                # The first place decides whether and where to answer; trailing blanks are easy.
                emphasis = 2.0 if i == 0 else 1.0 if i <= len(answer) else 0.4
                targets.append((len(tokens) + place.start + i, token, weight * emphasis * SLOT_WIDTH / width))
        tokens.extend(tail)

    add_tail(SLOT_WIDTH, 1.0, 1.0)
    first_pass = len(tokens)
    if len(answer) >= SLOT_WIDTH:
        add_tail(GROWN_WIDTH, rng.uniform(0.7, 0.99), 0.7)
    elif answer and rng.random() < 0.5:
        add_tail(SLOT_WIDTH, rng.uniform(0.5, 0.99), 0.7)
    span = (covered[0], covered[-1]) if covered else (0, 0)
    return Row(
        tokens, len(canvas.head), first_pass, targets, len(canvas.source_tokens) + 1, targets[0][0], span
    )


def summed_loss(model: Any, rows: Sequence[Row]) -> Tensor:
    length = max(len(row.tokens) for row in rows)
    tokens = torch.zeros(len(rows), length, dtype=torch.long)
    positions = torch.arange(length).repeat(len(rows), 1)
    sees = torch.eye(length, dtype=torch.bool).repeat(len(rows), 1, 1)
    for i, row in enumerate(rows):
        later = slice(row.first_pass, len(row.tokens))
        tokens[i, : len(row.tokens)] = torch.tensor(row.tokens)
        positions[i, later] -= row.first_pass - row.head
        sees[i, : row.first_pass, : row.first_pass] = True
        # A later pass reads the head's keys and values as the first pass left them.
        sees[i, later, : row.head] = sees[i, later, later] = True
    near = (positions[:, :, None] - positions[:, None]).abs() <= model.config.local_attention // 2
    masks = {"full_attention": sees[:, None], "sliding_attention": (sees & near)[:, None]}
    hidden = model.model(input_ids=tokens, position_ids=positions, attention_mask=masks).last_hidden_state
    which, places, wanted, weights = zip(
        *((i, *target) for i, row in enumerate(rows) for target in row.targets), strict=True
    )
    logits = model.decoder(model.head(hidden[list(which), list(places)]))
    loss = nn.functional.cross_entropy(logits, torch.tensor(wanted), reduction="none") @ torch.tensor(weights)
    for states, row in zip(hidden, rows, strict=True):
        ends = model.copy(states[row.slot_start], states[: row.source_end])
        loss = loss + COPY_WEIGHT * nn.functional.cross_entropy(ends, torch.tensor(row.span), reduction="sum")
    return loss


def adapted_model(base: str) -> Any:
    hub.model_file(base, "config.json")
    folder = hub.model_file(base, "model.safetensors").parent
    model = AutoModelForMaskedLM.from_pretrained(folder, attn_implementation="sdpa").eval()
    model.requires_grad_(False)
    for layer in model.model.layers[FIRST_ADAPTED_LAYER:]:
        layer.attn.Wqkv, layer.attn.Wo = LowRank(layer.attn.Wqkv), LowRank(layer.attn.Wo)
        layer.mlp.Wi, layer.mlp.Wo = LowRank(layer.mlp.Wi), LowRank(layer.mlp.Wo)
    model.head.dense = LowRank(model.head.dense)
    model.copy = CopyHead(model.config.hidden_size)
    return model


def train_worker(
    articles: Sequence[Article], out: Path, steps: int, base: str = hub.MODERNBERT, seed: int = 0
) -> None:
    torch.manual_seed(seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    # A micro-batch on each core does more arithmetic a second than all the cores on one.
    torch.set_num_threads(1)
    model = adapted_model(base)
    vocabulary = Vocabulary(hub.model_file(base, "tokenizer.json"))
    rng = random.Random(seed)
    examples: list[Example] = []
    while len(examples) < steps * BATCH:
        examples += make_examples(articles, rng)
    parameters = {name: value for name, value in model.named_parameters() if value.requires_grad}
    groups = [
        {"params": [value for name, value in parameters.items() if name.endswith(end)], "lr": rate}
        for end, rate in (
            ("down", LEARNING_RATE),
            ("up", LEARNING_RATE * UP_RATE_FACTOR),
            (("weight", "bias"), COPY_RATE),
        )
    ]

    def gradients(rows: Sequence[Row]) -> tuple[float, tuple[Tensor, ...]]:
        loss = summed_loss(model, rows) / (BATCH * SLOT_WIDTH)
        return loss.item(), torch.autograd.grad(loss, list(parameters.values()))

    def backward(step: int) -> float:
        batch = examples[step * BATCH : (step + 1) * BATCH]
        rows = sorted((make_row(vocabulary, e, rng) for e in batch), key=lambda row: -len(row.tokens))
        losses, parts = zip(*pool.map(gradients, _micro_batches(rows)), strict=True)
        for parameter, *pieces in zip(parameters.values(), *parts, strict=True):
            parameter.grad = sum(pieces)
        return float(sum(losses))

    def export() -> None:
        tensors = {name: value.detach().numpy() for name, value in parameters.items()}
        TrainedWeights("worker", tensors, {"base": base}).save(out)

    with ThreadPoolExecutor(thread_count()) as pool:
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0)
        train_resumably(parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)


def _micro_batches(longest_first: Sequence[Row]) -> list[list[Row]]:
    """Group rows of like length, so that little arithmetic goes to padding."""
    groups: list[list[Row]] = []
    for row in longest_first:
        if groups and len(groups[-1]) < MICRO_BATCH and len(row.tokens) > 0.85 * len(groups[-1][0].tokens):
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups

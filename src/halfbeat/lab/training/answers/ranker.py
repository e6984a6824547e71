"""The ranker's recipe: a low-rank adapter and heads on the MS MARCO cross-encoder."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from halfbeat.answers.fixed_replies import as_lines
from halfbeat.documents.index import FEATURE_WEIGHTS
from halfbeat.documents.ranker import COLUMN_KINDS, LAYOUT, PairTokens, RankerInput
from halfbeat.lab.questions.replies import LabelledReply, labelled_replies
from halfbeat.lab.training.answers.examples import Candidate, SearchedQuestion, as_recognised
from halfbeat.lab.training.answers.ranker_model import RankerModule
from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.int8 import is_worth_compiling
from halfbeat.lab.training.labelled_lines import labelled_lines
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import processor_flags, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import CROSS_ENCODER

log = logging.getLogger(__name__)
QUESTIONS, COLUMNS, REPLIES = 10, 6, 5  # In a step.
RIGHT_PIECES, HARDEST, OTHERS, MOST_DRAWN_FROM = 2, 1, 2, 6
PAIRS_TOGETHER = 8  # Sorted by length, so that little is padding.
ADAPTER_RATE, HEAD_RATE = 8e-4, 2e-3


def fitted_feature_weights(questions: Sequence[SearchedQuestion]) -> dict[str, float]:
    """Those that make search rank a right piece first."""
    answered = [
        (each.candidates, {one.number for one in each.needed[0]}) for each in questions if each.needed
    ]
    pad = torch.nn.utils.rnn.pad_sequence
    features = pad([torch.tensor(np.array([one.features for one in each])) for each, _ in answered], True)
    right = pad(
        [torch.tensor([float(one.number in good) for one in each]) for each, good in answered], True, -1
    )
    weights = torch.zeros(len(FEATURE_WEIGHTS), dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([weights], 0.3)
    for _ in range(200):
        chances = (features @ weights).masked_fill(right < 0, -torch.inf).softmax(1)
        optimizer.zero_grad()
        torch.autograd.backward(-(chances * (right > 0)).sum(1).log().mean())
        optimizer.step()
    return {name: round(weight, 1) for name, weight in zip(FEATURE_WEIGHTS, weights.tolist(), strict=True)}


def train_ranker(
    questions: Sequence[SearchedQuestion], out: Path, steps: int, start: Path | None = None
) -> None:
    """`start` is a ranker to go on from."""
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    log.info("The weights that fit search to these questions: %s", fitted_feature_weights(questions))
    tokens = PairTokens(hub.model_file(CROSS_ENCODER, "tokenizer.json"))
    replies = labelled_replies("train")
    kinds = labelled_lines(Path(__file__).with_name("column_kinds.toml"))
    columns = [(name, number) for number, names in enumerate(kinds.values()) for name in names]
    model, labels = RankerModule(CROSS_ENCODER, len(kinds)), {COLUMN_KINDS: [*kinds]}
    if is_worth_compiling(steps):
        model.compile_in_8_bits()
    parameters = model.trained()
    for name, tensor in (TrainedWeights.load(start, "ranker").tensors if start else {}).items():
        if parameters[name].shape == tensor.shape:  # The labels may have changed.
            parameters[name].data.copy_(torch.tensor(tensor))
    heads = [each for name, each in parameters.items() if name.startswith(("heads", "prior", "segments"))]
    rest = [each for name, each in parameters.items() if not name.startswith(("heads", "prior", "segments"))]
    groups: list[dict[str, Any]] = [{"params": rest}, {"params": heads, "lr": HEAD_RATE}]
    optimizer = torch.optim.AdamW(groups, ADAPTER_RATE, fused=True)
    # The mean of the later steps' weights does better on businesses that it never saw.
    means = {name: Parameter(each.detach().clone(), requires_grad=False) for name, each in parameters.items()}

    def backward(step: int) -> float:
        for name, mean in means.items():
            mean.lerp_(parameters[name].detach(), 1 / max(step + 1 - steps // 2, 1))
        rng, (epoch, first) = random.Random(step), divmod(step * QUESTIONS, len(questions))
        batch = random.Random(epoch).sample(questions, len(questions))[first : first + QUESTIONS]
        asked = [(as_recognised(each.case.question, rng), each.earlier, _drawn(each, rng)) for each in batch]
        pairs = [
            tokens.pair(text, earlier, one.piece.lines) for text, earlier, drawn in asked for one in drawn
        ]
        named = rng.sample(columns, COLUMNS)
        alone = [tokens.pair(name) for name, _ in named]
        matches = _matches(replies, [text for text, _, _ in asked], rng)
        pairs += [tokens.pair(text, (), as_lines(when)) for text, when, _ in matches]
        outputs = iter(_outputs(model, [*pairs, *alone]))
        ranking = [_ranking_loss(model, drawn, [next(outputs)[0] for _ in drawn]) for _, _, drawn in asked]
        matching = binary_cross_entropy_with_logits(
            torch.stack([next(outputs)[0] for _ in matches]),
            torch.tensor([float(same) for *_, same in matches]),
        )
        naming = [
            cross_entropy(logits[pair.question].mean(0), torch.tensor(kind))
            for (_, kind), pair, (_, logits) in zip(named, alone, outputs, strict=True)
        ]
        torch.autograd.backward(
            total := torch.stack(ranking).mean() + matching + torch.stack(naming).mean() / 2
        )
        return float(total.detach())

    def export() -> None:
        tensors = {name: each.numpy() for name, each in means.items()}
        prior_weight = float(tensors.pop("prior_weight"))
        details = {"base": CROSS_ENCODER, "layout": LAYOUT, "labels": labels, "prior_weight": prior_weight}
        TrainedWeights("ranker", tensors, details).save(out)

    out.parent.mkdir(parents=True, exist_ok=True)
    kept = parameters | {f"mean/{name}": each for name, each in means.items()}
    train_resumably(kept, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)


def _drawn(question: SearchedQuestion, rng: random.Random) -> list[Candidate]:
    """The pieces that its reply needs, and wrong ones that search likes."""
    hardest, rest = question.others[:HARDEST], question.others[HARDEST:]
    right = [rng.choice(group) for group in question.needed[:RIGHT_PIECES]]
    return [*right, *hardest, *rng.sample(rest[:MOST_DRAWN_FROM], min(OTHERS, len(rest)))]


def _matches(
    replies: Sequence[LabelledReply], questions: Sequence[str], rng: random.Random
) -> list[tuple[str, list[str], bool]]:
    """Turns beside a fixed reply's examples, and whether they call for it."""
    matches = []
    for reply, stranger in zip(rng.sample(replies, REPLIES), rng.sample(replies, REPLIES), strict=True):
        when = rng.sample(reply.when, len(reply.when))
        # A paraphrase may serve as an example too.
        same, example = rng.sample(reply.same, 2)
        when += [example] * (rng.random() < 0.3)
        matches += [
            (as_recognised(same, rng), when, True),
            (as_recognised(rng.choice(reply.other), rng), when, False),
        ]
        if rng.random() < 0.5:
            matches.append(
                (
                    rng.choice(questions if stranger is reply or rng.random() < 0.5 else stranger.same),
                    when,
                    False,
                )
            )
    return matches


def _outputs(model: RankerModule, pairs: Sequence[RankerInput]) -> list[tuple[Tensor, Tensor]]:
    order = sorted(range(len(pairs)), key=lambda at: len(pairs[at].tokens))
    results: dict[int, tuple[Tensor, Tensor]] = {}
    for start in range(0, len(order), PAIRS_TOGETHER):
        group = order[start : start + PAIRS_TOGETHER]
        with torch.autocast("cpu", torch.bfloat16, enabled="avx512_bf16" in processor_flags()):
            results.update(zip(group, zip(*model([pairs[at] for at in group]), strict=True), strict=True))
    return [results[at] for at in range(len(pairs))]


def _ranking_loss(model: RankerModule, drawn: Sequence[Candidate], own: list[Tensor]) -> Tensor:
    priors, good = (
        torch.tensor([each.prior for each in drawn]),
        torch.tensor([bool(each.units) for each in drawn]),
    )
    scores = torch.stack(own) + model.prior_weight * (priors - priors.max())
    # Against each other and a score of 0 for no answer, and then each alone, so that a score means something.
    with_none, wanted = torch.cat([scores, torch.zeros(1)]), torch.cat([good, ~good.any()[None]])
    loss = with_none.logsumexp(0) - with_none[wanted].logsumexp(0)
    return loss + binary_cross_entropy_with_logits(scores, good.float())

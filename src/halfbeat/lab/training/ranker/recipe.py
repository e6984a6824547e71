"""The ranker's recipe: a low-rank adapter and heads on the MS MARCO cross-encoder."""

import logging
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import FEATURE_WEIGHTS, Index
from halfbeat.documents.ranker import FORMS, LAYOUT, PairTokens, RankerInput
from halfbeat.lab.questions import sets
from halfbeat.lab.questions.cases import Collection
from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.ranker.examples import Candidate, RankedQuestion, ranked_questions, turn_kinds
from halfbeat.lab.training.ranker.model import RankerModule
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import CROSS_ENCODER

log = logging.getLogger(__name__)
SQUAD_QUESTIONS, DOC2DIAL_QUESTIONS = 500, 400
QUESTIONS, TURNS = 8, 12  # In a step.
RIGHT_PIECES, OTHER_PIECES, HARDEST = 2, 4, 7
ANSWER_REMOVED_SHARE = 0.05  # Such a question is a near miss.
PAIRS_TOGETHER = 10  # Sorted by length, so that little is padding.
ADAPTER_RATE, HEAD_RATE = 8e-4, 2e-3
# Both the mean of the later steps' weights and a weaker adapter do better on businesses that it never saw.
ADAPTER_STRENGTH = 0.85


def training_questions(data: Path | None) -> list[RankedQuestion]:
    questions = questions_of(sets.businesses("train"))
    log.info("The weights that fit search to the businesses: %s", fitted_feature_weights(questions))
    for read, count in ((sets.squad, SQUAD_QUESTIONS), (sets.doc2dial, DOC2DIAL_QUESTIONS)):
        questions += questions_of(read("train", data, count)) if data else []
    return questions


def questions_of(collections: Iterable[Collection]) -> list[RankedQuestion]:
    embedder, rng = Embedder(), random.Random(0)
    return [
        each for one in collections for each in ranked_questions(Index(one.docs, embedder), one.cases, rng)
    ]


def fitted_feature_weights(questions: Sequence[RankedQuestion]) -> dict[str, float]:
    """Those that make search rank a right piece first."""
    answered = [each.candidates for each in questions if any(one.right for one in each.candidates)]
    pad = torch.nn.utils.rnn.pad_sequence
    features = pad([torch.tensor(np.array([one.features for one in each])) for each in answered], True)
    right = pad([torch.tensor([float(one.right) for one in each]) for each in answered], True, -1)
    weights = torch.zeros(len(FEATURE_WEIGHTS), dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([weights], 0.3)
    for _ in range(200):
        chances = (features @ weights).masked_fill(right < 0, -torch.inf).softmax(1)
        optimizer.zero_grad()
        torch.autograd.backward(-(chances * (right > 0)).sum(1).log().mean())
        optimizer.step()
    return {name: round(weight, 1) for name, weight in zip(FEATURE_WEIGHTS, weights.tolist(), strict=True)}


def train_ranker(questions: Sequence[RankedQuestion], out: Path, steps: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    kinds, tokens = turn_kinds(), PairTokens(hub.model_file(CROSS_ENCODER, "tokenizer.json"))
    turns = [(line, number) for number, lines in enumerate(kinds.values()) for line in lines]
    model = RankerModule(CROSS_ENCODER, len(kinds))
    parameters = model.trained()
    heads = [each for name, each in parameters.items() if name.startswith(("heads", "prior", "segments"))]
    rest = [each for name, each in parameters.items() if not name.startswith(("heads", "prior", "segments"))]
    groups: list[dict[str, Any]] = [{"params": rest}, {"params": heads, "lr": HEAD_RATE}]
    optimizer = torch.optim.AdamW(groups, ADAPTER_RATE)

    means = {name: Parameter(each.detach().clone(), requires_grad=False) for name, each in parameters.items()}

    def backward(step: int) -> float:
        for name, mean in means.items():
            mean.lerp_(parameters[name].detach(), 1 / max(step + 1 - steps // 2, 1))
        rng, (epoch, start) = random.Random(step), divmod(step * QUESTIONS, len(questions))
        batch = random.Random(epoch).sample(questions, len(questions))[start : start + QUESTIONS]
        drawn = [_drawn(each, rng) for each in batch]
        pairs = [
            tokens.pair(each.question, each.earlier, one.piece.lines)
            for each, candidates in zip(batch, drawn, strict=True)
            for one, _ in candidates
        ]
        said = [
            *rng.sample(turns, TURNS),
            *((each.question, list(kinds).index("question")) for each in batch[:3]),
        ]
        alone = [tokens.pair(text) for text, _ in said]
        outputs = iter(_outputs(model, pairs))
        loss = sum(_loss(model, each, [next(outputs) for _ in each]) for each in drawn) / len(drawn)
        by_kind = [each[pair.question, 1 + len(FORMS) :].mean(0) for pair, _, each in _outputs(model, alone)]
        total = loss + cross_entropy(torch.stack(by_kind), torch.tensor([kind for _, kind in said])) / 2
        torch.autograd.backward(total)
        return float(total.detach())

    def export() -> None:
        tensors = {
            name: each.numpy() * (ADAPTER_STRENGTH if name.endswith(".up") else 1)
            for name, each in means.items()
        }
        details = {
            "base": CROSS_ENCODER,
            "layout": LAYOUT,
            "kinds": [*kinds],
            "prior_weight": float(tensors.pop("prior_weight")),
        }
        TrainedWeights("ranker", tensors, details).save(out)

    out.parent.mkdir(parents=True, exist_ok=True)
    kept = parameters | {f"mean/{name}": each for name, each in means.items()}
    train_resumably(kept, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)


def _drawn(question: RankedQuestion, rng: random.Random) -> list[tuple[Candidate, float]]:
    """A few right pieces and the wrong ones that search likes best, each with search's score."""
    scores = np.array([one.features for one in question.candidates]) @ list(FEATURE_WEIGHTS.values())
    ranked = [(question.candidates[at], float(scores[at])) for at in np.argsort(-scores)]
    good = [each for each in ranked if each[0].right] or [each for each in ranked if each[0].parts]
    wrong = [each for each in ranked if not each[0].parts][:HARDEST]
    others = [*wrong[:2], *rng.sample(wrong[2:], min(OTHER_PIECES - 2, len(wrong[2:])))]
    if others and rng.random() < ANSWER_REMOVED_SHARE:
        good = []
    drawn = [*good[:RIGHT_PIECES], *others]
    return [(candidate, score - max(best for _, best in drawn)) for candidate, score in drawn]


def _outputs(model: RankerModule, pairs: Sequence[RankerInput]) -> list[tuple[RankerInput, Tensor, Tensor]]:
    order = sorted(range(len(pairs)), key=lambda at: len(pairs[at].tokens))
    results: dict[int, tuple[Tensor, Tensor]] = {}
    for start in range(0, len(order), PAIRS_TOGETHER):
        group = order[start : start + PAIRS_TOGETHER]
        results.update(zip(group, zip(*model([pairs[at] for at in group]), strict=True), strict=True))
    return [(pair, *results[at]) for at, pair in enumerate(pairs)]


def _loss(
    model: RankerModule,
    drawn: Sequence[tuple[Candidate, float]],
    outputs: Sequence[tuple[RankerInput, Tensor, Tensor]],
) -> Tensor:
    own = torch.stack([score for _, score, _ in outputs])
    scores = own + model.prior_weight * torch.tensor([prior for _, prior in drawn])
    good = torch.tensor([bool(candidate.parts) for candidate, _ in drawn])
    # Against each other and a score of 0 for no answer, and then each alone, so that a score means something.
    with_none, wanted = torch.cat([scores, torch.zeros(1)]), torch.cat([good, ~good.any()[None]])
    loss = with_none.logsumexp(0) - with_none[wanted].logsumexp(0)
    loss = loss + binary_cross_entropy_with_logits(scores, good.float())
    for (candidate, _), (pair, _, heads) in zip(drawn, outputs, strict=True):
        if candidate.parts and len(pair.parts) > 1:
            logits = torch.stack([heads[part, 0].mean() for part in pair.parts])
            labels = torch.tensor([float(at in candidate.parts) for at in range(len(logits))])
            loss = loss + binary_cross_entropy_with_logits(logits, labels) * 2.5 / good.sum()
        if candidate.parts and candidate.form:
            logits = heads[pair.question, 1 : 1 + len(FORMS)].mean(0)
            loss = loss + cross_entropy(logits, torch.tensor(FORMS.index(candidate.form))) * 0.7 / good.sum()
    return loss

"""Trains the completeness model on every opening of whole turns at once."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from halfbeat.lab.bench.turns.consultations import TurnScript
from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Checkpoint
from halfbeat.runtime.tokens import Tokens
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MINILM
from halfbeat.speech.hearing import completeness
from halfbeat.speech.hearing.completeness import (
    CALLER_WORDS,
    UNKNOWN,
    context_words,
    ending_of,
    word_id,
    words_of,
)
from halfbeat.speech.hearing.end_of_turn import KIND

WORDS, ENDINGS, WORD_SIZE, STATE_SIZE = 3_000, 150, 48, 112
BATCH, BATCHES_SORTED, RATE = 128, 20, 6e-3
# How often a caller who goes on pauses first. A turn's end always has a pause.
AFTER_PART, AFTER_SENTENCE, AFTER_COMMA, AFTER_WORD = 1.0, 0.7, 0.3, 0.07
FILLERS, FILLER_CHANCE = ("um", "uh", "er", "erm", "um", "uh"), 0.01
RARE_CHANCE = 0.03  # A word passes for a rare or misheard one.
BRIEF_CHANCE, _YES_OR_NO = 0.4, re.compile(r"(?i)(yes|yeah|yep|yup|sure|ok|okay|correct|no|nope)\b")
Sources = Mapping[str, tuple[Sequence[TurnScript], float]]


class WordsNetwork(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(vectors, freeze=False)  # type: ignore[no-untyped-call]
        self.lstm, self.whole = nn.LSTM(WORD_SIZE, STATE_SIZE, batch_first=True), nn.Linear(STATE_SIZE, 1)

    def forward(self, ids: Tensor) -> Tensor:
        vectors = self.words(ids)
        return self.lstm(vectors + 0.15 * torch.randn_like(vectors))[0]  # type: ignore[no-any-return]


class _Openings(NamedTuple):
    ids: list[int]
    weights: list[float]  # For each word, the chance of a pause after it. The last is the turn's end.


def train_words(sources: Sources, steps: int, out: Path) -> None:
    rng, vocabulary = random.Random(0), _vocabulary(sources)
    torch.manual_seed(0)
    ids, network = {word: at for at, word in enumerate(vocabulary)}, WordsNetwork(_first_vectors(vocabulary))
    pools, shares = zip(*sources.values(), strict=True)
    batches: list[list[_Openings]] = []

    def backward(step: int) -> float:
        if not batches:  # Of turns of one length, so that little is padding.
            rng.seed(step)
            chosen = rng.choices(pools, shares, k=BATCH * BATCHES_SORTED)
            drawn = (_openings(_as_spoken(rng.choice(pool), rng), ids, rng) for pool in chosen)
            turns = sorted((each for each in drawn if each.weights[-1]), key=lambda each: len(each.ids))
            batches.extend(turns[at : at + BATCH] for at in range(0, len(turns), BATCH))
            rng.shuffle(batches)
        loss = _loss(network, batches.pop())
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.item()

    def export() -> None:
        tensors = {name: value.numpy() for name, value in network.state_dict().items()}
        TrainedWeights(KIND, tensors, {"vocabulary": " ".join(vocabulary)}).save(out)

    optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05)
    parameters = dict(network.named_parameters())
    train_resumably(parameters, [optimizer], backward, steps, out.with_suffix(".checkpoint"), export)


def _loss(network: WordsNetwork, batch: Sequence[_Openings]) -> Tensor:
    ids, weights = (
        pad_sequence([*map(torch.tensor, part)], batch_first=True) for part in zip(*batch, strict=True)
    )
    ends = torch.tensor([len(each.ids) - 1 for each in batch])[:, None] == torch.arange(ids.shape[1])
    logits = network.whole(network(ids))[..., 0]
    return (
        nn.functional.binary_cross_entropy_with_logits(logits, ends.float(), weights, reduction="sum") / BATCH
    )


def _as_spoken(turn: TurnScript, rng: random.Random) -> TurnScript:
    """People who type "Yes, that is right" often say only "Yes"."""
    brief = "?" in turn.agent_said and _YES_OR_NO.match(turn.parts[0])
    return turn._replace(parts=(brief[0],)) if brief and rng.random() < BRIEF_CHANCE else turn


def _openings(turn: TurnScript, ids: Mapping[str, int], rng: random.Random) -> _Openings:
    said: list[tuple[str, float]] = []
    for part in turn.parts:
        for written in part.split():
            if not (words := words_of(written)):
                continue
            if rng.random() < FILLER_CHANCE:
                said.append((rng.choice(FILLERS), AFTER_PART))
            ends_sentence = re.search(r"(?<!\bMr)(?<!\bDr)(?<!\bMrs)[.?!]$", written)
            chance = AFTER_SENTENCE if ends_sentence else AFTER_COMMA if written[-1] in ",;:" else AFTER_WORD
            said += [*((word, AFTER_WORD / 2) for word in words[:-1]), (words[-1], chance)]
        said[-1:] = [(word, AFTER_PART) for word, _ in said[-1:]]
    said = [(word, 0.0) for word in context_words(turn.agent_said)] + said[-CALLER_WORDS:]
    words = [
        ending_of(word) if word[0].isalpha() and rng.random() < RARE_CHANCE else word for word, _ in said
    ]
    return _Openings([word_id(word, ids) for word in words], [weight for _, weight in said])


def _vocabulary(sources: Sources) -> list[str]:
    counts: dict[str, float] = {}
    for turns, share in sources.values():
        for word, count in Counter(words_of(" ".join(part for turn in turns for part in turn.parts))).items():
            counts[word] = (
                counts.get(word, 0) + (count * share / len(turns)) ** 0.5
            )  # Favours the widespread.
    words = sorted(counts, key=counts.__getitem__, reverse=True)
    endings = [ending for ending, _ in Counter(map(ending_of, words[WORDS:])).most_common(ENDINGS)]
    return [UNKNOWN, completeness.AFTER_QUESTION, completeness.AFTER_STATEMENT, *endings, *words[:WORDS]]


def _first_vectors(vocabulary: Sequence[str]) -> Tensor:
    """MiniLM's word vectors, along their main axes."""
    tokens = Tokens(hub.model_file(MINILM, "tokenizer.json"))
    table = Checkpoint(hub.model_file(MINILM, "model.safetensors"))["embeddings.word_embeddings.weight"]
    vectors = torch.tensor(np.stack([table[tokens.encode(word)].mean(axis=0) for word in vocabulary]))
    vectors -= vectors.mean(dim=0)
    reduced: Tensor = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:WORD_SIZE].T
    return 0.5 * reduced / reduced.std()

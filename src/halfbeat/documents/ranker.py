"""A cross-encoder that reads a question beside one piece, and scores how likely the piece is to answer it."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from halfbeat.documents.bert import bert_states
from halfbeat.errors import ModelError
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Checkpoint, Floats, Graph, Model, cached_network, ints
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.tokens import Tokens
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import CROSS_ENCODER
from halfbeat.values.text import terms

SHIPPED_ADAPTER = hub.SHIPPED_WEIGHTS / "ranker.safetensors"
LAYOUT, COLUMN_KINDS = 1, "column_kinds"
QUESTION_TOKENS, EARLIER_TOKENS, OPENING_TOKENS, PIECE_TOKENS = 48, 36, 36, 104
# A token's segment says which text it is in, and whether the other side of the pair has its word too.
QUESTION, PIECE, EARLIER, QUESTION_MATCHED, PIECE_MATCHED, EARLIER_MATCHED, PIECE_MATCHED_EARLIER = range(7)


@dataclass(frozen=True)
class RankerInput:
    tokens: list[int]
    segments: list[int]
    question: slice


class PairTokens(Tokens):
    def pair(self, question: str, earlier: Sequence[str] = (), lines: Sequence[str] = ()) -> RankerInput:
        """`earlier` is what the caller said before, oldest first. With no `lines`, the question is alone."""
        asked = self._with_terms(question)[-QUESTION_TOKENS:]
        before = self._with_terms(" | ".join(earlier))[-EARLIER_TOKENS:]
        piece = self._with_terms(lines[0])[-OPENING_TOKENS:] if lines else []
        piece = [*piece, *self._with_terms(" ".join(lines[1:]))][:PIECE_TOKENS]
        closes = self.id_of("[SEP]")
        in_asked, in_before, in_piece = (
            {term for _, term in each if term} for each in (asked, before, piece)
        )
        in_pair = dict.fromkeys(in_before, PIECE_MATCHED_EARLIER) | dict.fromkeys(in_asked, PIECE_MATCHED)
        marked = [
            (self.id_of("[CLS]"), QUESTION),
            *((token, QUESTION_MATCHED if term in in_piece else QUESTION) for token, term in asked),
            *((token, EARLIER_MATCHED if term in in_piece else EARLIER) for token, term in before),
            (closes, QUESTION),
            *((token, in_pair.get(term, PIECE)) for token, term in piece),
            *([(closes, PIECE)] if lines else []),
        ]
        return RankerInput(
            [token for token, _ in marked], [each for _, each in marked], slice(1 + len(asked))
        )

    def _with_terms(self, text: str) -> list[tuple[int, tuple[str, ...]]]:
        """Each token with the search terms of its word. A function word has none."""
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        words = (text[slice(*encoding.word_to_chars(word or 0) or (0,))] for word in encoding.word_ids)
        return list(zip(encoding.ids, map(terms, words), strict=True))


def piece_ranker(config_file: Path, weights_file: Path, adapter_file: Path) -> Model:
    config, weights, graph = json.loads(config_file.read_text("utf-8")), Checkpoint(weights_file), Graph()
    own = TrainedWeights.load(adapter_file, "ranker").tensors
    segments = graph.op("Gather", own["segments"], graph.input("segments", 2, np.int64))
    hidden = bert_states(
        graph, config, weights, segments, "bert.", lambda name: own[f"{name}.up"] @ own[f"{name}.down"]
    )
    first = graph.op("Slice", hidden, ints(0), ints(1), ints(1))
    pooled = graph.op("Tanh", graph.linear(first, *weights.pair("bert.pooler.dense")))
    score = graph.linear(pooled, own["score.weight"], own["score.bias"])
    return graph.finish(score, graph.linear(hidden, own["heads.weight"], own["heads.bias"]))


class Ranker:
    def __init__(self, model: str = CROSS_ENCODER, adapter: Path | None = None) -> None:
        details = TrainedWeights.load(adapter := adapter or SHIPPED_ADAPTER, "ranker").details
        if details["layout"] > LAYOUT:
            raise ModelError(f"{adapter} has ranker layout {details['layout']}. Upgrade halfbeat.")
        self._labels: dict[str, list[str]] = details["labels"]  # Of each head, in the order of their rows.
        self.prior_weight: float = details["prior_weight"]  # Of search's own score, which is added to ours.
        self._tokens = PairTokens(hub.model_file(model, "tokenizer.json"))
        files = (hub.model_file(model, name) for name in ("config.json", "model.safetensors"))
        self._network = cached_network(piece_ranker, *files, adapter, threads=1)

    def column_kind(self, name: str, job: Job) -> str:
        """How a column's name stands in a sentence: as a noun, a plural, a verb or a case."""
        [(_, heads)] = self._run([pair := self._tokens.pair(name)], job)
        logits = heads[0, pair.question, head_rows(self._labels)[COLUMN_KINDS]].mean(axis=0)
        return self._labels[COLUMN_KINDS][int(logits.argmax())]

    def scores(
        self, question: str, earlier: Sequence[str], pieces: Sequence[Sequence[str]], job: Job
    ) -> list[float]:
        """Logits, against 0 for no answer. Each piece is its lines, and is read on a core of its own."""
        pairs = [self._tokens.pair(question, earlier, lines) for lines in pieces]
        return [score.item() for score, _ in self._run(pairs, job)]

    def _run(self, pairs: Sequence[RankerInput], job: Job) -> list[list[Floats]]:
        inputs = [
            {"tokens": ints(*each.tokens)[None], "segments": ints(*each.segments)[None]} for each in pairs
        ]
        return self._network.run_apart(job, inputs)


def head_rows(labels: Mapping[str, Sequence[str]]) -> dict[str, slice]:
    ends = itertools.accumulate(map(len, labels.values()), initial=0)
    return {head: slice(*rows) for head, rows in zip(labels, itertools.pairwise(ends), strict=True)}

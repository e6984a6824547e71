"""The baseline: embeddings find 16 pieces, the stock cross-encoder picks one, and it is read out whole."""

import json
from pathlib import Path

import numpy as np

from halfbeat.documents.bert import bert_states
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.documents.files import find_documents, read_pieces
from halfbeat.lab.questions.cases import CallerQuestion
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Checkpoint, Graph, Model, cached_network, ints
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.tokens import Tokens
from halfbeat.settings import CROSS_ENCODER

FOUND, MOST_TOKENS = 16, 256


def stock_cross_encoder(config_file: Path, weights_file: Path) -> Model:
    weights, graph = Checkpoint(weights_file), Graph()
    types = weights["bert.embeddings.token_type_embeddings.weight"]
    segments = graph.op("Gather", types, graph.input("segments", 2, np.int64))
    hidden = bert_states(graph, json.loads(config_file.read_text("utf-8")), weights, segments, "bert.")
    first = graph.op("Slice", hidden, ints(0), ints(1), ints(1))
    pooled = graph.op("Tanh", graph.linear(first, *weights.pair("bert.pooler.dense")))
    return graph.finish(graph.linear(pooled, *weights.pair("classifier")))


class StockReader:
    def __init__(self) -> None:
        self._embedder = Embedder()
        self._tokenizer = Tokens(hub.model_file(CROSS_ENCODER, "tokenizer.json")).tokenizer
        self._tokenizer.enable_truncation(MOST_TOKENS)
        files = (hub.model_file(CROSS_ENCODER, name) for name in ("config.json", "model.safetensors"))
        self._network = cached_network(stock_cross_encoder, *files)

    def index(self, docs: Path) -> None:
        passages = {
            piece.passage: 2 if piece.kind == "text" else len(piece.passage.sentences)
            for file in find_documents(docs)[0]
            for piece in read_pieces(file)
            if piece.kind != "column"
        }
        # Two sentences, a row with its columns' names, or a list with the line before it.
        self._pieces = [
            (passage.heading, " ".join(passage.sentences[at : at + size]))
            for passage, size in passages.items()
            for at in range(0, len(passage.sentences), size)
        ]
        self._vectors = np.array([self._embedder(": ".join(piece), Job()) for piece in self._pieces])

    def reply(self, case: CallerQuestion) -> str:
        """It is told which questions are follow-ups, and adds the one before to those."""
        earlier = case.earlier[-1:] if case.kind in ("follow_up", "doc2dial") else ()
        query = " ".join([*earlier, case.question])
        nearest = np.argsort(-similarities(self._vectors, self._embedder(query, Job())))[:FOUND]
        found: list[tuple[str, str]] = [self._pieces[at] for at in nearest]
        return max(found, key=lambda piece: self._score(query, piece))[1]

    def _score(self, query: str, piece: tuple[str, str]) -> float:
        pair = self._tokenizer.encode(query, ": ".join(piece))
        inputs = {"tokens": ints(*pair.ids)[None], "segments": ints(*pair.type_ids)[None]}
        return float(self._network.run(Job(), inputs)[0].item())

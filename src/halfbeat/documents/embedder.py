"""Sentence embeddings from a BERT encoder, all-MiniLM-L6-v2 by default."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from halfbeat.documents.bert import bert_states
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Checkpoint, Floats, Graph, Model, cached_network, ints
from halfbeat.runtime.scheduler import Job, thread_count
from halfbeat.runtime.tokens import Tokens
from halfbeat.settings import MINILM

MOST_TOKENS = 256


def sentence_embedder(config_file: Path, weights_file: Path) -> Model:
    config, weights, graph = json.loads(config_file.read_text("utf-8")), Checkpoint(weights_file), Graph()
    hidden = bert_states(graph, config, weights, weights["embeddings.token_type_embeddings.weight"][0])
    return graph.finish(graph.op("LpNormalization", graph.op("ReduceMean", hidden, axes=[0, 1], keepdims=0)))


class Embedder:
    def __init__(self, model: str = MINILM) -> None:
        self.name = model
        self._tokenizer = Tokens(hub.model_file(model, "tokenizer.json")).tokenizer
        self._tokenizer.enable_truncation(MOST_TOKENS)
        config, weights = (hub.model_file(model, name) for name in ("config.json", "model.safetensors"))
        self.width: int = json.loads(config.read_text("utf-8"))["hidden_size"]
        # A pass is too short to share among threads, which would spend most of it waiting for each other.
        self._network = cached_network(sentence_embedder, config, weights, threads=1)

    def __call__(self, text: str, job: Job) -> Floats:
        """A vector of unit length."""
        return self.many([text], job)[0]  # type: ignore[no-any-return]

    def many(self, texts: Sequence[str], job: Job) -> Floats:
        """A row for each text. Each has a core of its own, beside texts of about its length."""
        tokens = [ints(*self._tokenizer.encode(text).ids)[None] for text in texts]
        order = sorted(range(len(texts)), key=lambda at: tokens[at].size)
        vectors = np.empty((len(texts), self.width), np.float32)
        for start in range(0, len(order), thread_count()):
            group = order[start : start + thread_count()]
            results = self._network.run_apart(job, [{"tokens": tokens[at]} for at in group])
            vectors[group] = [vector for (vector,) in results]
        return vectors


def similarities(vectors: Floats, query: Floats) -> Floats:
    # Not `@`: BLAS would wake a pool of threads that then spins against the models'.
    return np.einsum("ij,j->i", vectors, query)  # type: ignore[no-any-return]

"""Sentence embeddings from a BERT encoder, all-MiniLM-L6-v2 by default."""

import json
from pathlib import Path

import numpy as np

from halfbeat.documents.bert import bert_states
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Checkpoint, Floats, Graph, Model, cached_network, ints
from halfbeat.runtime.scheduler import Job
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
        files = (hub.model_file(model, name) for name in ("config.json", "model.safetensors"))
        self._network = cached_network(sentence_embedder, *files)

    def __call__(self, text: str, job: Job) -> Floats:
        """A vector of unit length."""
        return self._network.run(job, {"tokens": ints(*self._tokenizer.encode(text).ids)[None]})[0]


def similarities(vectors: Floats, query: Floats) -> Floats:
    # Not `@`: BLAS would wake a pool of threads that then spins against the models'.
    return np.einsum("ij,j->i", vectors, query)  # type: ignore[no-any-return]

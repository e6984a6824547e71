"""The index's cache: one entry for each file, written whole or not at all."""

import json
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import read_passages
from halfbeat.documents.passages import Passage
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, Priority

FORMAT_VERSION = 2  # Raise it when files are read or embedded differently: older entries are then rebuilt.


@dataclass(frozen=True)
class Entry:
    passages: list[Passage]
    passage_vectors: Floats
    sentence_vectors: Floats  # Of all the passages' sentences, in order.


def cached_entry(file: Path, embedder: Embedder) -> Entry | None:
    """The file's entry, unless it has none or has changed since."""
    try:
        with safe_open(_entry_path(file, embedder), "numpy") as saved:
            if saved.metadata()["state"] != _state(file):
                return None
            fields = json.loads(saved.get_tensor("passages").tobytes())
            vectors = [saved.get_tensor(name).astype(np.float32) for name in ("passage", "sentence")]
    except (OSError, SafetensorError):
        return None
    return Entry([Passage(heading, tuple(sentences), page) for heading, sentences, page in fields], *vectors)


def build_entry(file: Path, embedder: Embedder) -> Entry:
    state = _state(file)  # Taken first, so that an edit during the build is noticed next time.
    passages = read_passages(file)
    job = Job(Priority.BACKGROUND)
    by_passage, by_sentence = [], []
    for passage in passages:
        by_sentence += [embedder(f"{passage.heading}: {sentence}", job) for sentence in passage.sentences]
        alone = len(passage.sentences) == 1
        by_passage.append(by_sentence[-1] if alone else embedder(f"{passage.heading}: {passage.text}", job))
    halves = {"passage": np.array(by_passage, np.float16), "sentence": np.array(by_sentence, np.float16)}
    text = np.frombuffer(json.dumps([astuple(passage) for passage in passages]).encode(), np.uint8)
    with hub.atomic_write(_entry_path(file, embedder)) as scratch:
        save_file(halves | {"passages": text}, scratch, {"state": state})
    return Entry(passages, *(vectors.astype(np.float32) for vectors in halves.values()))


def _entry_path(file: Path, embedder: Embedder) -> Path:
    return hub.cache_folder("index") / f"{hub.fingerprint(str(file.absolute()), embedder.name)}.safetensors"


def _state(file: Path) -> str:
    return hub.fingerprint(file, FORMAT_VERSION)

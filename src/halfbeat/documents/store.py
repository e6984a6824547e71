"""The index's cache: one entry for each file, written whole or not at all."""

import json
import zlib
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import read_passages
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, writing
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.values.text import Passage

FORMAT_VERSION = 2  # Raise it when files are read or embedded differently: older entries are then rebuilt.


@dataclass(frozen=True)
class Entry:
    passages: list[Passage]
    passage_vectors: Floats
    sentence_vectors: Floats  # Of all the passages' sentences, in order.


def cached_entry(file: Path, embedder: Embedder) -> Entry | None:
    """The file's entry, unless it has none, the entry is damaged or the file has changed since."""
    try:
        with safe_open(_entry_path(file, embedder), "numpy") as saved:
            notes = saved.metadata()
            text, *halves = (saved.get_tensor(name) for name in ("passages", "passage", "sentence"))
        checksum = _checksum(text, *halves)  # The first release wrote none.
        if notes["state"] != _state(file) or notes.get("checksum", checksum) != checksum:
            return None
        fields, vectors = json.loads(text.tobytes()), [each.astype(np.float32) for each in halves]
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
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
    notes = {"state": state, "checksum": _checksum(text, *halves.values())}
    with writing(_entry_path(file, embedder), lambda: cached_entry(file, embedder)) as scratch:
        save_file(halves | {"passages": text}, scratch, notes)
        with suppress(OSError):  # Whoever may read the document may read its entry.
            scratch.chmod(file.stat().st_mode & 0o044 | 0o600)
    return Entry(passages, *(vectors.astype(np.float32) for vectors in halves.values()))


def _checksum(*arrays: NDArray[Any]) -> str:
    return str([zlib.crc32(array.tobytes()) for array in arrays])


def _entry_path(file: Path, embedder: Embedder) -> Path:
    return cache_folder("index") / f"{hub.fingerprint(str(file.absolute()), embedder.name)}.safetensors"


def _state(file: Path) -> str:
    return hub.fingerprint(file, FORMAT_VERSION)

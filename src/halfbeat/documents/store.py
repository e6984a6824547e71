"""The index's cache: one entry for each file, written whole or not at all."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import read_pieces
from halfbeat.documents.pieces import Piece
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, writing
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, Priority

FORMAT_VERSION = 4  # Raise it when files are read or embedded differently: older entries are then rebuilt.
_PIECES = TypeAdapter(list[Piece])


@dataclass(frozen=True)
class Entry:
    pieces: list[Piece]
    vectors: Floats


def cached_entry(file: Path, embedder: Embedder) -> Entry | None:
    """The file's entry, unless it has none, the entry is damaged or the file has changed since."""
    try:
        with safe_open(_entry_path(file, embedder), "numpy") as saved:
            notes = saved.metadata()
            text, halves = saved.get_tensor("pieces"), saved.get_tensor("vectors")
        if (notes["state"], notes["checksum"]) != (_state(file), _checksum(text, halves)):
            return None
        return Entry(_PIECES.validate_json(text.tobytes()), halves.astype(np.float32))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None


def build_entry(file: Path, embedder: Embedder) -> Entry:
    state = _state(file)  # Taken first, so that an edit during the build is noticed next time.
    pieces, job = read_pieces(file), Job(Priority.BACKGROUND)
    halves = np.array([embedder(piece.text, job) for piece in pieces], np.float16)
    text = np.frombuffer(_PIECES.dump_json(pieces), np.uint8)
    notes = {"state": state, "checksum": _checksum(text, halves)}
    with writing(_entry_path(file, embedder), lambda: cached_entry(file, embedder)) as scratch:
        save_file({"pieces": text, "vectors": halves}, scratch, notes)
        with suppress(OSError):  # Whoever may read the document may read its entry.
            scratch.chmod(file.stat().st_mode & 0o044 | 0o600)
    return Entry(pieces, halves.astype(np.float32))


def _checksum(*arrays: NDArray[Any]) -> str:
    return str([zlib.crc32(array.tobytes()) for array in arrays])


def _entry_path(file: Path, embedder: Embedder) -> Path:
    return cache_folder("index") / f"{hub.fingerprint(str(file.absolute()), embedder.name)}.safetensors"


def _state(file: Path) -> str:
    return hub.fingerprint(file, FORMAT_VERSION)

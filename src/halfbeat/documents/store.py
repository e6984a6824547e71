"""The index's cache: one entry for each document, written whole or not at all."""

import hashlib
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from halfbeat.documents.bm25 import TermCounts
from halfbeat.documents.formats import readers_version
from halfbeat.documents.inventory import Document
from halfbeat.documents.pieces import Piece
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, writing

FORMAT_VERSION = 5  # Raise it when pieces are cut or embedded differently: older entries are then rebuilt.
_TEXT = TypeAdapter(tuple[list[Piece], list[str]])


@dataclass(frozen=True, eq=False)
class Entry:
    pieces: list[Piece]
    vectors: list[NDArray[np.float16] | None]  # None until its piece is embedded.
    state: str = ""  # Of the bytes that it was read from.
    left_out: list[str] = field(default_factory=list)  # A sentence for each part that could not be read.

    @cached_property
    def texts(self) -> list[str]:
        return [piece.text for piece in self.pieces]

    @cached_property
    def terms(self) -> TermCounts:
        return TermCounts(self.texts)


def state_of(data: bytes) -> str:
    """By content, since a copy or a checkout can keep a file's size and time, or change only its time."""
    return hub.fingerprint(hashlib.sha256(data).hexdigest(), readers_version())


def stored_entry(document: Document, embedder: str) -> Entry | None:
    """The last one that was saved, unless it is damaged. The document may have changed since."""
    try:
        with safe_open(_entry_path(document, embedder), "numpy") as saved:
            notes = saved.metadata()
            text, halves = saved.get_tensor("pieces"), saved.get_tensor("vectors")
        if (notes["version"], notes["checksum"]) != (str(FORMAT_VERSION), _checksum(text, halves)):
            return None
        pieces, left_out = _TEXT.validate_json(text.tobytes())
        return Entry(pieces, list(halves), notes["state"], left_out)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None


def save_entry(document: Document, embedder: str, entry: Entry) -> None:
    def is_there() -> bool:
        return bool((stored := stored_entry(document, embedder)) and stored.state == entry.state)

    text = np.frombuffer(_TEXT.dump_json((entry.pieces, entry.left_out)), np.uint8)
    halves = np.array(entry.vectors, np.float16)
    notes = {"version": str(FORMAT_VERSION), "state": entry.state, "checksum": _checksum(text, halves)}
    with writing(_entry_path(document, embedder), is_there) as scratch:
        save_file({"pieces": text, "vectors": halves}, scratch, notes)
        with suppress(OSError):  # Whoever may read the document may read its entry.
            scratch.chmod(Path(document.file).stat().st_mode & 0o044 | 0o600)


def _checksum(*arrays: NDArray[Any]) -> str:
    return str([zlib.crc32(array.tobytes()) for array in arrays])


def _entry_path(document: Document, embedder: str) -> Path:
    return cache_folder("index") / f"{hub.fingerprint(document.url or document.file, embedder)}.safetensors"

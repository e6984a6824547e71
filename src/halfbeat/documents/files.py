"""Finds the user's documents and reads them into passages or pieces."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from halfbeat.documents.formats import READERS, read_document
from halfbeat.documents.inventory import as_text, list_folder, unreadable
from halfbeat.documents.outline import Block, to_passages
from halfbeat.documents.pieces import Piece, to_pieces
from halfbeat.errors import DocumentError
from halfbeat.values.text import Passage

Unit = TypeVar("Unit")
HANDBOOK = Path(__file__).parent / "handbook"
MAX_FILE_MEGABYTES = 50
CONVERT = f"Save or export the text as one of: {', '.join(READERS)}."


class EmptyDocumentError(DocumentError):
    """A document is sound, and has no text."""


def find_documents(path: Path) -> tuple[list[Path], list[Path]]:
    """The supported files at or under `path`, and the files of other types, both sorted."""
    _check_exists(path)
    found = list_folder(path)
    supported, others = (
        [path / os.path.relpath(each.file, path) for each in kind.values()]
        for kind in (found.documents, found.others)
    )
    if supported:
        return supported, others
    if found.problems:
        raise DocumentError("\n".join(problem.reason for problem in found.problems))
    if not others:
        raise DocumentError(f"{path} is an empty folder. Put your documents in it, or choose another.")
    suffixes = ", ".join(sorted({file.suffix.lower() or "no extension" for file in others}))
    raise DocumentError(f"{path} has no document of a supported type (found: {suffixes}). {CONVERT}")


def folder_to_read(docs: str | Path | None, has_websites: bool) -> Path | None:
    """Websites take the place of the bundled handbook, and beside them a folder may be empty."""
    if docs is None or (has_websites and docs == HANDBOOK):
        return None
    (_check_exists if has_websites else find_documents)(path := Path(docs).expanduser())
    return path


def _check_exists(path: Path) -> None:
    try:
        if not path.exists():
            raise DocumentError(f"{path} does not exist. Give the path of a document or a folder of them.")
    except OSError as error:
        raise DocumentError(unreadable(path, error)) from error


def read_passages(file: Path) -> list[Passage]:
    """The file's text in reading order; there is always at least one passage."""
    return _grouped(file, read_bytes(file), to_passages)[0]


def read_pieces(file: Path) -> list[Piece]:
    """What can answer from the file; there is always at least one piece."""
    return pieces_of(file, read_bytes(file))[0]


def pieces_of(file: Path, data: bytes) -> tuple[list[Piece], list[str]]:
    """With a sentence for each part of the file that was left out."""
    return _grouped(file, data, to_pieces)


def read_bytes(file: Path) -> bytes:
    if file.suffix.lower() not in READERS:
        raise DocumentError(f"{file} is not of a supported type. {CONVERT}")
    try:
        if file.stat().st_size > MAX_FILE_MEGABYTES * 1_000_000:
            raise DocumentError(
                f"{file} is larger than the limit of {MAX_FILE_MEGABYTES} MB. Split it into smaller files."
            )
        return file.read_bytes()
    except OSError as error:
        raise DocumentError(unreadable(file, error)) from error


def _grouped(
    file: Path, data: bytes, group: Callable[[Sequence[Block], str], Iterable[Unit]]
) -> tuple[list[Unit], list[str]]:
    reading = read_document(file, data)
    title = reading.title or re.sub(r"[_\s-]+", " ", as_text(file.stem)).strip()
    if units := list(group(reading.blocks, title)):
        return units, reading.skipped
    if reading.skipped:
        raise DocumentError(" ".join([f"{file} has no text that could be read.", *reading.skipped]))
    raise EmptyDocumentError(f"{file} is empty: it has no text to read. Add some, or remove the file.")

"""Finds the user's documents and reads them into passages or pieces."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from halfbeat.documents.formats import READERS
from halfbeat.documents.lines import guess_headings
from halfbeat.documents.outline import Block, to_passages
from halfbeat.documents.pieces import Piece, to_pieces
from halfbeat.errors import DocumentError
from halfbeat.values.text import Passage

Unit = TypeVar("Unit")
HANDBOOK = Path(__file__).parent / "handbook"
MAX_FILE_MEGABYTES = 50

_CONVERT = f"Save or export the text as one of: {', '.join(READERS)}."


def find_documents(path: Path) -> tuple[list[Path], list[Path]]:
    """The supported files at or under `path`, and the files of other types, both sorted."""
    try:
        if not path.exists():
            raise DocumentError(f"{path} does not exist. Give the path of a document or a folder of them.")
        files = sorted(_visible_files(path)) if path.is_dir() else [path]
    except OSError as error:
        _refuse_unreadable(error)
    if not files:
        raise DocumentError(f"{path} is an empty folder. Put your documents in it, or choose another.")
    supported = [file for file in files if file.suffix.lower() in READERS]
    unsupported = [file for file in files if file.suffix.lower() not in READERS]
    if not supported:
        found = ", ".join(sorted({file.suffix.lower() or "no extension" for file in unsupported}))
        raise DocumentError(f"{path} has no document of a supported type (found: {found}). {_CONVERT}")
    return supported, unsupported


def read_passages(file: Path) -> list[Passage]:
    """The file's text in reading order; there is always at least one passage."""
    return _read(file, to_passages)


def read_pieces(file: Path) -> list[Piece]:
    """What can answer from the file; there is always at least one piece."""
    return _read(file, to_pieces)


def _read(file: Path, group: Callable[[Sequence[Block], str], Iterable[Unit]]) -> list[Unit]:
    read = READERS.get(file.suffix.lower())
    if read is None:
        raise DocumentError(f"{file} is not of a supported type. {_CONVERT}")
    try:
        if file.stat().st_size > MAX_FILE_MEGABYTES * 1_000_000:
            raise DocumentError(
                f"{file} is larger than the limit of {MAX_FILE_MEGABYTES} MB. Split it into smaller files."
            )
        data = file.read_bytes()
    except OSError as error:
        _refuse_unreadable(error)
    blocks, title = read(file, data) if data else ([], "")
    units = list(group(guess_headings(blocks), title or re.sub(r"[_\s-]+", " ", file.stem).strip()))
    if not units:
        raise DocumentError(f"{file} is empty: it has no text to read. Add some, or remove the file.")
    return units


def _visible_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # Office keeps a "~$" lock file beside each open document.
        files = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        yield from filter(Path.is_file, files)


def _refuse_unreadable(error: OSError) -> NoReturn:
    remedy = "Give your user read access to it" if isinstance(error, PermissionError) else "Check the path"
    cause = (error.strerror or str(error)).lower()
    raise DocumentError(f"{error.filename} cannot be read: {cause}. {remedy}.") from error

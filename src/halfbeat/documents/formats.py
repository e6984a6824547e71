"""Picks the reader for a file, and turns its failures into messages for the user.

Readers are imported on first use, since their libraries are slow to load.
"""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

from halfbeat.documents.lines import guess_headings
from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph
from halfbeat.documents.readers.contents import (
    MAX_WORD_CHARACTERS,
    FileContents,
    TooDeepError,
    UnreadableError,
)
from halfbeat.errors import DocumentError


class FileType(NamedTuple):
    module: str  # In `readers`.
    kind: str
    function: str = "read"


READERS = {
    **dict.fromkeys((".txt", ".text"), FileType("markdown", "a text file", "read_plain")),
    **dict.fromkeys((".md", ".markdown"), FileType("markdown", "Markdown")),
    **dict.fromkeys((".html", ".htm"), FileType("html", "a web page")),
    ".pdf": FileType("pdf.document", "a PDF"),
    ".docx": FileType("word", "a Word file"),
    ".odt": FileType("open_document", "an OpenDocument text"),
    **dict.fromkeys((".xlsx", ".xlsm"), FileType("excel", "an Excel workbook")),
    ".ods": FileType("open_document", "an OpenDocument spreadsheet"),
    **dict.fromkeys((".csv", ".tsv"), FileType("sheets", "a table")),
    ".pptx": FileType("powerpoint", "a PowerPoint file"),
}

_LIBRARIES = (
    "beautifulsoup4",
    "chardet",
    "lxml",
    "markdown-it-py",
    "mdit-py-plugins",
    "pypdfium2",
    "tinycss2",
)
_SOURCES = (
    "readers/**/*.py",
    "formats.py",
    "encoding.py",
    "lines.py",
    "outline.py",
    "pieces.py",
    "tables.py",
)
_LONG_WORD = re.compile(rf"(?<!\S)\S{{{MAX_WORD_CHARACTERS + 1},}}")
# Colour codes, control characters, soft hyphens, marks of direction and the glyphs of icon fonts.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ud800-\uf8ff]"
)


def read_document(file: Path, data: bytes) -> FileContents:
    """`file` gives the type, and the name for messages."""
    if not data:
        return FileContents([])
    reader = READERS[file.suffix.lower()]
    read = getattr(import_module(f"halfbeat.documents.readers.{reader.module}"), reader.function)
    try:
        contents = _cleaned(read(data))
    except RecursionError as error:
        raise DocumentError(f"{file} {TooDeepError()}") from error
    except (UnreadableError, UnicodeError) as error:
        raise DocumentError(f"{file} {error}") from error
    except Exception as error:  # A broken file can make a parser raise nearly anything.
        raise DocumentError(f"{file} is damaged or is not {reader.kind}. Save or export it again.") from error
    return replace(contents, blocks=guess_headings(contents.blocks))


@cache
def readers_version() -> str:
    """Changes whenever the same file might give other pieces."""
    folder = Path(__file__).parent
    sources = [
        *sorted(file for pattern in _SOURCES for file in folder.glob(pattern)),
        folder / "../values/text.py",
    ]
    installed = [*map(metadata.version, _LIBRARIES), bool(shutil.which("tesseract"))]
    return hashlib.sha256(b"".join([*map(Path.read_bytes, sources), repr(installed).encode()])).hexdigest()[
        :20
    ]


def _cleaned(contents: FileContents) -> FileContents:
    """Without what takes no room on a page, and without words that no model could take in."""
    long_words = 0

    def clean(text: str) -> str:
        nonlocal long_words
        # Chinese and Japanese have no spaces, but break after their punctuation.
        text, count = _LONG_WORD.subn("", re.sub("(?<=[。，、])", " ", _UNSEEN.sub("", text)))
        long_words += count
        return " ".join(text.split())

    blocks = [each for block in contents.blocks for each in _with_texts(block, clean)]
    title, skipped = clean(contents.title), list(contents.skipped)
    if long_words:
        limit = f"the limit of {MAX_WORD_CHARACTERS} characters"
        skipped.append(f"Words longer than {limit} were left out ({long_words:,} in all).")
    return FileContents(blocks, title, skipped, contents.sheets)


def _with_texts(block: Block, change: Callable[[str], str]) -> Iterator[Block]:
    """The block with each text changed, unless nothing is left of it."""

    def items(old: list[ListItem]) -> list[ListItem]:
        new = (ListItem(change(item.text), items(item.children)) for item in old)
        return [item for item in new if item.text or item.children]

    if isinstance(block, Heading):
        if text := change(block.text):
            yield replace(block, text=text)
    elif isinstance(block, Paragraph):
        if lines := list(filter(None, map(change, block.lines))):
            yield replace(block, lines=lines)
    elif isinstance(block, ItemList):
        if kept := items(block.items):
            yield replace(block, items=kept)
    elif any(map(any, rows := [list(map(change, row)) for row in block.rows])):
        yield replace(block, rows=rows)

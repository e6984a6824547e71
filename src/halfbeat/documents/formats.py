"""Picks the reader for a file, and turns its failures into messages for the user.

Readers are imported on first use, since their libraries are slow to load.
"""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from halfbeat.documents.lines import guess_headings
from halfbeat.documents.outline import Block
from halfbeat.errors import DocumentError

MAX_UNPACKED_MEGABYTES = 500

_LEGACY_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def _decode(file: Path, data: bytes) -> str:
    remedy = "Open it in an editor and save it as UTF-8 text."
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DocumentError(f"{file} is not UTF-8 text (see line {line}). {remedy}") from error
    if "\0" in text:
        raise DocumentError(f"{file} holds binary data, not UTF-8 text. {remedy}")
    return text


def _read_text(file: Path, data: bytes) -> tuple[list[Block], str]:
    from halfbeat.documents.markup import read_markdown

    source = "\n".join(_decode(file, data).splitlines())
    return read_markdown(source, is_plain_text=file.suffix.lower() in (".txt", ".text"))


def _read_html(file: Path, data: bytes) -> tuple[list[Block], str]:
    from halfbeat.documents.markup import read_html

    return read_html(_decode(file, data))


def _read_pdf(file: Path, data: bytes) -> tuple[list[Block], str]:
    from pypdf.errors import DependencyError, FileNotDecryptedError

    from halfbeat.documents.pdf import read_pdf

    try:
        blocks, title = read_pdf(data)
    except FileNotDecryptedError as error:
        raise DocumentError(f"{file} is locked with a password. Save a copy without one.") from error
    except DependencyError as error:
        raise DocumentError(f"{file} needs a missing package ({error}). Install it with pip.") from error
    except Exception as error:  # A broken file can make the parser raise nearly anything.
        raise DocumentError(f"{file} is damaged or is not a PDF. Export or download it again.") from error
    if not blocks:
        raise DocumentError(
            f"{file} has no text, so it is probably a scan. Run OCR on it first, for example with ocrmypdf."
        )
    return blocks, title


def _read_docx(file: Path, data: bytes) -> tuple[list[Block], str]:
    from halfbeat.documents.word import read_docx

    if data.startswith(_LEGACY_OFFICE_SIGNATURE):
        raise DocumentError(
            f"{file} is locked with a password or is in the old .doc format. "
            "Save it from Word as .docx without a password."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes <= MAX_UNPACKED_MEGABYTES * 1_000_000:
            return read_docx(data)
    except Exception as error:  # A broken file can make the parser raise nearly anything.
        raise DocumentError(f"{file} is damaged or is not a Word file. Save it again as .docx.") from error
    raise DocumentError(
        f"{file} unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES} MB. Split it into smaller files."
    )


READERS: dict[str, Callable[[Path, bytes], tuple[list[Block], str]]] = {
    ".txt": _read_text,
    ".text": _read_text,
    ".md": _read_text,
    ".markdown": _read_text,
    ".html": _read_html,
    ".htm": _read_html,
    ".pdf": _read_pdf,
    ".docx": _read_docx,
}


@dataclass(frozen=True)
class Reading:
    blocks: list[Block]
    title: str
    skipped: list[str]


def read_document(file: Path, data: bytes) -> Reading:
    blocks, title = READERS[file.suffix.lower()](file, data) if data else ([], "")
    return Reading(guess_headings(blocks), title, [])


def readers_version() -> str:
    return "1"

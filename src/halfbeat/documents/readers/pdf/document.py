"""Reads a PDF page by page, with PDFium."""

import re
import threading
import zlib
from collections import defaultdict
from contextlib import closing, suppress

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from halfbeat.documents.outline import Block, Paragraph
from halfbeat.documents.readers.contents import (
    MAX_CHARACTERS,
    MAX_PAGES,
    MAX_SCANNED_PAGES,
    MAX_STREAM_MEGABYTES,
    FileContents,
    UnreadableError,
    check_limit,
)
from halfbeat.documents.readers.pdf.columns import in_reading_order
from halfbeat.documents.readers.pdf.drawn import drawn_on
from halfbeat.documents.readers.pdf.margins import body_size, without_margins
from halfbeat.documents.readers.pdf.ocr import ScanError, recognised
from halfbeat.documents.readers.pdf.page import Page, to_lines
from halfbeat.documents.readers.pdf.ruled import with_ruled_tables
from halfbeat.documents.readers.pdf.seen import pictured_share, seen_on
from halfbeat.documents.readers.pdf.text import to_blocks

_PDFIUM = threading.Lock()  # It may be used by only one thread at a time.
_FEW_WORDS = 15  # A scan may have a stamp or a page number added as text.
_MANY_SHAPES = 100  # With no text, these may be letters that were turned into outlines.
_STREAM = re.compile(rb"(?<!end)stream\r?\n(?=[\x08-\x78])")
_NO_LETTER = re.compile("[\0-\x1f\ue000-\uefff\ufffd]")


def read(data: bytes) -> FileContents:
    _check_streams(data)
    with _PDFIUM, _opened(data) as document:
        check_limit(len(document), MAX_PAGES, "pages")
        title, reader = document.get_metadata_value("Title").strip(), _PageReader(document)
        pages = [reader.read(number) for number in range(1, len(document) + 1)]
    skipped = [
        f"Page {numbers[0]} {why}"
        if len(numbers) == 1
        else f"Each of pages {', '.join(map(str, numbers))} {why}"
        for why, numbers in reader.skipped.items()
    ]
    # Writers put the file's own name there when the document has no title.
    return FileContents(_blocks(pages), "" if re.search(r"\.[a-z]{2,4}$", title) else title, skipped)


def _opened(data: bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("is locked with a password. Save a copy without one.") from error
        raise
    document.init_forms()
    return document


def _check_streams(data: bytes) -> None:
    """PDFium would unpack a gigabyte before it gave up."""
    for stream in _STREAM.finditer(data):
        unpacker, size = zlib.decompressobj(), 0
        with suppress(zlib.error):
            for start in range(stream.end(), len(data), 4096):
                size += len(unpacker.decompress(data[start : start + 4096]))
                check_limit(size / 1e6, MAX_STREAM_MEGABYTES, "MB", "has a part that unpacks to")
                if unpacker.eof:
                    break


class _PageReader:
    def __init__(self, document: pdfium.PdfDocument) -> None:
        self._document, self._scans, self._characters = document, 0, 0
        self.skipped: dict[str, list[int]] = defaultdict(list)

    def read(self, number: int) -> list[Page]:
        """The page, once for each way up that its text stands."""
        try:
            with closing(self._document[number - 1]) as page:
                # What is filled in, stamped or struck out on top becomes part of the page.
                if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != raw.FLATTEN_SUCCESS:
                    return self._seen(page, number)
            with closing(self._document[number - 1]) as page:
                return self._seen(page, number)
        except pdfium.PdfiumError:
            self.skipped["is damaged. Export the file again."].append(number)
            return []

    def _seen(self, page: pdfium.PdfPage, number: int) -> list[Page]:
        drawn = drawn_on(page)
        text = "".join(run.text for run in drawn.runs)
        self._characters += len(text)
        check_limit(self._characters, MAX_CHARACTERS, "characters")
        is_picture = pictured_share(drawn) > (0.5 if text else 0.1)
        is_garbled = len(_NO_LETTER.findall(text)) > len(text) / 3  # Its fonts do not say what they draw.
        seen = [] if is_garbled else seen_on(drawn, is_picture)
        count = sum(len(side.words) for side in seen)
        is_outlined = not text and (drawn.is_artwork or len(drawn.shapes) > _MANY_SHAPES)
        if not (is_garbled or is_outlined or (is_picture and count < _FEW_WORDS)):
            return seen
        self._scans += 1
        try:
            if self._scans > MAX_SCANNED_PAGES:
                raise ScanError(f"it is past the limit of {MAX_SCANNED_PAGES} scanned pages. Split the file.")
            drawn, doubted = recognised(page)
        except ScanError as error:
            self.skipped[f"is a scan, and {error}"].append(number)
            return seen
        if doubted:
            self.skipped[f"is a scan with figures that may be misread: {', '.join(doubted[:5])}."].append(
                number
            )
        scanned = seen_on(drawn, is_scan=True)
        return scanned if sum(len(side.words) for side in scanned) > count else seen


def _blocks(pages: list[list[Page]]) -> list[Block]:
    sides = [(number, side) for number, page in enumerate(pages, start=1) for side in page[:1]]
    trimmed, running = without_margins(
        [to_lines(with_ruled_tables(side), number) for number, side in sides], len(pages)
    )
    lines = [
        line for (_, side), kept in zip(sides, trimmed, strict=True) for line in in_reading_order(kept, side)
    ]
    # Sideways text is a label or a note in the margin, so it follows the rest as running lines do.
    running += [
        line
        for number, page in enumerate(pages, start=1)
        for side in page[1:]
        for line in to_lines(side.words, number)
    ]
    aside = {line.text: Paragraph([line.text], line.page) for line in reversed(running) if line.text}
    return [*to_blocks(lines, body_size(trimmed)), *reversed(aside.values())]

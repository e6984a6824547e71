"""What PDFium finds drawn on a page: runs of characters, shapes and pictures."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

Colour = tuple[int, ...]  # Red, green, blue and opacity, each up to 255.
MOST_SEGMENTS = 50_000  # More than that is artwork, and no table's rules.
_BOLD_NAME = re.compile(rb"(?i)bold|black|heavy|demi|-medi$|cmbx")
_LINE_END_HYPHENS = (0x02, 0xFFFE)


@dataclass(frozen=True)
class Ink:
    size: float
    direction: complex
    font: bytes
    is_bold: bool
    colour: Colour
    is_painted: bool  # The text that OCR lays over a scan is not.
    order: int


@dataclass
class Run:
    """Characters that touch, in one ink. Points are complex numbers, with y growing up the page."""

    text: str
    start: complex
    length: float
    ink: Ink
    follows_space: bool


@dataclass(frozen=True)
class Shape:
    """A path, or with no fill and no stroke, a picture."""

    points: list[complex]
    fill: Colour | None = None
    is_stroked: bool = False
    is_opaque: bool = False
    order: int = 0

    @property
    def is_picture(self) -> bool:
        return self.fill is None and not self.is_stroked


@dataclass
class Drawn:
    corners: list[complex]
    runs: list[Run] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    is_artwork: bool = False  # Some shapes were not looked at.


def drawn_on(page: pdfium.PdfPage) -> Drawn:
    left, bottom, right, top = page.get_bbox()
    drawn, orders, segments = Drawn([complex(left, bottom), complex(right, top)]), {}, 0
    members = (raw.FPDFPage_GetObject(page, at) for at in range(raw.FPDFPage_CountObjects(page)))
    for order, (kind, item, outer) in enumerate(_flattened(members, pdfium.PdfMatrix())):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            orders[_address(item)] = order
        elif kind != raw.FPDF_PAGEOBJ_PATH:
            edges = [ctypes.c_float() for _ in range(4)]
            raw.FPDFPageObj_GetBounds(item, *edges)
            left, bottom, right, top = outer.on_rect(*(edge.value for edge in edges))
            drawn.shapes.append(Shape([complex(left, bottom), complex(right, top)], order=order))
        elif (segments := segments + raw.FPDFPath_CountSegments(item)) <= MOST_SEGMENTS:
            drawn.shapes += _paths(item, _matrix(item).multiply(outer), order)
    drawn.is_artwork = segments > MOST_SEGMENTS
    text = page.get_textpage()
    drawn.runs = _runs(text.raw, orders)
    text.close()
    return drawn


def _address(item: Any) -> int:
    return ctypes.addressof(item.contents) if item else 0


def _matrix(item: Any) -> pdfium.PdfMatrix:
    raw.FPDFPageObj_GetMatrix(item, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


def _flattened(items: Iterator[Any], outer: pdfium.PdfMatrix) -> Iterator[tuple[int, Any, pdfium.PdfMatrix]]:
    for item in items:
        if (kind := raw.FPDFPageObj_GetType(item)) == raw.FPDF_PAGEOBJ_FORM:
            members = (
                raw.FPDFFormObj_GetObject(item, at) for at in range(raw.FPDFFormObj_CountObjects(item))
            )
            yield from _flattened(members, _matrix(item).multiply(outer))
        else:
            yield kind, item, outer


def _fill(item: Any) -> Colour:
    parts = [ctypes.c_uint() for _ in range(4)]
    return (
        tuple(part.value for part in parts) if raw.FPDFPageObj_GetFillColor(item, *parts) else (1, 1, 1, 255)
    )


def _paths(item: Any, matrix: pdfium.PdfMatrix, order: int) -> Iterator[Shape]:
    is_filled, is_stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(item, is_filled, is_stroked)
    paths: list[list[complex]] = []
    for at in range(raw.FPDFPath_CountSegments(item) if is_filled or is_stroked else 0):
        segment = raw.FPDFPath_GetPathSegment(item, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO or not paths:
            paths.append([])
        paths[-1].append(complex(*matrix.on_point(x.value, y.value)))
    fill = _fill(item) if is_filled else None
    # Of several outlines, one may be a hole in another.
    is_opaque = bool(is_filled) and len(paths) == 1 and not raw.FPDFPageObj_HasTransparency(item)
    for path in paths:
        yield Shape(path, fill, bool(is_stroked), is_opaque, order)


def _ink(text: Any, at: int, item: Any, order: int) -> Ink:
    raw.FPDFText_GetMatrix(text, at, matrix := raw.FS_MATRIX())
    across, up = complex(matrix.a, matrix.b), complex(matrix.c, matrix.d)
    raw.FPDFText_GetFontInfo(text, at, font := ctypes.create_string_buffer(256), 256, None)
    mode = raw.FPDFTextObj_GetTextRenderMode(item)
    size = raw.FPDFText_GetFontSize(text, at)
    direction = across / abs(across) * (-1 if size < 0 else 1) if across else 1
    return Ink(
        round(abs(size * (up / direction).imag), 1),
        direction,
        font.value,
        bool(_BOLD_NAME.search(font.value)) or mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE,
        _fill(item) if mode == raw.FPDF_TEXTRENDERMODE_FILL else (1, 1, 1, 255),
        mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE,
        order,
    )


def _runs(text: Any, orders: dict[int, int]) -> list[Run]:
    runs: list[Run] = []
    inks: dict[int, Ink] = {}
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    is_parted, follows_space = True, False
    for at in range(raw.FPDFText_CountChars(text)):
        code = raw.FPDFText_GetUnicode(text, at)
        character = "-" if code in _LINE_END_HYPHENS else chr(code) if 0 < code < 0x110000 else "\ufffd"
        if character.isspace():
            is_parted, follows_space = True, follows_space or not raw.FPDFText_IsGenerated(text, at)
            continue
        item = raw.FPDFText_GetTextObject(text, at)
        if (key := _address(item)) not in inks:
            inks[key] = _ink(text, at, item, orders.get(key, 0))
        ink = inks[key]
        raw.FPDFText_GetCharOrigin(text, at, x, y)
        raw.FPDFText_GetLooseCharBox(text, at, box)
        start = complex(x.value, y.value)
        corner = complex(
            box.right if ink.direction.real >= 0 else box.left,
            box.top if ink.direction.imag >= 0 else box.bottom,
        )
        length = ((corner - start) / ink.direction).real
        offset = (start - runs[-1].start) / ink.direction if runs else 0j
        is_level = not is_parted and runs[-1].ink is ink and abs(offset.imag) < 0.1 * ink.size
        if is_level and -0.1 <= offset.real < (run := runs[-1]).length + 0.2 * ink.size:
            run.text, run.length = run.text + character, max(run.length, offset.real + length)
            continue
        # A space at the end of a line says nothing about the gap before the next.
        runs.append(Run(character, start, length, ink, follows_space and abs(offset.imag) < 0.7 * ink.size))
        is_parted = follows_space = False
    return runs

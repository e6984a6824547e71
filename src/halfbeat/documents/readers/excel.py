"""Reads an Excel workbook, with each value as it is displayed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import coordinate_to_tuple

from halfbeat.documents.readers.cells import Cell, GridBuilder
from halfbeat.documents.readers.contents import FileContents
from halfbeat.documents.readers.drawings import drawn_paragraphs
from halfbeat.documents.readers.number_formats import displayed
from halfbeat.documents.readers.package import Element, Package, attribute, child, children, is_true, link_id
from halfbeat.documents.readers.paragraphs import to_cell
from halfbeat.documents.readers.raised import lowered, raised
from halfbeat.documents.readers.sheets import Places, sheet_blocks, sheet_texts

# Excel shows these two in the reader's own locale, so the month is named and cannot be taken for the day.
_FORMATS = {**BUILTIN_FORMATS, 14: "mmmm d, yyyy", 22: "mmmm d, yyyy h:mm"}
_FORMATS[44] = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
_LAST_ROW = 1_048_576


@dataclass(frozen=True)
class _Style:
    code: str = "General"
    font: Element | None = None


def read(data: bytes) -> FileContents:
    package = Package(data)
    workbook = _Workbook(package)
    blocks = sheet_blocks(sheets := list(workbook.sheets()))
    skipped = [
        f"{len(places):,} of its cells, such as {places[0]}, {why}"
        for places, why in (
            (workbook.unsaved, "have a formula with no saved result. Open and save it in a spreadsheet."),
            (workbook.failed, "show an error. Mend their formulas."),
        )
        if places
    ]
    return FileContents(blocks, package.title(), skipped, sheet_texts(sheets, 1))


class _Workbook:
    def __init__(self, package: Package) -> None:
        self._package, self._path = package, package.main_part()
        self._book = package.xml(self._path)
        self._from_1904 = is_true(attribute(child(self._book, "workbookPr"), "date1904"))
        self._strings = children(package.linked(self._path, "sharedStrings"), "si")
        styles = package.linked(self._path, "styles")
        fonts = dict(enumerate(children(styles, "fonts/font")))
        codes = _FORMATS | {
            int(attribute(each, "numFmtId")): attribute(each, "formatCode")
            for each in children(styles, "numFmts/numFmt")
        }
        self._styles = {
            str(at): _Style(
                codes.get(int(each.get("numFmtId", "0")), "General"), fonts.get(int(each.get("fontId", "0")))
            )
            for at, each in enumerate(children(styles, "cellXfs/xf"))
        }
        self.unsaved: list[str] = []
        self.failed: list[str] = []

    def sheets(self) -> Iterator[tuple[str, Places]]:
        paths = self._package.links(self._path, "worksheet")
        (listing,) = children(self._book, "sheets")
        for entry in listing:
            if entry.get("state", "visible") == "visible" and (path := paths.get(link_id(entry))):
                title = entry.get("name", "")
                places = self._places(self._package.xml(path), title)
                boxes = self._package.linked(path, "drawing").iter("{*}txBody")
                left = min((column for _, column in places), default=0)
                for at, box in enumerate(boxes, start=1):
                    places[_LAST_ROW + 2 * at, left] = Cell(to_cell(list(drawn_paragraphs(box))).text)
                yield title, places

    def _places(self, sheet: Element, title: str) -> Places:
        builder, hidden_rows, top = GridBuilder(), set(), 0
        for row in children(sheet, "sheetData/row"):
            top, left = int(row.get("r") or top + 1), 0
            if is_true(row.get("hidden", "")):
                hidden_rows.add(top)
            for source in row.iterchildren("{*}c"):
                left = coordinate_to_tuple(place)[1] if (place := source.get("r")) else left + 1
                if len(source) and (cell := self._cell(source, f"{title}!{place or top}")).text:
                    builder.put(cell, top, left)
        bottom, right = (max((place[axis] for place in builder.places), default=0) for axis in (0, 1))
        for merged in children(sheet, "mergeCells/mergeCell"):
            first, _, last = merged.get("ref", "").partition(":")
            (top, left), (down, across) = coordinate_to_tuple(first), coordinate_to_tuple(last or first)
            if (top, left) in builder.places:
                height, width = min(down, bottom) - top + 1, min(across, right) - left + 1
                builder.put(builder.places[top, left], top, left, height, width)
        hidden_columns = {
            column
            for each in children(sheet, "cols/col")
            if is_true(each.get("hidden", ""))
            for column in range(int(each.get("min", "1")), min(int(each.get("max", "1")), right) + 1)
        }
        builder.hide(hidden_rows, hidden_columns)
        return builder.places

    def _cell(self, source: Element, place: str) -> Cell:
        style = self._styles.get(source.get("s", "0"), _Style())
        kind, saved, text = source.get("t", "n"), source.findtext("{*}v"), ""
        if kind == "inlineStr" or (kind == "s" and saved):
            text = _rich_text(self._strings[int(saved)] if saved else child(source, "is"), style.font)
        elif kind == "e":
            self.failed.append(place)
        elif not saved:
            self.unsaved += [place] if kind != "str" and child(source, "f") is not None else []
        elif not _has(style.font, "strike"):
            text = saved
            if kind == "n":
                text = displayed(float(saved), style.code, self._from_1904)
            elif kind == "b":
                text = "TRUE" if is_true(saved) else "FALSE"
        return Cell("" if style.code == ";;;" else " ".join(text.split()), _has(style.font, "b"))


def _has(font: Element | None, key: str) -> bool:
    return (found := child(font, key)) is not None and is_true(found.get("val", "1"))


def _rich_text(string: Element | None, cell_font: Element | None) -> str:
    text = ""
    for run in () if string is None else (string, *string.iterchildren("{*}r")):
        font, words = [*children(run, "rPr"), cell_font][0], run.findtext("{*}t") or ""
        if words and not _has(font, "strike"):
            text += raised(words) if attribute(child(font, "vertAlign"), "val") == "superscript" else words
    return lowered(re.sub(r"_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), text))

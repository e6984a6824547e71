"""Reads a Word document."""

from collections.abc import Iterable, Iterator

from halfbeat.documents.outline import Block
from halfbeat.documents.readers.cells import GridBuilder, table_blocks, texts_of
from halfbeat.documents.readers.contents import FileContents
from halfbeat.documents.readers.drawings import linked_drawing
from halfbeat.documents.readers.package import Element, Package, attribute, child, children, link_id, name
from halfbeat.documents.readers.paragraphs import Gathered, Part, Styled, margin_blocks, to_blocks, to_cell
from halfbeat.documents.readers.raised import raised
from halfbeat.documents.readers.word_styles import Styles, is_on, value

# Tracked deletions, a drawing's second copy for old versions, and guides to pronunciation.
_NOT_SHOWN = {"del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "sdtPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_EQUATION_PARTS = {"oMath": " ", "sup": "^", "den": "/", "rad": "√"}
_WINGDINGS = {0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑", 0xA8: "☐", 0x6F: "☐"}
_SYMBOLS = {0xA3: "≤", 0xB0: "°", 0xB1: "±", 0xB3: "≥", 0xB4: "×", 0xB7: "•", 0x2D: "-", 0x6D: "µ"}


def read(data: bytes) -> FileContents:
    package = Package(data)
    reader = _WordReader(package)
    return FileContents(reader.blocks(), package.title(), list(dict.fromkeys(reader.skipped)))


class _WordReader:
    def __init__(self, package: Package) -> None:
        path = package.main_part()
        self._package, self._links, self._document = package, package.links(path), package.xml(path)
        self._styles = Styles(package.linked(path, "styles"), package.linked(path, "numbering"))
        self._settings = package.linked(path, "settings")
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in package.linked(path, f"{kind}s")
        }
        self._is_plain_paper = child(self._document, "background") is None and not any(
            attribute(anchor, "behindDoc") in ("1", "true") for anchor in self._document.iter("{*}anchor")
        )
        self.skipped: list[str] = []

    def blocks(self) -> list[Block]:
        (body,) = children(self._document, "body")
        margins = [text for margin in self._margins() for text in self._texts(margin)]
        return [*to_blocks(self._parts(body)), *margin_blocks(margins)]

    def _margins(self) -> Iterator[Element]:
        """The headers and footers that are in use."""
        for section in self._document.iter("{*}sectPr"):
            is_used = {
                "first": is_on(child(section, "titlePg")),
                "even": is_on(child(self._settings, "evenAndOddHeaders")),
            }
            for link in section.iterchildren("{*}headerReference", "{*}footerReference"):
                if is_used.get(attribute(link, "type"), True) and link_id(link) in self._links:
                    yield self._package.xml(self._links[link_id(link)])

    def _texts(self, container: Element) -> list[str]:
        return [text for block in to_blocks(self._parts(container)) for text in texts_of(block) if text]

    def _parts(self, container: Iterable[Element]) -> Iterator[Part]:
        for element in container:
            if name(element) == "p":
                yield from self._paragraph(element)
            elif name(element) == "tbl":
                yield from self._table(element)
            elif name(element) == "altChunk":
                self.skipped.append("An embedded file was left out. Open and save the document in Word.")
            elif _is_shown(element):
                yield from self._parts(element)

    def _paragraph(self, paragraph: Element) -> Iterator[Part]:
        direct = child(paragraph, "pPr")
        content = Gathered(value(child(direct, "pStyle")))
        if self._styles.is_contents_entry(content.style):
            return
        self._gather(paragraph, content)
        depth, is_numbered = self._styles.list_place(direct, content.style)
        level = self._styles.heading_level(direct, content.style)
        yield Styled(content.text, all(content.bold), level, depth, is_numbered, content.notes)
        yield from content.floating

    def _gather(self, parent: Element, content: Gathered) -> None:
        for element in parent:
            kind = name(element)
            if kind == "r":
                self._run(element, content)
            elif kind == "txbxContent":
                content.floating += self._parts(element)
            elif kind in ("chart", "relIds"):
                content.floating += linked_drawing(self._package, self._links, element)
            elif kind in _EQUATION_PARTS and len(element):
                content.text += _EQUATION_PARTS[kind]
                self._gather(element, content)
            elif _is_shown(element):
                self._gather(element, content)

    def _run(self, run: Element, content: Gathered) -> None:
        style = self._styles.of_run(child(run, "rPr"), content.style)
        if any(is_on(style.get(key)) for key in ("vanish", "strike", "dstrike")):
            return
        if value(style.get("color")).upper() == "FFFFFF" and self._is_on_white(run, style, content.style):
            return
        for element in run:
            if (note := self._notes.pop((name(element), attribute(element, "id")), None)) is not None:
                content.notes.append(" ".join(self._texts(note)))
                return  # Any text after it in the run is the note's own mark.
            if text := _characters(element):
                is_raised = value(style.get("vertAlign")) == "superscript" or _is_lifted(
                    style.get("position")
                )
                content.text += raised(text) if is_raised else text
                content.bold += [is_on(style.get("b"))] if text.strip() else []
            elif _is_shown(element):
                self._gather(element, content)

    def _is_on_white(self, run: Element, style: dict[str, Element], paragraph_style: str) -> bool:
        paragraph = next(run.iterancestors("{*}p"))
        shading = self._styles.of_paragraph(child(paragraph, "pPr"), paragraph_style).get("shd")
        is_shaded = shading is not None or "shd" in style or "highlight" in style
        return self._is_plain_paper and not is_shaded and name(next(paragraph.iterancestors())) == "body"

    def _table(self, table: Element) -> Iterator[Block]:
        builder = GridBuilder()
        rows = [row for row in _own(table, "tr") if child(row, "trPr/del") is None]
        for top, row in enumerate(rows):
            left = int(value(child(row, "trPr/gridBefore")) or 0)
            for source in _own(row, "tc"):
                width = int(value(child(source, "tcPr/gridSpan")) or 1)
                merged = None
                for key, place in (("vMerge", (top - 1, left)), ("hMerge", (top, left - 1))):
                    if (merge := child(source, f"tcPr/{key}")) is not None and value(merge) != "restart":
                        merged = builder.places.get(place)
                builder.put(merged or to_cell(list(self._parts(source))), top, left, width=width)
                left += width
        is_marked = bool(rows) and is_on(child(rows[0], "trPr/tblHeader"))
        yield from table_blocks(builder.grid(), is_marked or self._styles.stresses_first_row(table))


def _is_lifted(position: Element | None) -> bool:
    """By two points or more. Smaller shifts only tidy a line."""
    return value(position).isdigit() and int(value(position)) >= 4


def _is_shown(element: Element) -> bool:
    """A content control that is not filled in shows only its prompt."""
    is_prompt = name(element) == "sdt" and is_on(child(element, "sdtPr/showingPlcHdr"))
    return name(element) not in _NOT_SHOWN and not is_prompt


def _own(parent: Element, kind: str) -> Iterator[Element]:
    """Its rows or cells, which content controls may wrap."""
    for element in parent:
        if name(element) == kind:
            yield element
        elif name(element) in ("sdt", "sdtContent", "customXml"):
            yield from _own(element, kind)


def _characters(element: Element) -> str:
    kind = name(element)
    if kind == "t":
        return (element.text or "").replace("\n", " ")
    if kind == "sym":
        font = _SYMBOLS if attribute(element, "font") == "Symbol" else _WINGDINGS
        return font.get(int(attribute(element, "char"), 16) & 0xFF, " ")
    if kind == "fldChar" and (box := child(element, "ffData/checkBox")) is not None:
        return "☒" if is_on([*children(box, "checked"), *children(box, "default"), None][0]) else "☐"
    if kind == "fldChar" and (choices := children(element, "ffData/ddList/listEntry")):
        return value(choices[int(value(child(element, "ffData/ddList/result")) or 0)])
    return _CHARACTERS.get(kind, "")

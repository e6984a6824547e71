"""Reads OpenDocument text and spreadsheets, which store each value as it is displayed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from halfbeat.documents.readers.cells import Cell, GridBuilder, table_blocks, texts_of
from halfbeat.documents.readers.contents import FileContents, UnreadableError
from halfbeat.documents.readers.package import Element, Package, attribute, child, children, name
from halfbeat.documents.readers.paragraphs import Gathered, Part, Styled, margin_blocks, to_blocks, to_cell
from halfbeat.documents.readers.raised import raised
from halfbeat.documents.readers.sheets import sheet_blocks, sheet_texts

# Deleted text, comments, a table of contents, a picture's description, and the like.
_NOT_SHOWN = {
    *("tracked-changes", "annotation", "table-of-content", "title", "desc", "ruby-text", "number"),
    *("placeholder", "script", "binary-data", "forms", "index-title-template"),
}
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_SHAPES = ("frame", "custom-shape", "rect", "g")
_MOST_COLUMNS = 16_384
Look = dict[str, str]  # Text properties, by their names.


def read(data: bytes) -> FileContents:
    package = Package(data)
    manifest = "META-INF/manifest.xml"
    if package.has(manifest) and child(package.xml(manifest), "file-entry/encryption-data") is not None:
        raise UnreadableError("is locked with a password. Save a copy without one.")
    content = package.xml("content.xml")
    styles, meta = (
        package.xml(path) if package.has(path) else content for path in ("styles.xml", "meta.xml")
    )
    reader = _OpenDocumentReader(styles, content)
    title = (meta.findtext("{*}meta/{*}title") or "").strip()
    if (book := child(content, "body/spreadsheet")) is not None:
        shown = (sheet for sheet in children(book, "table") if reader.is_displayed(sheet))
        sheets = [(attribute(each, "name"), reader.cells(each).places) for each in shown]
        errors = [f"{reader.errors:,} of its cells show an error. Mend their formulas."]
        return FileContents(sheet_blocks(sheets), title, errors * bool(reader.errors), sheet_texts(sheets, 0))
    (body,) = children(content, "body/text")
    margins = [each for each in children(styles, "master-styles/master-page/*") if _is_shown(each)]
    in_margins = to_blocks(_OpenDocumentReader(styles).parts(margins, {}))
    margin_texts = (text for block in in_margins for text in texts_of(block))
    return FileContents(to_blocks(reader.parts(body, {})) + margin_blocks(margin_texts), title)


def _is_shown(element: Element) -> bool:
    is_off = attribute(element, "display") in ("none", "false") or attribute(element, "is-hidden") == "true"
    return name(element) not in _NOT_SHOWN and not is_off


class _OpenDocumentReader:
    def __init__(self, *sources: Element) -> None:
        """Of two styles with one name, the later source's counts."""
        self._styles = {
            (attribute(style, "family", "list"), attribute(style, "name")): style
            for source in sources
            for style in source.iter("{*}style", "{*}list-style")
        }
        self._looks: dict[tuple[str, str], Look] = {}
        self.errors = 0

    def is_displayed(self, sheet: Element) -> bool:
        return self._look("table", attribute(sheet, "style-name")).get("display") != "false"

    def _look(self, family: str, style_name: str) -> Look:
        if (key := (family, style_name)) not in self._looks:
            self._looks[key] = {}  # In case the style is based on itself.
            if (style := self._styles.get(key)) is not None:
                own = {
                    str(full).rpartition("}")[2]: str(value)
                    for group in style.iterchildren("{*}text-properties", "{*}table-properties")
                    for full, value in group.items()
                }
                own |= {"is-title": "true"} if style_name == "Title" else {}
                self._looks[key] = self._look(family, attribute(style, "parent-style-name")) | own
        return self._looks[key]

    def parts(self, container: Iterable[Element], look: Look) -> Iterator[Part]:
        for element in filter(_is_shown, container):
            if name(element) in ("p", "h"):
                yield from self._paragraph(element, look)
            elif name(element) == "list":
                yield from self._list(element, look, 0, "")
            elif name(element) == "table":
                is_marked = child(element, "table-header-rows") is not None
                yield from table_blocks(self.cells(element).grid(), is_marked)
            else:
                yield from self.parts(element, look)

    def _paragraph(self, paragraph: Element, look: Look) -> Iterator[Part]:
        look = look | self._look("paragraph", attribute(paragraph, "style-name"))
        self._gather(paragraph, look, content := Gathered())
        level = int(attribute(paragraph, "outline-level", "1")) if name(paragraph) == "h" else None
        level = 0 if "is-title" in look else level
        yield Styled(content.text, all(content.bold), level, notes=content.notes)
        yield from content.floating

    def _gather(self, parent: Element, look: Look, content: Gathered) -> None:
        _add_text(parent.text, look, content)
        for element in parent:
            kind = name(element)
            if kind == "hidden-paragraph" and attribute(element, "is-hidden") == "true":
                look, content.text = look | {"display": "none"}, ""
            elif kind in _CHARACTERS:
                content.text += _CHARACTERS[kind]
            elif kind == "note" and not _is_withdrawn(look):
                content.notes.append(to_cell(list(self.parts(children(element, "note-body"), {}))).text)
            elif kind in _SHAPES:
                content.floating += self.parts(element, {})
            elif _is_shown(element):
                self._gather(element, look | self._look("text", attribute(element, "style-name")), content)
            _add_text(element.tail, look, content)

    def _list(self, source: Element, look: Look, depth: int, style_name: str) -> Iterator[Part]:
        style_name = attribute(source, "style-name", style_name)
        style = self._styles.get(("list", style_name))
        numbered = () if style is None else children(style, "list-level-style-number")
        is_numbered = any(
            attribute(each, "level") == str(depth + 1) and attribute(each, "num-format") for each in numbered
        )
        for element in (element for item in source for element in item):
            if name(element) == "list":
                yield from self._list(element, look, depth + 1, style_name)
                continue
            for part in self.parts([element], look):
                if isinstance(part, Styled) and name(element) == "p":
                    part = replace(part, list_depth=depth, is_numbered=is_numbered)
                yield part

    def cells(self, table: Element) -> GridBuilder:
        """An empty cell takes no place, since a sheet repeats one up to its last row and column."""
        builder, hidden_rows, top = GridBuilder(), set(), 0
        columns: list[Element] = []
        for each in _own(table, "table-column"):
            columns += [each] * min(_count(each, "columns-repeated"), _MOST_COLUMNS - len(columns))
        for row in _own(table, "table-row"):
            repeats, left = _count(row, "rows-repeated"), 0
            for source in row if _is_visible(row) else ():
                count = _count(source, "columns-repeated")
                column = columns[left] if left < len(columns) else None
                if name(source) == "table-cell" and len(source):
                    cell = self._cell(source, attribute(column, "default-cell-style-name"))
                    height, width = _count(source, "rows-spanned"), _count(source, "columns-spanned")
                    for down in range(top, top + repeats) if cell.text else ():
                        for across in range(left, left + count):
                            builder.put(replace(cell), down, across, height, width)
                left += count
            if not _is_visible(row):
                hidden_rows.add(top)
            top += repeats if _is_visible(row) else 1
        hidden = {at for at, column in enumerate(columns) if not _is_visible(column)}
        builder.hide(hidden_rows, hidden)
        return builder

    def _cell(self, source: Element, column_style: str) -> Cell:
        if any(str(key).endswith("}value-type") and value == "error" for key, value in source.items()):
            self.errors += 1
            return Cell()
        look = self._look("table-cell", attribute(source, "style-name", column_style))
        return to_cell(list(self.parts(source, look)))


def _is_withdrawn(look: Look) -> bool:
    return look.get("display") == "none" or look.get("text-line-through-style", "none") != "none"


def _add_text(text: str | None, look: Look, content: Gathered) -> None:
    if text and not _is_withdrawn(look):
        text = text.replace("\n", " ").replace("\t", " ")
        position = look.get("text-position", "0")
        content.text += raised(text) if position.startswith(("super", *"123456789")) else text
        content.bold += (
            [look.get("font-weight") in ("bold", "600", "700", "800", "900")] if text.strip() else []
        )


def _own(parent: Element, kind: str) -> Iterator[Element]:
    """A table's rows or columns, which may stand in groups."""
    for element in parent:
        if name(element) == kind:
            yield element
        elif name(element).endswith(("-rows", "-columns", "-group")):
            yield from _own(element, kind)


def _count(element: Element, key: str) -> int:
    return max(int(attribute(element, f"number-{key}", "1")), 1)


def _is_visible(element: Element) -> bool:
    return attribute(element, "visibility", "visible") == "visible"

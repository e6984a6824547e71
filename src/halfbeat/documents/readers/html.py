"""Reads HTML into blocks."""

import re
from collections.abc import Iterable, Iterator

import webencodings
from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString, PageElement, PreformattedString
from lxml import etree

from halfbeat.documents.encoding import decode
from halfbeat.documents.lines import unwrap
from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph
from halfbeat.documents.readers.cells import Cell, GridBuilder, table_blocks
from halfbeat.documents.readers.contents import (
    MAX_CHARACTERS,
    MAX_HTML_ELEMENTS,
    MAX_NESTING,
    FileContents,
    TooDeepError,
    check_limit,
)
from halfbeat.documents.readers.html_view import keep_what_is_seen
from halfbeat.documents.readers.raised import lowered, raised
from halfbeat.values.text import is_finished

BLOCK_NAMES = (
    "html|body|main|article|section|aside|header|footer|div|p|pre|blockquote|address|center|hr|h[1-6]"
    "|figure|figcaption|details|summary|form|fieldset|ul|ol|li|dl|dt|dd|table|caption|thead|tbody|tfoot|t[rdh]"
    "|dialog|legend|hgroup|menu"
)
_BLOCK_TAG = re.compile(f"^(?:{BLOCK_NAMES})$")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LINE_BREAK = "\u2028"
_MAX_SPAN = 50


def read(data: bytes) -> FileContents:
    declared = webencodings.lookup(EncodingDetector.find_declared_encoding(data, is_html=True) or "utf-8")
    # Templates declare UTF-8 whatever the editor saves, so only another declaration is taken at its word.
    is_legacy = declared and not declared.name.startswith("utf")
    return read_markup(webencodings.decode(data, declared)[0] if is_legacy else decode(data))


def read_markup(source: str, may_hide: bool = True) -> FileContents:
    # The leading tag keeps Beautiful Soup from warning that short text looks like a URL or like XML.
    source = f"<html>{source}"
    etree.fromstring(source, etree.HTMLParser(target=_LimitCheck(), huge_tree=True))
    page = BeautifulSoup(source, "lxml", huge_tree=True)
    title = ""
    if may_hide:
        named = page.find("title")
        title = " ".join(named.get_text().split()) if named and not named.find_parent("svg") else ""
        keep_what_is_seen(page)
        check_limit(sum(map(len, page.stripped_strings)), MAX_CHARACTERS, "characters")
    return FileContents(list(_blocks(page.children)), title)


class _LimitCheck:
    """Stops the parser at a limit, before any tree is built."""

    depth = count = 0

    def start(self, tag: str, attributes: object) -> None:
        self.depth, self.count = self.depth + 1, self.count + 1
        check_limit(self.count, MAX_HTML_ELEMENTS, "elements")
        if self.depth > MAX_NESTING:
            raise TooDeepError

    def end(self, tag: str) -> None:
        self.depth -= 1

    def close(self) -> None:
        pass


def _blocks(nodes: Iterable[PageElement]) -> Iterator[Block]:
    run: list[PageElement] = []
    for node in nodes:
        if isinstance(node, Tag) and (_BLOCK_TAG.fullmatch(node.name) or node.find(_BLOCK_TAG)):
            yield from _paragraphs(run)
            yield from _blocks_of(node)
            run = []
        else:
            run.append(node)
    yield from _paragraphs(run)


def _blocks_of(tag: Tag) -> Iterator[Block]:
    if tag.name in ("s", "del", "strike"):
        return
    if tag.name == "summary" and (text := _text(tag)) and not tag.find(_HEADINGS):
        # It introduces what opens below it.
        yield Paragraph([text if is_finished(text) else text.rstrip(":") + ":"])
    elif tag.name in _HEADINGS:
        lines = _lines([tag])
        # Several lines above a rule of dashes are a paragraph, whatever Markdown makes of them.
        if len(lines) > 1 and any(line.endswith(".") for line in lines):
            yield Paragraph(unwrap(lines))
        elif lines:
            yield Heading(int(tag.name[1]), " ".join(lines))
    elif tag.name in ("ul", "ol", "dl") and not tag.find([*_HEADINGS, "table", "details"]):
        yield ItemList(_definitions(tag) if tag.name == "dl" else _items(tag), ordered=tag.name == "ol")
    elif tag.name == "table" and not _only_lays_out(tag):
        yield from _table(tag)
    elif tag.name == "pre":
        if lines := _split_lines(tag.get_text().replace("\n", _LINE_BREAK)):
            yield Paragraph(unwrap(lines))
    else:
        yield from _blocks(tag.children)


def _paragraphs(nodes: list[PageElement]) -> Iterator[Paragraph]:
    # Two line breaks in a row are how many pages end a paragraph.
    for text in re.split(rf"{_LINE_BREAK}\s*{_LINE_BREAK}", "".join(map(_raw_text, nodes))):
        lines = [line for line in _split_lines(text) if any(map(str.isalnum, line))]
        if lines:
            yield Paragraph(unwrap(lines))


def _raw_text(node: PageElement) -> str:
    if isinstance(node, Tag):
        text = "".join(map(_raw_text, node.children))
        if node.name == "sup":
            return raised(text)
        if node.name in ("s", "del", "strike"):
            return ""  # Struck-out text has been withdrawn, so it must not become an answer.
        if node.name == "br":
            return _LINE_BREAK
        return f" {text} " if _BLOCK_TAG.fullmatch(node.name) else text
    is_comment = isinstance(node, PreformattedString)
    return str(node) if isinstance(node, NavigableString) and not is_comment else ""


def _split_lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in lowered(text).split(_LINE_BREAK) if line.strip()]


def _lines(nodes: Iterable[PageElement]) -> list[str]:
    return _split_lines("".join(map(_raw_text, nodes)))


def _text(tag: Tag) -> str:
    return " ".join(_lines([tag]))


def _items(tag: Tag) -> list[ListItem]:
    items: list[ListItem] = []
    for child in tag.children:
        if isinstance(child, Tag) and child.name in ("ul", "ol") and items:
            items[-1].children += _items(child)
            continue
        parts = list(child.children) if isinstance(child, Tag) else [child]
        sublists = [part for part in parts if isinstance(part, Tag) and part.name in ("ul", "ol")]
        lines = unwrap(_lines(part for part in parts if part not in sublists))
        nested = [item for sublist in sublists for item in _items(sublist)]
        if lines or nested:
            first, *rest = lines or [""]
            items.append(ListItem(first, [*map(ListItem, rest), *nested]))
    return items


def _definitions(tag: Tag) -> list[ListItem]:
    items: list[ListItem] = []
    for entry in tag.find_all(["dt", "dd"]):
        if entry.find_parent(["dl", "dd"]) is not tag:
            continue
        text = _text(entry)
        if entry.name == "dd" and items:
            items[-1].text += f" {text}"
        else:
            items.append(ListItem(text if text.endswith(("?", ":")) else f"{text}:"))
    return items


def _only_lays_out(table: Tag) -> bool:
    """Older pages and emails put whole sections in cells."""
    if table.find("table") or table.get("role") in ("presentation", "none"):
        return True
    cells = ((heading, heading.find_parent(["td", "th"])) for heading in table.find_all(_HEADINGS))
    return any(cell and cell.name == "td" and _text(cell) != _text(heading) for heading, cell in cells)


def _table(tag: Tag) -> Iterator[Block]:
    # A footer is shown last, wherever it is written.
    ordered = sorted(tag.find_all("tr"), key=lambda row: bool(row.parent and row.parent.name == "tfoot"))
    rows = [cells for row in ordered if (cells := row.find_all(["th", "td"]))]
    if all(len(cells) == 1 for cells in rows):
        yield from _blocks(tag.children)
        return
    builder = GridBuilder()
    for top, cells in enumerate(rows):
        left = 0
        for cell in cells:
            while (top, left) in builder.places:
                left += 1
            for item in cell.find_all("li")[:-1]:
                item.append("" if is_finished(_text(item)) else ";")
            text, height = _text(cell), min(_span(cell, "rowspan"), len(rows) - top)
            is_bold = cell.name == "th" or " ".join(map(_text, cell.find_all(["b", "strong"]))) == text
            builder.put(Cell(text, is_bold), top, left, height, _span(cell, "colspan"))
    if tag.caption and (caption := _text(tag.caption)):
        yield Paragraph([caption.rstrip(".:") + ":"])
    # Markdown cannot leave out the header row, so writers leave it blank instead.
    is_marked = rows[0][-1].name == "th" or rows[0][-1].find_parent("thead") is not None
    yield from table_blocks(builder.grid(), is_marked and len(rows[0]) > 1 and any(map(_text, rows[0])))


def _span(cell: Tag, direction: str) -> int:
    span = str(cell.get(direction, "")).strip()
    return min(max(int(span), 1), _MAX_SPAN) if span.isdecimal() else 1

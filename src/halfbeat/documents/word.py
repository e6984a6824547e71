"""Reads a Word document into blocks."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.document import Document
from docx.styles.style import ParagraphStyle
from docx.table import Table as WordTable
from docx.text.paragraph import Paragraph as WordParagraph

from halfbeat.documents.lines import unwrap
from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph, Table

# Unlike python-docx's own `text`, this includes tracked insertions and filled-in form fields.
_VISIBLE_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"


def read_docx(data: bytes) -> tuple[list[Block], str]:
    """The document's blocks and its title."""
    document = docx.Document(io.BytesIO(data))
    blocks: list[Block] = []
    for part in _parts(document):
        if isinstance(part, WordTable):
            blocks.append(_table(part))
        elif lines := _lines(part):
            _add_paragraph(blocks, part, lines)
    return blocks, document.core_properties.title.strip()


def _parts(document: Document) -> Iterator[WordParagraph | WordTable]:
    body: Any = document.element.body
    for element in body.xpath("(.//w:p | .//w:tbl)[not(ancestor::w:tbl or ancestor::w:p)]"):
        kind = WordTable if element.tag.endswith("}tbl") else WordParagraph
        yield kind(element, document)


def _lines(paragraph: WordParagraph) -> list[str]:
    text = "".join(run.text for run in paragraph._p.xpath(_VISIBLE_RUNS))
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _style_names(style: ParagraphStyle | None) -> str:
    """A style's name and its parent's, as house styles are usually based on a built-in one."""
    return "\n".join(each.name or "" for each in (style, style.base_style) if each) if style else ""


def _add_paragraph(blocks: list[Block], paragraph: WordParagraph, lines: list[str]) -> None:
    styles = _style_names(paragraph.style)
    if heading := re.search(r"(?m)^(?:Title|Heading (\d))$", styles):
        blocks.append(Heading(int(heading[1] or 0), " ".join(lines)))
    elif (depth := _list_depth(paragraph, styles)) is not None:
        latest = blocks[-1] if blocks else None
        if not isinstance(latest, ItemList):
            latest = ItemList([])
            blocks.append(latest)
        siblings = latest.items
        for _ in range(depth):
            siblings = siblings[-1].children if siblings else siblings
        siblings.append(ListItem(" ".join(lines)))
    elif not styles.lower().startswith("toc "):
        blocks.append(Paragraph(unwrap(lines)))


def _list_depth(paragraph: WordParagraph, styles: str) -> int | None:
    if numbering := paragraph._p.xpath("w:pPr/w:numPr[w:numId/@w:val != '0']"):
        level = numbering[0].ilvl
        return 0 if level is None else int(level.val)
    listed = re.search(r"List (?:Bullet|Number)(?: (\d))?", styles)
    return int(listed[1] or 1) - 1 if listed else None


def _table(table: WordTable) -> Table:
    rows = [[_cell_text(cell._tc, table) for cell in row.cells] for row in table.rows]
    # A bold last cell marks column names; a bold first cell may only be the row's label.
    marks = table._tbl.xpath("w:tr[1]/w:trPr/w:tblHeader | w:tr[1]/w:tc[last()]//w:r/w:rPr/w:b[not(@w:val)]")
    return Table(rows, marks_header=bool(marks))


def _cell_text(cell: Any, table: WordTable) -> str:
    return " ".join(
        line for element in cell.xpath(".//w:p") for line in _lines(WordParagraph(element, table))
    )

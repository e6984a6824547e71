"""Reads the text, charts and diagrams that Office draws alike in documents, workbooks and slides."""

from collections.abc import Iterator

from halfbeat.documents.outline import Block, Paragraph
from halfbeat.documents.readers.cells import Cell, GridBuilder, table_blocks
from halfbeat.documents.readers.number_formats import displayed
from halfbeat.documents.readers.package import Element, Package, attribute, child, children, is_true, name
from halfbeat.documents.readers.paragraphs import Styled
from halfbeat.documents.readers.raised import raised


def drawn_paragraphs(body: Element, has_bullets: bool = False) -> Iterator[Styled]:
    """`has_bullets` holds for the paragraphs that do not say."""
    for paragraph in children(body, "p"):
        text, bold = "", []
        for run in paragraph:
            style, words = child(run, "rPr"), run.findtext("{*}t") or ""
            if name(run) == "br":
                text += "\n"
            elif (
                attribute(style, "strike", "noStrike") == "noStrike" and attribute(run, "type") != "slidenum"
            ):
                text += raised(words) if attribute(style, "baseline", "0")[0] not in "0-" else words
                bold += [is_true(attribute(style, "b"))] if words.strip() else []
        style = child(paragraph, "pPr")
        marks = set() if style is None else set(map(name, style))
        is_item = bool(marks & {"buChar", "buAutoNum", "buBlip"}) or (has_bullets and "buNone" not in marks)
        depth = int(attribute(style, "lvl", "0")) if is_item else None
        yield Styled(text, all(bold), None, depth, "buAutoNum" in marks)


def linked_drawing(package: Package, links: dict[str, str], element: Element) -> Iterator[Styled | Block]:
    """The chart or the SmartArt diagram that the element refers to."""
    if name(element) == "chart" and (path := links.get(attribute(element, "id"))):
        yield from _chart(package.xml(path))
    elif name(element) == "relIds" and (path := links.get(attribute(element, "dm"))):
        for body in children(package.xml(path), "ptLst/pt/t"):
            yield from drawn_paragraphs(body, has_bullets=True)


def _chart(chart: Element) -> Iterator[Block]:
    """As a table of the values that it was last drawn from."""
    title = child(chart, "chart/title")
    caption = "" if title is None else "".join(each.text or "" for each in title.iter("{*}t", "{*}v")).strip()
    builder = GridBuilder()
    for column, series in enumerate(chart.iter("{*}ser"), start=1):
        builder.put(Cell(series.findtext("{*}tx//{*}v") or ""), -1, column)
        for at, axis in ((0, "cat"), (0, "xVal"), (column, "val"), (column, "yVal")):
            code = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
            for point in reversed(children(series, f"{axis}//pt")):
                text = point.findtext("{*}v") or ""
                is_number = code is not None and text.lstrip("-")[:1].isdigit()
                shown = displayed(float(text), code or "General") if is_number else text
                builder.put(Cell(shown), int(attribute(point, "idx")), at)
    blocks = list(table_blocks(builder.grid(), marks_header=True))
    if caption and blocks:
        yield Paragraph([caption.rstrip(".:") + ":"])
    yield from blocks

"""Reads a PowerPoint presentation. Each slide is a page under its title, followed by its notes."""

from collections.abc import Iterator
from dataclasses import replace

from halfbeat.documents.outline import Block, Heading
from halfbeat.documents.readers.cells import GridBuilder, table_blocks
from halfbeat.documents.readers.contents import FileContents
from halfbeat.documents.readers.drawings import drawn_paragraphs, linked_drawing
from halfbeat.documents.readers.package import (
    Element,
    Package,
    attribute,
    child,
    children,
    is_true,
    link_id,
    name,
)
from halfbeat.documents.readers.paragraphs import Part, margin_blocks, to_blocks, to_cell


def read(data: bytes) -> FileContents:
    package = Package(data)
    presentation, slides = package.xml(path := package.main_part()), package.links(path, "slide")
    if name(presentation) != "presentation":
        raise ValueError("It is another kind of Office file.")
    size = [int(attribute(child(presentation, "sldSz"), key, "0")) for key in ("cx", "cy")]
    blocks: list[Block] = []
    footers: list[str] = []
    for number, entry in enumerate(children(presentation, "sldIdLst/sldId"), start=1):
        slide = package.xml(path := slides[link_id(entry)])
        if not is_true(attribute(slide, "show", "1")):
            continue
        notes = [each for each in package.linked(path, "notesSlide").iter("{*}sp") if _role(each) == "body"]
        shapes = [each for tree in children(slide, "cSld/spTree") for each in tree if _is_within(each, size)]
        shapes = [each for shape in shapes for each in _ungrouped(shape)]
        title, footer = (
            " ".join(_text(shape) for shape in shapes if _role(shape) in roles).strip()
            for roles in (("title", "ctrTitle"), ("ftr",))
        )
        links = package.links(path)
        # The order of the shapes is the slide's reading order.
        found = [block for shape in shapes for block in to_blocks(_parts(package, links, shape))]
        found += to_blocks(part for note in notes for part in _paragraphs(note, has_bullets=False))
        blocks += [replace(block, page=number) for block in [Heading(1, title)] * bool(title) + found]
        footers.append(footer)
    return FileContents(blocks + margin_blocks(footers), package.title())


def _role(shape: Element) -> str:
    """The kind of placeholder that it fills, if any."""
    placeholder = child(shape, "*/nvPr/ph")
    return "" if placeholder is None else attribute(placeholder, "type", "obj")


def _is_within(shape: Element, size: list[int]) -> bool:
    """People park what they no longer show beside the slide."""
    frame = next(shape.iter("{*}xfrm"), None)
    if child(frame, "off") is None or not all(size):
        return True
    starts = [int(attribute(child(frame, "off"), key, "0")) for key in ("x", "y")]
    lengths = [int(attribute(child(frame, "ext"), key, "0")) for key in ("cx", "cy")]
    return all(-length <= start < end for start, length, end in zip(starts, lengths, size, strict=True))


def _ungrouped(shape: Element) -> Iterator[Element]:
    if is_true(attribute(child(shape, "*/cNvPr"), "hidden")):
        return
    if name(shape) in ("grpSp", "AlternateContent", "Choice"):
        for member in shape:
            yield from _ungrouped(member)
    elif name(shape) in ("sp", "graphicFrame"):
        yield shape


def _paragraphs(shape: Element, has_bullets: bool) -> list[Part]:
    return [part for body in children(shape, "txBody") for part in drawn_paragraphs(body, has_bullets)]


def _text(shape: Element) -> str:
    return to_cell(_paragraphs(shape, has_bullets=False)).text


def _parts(package: Package, links: dict[str, str], shape: Element) -> Iterator[Part]:
    if _role(shape) not in ("title", "ctrTitle", "ftr", "sldNum", "dt"):
        is_list = _role(shape) in ("body", "obj") and len(children(shape, "txBody/p")) > 1
        yield from _paragraphs(shape, is_list)
    for element in children(shape, "graphic/graphicData/*"):
        yield from _table(element) if name(element) == "tbl" else linked_drawing(package, links, element)


def _table(table: Element) -> Iterator[Block]:
    builder = GridBuilder()
    for top, row in enumerate(children(table, "tr")):
        for left, source in enumerate(children(row, "tc")):
            if (top, left) not in builder.places:
                height, width = (int(attribute(source, key, "1")) for key in ("rowSpan", "gridSpan"))
                builder.put(to_cell(_paragraphs(source, has_bullets=False)), top, left, height, width)
    return table_blocks(builder.grid(), is_true(attribute(child(table, "tblPr"), "firstRow")))

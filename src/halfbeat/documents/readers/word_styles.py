"""Works out how Word shows a paragraph or a run, from its own properties and the styles behind them."""

import re

from halfbeat.documents.readers.package import Element, attribute, child, children, is_true, name

_BODY_TEXT = 9  # The outline level of what is not a heading.
_FIRST_ROW = 0x20  # In a table's mask of the parts that its style stresses.


def value(element: Element | None) -> str:
    return attribute(element, "val")


def is_on(element: Element | None) -> bool:
    return element is not None and is_true(attribute(element, "val", "1"))


class Styles:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in children(styles, "style")}
        self._inherited: dict[tuple[str, str], dict[str, Element]] = {}
        kinds = {attribute(each, "abstractNumId"): each for each in children(numbering, "abstractNum")}
        self._number_formats = {
            (attribute(each, "numId"), attribute(level, "ilvl")): value(child(level, "numFmt"))
            for each in children(numbering, "num")
            for source in (kinds.get(value(child(each, "abstractNumId")), each), each)
            for level in source.iter("{*}lvl")
        }

    def of_run(self, direct: Element | None, paragraph_style: str) -> dict[str, Element]:
        own_style = self._properties(value(child(direct, "rStyle")), "rPr")
        return self._properties(paragraph_style, "rPr") | own_style | _by_name(direct)

    def of_paragraph(self, direct: Element | None, style: str) -> dict[str, Element]:
        return self._properties(style, "pPr") | _by_name(direct)

    def heading_level(self, direct: Element | None, style: str) -> int | None:
        # The names of built-in styles are stored in English, whatever language Word shows.
        if named := re.search(r"(?m)^(?:title|heading (\d))$", self._names(style)):
            return int(named[1] or 0)
        level = int(value(self.of_paragraph(direct, style).get("outlineLvl")) or _BODY_TEXT)
        return level + 1 if level < _BODY_TEXT else None

    def is_contents_entry(self, style: str) -> bool:
        return self._names(style).startswith("toc ")

    def list_place(self, direct: Element | None, style: str) -> tuple[int | None, bool]:
        """How deep in a list the paragraph is, if it is in one, and whether it is numbered."""
        numbering = _by_name(self._properties(style, "pPr").get("numPr")) | _by_name(child(direct, "numPr"))
        number, level = value(numbering.get("numId")), value(numbering.get("ilvl"))
        number_format = self._number_formats.get((number, level or "0"), "bullet")
        if number in ("", "0") or number_format == "none":
            return None, False
        # "List Bullet 2" is a list of its own, that is only indented further.
        named = re.match(r"list (?:bullet|number) (\d)", self._names(style))
        return int(level or 0) or (int(named[1]) - 1 if named else 0), number_format != "bullet"

    def stresses_first_row(self, table: Element) -> bool:
        look = child(table, "tblPr/tblLook")
        is_asked = is_true(attribute(look, "firstRow")) or int(value(look) or "0", 16) & _FIRST_ROW
        styles = self._lineage(value(child(table, "tblPr/tblStyle")))
        parts = (attribute(part, "type") for style in styles for part in children(style, "tblStylePr"))
        return bool(is_asked) and "firstRow" in parts

    def _lineage(self, style: str) -> list[Element]:
        """The style, and then those that it is based on."""
        found: dict[str, Element] = {}
        while style in self._styles and style not in found:
            found[style] = self._styles[style]
            style = value(child(found[style], "basedOn"))
        return list(found.values())

    def _names(self, style: str) -> str:
        return "\n".join(value(child(each, "name")).lower() for each in self._lineage(style))

    def _properties(self, style: str, kind: str) -> dict[str, Element]:
        if (style, kind) not in self._inherited:
            groups = (_by_name(child(each, kind)) for each in reversed(self._lineage(style)))
            self._inherited[style, kind] = {key: each for group in groups for key, each in group.items()}
        return self._inherited[style, kind]


def _by_name(properties: Element | None) -> dict[str, Element]:
    return {} if properties is None else {name(each): each for each in properties}

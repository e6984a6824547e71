"""Makes headings, paragraphs, lists and tables of lines that are in reading order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from halfbeat.documents.lines import unwrap
from halfbeat.documents.outline import Block, Heading, Paragraph
from halfbeat.documents.readers.cells import Grid, filled, is_bold_row, table_blocks
from halfbeat.documents.readers.paragraphs import BOLD_HEADING_LEVEL, add_item, is_bold_heading
from halfbeat.documents.readers.pdf.page import HEADING_SCALE, LIST_MARKER, Line
from halfbeat.documents.readers.pdf.unruled import with_tables
from halfbeat.values.text import is_finished, split_sentences

_BROKEN_WORD = re.compile(r"([^\W\d_]+)-\n([a-z]+)")
# Both halves are listed, because "six-teen" and "ten-ant" are only broken.
_MEASURE = re.compile(
    r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|half|full|part)-"
    r"(?:minute|hour|day|night|week|month|year|time|person|bedroom|course|mile|way|price"
    r"|one|two|three|four|five|six|seven|eight|nine)s?"
)
_USUAL_LEADING = 1.2
_WIDEST_LEADING = 2.4


@dataclass
class _PageTable:
    grid: Grid
    page: int
    last_page: int


def to_blocks(lines: Sequence[Line], body: float) -> list[Block]:
    writer = _BlockWriter(lines, body)
    for is_text, group in groupby(_parts(lines), lambda part: isinstance(part, Line)):
        parts = list(group)
        if is_text:
            writer.add_text([part for part in parts if isinstance(part, Line)])
        for table in (part for part in parts if isinstance(part, _PageTable)):
            writer.blocks += table_blocks(table.grid, page=table.page)
    return writer.blocks


def _parts(lines: Sequence[Line]) -> list[Line | _PageTable]:
    """Lines of text, and tables, each whole even if it goes over a page."""
    parts: list[Line | _PageTable] = []
    for part in with_tables(lines):
        if isinstance(part, tuple):
            parts.append(_PageTable(*part, last_page=-1))
            continue
        for cell in part.cells if any(word.grid for word in part.words) else [part]:
            grid, latest = cell.words[0].grid, parts[-1] if parts else None
            if not grid:
                parts += [cell] if cell.text else []
            elif (
                isinstance(latest, _PageTable)
                and latest.last_page == cell.page - 1
                and _goes_on(latest.grid, grid)
            ):
                latest.grid, latest.last_page = latest.grid + grid, cell.page
            else:
                parts.append(_PageTable(grid, cell.page, cell.page))
    return parts


def _goes_on(above: Grid, grid: Grid) -> bool:
    names = [[cell.text for cell in row] for row in above[:3]]
    has_other_names = is_bold_row(grid[0]) and [cell.text for cell in grid[0]] not in names
    return len(above[0]) == len(grid[0]) and not (has_other_names and len(filled(grid[0])) > 1)


class _BlockWriter:
    def __init__(self, lines: Sequence[Line], body: float) -> None:
        self.blocks: list[Block] = []
        sizes = sorted({round(line.size) for line in lines if line.size > body * HEADING_SCALE}, reverse=True)
        self._body, self._levels = body, {size: level for level, size in enumerate(sizes, start=1)}
        whole_text = "\n".join(line.text for line in lines)
        self._vocabulary = set(re.findall(r"\w+(?:-\w+)*", _BROKEN_WORD.sub(" ", whole_text).lower()))
        broken = (head.lower() + tail for head, tail in _BROKEN_WORD.findall(whole_text))
        self._hyphenates = not self._vocabulary.isdisjoint(broken)
        # The spacing of wrapped lines. Any wider space parts two paragraphs.
        drops = sorted(
            drop
            for above, line in pairwise(lines)
            if (drop := line.drop_from(above)) and 0.9 < drop < _WIDEST_LEADING
            if line.size == above.size and line.text[:1].islower() and not is_finished(above.text)
        )
        self._leading = drops[len(drops) // 2] if drops else _USUAL_LEADING
        self._indents: list[float] = []  # Of the open list's levels.
        self._last: Line | None = None

    def add_text(self, lines: list[Line]) -> None:
        paragraphs = [[lines[0]]]
        for line in lines[1:]:
            if self._starts_paragraph(line, paragraphs[-1]):
                paragraphs.append([])
            paragraphs[-1].append(line)
        for paragraph in paragraphs:
            self._add(paragraph)
            self._last = paragraph[-1]

    def _level(self, line: Line) -> int | None:
        return self._levels.get(round(line.size)) if line.size > self._body * HEADING_SCALE else None

    def _starts_paragraph(self, line: Line, paragraph: list[Line]) -> bool:
        above, drop = paragraph[-1], line.drop_from(paragraph[-1])
        if self._level(line) != self._level(above) or not 0.85 < line.size / above.size < 1 / 0.85:
            return True
        is_wrapped = _is_full(above, line) and not is_finished(above.text)
        if _marker(line) and not (is_wrapped and not _marker(paragraph[0]) and line.text[0] not in "•◦▪●"):
            return True
        if drop is None:
            # A paragraph is parted at a new page, so that each part has its own page's number.
            return not (is_wrapped and (line.page == above.page or _marker(paragraph[0])))
        if drop > self._leading + 0.2:
            return True
        if _marker(paragraph[0]):
            return line.left < paragraph[0].left + 1 and not is_wrapped
        if above.is_bold != line.is_bold and not _is_full(above, line):
            return line.is_bold or is_bold_heading(above.text)
        return is_finished(above.text) and line.left - above.left > line.size and not _is_full(above, line)

    def _add(self, lines: list[Line]) -> None:
        first, texts = lines[0], self._unwrapped(lines)
        text, level = " ".join(texts), self._level(first)
        if level is None and all(line.is_bold for line in lines) and is_bold_heading(text):
            is_small = first.size < 0.95 * self._body
            level = None if is_small or _marker(first) or len(lines) > 1 else BOLD_HEADING_LEVEL
        if level is None and (marker := _marker(first)):
            while self._indents and self._indents[-1] > first.words[1].left - first.size / 2:
                self._indents.pop()
            is_numbered = marker[-1] in ".)"
            add_item(self.blocks, text[len(marker) :].strip(), len(self._indents), is_numbered, first.page)
            self._indents.append(first.words[1].left)
            return
        self._indents = []
        if level is not None:
            self.blocks.append(Heading(level, text, first.page))
        elif any(map(str.isalnum, text)):
            self._add_paragraph(texts, first)

    def _add_paragraph(self, texts: list[str], first: Line) -> None:
        """The end of a sentence that crossed a page goes back to where it began."""
        previous = self.blocks[-1] if self.blocks else None
        if self._last and isinstance(previous, Paragraph) and not is_finished(previous.lines[-1]):
            signs = (texts[0][0].islower(), first.drop_from(self._last) is None, _is_full(self._last, first))
            if sum(signs) > 1:
                ending, *later = split_sentences(texts[0])
                previous.lines[-1] = self._mended(f"{previous.lines[-1]}\n{ending}")
                texts[:1] = [" ".join(later)] if later else []
        if texts:
            self.blocks.append(Paragraph(texts, first.page))

    def _unwrapped(self, lines: list[Line]) -> list[str]:
        text = lines[0].text
        for above, line in pairwise(lines):
            is_broken = _BROKEN_WORD.search(f"{above.text[-2:]}\n{line.text[:1]}")
            text += ("\n" if is_broken or _is_full(above, line) else "\r") + line.text
        return unwrap([self._mended(each) for each in text.split("\r")])

    def _mended(self, text: str) -> str:
        """Joins lines, keeping a word's hyphen where the rest of the document suggests a compound."""

        def mend(match: re.Match[str]) -> str:
            head, tail = match[1].lower(), match[2]
            known = len({head, tail} & self._vocabulary)
            is_compound = f"{head}-{tail}" in self._vocabulary or known > self._hyphenates or len(head) == 1
            is_compound = is_compound or bool(_MEASURE.fullmatch(f"{head}-{tail}"))
            is_whole = head + tail in self._vocabulary
            return f"{match[1]}-{tail}" if is_compound and not is_whole else match[1] + tail

        return re.sub(r"(?<=\w[-–/])\n", "", _BROKEN_WORD.sub(mend, text)).replace("\n", " ")


def _marker(line: Line) -> str:
    text = line.words[0].text
    # A two-digit number may fill all the room before its item.
    stands_alone = re.match(rf"{re.escape(text)}(?: |(?<=\d\d\.)[A-Z])", line.text)
    return text if len(line.words) > 1 and LIST_MARKER.fullmatch(text) and stands_alone else ""


def _is_full(above: Line, line: Line) -> bool:
    """Whether the next line's first word could not have stood on this one."""
    length = len(line.text.partition(" ")[0]) / max(len(line.text), 1) * (line.right - line.left)
    needed = max(length, line.words[0].right - line.left) + 0.6 * line.size
    return above.right + needed > above.edge and len(above.words) > 2

"""Reads a PDF into blocks, recovering headings and paragraphs from type sizes and line lengths."""

import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from pypdf import PageObject, PdfReader

from halfbeat.documents.lines import BULLET, unwrap
from halfbeat.documents.margins import PageLine, body_size, without_margins
from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph
from halfbeat.values.text import is_finished, split_sentences

_HEADING_SCALE = 1.12
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_DASH_BULLET = re.compile(r"^[-–*] (?!\d+ [-–]$)")  # "- 3 -" is a page's number.
_BROKEN_WORD = re.compile(r"([^\W\d_]+)-\n([a-z]+)")


def read_pdf(data: bytes) -> tuple[list[Block], str]:
    """The document's blocks and its title. pypdf tries the empty password by itself."""
    reader = PdfReader(io.BytesIO(data))
    pages, running = without_margins([_page_lines(page, at) for at, page in enumerate(reader.pages, start=1)])
    body = body_size(pages)
    sizes = {line.size for page in pages for line in page}
    heading_sizes = sorted(size for size in sizes if size > body * _HEADING_SCALE > 0)
    levels = {size: level for level, size in enumerate(reversed(heading_sizes), start=1)}
    whole_text = "\n".join(line.text for page in pages for line in page)
    vocabulary = set(re.findall(r"\w+(?:-\w+)*", _BROKEN_WORD.sub(" ", whole_text).lower()))

    blocks: list[Block] = []
    for number, page in enumerate(pages, start=1):
        for level, lines in groupby(page, key=lambda line: levels.get(line.size)):
            text = _mend_words("\n".join(line.text for line in lines), vocabulary)
            if level is None:
                for block in _body_blocks(text, number):
                    _append(blocks, block, vocabulary)
            else:
                blocks.append(Heading(level, text.replace("\n", " "), number))
    blocks += [Paragraph([line.text], line.page) for line in running]
    title = reader.metadata.title if reader.metadata else None
    return blocks, str(title or "").strip()


def _tidy(text: str) -> str:
    # Normalising everything would also turn "m²" into "m2".
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = re.sub("[\u00ad\u2010]$", "-", " ".join(text.split()))
    return _DASH_BULLET.sub("• ", text.replace("\u00ad", ""))


def _page_lines(page: PageObject, number: int) -> list[PageLine]:
    drawn: list[list[tuple[str, int]]] = [[]]

    def note_size(text: str, canvas: list[float], matrix: list[float], _font: object, size: float) -> None:
        points = round(size * abs(complex(*canvas[2:4])) * abs(complex(*matrix[2:4])))
        first, *rest = text.split("\n")
        drawn[-1].append((first, points))
        drawn.extend([(fragment, points)] for fragment in rest)

    # The visitor sees embedded forms twice, so it supplies only the sizes and not the text.
    texts = map(_tidy, page.extract_text(visitor_text=note_size).splitlines())
    sizes = {
        _tidy("".join(text for text, _ in line)): max(line, key=lambda fragment: len(fragment[0]))[1]
        for line in drawn
        if line
    }
    return [PageLine(text, sizes.get(text, 0), number) for text in texts if text]


def _mend_words(text: str, vocabulary: set[str]) -> str:
    """Rejoin hyphenated words, keeping the hyphen where the rest of the document suggests a compound."""

    def mend(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2]
        is_compound = f"{head}-{tail}" in vocabulary or {head, tail} <= vocabulary
        return f"{match[1]}-{tail}" if is_compound and head + tail not in vocabulary else match[1] + tail

    return _BROKEN_WORD.sub(mend, text)


def _body_blocks(text: str, page: int) -> Iterator[Block]:
    lines = unwrap(re.sub(rf"(?m)^({BULLET.pattern})\n", r"\1", text).split("\n"))
    for is_list, group in groupby(lines, key=lambda line: bool(BULLET.match(line))):
        if is_list:
            yield ItemList([ListItem(line[1:].strip()) for line in group], page)
        else:
            yield Paragraph(list(group), page)


def _append(blocks: list[Block], block: Block, vocabulary: set[str]) -> None:
    """Add a block, moving the end of a sentence that crossed a page back to where it began."""
    previous = blocks[-1] if blocks else None
    if isinstance(previous, Paragraph) and isinstance(block, Paragraph):
        start, rest = previous.lines[-1], block.lines[0]
        if not is_finished(start) and rest[0].islower():
            ending, *later = split_sentences(rest)
            previous.lines[-1] = _mend_words(f"{start}\n{ending}", vocabulary).replace("\n", " ")
            block.lines[:1] = [" ".join(later)] if later else []
            if not block.lines:
                return
    blocks.append(block)

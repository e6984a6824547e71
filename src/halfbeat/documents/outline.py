"""The blocks that every format is read into, and how they are grouped into passages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from halfbeat.values.text import Passage, split_sentences, with_full_stop, without_full_stop

MAX_PASSAGE_WORDS = 160
MAX_HEADING_WORDS = 20
SHORT_LINE_WORDS = 25
_HOURS = re.compile(r"closed$|by appointment|\d\d?(?::\d\d| ?[ap]\.?m\b| ?[-–] ?\d)", re.IGNORECASE)
FIELD = re.compile(r"[^\s:.?!][^:?!]{0,39}: \S")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    page: int | None = None


@dataclass(frozen=True)
class Paragraph:
    """Running text, or several lines that each stand alone, as in an address."""

    lines: list[str]
    page: int | None = None


@dataclass
class ListItem:
    text: str
    children: list["ListItem"] = field(default_factory=list)


@dataclass(frozen=True)
class ItemList:
    items: list[ListItem]
    page: int | None = None
    ordered: bool = False


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    marks_header: bool
    page: int | None = None


Block = Heading | Paragraph | ItemList | Table


def under_headings(
    blocks: Sequence[Block], title: str
) -> Iterator[tuple[str, Paragraph | ItemList | Table, bool]]:
    """Each block after its headings, or else `title`, and whether another follows it under them."""
    blocks = _settle_headings(blocks)
    trail: list[Heading] = []
    for block, following in zip_longest(blocks, blocks[1:]):
        if isinstance(block, Heading):
            trail = [above for above in trail if above.level < block.level] + [block]
        else:
            yield (
                _name_trail(trail) or title,
                block,
                not (following is None or isinstance(following, Heading)),
            )


def to_passages(blocks: Sequence[Block], title: str) -> list[Passage]:
    """The text in reading order, with nothing said twice."""
    passages: list[Passage] = []
    opening: list[str] = []
    for heading, block, has_sequel in under_headings(blocks, title):
        groups = list(_sentence_groups(block))
        for position, group in enumerate(groups, start=1):
            sentences, opening = opening + group, []
            goes_on = has_sequel or position < len(groups)
            if goes_on and isinstance(block, Paragraph) and introduces(sentences[-1]):
                opening = sentences
            else:
                passages += [Passage(heading, part, block.page) for part in within_limit(sentences)]
    return passages


def _settle_headings(blocks: Sequence[Block]) -> list[Block]:
    """Keep as text the headings that head nothing or run long, since they may state facts."""
    settled: list[Block] = []
    for block, below in zip_longest(blocks, blocks[1:]):
        if isinstance(block, Heading):
            heads_nothing = below is None or (isinstance(below, Heading) and below.level <= block.level)
            if len(block.text.split()) > MAX_HEADING_WORDS:
                block = Paragraph([block.text], block.page)
            elif heads_nothing:
                settled.append(block)
                block = Paragraph([block.text], block.page)
        settled.append(block)
    return settled


def _name_trail(trail: list[Heading]) -> str:
    # The outermost heading says the least, so it is the first to go.
    nearest = trail[1:][-3:] if len(trail) > 2 else trail
    return ", ".join(heading.text.rstrip(":") for heading in nearest)


def introduces(sentence: str) -> bool:
    return sentence.endswith((":", "?")) and len(sentence.split()) <= SHORT_LINE_WORDS


def _sentence_groups(block: Paragraph | ItemList | Table) -> Iterator[list[str]]:
    if isinstance(block, Paragraph):
        groups = line_groups(block.lines)
    elif isinstance(block, ItemList):
        groups = _item_groups(block.items)
    else:
        captions, names, rows = table_parts(block)
        groups = iter([statements([*captions, *(row_text(names, row) for row in rows)])])
    return (group for group in groups if group)


def statements(texts: Sequence[str]) -> list[str]:
    return [sentence for text in texts for sentence in _statement(text)]


def _statement(text: str) -> list[str]:
    return split_sentences(text if text.endswith(":") else with_full_stop(text)) if text else []


def line_groups(lines: list[str]) -> Iterator[list[str]]:
    if len(lines) == 1:
        yield split_sentences(lines[0])
        return
    group: list[str] = []
    for line in lines:
        is_whole_paragraph = len(line.split()) > SHORT_LINE_WORDS
        if is_whole_paragraph or introduces(line):
            yield group
            group = []
        group += _statement(line)
        if is_whole_paragraph:
            yield group
            group = []
    yield group


def _item_groups(items: list[ListItem]) -> Iterator[list[str]]:
    group: list[str] = []
    for item in items:
        if is_record(item):
            yield group
            yield _item_sentences(item)
            group = []
        else:
            group += _item_sentences(item)
    yield group


def is_record(item: ListItem) -> bool:
    return 2 * sum(bool(FIELD.match(child.text)) for child in item.children) > len(item.children)


def _item_sentences(item: ListItem) -> list[str]:
    if not is_record(item):
        nested = [sentence for child in item.children for sentence in _item_sentences(child)]
        return _statement(item.text) + nested
    fields = [item.text.rstrip(":")] if item.text else []
    details: list[str] = []
    for child in item.children:
        if child.children or len(child.text.split()) > SHORT_LINE_WORDS:
            details += _item_sentences(child)
        else:
            fields.append(child.text)
    return _statement(_join_fields(fields)) + details


def _join_fields(fields: list[str]) -> str:
    return "; ".join(without_full_stop(text) for text in fields if text)


def table_parts(table: Table) -> tuple[list[str], list[str], list[list[str]]]:
    """Its captions, its columns' names if it has any, and its other rows."""
    rows = [row for row in table.rows if any(row)]
    captions = []
    # A cell merged across the top is the table's title, not a column name.
    while len(rows) > 1 and len(set(rows[0])) == 1:
        captions.append(rows.pop(0)[0])
    if len(rows) < 2 or not (table.marks_header or _starts_with_column_names(rows)):
        return captions, [], rows
    return captions, [name.rstrip(":") for name in rows[0]], rows[1:]


def row_text(names: Sequence[str], row: Sequence[str]) -> str:
    if not any(names) and len(row) == 2 and all(row):
        return f"{row[0].rstrip(':')}: {row[1]}"
    labelled = zip_longest(names, row, fillvalue="")
    return _join_fields([f"{name}: {cell}" if name else cell for name, cell in labelled if cell])


def is_hours_row(row: Sequence[str]) -> bool:
    """A label and its times, or "Closed", which has no figure and yet names no column."""
    cells = [cell for cell in row[1:] if cell]
    return bool(cells) and all(map(_HOURS.match, cells))


def _starts_with_column_names(rows: list[list[str]]) -> bool:
    """Two columns are often labels and values, so they need figures under a name to count."""
    if all(map(is_hours_row, rows[:2])):
        return False
    if len(rows[0]) > 2:
        return not re.search(r"\d", rows[0][0]) and not any(re.search(r"[$€£]\d", cell) for cell in rows[0])
    has_figures = [bool(re.search(r"\d", "".join(row))) for row in rows]
    return not has_figures[0] and all(has_figures[1:])


def within_limit(sentences: list[str]) -> Iterator[tuple[str, ...]]:
    """Split at sentence ends, repeating a lead-in or question so that every part makes sense."""
    lead_in = sentences[:1] if introduces(sentences[0]) else []
    part: list[str] = []
    for sentence, following in zip_longest(sentences, sentences[1:], fillvalue=""):
        needed = f"{sentence} {following}" if introduces(sentence) else sentence
        if len(" ".join([*part, needed]).split()) > MAX_PASSAGE_WORDS:
            yield tuple(part)
            part = [] if introduces(sentence) else list(lead_in)
        part.append(sentence)
    yield tuple(part)

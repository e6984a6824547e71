"""Makes blocks from the styled paragraphs of a word processor or a slide."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from halfbeat.documents.lines import BULLET, unwrap
from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph
from halfbeat.documents.readers.cells import Cell, cell_of, table_blocks
from halfbeat.documents.readers.raised import lowered
from halfbeat.values.text import is_finished, with_full_stop

BOLD_HEADING_LEVEL = 20  # Below any heading that has a style or a size of its own.
MOST_BOLD_HEADING_WORDS = 8
TYPED_NUMBER = re.compile(r"\(?(\d{1,2})[.)]\s+")
_PAGE_NUMBER = re.compile(
    r"(?i)^page \d+(?: ?(?:of|/) ?\d+)?|(?:\bpage |^\W*)\d{1,3}(?: ?(?:of|/) ?\d+)?\W*$"
)


@dataclass(frozen=True)
class Styled:
    """A paragraph as its format describes it."""

    text: str  # With its line breaks, tabs and raised text.
    is_bold: bool = False
    heading_level: int | None = None
    list_depth: int | None = None
    is_numbered: bool = False
    notes: Sequence[str] = ()


Part = Styled | Block


@dataclass
class Gathered:
    """What has been found so far inside one paragraph."""

    style: str = ""
    text: str = ""
    bold: list[bool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    floating: list[Part] = field(default_factory=list)  # Text boxes and charts, which follow it.


def is_bold_heading(text: str) -> bool:
    """A bold question, sentence or "label: value" says something, so it stays text."""
    is_short = len(text.split()) <= MOST_BOLD_HEADING_WORDS and any(map(str.isalpha, text))
    return is_short and not is_finished(text) and not re.search(r"[:$€£]", text)


def add_item(blocks: list[Block], text: str, depth: int, ordered: bool, page: int | None = None) -> None:
    latest = blocks[-1] if blocks else None
    if not isinstance(latest, ItemList) or (depth == 0 and latest.ordered != ordered):
        latest = ItemList([], page, ordered)
        blocks.append(latest)
    siblings = latest.items
    for _ in range(depth):
        siblings = siblings[-1].children if siblings else siblings
    siblings.append(ListItem(text))


def margin_blocks(texts: Iterable[str]) -> list[Block]:
    """The lines of headers and footers, each once and without the page's number, to follow the text."""
    lines = dict.fromkeys(_PAGE_NUMBER.sub("", text).strip(" |-–—·•") for text in texts)
    return [Paragraph([line]) for line in lines if line]


def to_cell(parts: Sequence[Part]) -> Cell:
    styled = [part for part in parts if isinstance(part, Styled) and part.text.strip()]
    is_bold = bool(styled) and all(part.is_bold for part in styled)
    plain = (replace(part, is_bold=False) if isinstance(part, Styled) else part for part in parts)
    return cell_of(to_blocks(plain), is_bold)


def to_blocks(parts: Iterable[Part]) -> list[Block]:
    blocks: list[Block] = []
    shown = (part for part in parts if not isinstance(part, Styled) or part.text.strip() or part.notes)
    for columns, group in groupby(_with_typed_lists(list(shown)), _tabbed_columns):
        run = list(group)
        rows = [
            [Cell(" ".join(text.split()), part.is_bold) for text in _between_tabs(line)]
            for part in run
            if columns > 1 and isinstance(part, Styled)
            for line in part.text.strip("\n").split("\n")
        ]
        if len(rows) > 1:
            blocks += table_blocks(rows)
            continue
        for part in run:
            if isinstance(part, Styled):
                _add(blocks, part)
            else:
                blocks.append(part)
    return blocks


def _with_typed_lists(parts: list[Part]) -> Iterator[Part]:
    """People also make a list by typing its bullets or numbers."""
    typed = [
        part.text.lstrip() if isinstance(part, Styled) and part.heading_level is None else ""
        for part in parts
    ]
    numbers = [int(found[1]) if (found := TYPED_NUMBER.match(text)) else -9 for text in ("", *typed, "")]
    for at, (part, text) in enumerate(zip(parts, typed, strict=True)):
        before, number, after = numbers[at : at + 3]
        is_numbered = number == before + 1 or number == after - 1
        marker = TYPED_NUMBER.match(text) if is_numbered else BULLET.match(text) or re.match(r"[-–*]\s", text)
        if marker and isinstance(part, Styled) and "\n" not in text:
            depth = part.list_depth or 0
            part = replace(part, text=text[marker.end() :], list_depth=depth, is_numbered=is_numbered)
        yield part


def _between_tabs(line: str) -> list[str]:
    return re.split(r"\t[\t ]*", lowered(line).strip())


def _tabbed_columns(part: Part) -> int:
    """How many columns tabs make of each of its lines, or 1."""
    if not isinstance(part, Styled) or part.notes or (part.heading_level, part.list_depth) != (None, None):
        return 1
    rows = [_between_tabs(line) for line in part.text.strip("\n").split("\n")]
    is_clause = re.fullmatch(r"\(?(?:\w|\d+(?:\.\d+)*)[.):]|\d+(?:\.\d+)+", rows[0][0])
    return len(rows[0]) if len(set(map(len, rows))) == 1 and not is_clause else 1


def _add(blocks: list[Block], part: Styled) -> None:
    lines = [" ".join(line.split()) for line in lowered(part.text).split("\n") if line.strip()]
    text, notes = " ".join(lines), [with_full_stop(note) for note in part.notes if note]
    level = part.heading_level
    if level is None and part.is_bold and part.list_depth is None and len(lines) == 1:
        level = BOLD_HEADING_LEVEL if is_bold_heading(text) else None
    if level is not None and text:
        blocks += [Heading(level, text), *(Paragraph([note]) for note in notes)]
        return
    # A note often holds the condition, so it stays with its paragraph.
    lines = unwrap(lines)
    if notes:
        lines[-1:] = [" ".join([*map(with_full_stop, lines[-1:]), *notes])]
    if part.list_depth is not None and lines:
        add_item(blocks, " ".join(lines), part.list_depth, part.is_numbered)
    elif any(map(str.isalnum, "".join(lines))) or len(text) == 1:  # A row of dashes is a rule; a tick is not.
        blocks.append(Paragraph(lines))

"""The units that an answer is made from. Each knows what it is, so that it can be said whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, zip_longest
from typing import Literal

from halfbeat.documents import outline
from halfbeat.documents.outline import Block, ItemList, ListItem, Paragraph, Table
from halfbeat.values.text import Passage, terms, without_full_stop

MOST_WORDS = 55  # Of a piece of text, which must fit in a spoken reply.
MOST_NAMING_WORDS = 9  # Items that are longer on average state facts of their own.
_FAQ_LABEL = re.compile(r"(?i)^(?:q|a|question|answer)[:.](?: +|$)")
PieceKind = Literal["text", "list", "steps", "row", "column"]


@dataclass(frozen=True)
class Piece:
    kind: PieceKind
    passage: Passage  # What is shown as its source.
    topic: str  # Its headings, and any question or caption above it. It is searched, and never said.
    parts: tuple[str, ...]  # Sentences, items or cells.
    lead: str = ""  # A list's lead-in, or the name of a row or a column.
    names: tuple[str, ...] = ()  # For cells: the column or the row that each stands in.

    @property
    def lines(self) -> list[str]:
        """As a model reads it: the opening, and then each part."""
        opening = ". ".join(text.rstrip(".:") for text in (self.topic, self.lead) if text) + ":"
        if self.kind == "text":
            return [opening, *self.parts]
        named = zip_longest(self.names, self.parts, fillvalue="")
        return [opening, *(f"{name} {without_full_stop(part)};".lstrip() for name, part in named)]

    @property
    def text(self) -> str:
        return " ".join(self.lines)

    def cell(self, at: int) -> tuple[str, str, str]:
        """A part with its row and its column, so that it is the same in both. Only a table has those."""
        row, column = (self.lead, self.names[at]) if self.names else ("", "")
        return (column, row, self.parts[at]) if self.kind == "column" else (row, column, self.parts[at])

    def shown(self, question: str) -> list[int]:
        """The parts worth reading. Of many items or cells, those with the question's words are kept."""
        lines, asked = self.lines[1:], set(terms(question))
        order = sorted(range(len(lines)), key=lambda at: -len(asked.intersection(terms(lines[at]))))
        totals = accumulate(len(lines[at].split()) for at in order)
        count = len(order) if self.kind == "text" else sum(total <= MOST_WORDS for total in totals)
        return sorted(order[: max(count, 1)])


def joined(pieces: Sequence[Piece]) -> list[Piece]:
    """Given in the documents' order. Pieces of one paragraph that overlap or touch become one."""
    whole = list(pieces[:1])
    for piece in pieces[1:]:
        last, sentences = whole[-1], piece.passage.sentences
        if piece.kind == last.kind == "text" and piece.passage == last.passage:
            start, next_start = (sentences.index(each.parts[0]) for each in (last, piece))
            if start < next_start <= start + len(last.parts):
                whole[-1] = replace(last, parts=sentences[start : next_start + len(piece.parts)])
                continue
        whole.append(piece)
    return whole


def to_pieces(blocks: Sequence[Block], title: str) -> Iterator[Piece]:
    above: list[str] = []  # The question or the lead-in that the last paragraph ended with, or both.
    for heading, block, has_sequel in outline.under_headings(blocks, title):
        where = Passage(heading, tuple(above), block.page)
        if isinstance(block, Paragraph):
            groups = [[*where.sentences], *outline.line_groups(block.lines)]
            groups = [[text for each in group if (text := _FAQ_LABEL.sub("", each))] for group in groups]
            *others, last = _after_introductions(groups) or [[""]]
            above = [last.pop()] if has_sequel and outline.introduces(last[-1]) else []
            if above and all(each.endswith("?") for each in last):
                above, last = [*last, *above], []
            for group in (*others, last):
                yield from _prose(group, where)
        else:
            yield from _table(block, where) if isinstance(block, Table) else _list(block, where)
            above = []


def _after_introductions(groups: Sequence[list[str]]) -> list[list[str]]:
    """A line that is only a question or a lead-in belongs with the next."""
    joined: list[list[str]] = []
    for group in filter(None, groups):
        if joined and outline.introduces(joined[-1][-1]):
            joined[-1] += group
        else:
            joined.append(group)
    return joined


def _prose(sentences: Sequence[str], where: Passage, topic: str = "") -> Iterator[Piece]:
    """Pieces overlap by a sentence, so that a rule and the exception after it are together in one."""
    for whole in outline.within_limit(list(sentences)) if any(sentences) else ():
        passage, start = Passage(where.heading, whole, where.page), 0
        while start < len(whole) - 1 and whole[start].endswith("?"):
            start += 1
        about = ". ".join(filter(None, [where.heading, topic, *whole[:start]]))
        while start < len(whole):
            end = start + 1
            while end < len(whole) and len(" ".join(whole[start : end + 1]).split()) <= MOST_WORDS:
                end += 1
            yield Piece("text", passage, about, whole[start:end])
            overlaps = start < end - 1 and len(" ".join(whole[end - 1 : end + 1]).split()) <= MOST_WORDS
            start = end - 1 if overlaps and end < len(whole) else end


def _list(block: ItemList, where: Passage) -> Iterator[Piece]:
    above = " ".join(where.sentences)
    plain = [item for item in block.items if not item.children]
    texts = tuple(item.text for item in block.items if item.text)
    stand_alone = sum(len(text.split()) for text in texts) > MOST_NAMING_WORDS * len(texts)
    if texts and (above or block.ordered or not stand_alone):
        passage = Passage(where.heading, (*where.sentences, *outline.statements(texts)), where.page)
        asked = [each for each in where.sentences if each.endswith("?")]
        lead = " ".join(each for each in where.sentences if each not in asked)
        yield Piece(
            "steps" if block.ordered else "list", passage, ". ".join([where.heading, *asked]), texts, lead
        )
    for item in plain if stand_alone else ():
        yield from _prose(outline.statements([item.text]), where, above)
    for item in (item for item in block.items if item.children):
        yield from _nested(item, where)


def _nested(item: ListItem, where: Passage) -> Iterator[Piece]:
    fields = [child for child in item.children if outline.FIELD.match(child.text) and not child.children]
    if is_record := outline.is_record(item) and bool(item.text and fields):
        names, _, cells = zip(*(child.text.partition(": ") for child in fields), strict=True)
        yield from _table(Table([["", *names], [item.text.rstrip(":"), *cells]], True), where)
    if rest := [child for child in item.children if not (is_record and child in fields)]:
        yield from _list(ItemList(rest), Passage(where.heading, (item.text,), where.page))


def _table(table: Table, where: Passage) -> Iterator[Piece]:
    captions, names, rows = outline.table_parts(table)
    topic = ". ".join(text.rstrip(".:") for text in (where.heading, *where.sentences, *captions))
    width = max(map(len, (names, *rows)))
    names, *rows = ([*row, *[""] * (width - len(row))] for row in (names, *rows))

    def passage(shown: Sequence[list[str]], *columns: int) -> Passage:
        texts = (
            outline.row_text([names[at] for at in columns], [row[at] for at in columns]) for row in shown
        )
        return Passage(where.heading, tuple(outline.statements([*captions, *texts])), where.page)

    for row in rows:
        source = passage([row], *range(width))
        if cells := [(name, cell) for name, cell in zip(names[1:], row[1:], strict=True) if cell]:
            labels, parts = zip(*cells, strict=True)
            yield Piece("row", source, f"{topic}. {names[0]}".rstrip(". "), parts, row[0], labels)
        else:
            yield from _prose(outline.statements(row[:1]), where)
    if len(rows := [row for row in rows if row[0]]) < 2:
        return
    yield Piece(
        "list",
        passage(rows, 0),
        f"{topic}. {names[0]}".rstrip(". "),
        tuple(dict.fromkeys(row[0] for row in rows)),
    )
    for at in range(1, width):
        if len(filled := [row for row in rows if row[at]]) > 1:
            labels, parts = zip(*((row[0], row[at]) for row in filled), strict=True)
            yield Piece("column", passage(filled, 0, at), topic, parts, names[at], labels)

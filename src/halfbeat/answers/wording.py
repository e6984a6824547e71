"""A piece as a receptionist would say it. Every word is the document's, or fixed wording from this file."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from halfbeat.documents.pieces import Piece
from halfbeat.values.text import is_finished, with_full_stop, without_full_stop

MOST_WORDS, OPENING_WORDS, LATE_WORDS = 60, 12, 25
MOST_TITLE_WORDS, LEAST_WHOLE_WORDS = 6, 4
GO_ON, CITATION = "Shall I go on?", "That is according to"
_CLAUSES = {"noun": "the {} is {}", "plural": "the {} are {}", "verb": "it {} {}", "case": "{}, it's {}"}
_OWN_VERDICT = re.compile(r"(?i)(yes|no)(?:[.,!:;]| ?[-–—] |$)\s*")
ColumnKind = Callable[[str], str]  # For a column's name, one of _CLAUSES' keys.


class Quote(NamedTuple):
    """Some parts of a piece, by their numbers."""

    piece: Piece
    parts: Sequence[int]

    @property
    def text(self) -> str:
        return (" " if self.piece.kind == "text" else ", ").join(self.piece.parts[at] for at in self.parts)

    def has(self, piece: Piece, at: int) -> bool:
        return piece.cell(at) in map(self.piece.cell, self.parts)


def worded(
    quotes: Sequence[Quote], kind_of: ColumnKind, short: str = "", opening: str = "", closing: str = ""
) -> list[str]:
    """A reply too long for one turn is continued by the next string. A `short` answer comes early."""
    first, *more = _quoted(quotes[0], kind_of, short)
    first = _opened(first, opening, quotes[0].piece.topic)
    for other in (turn for quote in quotes[1:] for turn in _quoted(quote, kind_of)):
        other = _opened(other, "", "")
        # Two documents may have the same sentence.
        if not more and other not in first and len(f"{first} {other} {closing}".split()) <= MOST_WORDS:
            first = f"{first} {other}".strip()
    return [f"{first} {closing}".strip(), *more]


def _quoted(quote: Quote, kind_of: ColumnKind, short: str = "") -> list[str]:
    piece, chosen = quote
    parts, lead = [piece.parts[at] for at in chosen], piece.lead.rstrip(".: ")
    if piece.kind == "text":
        return [_sentences(parts, short)]
    if piece.kind == "row":
        is_uniform = len(set(piece.parts)) == 1 < len(piece.parts)  # "Opens: Closed. Closes: Closed."
        cells = [("", parts[0])] if is_uniform else [piece.cell(at)[1:] for at in chosen]
        return [_cells(lead, cells, kind_of)]
    if piece.kind == "column" and len(chosen) < min(len(piece.parts), 3):
        return [" ".join(_cells(piece.names[at], [(lead, piece.parts[at])], kind_of) for at in chosen)]
    if piece.kind == "column":
        parts = [f"{piece.names[at]}, {piece.parts[at]}" for at in chosen]
    elif piece.kind == "steps" and len(parts) > 1:
        order = ["First,", *["Then"] * (len(parts) - 2), "Finally,"]
        parts = [
            with_full_stop(f"{word} {_in_mid_sentence(part)}")
            for word, part in zip(order, parts, strict=True)
        ]
    return _in_turns(lead, parts)


def _opened(reply: str, opening: str, topic: str) -> str:
    """An FAQ's own yes or no answers its own question, which may be the opposite of the caller's."""
    if (own := _OWN_VERDICT.match(reply)) and own[1].lower() == opening:
        return reply
    if own and len((rest := reply[own.end() :]).split()) < LEAST_WHOLE_WORDS and topic.endswith("?"):
        return f"{re.split(r'[.,] (?=[A-Z][a-z])', topic)[-1]} {reply}"
    reply = _capitalised(rest) if own and rest else reply
    return f"{with_full_stop(_capitalised(opening))} {reply}" if opening else reply


def is_only_verdict(sentence: str) -> bool:
    return bool(_OWN_VERDICT.fullmatch(sentence))


def citation(file: str) -> str:
    title = re.sub(r"[\W_]+", " ", PurePosixPath(file).stem).strip()
    # A name such as "scan 0042 v3" would only be noise when spoken.
    sayable = len(title.split()) <= MOST_TITLE_WORDS and re.fullmatch(r"\D+(?: \d{1,4})?", title)
    return f"{CITATION} {f'the {title} document' if sayable else 'the documents'}."


def _sentences(said: list[str], short: str) -> str:
    while len(said) > 1 and len(" ".join(said).split()) >= MOST_WORDS and short in " ".join(said[:-1]):
        del said[-1]
    reply = " ".join(map(with_full_stop, said))
    # A long one is worth hearing twice only if it would come very late.
    in_time = OPENING_WORDS if len(short.split()) <= OPENING_WORDS // 2 else LATE_WORDS
    if short in " ".join(reply.split()[:in_time]):
        return reply
    opening = with_full_stop(_capitalised(short))
    replies = (f"{opening} {rest}" for rest in (reply, *(each for each in said if short in each)))
    return next((each for each in replies if len(each.split()) <= MOST_WORDS), opening)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:] if text.split()[0].islower() else text


def _in_mid_sentence(text: str) -> str:
    """Only an ordinary word loses its capital, and "I" and "ID" keep theirs."""
    return re.sub(r"^[A-Z][a-z]+\b", lambda word: word[0].lower(), text)


def _cells(row: str, cells: Sequence[tuple[str, str]], kind_of: ColumnKind) -> str:
    def clause(name: str, cell: str) -> str:
        if without_full_stop(cell) != cell or _OWN_VERDICT.match(cell):  # It would not fit into a sentence.
            return f"{_in_mid_sentence(name)}{': ' * bool(name)}{without_full_stop(cell)}"
        return _CLAUSES[kind_of(name)].format(_in_mid_sentence(name), cell) if name else f"it's {cell}"

    *others, last = (clause(*each) for each in cells)
    said = f"{'; '.join(others)}, and {last}" if others else last
    return with_full_stop(f"For {row}, {said}" if row else _capitalised(said))


def _in_turns(lead: str, items: Sequence[str]) -> list[str]:
    turns = []
    while items:
        count, room = len(items), MOST_WORDS - len(lead.split()) - 1
        if len(" ".join(items).split()) > room:
            count, room = 1, room - len(f"There are some more. {GO_ON}".split())
            while len(" ".join(items[: count + 1]).split()) <= room:
                count += 1
        said, items = _listed(items[:count], ends=count == len(items)), items[count:]
        more = f" There {'is' if len(items) == 1 else 'are'} {len(items)} more. {GO_ON}" if items else ""
        turns.append(f"{f'{lead}: ' if lead else ''}{said}{more}")
        lead = ""
    return turns


def _listed(items: Sequence[str], ends: bool) -> str:
    if all(map(is_finished, items[:-1])):
        return " ".join(map(with_full_stop, items))
    *others, last = (re.sub(r"[,;]? (?:and|or)$|[,;]$", "", without_full_stop(item)) for item in items)
    comma = "; " if any("," in item for item in (*others, last)) else ", "
    last = f"{'or' if items[-2].endswith(' or') else 'and'} {last}" if ends else last
    return with_full_stop(
        comma.join(others) + (" " if len(items) == 2 and comma == ", " and ends else comma) + last
    )

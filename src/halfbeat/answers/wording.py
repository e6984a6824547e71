"""A piece as a receptionist would say it. Every word is the document's, or fixed wording from this file."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from halfbeat.documents.pieces import Piece
from halfbeat.values.text import is_finished, with_full_stop, without_full_stop

MOST_WORDS, OPENING_WORDS, LATE_WORDS = 60, 12, 25
MOST_TITLE_WORDS = 6
GO_ON, CITATION = "Shall I go on?", "That is according to"
_AMOUNT = re.compile(r"\d[\d,]*(?:\.\d+)?")


def worded(piece: Piece, chosen: Sequence[int], short: str = "") -> list[str]:
    """The parts of those numbers. A reply too long for one turn is continued by the next string."""
    if piece.kind == "text":
        return [_sentences(piece.parts, chosen, short)]
    parts = [piece.parts[at] for at in chosen]
    lead = piece.lead.rstrip(".: ")
    if piece.kind == "row":
        return [_cells(lead, [piece.names[at] for at in chosen], parts)]
    if piece.kind == "column" and len(chosen) == 1:
        return [_cells(piece.names[chosen[0]], [lead], parts)]
    if piece.kind == "column":
        parts = [f"{piece.names[at]}, {piece.parts[at]}" for at in chosen]
    elif piece.kind == "steps" and len(parts) > 1:
        order = ["First,", *["Then"] * (len(parts) - 2), "Finally,"]
        parts = [
            with_full_stop(f"{word} {_in_mid_sentence(part)}")
            for word, part in zip(order, parts, strict=True)
        ]
    return _in_turns(lead, parts)


def extreme(piece: Piece, most: bool) -> list[int]:
    """The numbers of a column's least or greatest cells. None are, unless all are amounts in one unit."""
    amounts = [_AMOUNT.findall(cell) for cell in piece.parts]
    units = {_AMOUNT.sub("", cell).casefold().removesuffix("s") for cell in piece.parts}
    if piece.kind != "column" or len(units) > 1 or any(len(found) != 1 for found in amounts):
        return []
    values = [float(found[0].replace(",", "")) for found in amounts]
    return [at for at, value in enumerate(values) if value == (max if most else min)(values)]


def citation(file: str) -> str:
    title = re.sub(r"[\W_]+", " ", PurePosixPath(file).stem).strip()
    # A name such as "scan 0042 v3" would only be noise when spoken.
    sayable = len(title.split()) <= MOST_TITLE_WORDS and re.fullmatch(r"\D+(?: \d{1,4})?", title)
    return f"{CITATION} {f'the {title} document' if sayable else 'the documents'}."


def _sentences(sentences: Sequence[str], chosen: Sequence[int], short: str) -> str:
    """With the sentence after them, where an exception most often stands. A `short` answer comes early."""
    start, end = chosen[0], chosen[-1] + 1
    said = [*sentences[start:end], *(each for each in sentences[end : end + 1] if not each.endswith("?"))]
    # A long one is worth hearing twice only if it would come very late.
    in_time = OPENING_WORDS if len(short.split()) <= OPENING_WORDS // 2 else LATE_WORDS
    while short not in " ".join((reply := " ".join(map(with_full_stop, said))).split()[:in_time]):
        if short in said[0]:
            opening = with_full_stop(short[:1].upper() + short[1:] if short.split()[0].islower() else short)
            replies = (f"{opening} {rest}" for rest in (reply, said[0]))
            return next((each for each in replies if len(each.split()) <= MOST_WORDS), opening)
        del said[0]
    return reply


def _in_mid_sentence(text: str) -> str:
    """Only an ordinary word loses its capital, and "I" and "ID" keep theirs."""
    return re.sub(r"^[A-Z][a-z]+\b", lambda word: word[0].lower(), text)


def _cells(row: str, columns: Sequence[str], cells: Sequence[str]) -> str:
    named = [
        f"{_in_mid_sentence(name)}: {cell}" if name else cell
        for name, cell in zip(columns, cells, strict=True)
    ]
    said = cells[:1] if len(cells) > 1 and len(set(cells)) == 1 else named
    return with_full_stop(f"{f'For {row}, ' if row else ''}{'; '.join(map(without_full_stop, said))}")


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

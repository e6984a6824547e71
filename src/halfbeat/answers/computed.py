"""What code works out from quoted parts. Where it cannot, the quotes stand as they are."""

from collections.abc import Sequence
from datetime import datetime

from halfbeat.answers.wording import Quote
from halfbeat.documents.pieces import Piece
from halfbeat.values.amounts import magnitudes, total
from halfbeat.values.bands import in_band
from halfbeat.values.hours import hours_in, open_at

OPEN, CLOSED = "Going by the usual hours, we're open now.", "Going by the usual hours, we're closed now."


def extreme(quote: Quote, section: Sequence[Piece], most: bool) -> Quote:
    """The least or greatest cells in the column of the quote's first. If they do not compare, all of it."""
    for column in (piece for piece in section if piece.kind == "column"):
        if (whole := Quote(column, range(len(column.parts)))).has(quote.piece, quote.parts[0]):
            if not (sizes := magnitudes(column.parts)):
                return Quote(column, _extreme_hours(column.parts, most) or whole.parts)
            return Quote(
                column, [at for at, size in enumerate(sizes) if size == (max if most else min)(sizes)]
            )
    return quote


def _extreme_hours(cells: Sequence[str], latest: bool) -> list[int]:
    """The days that close latest. "Earliest" may be meant of opening or of closing, so it gets both."""
    week = [*map(hours_in, cells)]
    days = {at: (hours[0][0], hours[-1][1]) for at, hours in enumerate(week) if hours}
    if None in week or not days:
        return []
    opens, closes = zip(*days.values(), strict=True)
    if latest:
        return [at for at, (_, end) in days.items() if end == max(closes)]
    return [at for at, (start, end) in days.items() if start == min(opens) or end == min(closes)]


def compared(quotes: Sequence[Quote], more: bool) -> tuple[list[Quote], str]:
    """Two cells with the lesser or the greater first, and its name."""
    cells = [(piece, at) for piece, parts in quotes for at in parts]
    sizes = magnitudes([piece.parts[at] for piece, at in cells])
    if not sizes or len(sizes) != 2 or sizes[0] == sizes[1] or not all(piece.names for piece, _ in cells):
        return list(quotes), ""
    cells = cells[:: 1 if (sizes[0] > sizes[1]) == more else -1]
    (row, column, _), (other_row, _, _) = (piece.cell(at) for piece, at in cells)
    return [Quote(piece, [at]) for piece, at in cells], column if row == other_row else row


def in_its_band(quote: Quote, question: str) -> Quote:
    """Of a column whose rows are ranges, the cell for the caller's number."""
    fitting = [at for at, name in enumerate(quote.piece.names) if in_band(name, question)]
    return Quote(quote.piece, fitting) if fitting else quote


def totalled(
    quotes: Sequence[Quote], terms: Sequence[tuple[str, str, Piece, int]]
) -> tuple[list[Quote], str]:
    """Each term is a count, an amount and its part. The parts are quoted, for the caller to check."""
    if len(terms) == 2 and terms[0][1:] == terms[1][1:]:  # Both slots pointed at one price.
        terms = terms[:1]
    if not (terms and (sentence := total([term[:2] for term in terms]))):
        return list(quotes), ""
    parts = {piece.cell(at): Quote(piece, [at]) for _, _, piece, at in terms}
    return list(parts.values()), sentence


def open_now(quotes: Sequence[Quote], section: Sequence[Piece], now: datetime) -> tuple[list[Quote], str]:
    """Today's hours, and whether they include `now`. A table may have its days as rows or as columns."""
    piece = quotes[0].piece
    parts = [
        Quote(each, [at]) for each, ats in quotes for at in (range(len(each.parts)) if each.names else ats)
    ]
    names = {name for each in section if piece.lead in each.names or each == piece for name in each.names}
    rows = [Quote(row, range(len(row.parts))) for row in section if row.kind == "row" and row.lead in names]
    for week in (parts, rows):
        if found := open_at([_statement(each) for each in week], now):
            return [week[found[1]]], OPEN if found[0] else CLOSED
    return list(quotes), ""


def _statement(quote: Quote) -> str:
    row, column, _ = quote.piece.cell(quote.parts[0])
    return f"{row} {column if len(quote.parts) == 1 else ''} {quote.text}"

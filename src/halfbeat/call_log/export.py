"""Calls as files to take away."""

import csv
import io
import json
from collections.abc import Iterable, Iterator

from halfbeat.call_log.entries import Json
from halfbeat.documents.tables import safe_cell

OF_CALL = "started_at", "transport", "caller", "ending", "handoff"
OF_TURN = "at", "heard", "said", "outcome", "confidence", "first_audio_ms"


def as_jsonl(calls: Iterable[Json]) -> Iterator[str]:
    return (json.dumps(call) + "\n" for call in calls)


def as_csv(calls: Iterable[Json]) -> Iterator[str]:
    """A row for each turn, and one for a call that had none. Excel needs the first mark to read UTF-8."""
    yield "\ufeff" + _lines([["call_id", *OF_CALL, "turn", *OF_TURN, "sources", "tools"]])
    for call in calls:
        head = [call["id"], *(call[name] for name in OF_CALL)]
        yield _lines([[*head, *_cells(turn)] for turn in call["data"]] or [head + [""] * (len(OF_TURN) + 3)])


def _cells(turn: Json) -> list[object]:
    sources = "; ".join(dict.fromkeys(source["file"] for source in turn["sources"]))
    tools = json.dumps(turn["tools"], ensure_ascii=False) if turn["tools"] else ""
    return [turn["number"], *(turn[name] for name in OF_TURN), sources, tools]


def _lines(rows: Iterable[Iterable[object]]) -> str:
    # Quoted, or a spreadsheet that splits at semicolons would find a formula inside a cell.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(
        map(safe_cell, row) for row in rows
    )
    return text.getvalue()

"""What was read and what was skipped, as `halfbeat docs` and the server show it."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from halfbeat.documents.corpus import Contents, Corpus
from halfbeat.documents.files import CONVERT, folder_to_read
from halfbeat.documents.inventory import Inventory, list_folder
from halfbeat.documents.pieces import Piece
from halfbeat.documents.site_copy import SiteCopy
from halfbeat.settings import Settings


def read_once(docs: Path, settings: Settings, refresh: bool) -> tuple[Contents, list[SiteCopy]]:
    """What an agent would read, without loading a model."""
    path, sites = folder_to_read(docs, bool(settings.websites)), [*map(SiteCopy, settings.websites)]
    for site in sites:
        site.refresh(threading.Event(), when_due=not refresh)
    found = sum((site.inventory() for site in sites), list_folder(path) if path else Inventory())
    list((corpus := Corpus(settings.models.embedder)).reading(found))
    return corpus.contents, sites


def overview(
    contents: Contents, sites: Sequence[SiteCopy], only: str | None, with_pieces: bool
) -> dict[str, Any]:
    """Of every document, or `only` of the one with that name."""
    files = [
        {"name": name, "piece_count": len(entry.pieces)}
        | ({"pieces": [*map(_described, entry.pieces)]} if with_pieces else {})
        for name, entry in contents.entries.items()
        if only in (None, name)
    ]
    reasons = [(problem.name, problem.reason) for problem in contents.problems]
    reasons += [(name, f"{name} is not of a supported type. {CONVERT}") for name in contents.others]
    return {
        "files": files,
        "skipped": [{"name": name, "reason": reason} for name, reason in reasons if only in (None, name)],
        "websites": [
            {"url": site.url, "fetched_at": _time(site.fetched_at), "fetching": site.pages_so_far}
            for site in sites
        ],
    }


def _described(piece: Piece) -> dict[str, Any]:
    passage = piece.passage
    return {"kind": piece.kind, "heading": passage.heading, "page": passage.page, "text": piece.text}


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None

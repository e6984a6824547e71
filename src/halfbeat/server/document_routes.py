"""What the agent has read, what it skipped, and how far its indexing has come."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, HTTPException

from halfbeat.documents.corpus import Contents
from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.documents.inventory import as_text
from halfbeat.documents.live import LiveIndex
from halfbeat.documents.overview import overview


def document_routes(live: LiveIndex | None) -> APIRouter:
    routes = APIRouter()

    @routes.get("/v1/documents")
    def documents(file: str | None = None) -> dict[str, Any]:
        """Not on the event loop, where a long list would hold up the calls' audio."""
        summary: dict[str, Any] = {
            "name": None,
            "documents": 0,
            "passages": 0,
            "examples": [],
            "indexing": None,
        }
        contents, sites = Contents(), live.sites if live else []
        if live:
            # In this order, so that an older index is never shown as up to date.
            progress, index = _progress(live), live.current
            contents, examples = index.contents, handbook_questions()[::11] if live.path == HANDBOOK else []
            summary |= {
                "name": as_text(live.path.resolve().name) if live.path else sites[0].url,
                "documents": index.documents,
                "passages": len(index.sources),
                "examples": [question.text for question in examples],
                "indexing": progress,
            }
        shown = overview(contents, sites, file, with_pieces=file is not None)
        if file is not None and not (shown["files"] or shown["skipped"]):
            raise HTTPException(404, f"No document is named {file!r:.200}. Leave out `file` to list them.")
        return summary | shown

    return routes


def _progress(live: LiveIndex) -> dict[str, Any] | None:
    if progress := live.progress:
        return asdict(progress)
    counts = [count for site in live.sites if (count := site.pages_so_far) is not None]
    return (
        {"stage": "fetching", "done": sum(counts), "total": None}
        if counts or not live.has_caught_up
        else None
    )

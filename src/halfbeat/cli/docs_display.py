"""How an overview of the documents looks in a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from halfbeat.values.text import printable


def overview_lines(shown: Mapping[str, Any]) -> Iterator[str]:
    return map(printable, _lines(shown))


def _lines(shown: Mapping[str, Any]) -> Iterator[str]:
    for file in shown["files"]:
        yield f"{file['name']}: {_count(file['piece_count'], 'piece')}"
        for piece in file.get("pieces", ()):
            page = f", page {piece['page']}" if piece["page"] else ""
            yield f"  [{piece['kind']}{page}] {piece['text']}"
    for site in shown["websites"]:
        when = f"fetched at {site['fetched_at']}" if site["fetched_at"] else "never fetched"
        yield f"Website {site['url']}: {when}"
    yield from (f"Skipped: {each['reason']}" for each in shown["skipped"])
    pieces, files = sum(file["piece_count"] for file in shown["files"]), len(shown["files"])
    read = f"{_count(pieces, 'piece')} from {_count(files, 'document')}"
    yield f"Read {read}, and skipped {len(shown['skipped'])}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

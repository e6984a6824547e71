"""Takes page numbers and running heads and feet off pages, where they would interrupt sentences."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from halfbeat.documents.readers.pdf.page import Line

MOST_MARGIN_LINES = 3

_PAGE_NUMBER = re.compile(r"(?:page )?(\d+)(?: ?(?:of|/) ?\d+)?|[-–—] ?(\d+) ?[-–—]", re.IGNORECASE)
_NAMED_PAGE = re.compile(r"\bpage \d+", re.IGNORECASE)


def body_size(pages: list[list[Line]]) -> float:
    """The size of most of the text. A line counts once, or running lines would outweigh short pages."""
    distinct = {(line.text, line.size): line for page in pages for line in page}
    words = Counter(word.size for line in distinct.values() for word in line.words)
    return max(sorted(words), key=words.__getitem__, default=0)


def without_margins(pages: list[list[Line]], page_count: int) -> tuple[list[list[Line]], list[Line]]:
    """The trimmed pages, and one copy of each running line that they no longer hold."""
    body = body_size(pages)
    counts = Counter(wording for page in pages for wording in set(map(_wording, _near_edges(page))))
    # A table repeats its header on each page too.
    in_tables = {
        line
        for page in pages
        for line, below in pairwise(page)
        if len(line.cells) > 1
        and len(below.cells) > 1
        and line.size > 0.9 * below.size
        and (below.drop_from(line) or 0) < 2.6
    }

    def runs(line: Line, depth: int) -> bool:
        count = counts[_wording(line)]
        if not line.text or line in in_tables:
            return False
        if 0 < line.size < body or _NAMED_PAGE.search(line.text):
            return count >= max(2, len(pages) / 2)
        # In the body's type it may be a fact that several pages share, so more is asked of it.
        return depth == 0 and count >= max(3, len(pages) / 2)

    seen: set[str] = set()
    trimmed, aside = [], []
    for page in pages:
        top = _margin(page, runs, page_count)
        rest = page[len(top) :]
        bottom = _margin(rest[::-1], runs, page_count)[::-1]
        kept = []
        for line in (*top, *bottom):
            if _is_page_number(line, page_count) or _wording(line) in seen:
                continue
            seen.add(_wording(line))
            if line in top and (line.page == 1 or line.size > body):  # It may be a title.
                kept.append(line)
            else:
                aside.append(line)
        trimmed.append(kept + rest[: len(rest) - len(bottom)])
    return trimmed, aside


def _near_edges(page: list[Line]) -> list[Line]:
    return page[:MOST_MARGIN_LINES] + page[-MOST_MARGIN_LINES:]


def _margin(lines: list[Line], runs: Callable[[Line, int], bool], page_count: int) -> list[Line]:
    """The opening lines that are running ones or, once at most, the page's number."""
    margin: list[Line] = []
    numbered = False
    for depth, line in enumerate(lines[:MOST_MARGIN_LINES]):
        if not numbered and _is_page_number(line, page_count):
            numbered = True
        elif not runs(line, depth):
            break
        margin.append(line)
    return margin


def _is_page_number(line: Line, page_count: int) -> bool:
    found = _PAGE_NUMBER.fullmatch(line.text)
    return found is not None and int(found[1] or found[2]) <= page_count


def _wording(line: Line) -> str:
    """The same on every page, even if the line names its page."""
    cells = [cell.text for cell in line.cells if not _PAGE_NUMBER.fullmatch(cell.text)]
    return _NAMED_PAGE.sub("page", " ".join(cells) or line.text)

"""Takes page numbers and running heads and feet off pages, where they would interrupt sentences."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

MOST_MARGIN_LINES = 3

_PAGE_NUMBER = re.compile(r"(?:page )?(\d+)(?: ?(?:of|/) ?\d+)?|[-–—] ?(\d+) ?[-–—]", re.IGNORECASE)
_NAMED_PAGE = re.compile(r"\bpage \d+", re.IGNORECASE)


@dataclass(frozen=True)
class PageLine:
    text: str
    size: int  # In points, or 0 if unknown.
    page: int


def body_size(pages: list[list[PageLine]]) -> int:
    """The size of most of the text. A line counts once, or running lines would outweigh short pages."""
    characters: Counter[int] = Counter()
    for text, size in dict.fromkeys((line.text, line.size) for page in pages for line in page):
        characters[size] += len(text)
    return max(sorted(characters), key=characters.__getitem__, default=0)


def without_margins(pages: list[list[PageLine]]) -> tuple[list[list[PageLine]], list[PageLine]]:
    """The trimmed pages, and one copy of each running line that they no longer hold."""
    body = body_size(pages)
    counts = Counter(wording for page in pages for wording in set(map(_wording, _near_edges(page))))

    def runs(line: PageLine, depth: int) -> bool:
        count = counts[_wording(line)]
        if 0 < line.size < body or _NAMED_PAGE.search(line.text):
            return count >= max(2, len(pages) / 2)
        # In the body's type it may be a fact that several pages share, so more is asked of it.
        return depth == 0 and count >= max(3, len(pages) / 2)

    seen: set[str] = set()
    trimmed, aside = [], []
    for page in pages:
        top = _margin(page, runs, len(pages))
        rest = page[len(top) :]
        bottom = _margin(rest[::-1], runs, len(pages))[::-1]
        kept = []
        for line in (*top, *bottom):
            if _is_page_number(line, len(pages)) or _wording(line) in seen:
                continue
            seen.add(_wording(line))
            if line in top and (line.page == 1 or line.size > body):  # It may be a title.
                kept.append(line)
            else:
                aside.append(line)
        trimmed.append(kept + rest[: len(rest) - len(bottom)])
    return trimmed, aside


def _near_edges(page: list[PageLine]) -> list[PageLine]:
    return page[:MOST_MARGIN_LINES] + page[-MOST_MARGIN_LINES:]


def _margin(lines: list[PageLine], runs: Callable[[PageLine, int], bool], page_count: int) -> list[PageLine]:
    """The opening lines that are running ones or, once at most, the page's number."""
    margin: list[PageLine] = []
    numbered = False
    for depth, line in enumerate(lines[:MOST_MARGIN_LINES]):
        if not numbered and _is_page_number(line, page_count):
            numbered = True
        elif not runs(line, depth):
            break
        margin.append(line)
    return margin


def _is_page_number(line: PageLine, page_count: int) -> bool:
    found = _PAGE_NUMBER.fullmatch(line.text)
    return found is not None and int(found[1] or found[2]) <= page_count


def _wording(line: PageLine) -> str:
    """The same on every page, even if the line names its page."""
    return _NAMED_PAGE.sub("page", line.text)

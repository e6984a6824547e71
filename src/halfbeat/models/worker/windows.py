"""A source as the worker reads it: with plain spacing, and a long one in overlapping windows."""

import re
from collections.abc import Iterator

from halfbeat.runtime.tokens import Tokens

WINDOW_TOKENS = 560
OVERLAP_TOKENS = 64

# Two spaces may part a table's columns, and one empty line its paragraphs. More say nothing.
_NEEDLESS = re.compile(
    r"\A[\s\ufeff]+|\r(?=\n)|(?<=\n)[^\S\n]+|(?<![^\S\n])[^\S\n]++(?=\n|\Z)|(?<=  ) +|(?<=\n\n)\s+"
)
_GOOD_CUT = re.compile(r"\n+|(?<=[.?!]) ")


def needless_space(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _NEEDLESS.finditer(text)]


def tidy(text: str) -> str:
    lines = "\n".join(line.strip() for line in text.lstrip("\ufeff").splitlines())
    return _NEEDLESS.sub("", lines).strip()


def windows(tokens: Tokens, source: str) -> Iterator[tuple[int, int]]:
    """Stretches of characters that cover the source, cut between lines or sentences where they can be."""
    starts = [left for left, _ in tokens.tokenizer.encode(source, add_special_tokens=False).offsets]

    def cut_before(token: int) -> int:
        earliest, latest = starts[token - OVERLAP_TOKENS], starts[token]
        cuts = [found.end() for found in _GOOD_CUT.finditer(source, earliest, latest)]
        return cuts[-1] if cuts else max(source.rfind(" ", earliest, latest) + 1, earliest)

    first, start = 0, 0
    while len(starts) - first > WINDOW_TOKENS:
        last = first + WINDOW_TOKENS - OVERLAP_TOKENS
        yield start, cut_before(last)
        first = last - OVERLAP_TOKENS
        start = cut_before(first)
    yield start, len(source)

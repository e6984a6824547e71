"""A source as the worker reads it: with plain spacing, and a long one in overlapping windows."""

import re
import unicodedata
from collections.abc import Iterator

from halfbeat.runtime.tokens import Tokens

WINDOW_TOKENS = 560
OVERLAP_TOKENS = 64

# Two spaces may part a table's columns, and one empty line its paragraphs. More say nothing.
_NEEDLESS = re.compile(
    r"\A[\s\ufeff]+|\r(?=\n)|(?<=\n)[^\S\n]+|(?<![^\S\n])[^\S\n]++(?=\n|\Z)|(?<=  ) +|(?<=\n\n)\s+"
)
_INVISIBLE = re.compile("[\ufeff\u00ad\u200b\u2060]")
_WIDE_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_SHOUTED, _CAPITALS = re.compile(r"(?m)^[^a-z\n]+$"), re.compile(r"(?<![\w-])[A-Z]{3,}(?![\w-])")
_SPEAKER = re.compile(r"(?m)^(User|Assistant|System|Tool): ")
_GOOD_CUT = re.compile(r"\n+|(?<=[.?!]) ")


def needless_space(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _NEEDLESS.finditer(text)]


def tidy(text: str) -> str:
    """An accent is one character with its letter, so that no value is cut between them."""
    text = _WIDE_SPACE.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text)))
    return _NEEDLESS.sub("", "\n".join(line.strip() for line in text.splitlines())).strip()


def without_shouting(text: str) -> str:
    """Lines in capitals, as on a receipt, in the letter case that the model knows best."""
    return _SHOUTED.sub(lambda line: _CAPITALS.sub(lambda word: word[0].title(), line[0]), text)


def users_words(text: str) -> str | None:
    """Of a dialogue, in lower case. Other text has none."""
    turns = _SPEAKER.split(text)
    if not {*turns[1::2]} > {"User"}:
        return None
    return " ".join(
        said for who, said in zip(turns[1::2], turns[2::2], strict=True) if who == "User"
    ).casefold()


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

"""Tables, lists and paragraphs, as people type them and as they come out of PDFs."""

import random
import re
from collections.abc import Sequence

from halfbeat.lab.training.generated.documents.marks import capitalised, plain

_SEPARATORS = (
    " | ",
    " | ",
    " | ",
    "|",
    "\t",
    "\t",
    "  ",
    "   ",
    "    ",
    " ",
    " ",
    ",",
    ", ",
    ";",
    "\n",
    " ... ",
)
_BULLETS = ("- ", "- ", "- ", "* ", "• ", "  - ", "{}. ", "{}. ", "{}) ", "", "", "  ", "– ")
_LONG_LINE = re.compile(r"(?=[^\n]{85})([^\n]{60,80}) ")


def table(rows: Sequence[Sequence[str]], rng: random.Random) -> str:
    """The first row is the header."""
    separator = rng.choice(_SEPARATORS)
    blank = rng.choice(("", "-")) if separator.strip() else "-"
    cells = [[cell.replace("\v", ", ") or blank for cell in row] for row in rows]
    if "," in separator:
        cells = [[f'"{cell}"' if "," in cell else cell for cell in row] for row in cells]
    if separator in (" | ", "  ", "   ") and rng.random() < 0.5:
        widths = [max(len(plain(cell)) for cell in column) for column in zip(*cells, strict=True)]
        cells = [[c + " " * (w - len(plain(c))) for c, w in zip(row, widths, strict=True)] for row in cells]
    lines = [separator.join(row) for row in cells]
    rule = rng.choice("-=_") * rng.randint(10, 50)
    if separator == " | " and rng.random() < 0.5:
        lines, rule = [f"| {line} |" for line in lines], "|---" * len(cells[0]) + "|"
    if rng.random() < 0.3:
        lines.insert(1, rule)
    return "\n".join(lines)


def bulleted(items: Sequence[str], rng: random.Random) -> str:
    bullet = rng.choice(_BULLETS)
    if rng.random() < 0.6:
        items = [capitalised(item) for item in items]
    return "\n".join(bullet.format(number) + item for number, item in enumerate(items, 1))


def inline(items: Sequence[str], rng: random.Random) -> str:
    separator = "; " if any("," in item for item in items) and rng.random() < 0.6 else ", "
    final = rng.choice((" and ", " and ", separator, f"{separator}and " if len(items) > 2 else " and "))
    return final.join(filter(None, (separator.join(items[:-1]), items[-1])))


def sentence(text: str) -> str:
    text = capitalised(text.replace("\v", ", "))
    return text if plain(text).endswith((".", "?", "!", "\n")) else text + "."


def paragraphs(clauses: Sequence[str], rng: random.Random) -> str:
    text, breaks = "", rng.choice((0, 0.2, 0.4))
    waiting = list(clauses)
    while waiting:
        clause = waiting.pop(0)
        if waiting and rng.random() < 0.2 and not re.search(r"[?!\n]|\. |\.$", clause + waiting[0]):
            clause += rng.choice((", and ", " and ", "; ", ", ", " - ")) + waiting.pop(0)
        text += sentence(clause)
        if not text.endswith("\n"):
            text += "\n\n" if rng.random() < breaks else " "
    return text.rstrip()


def finished(text: str, rng: random.Random) -> str:
    text = text.replace("\v", rng.choice(("\n", ", ")))
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).strip()
    if rng.random() < 0.15:
        text = text.replace("\n\n", "\n")
    return _LONG_LINE.sub("\\1\n", text) if rng.random() < 0.05 and "|" not in text else text

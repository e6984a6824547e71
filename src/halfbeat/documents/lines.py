"""Recovers structure from bare lines: which were only wrapped, and which are titles."""

import re
from itertools import pairwise

from halfbeat.documents.outline import FIELD, Block, Heading, Paragraph
from halfbeat.values.text import is_finished

BULLET = re.compile(r"[•◦▪‣●○■\uf0b7\uf0a7\x7f] ?")

_NARROWEST_WRAP = 30
_WIDEST_WRAP = 135
_INNER_STOP = re.compile(r"[a-z]{3}\.[\"”)]? [A-Z]")
_DANGLING = re.compile(r"(?:,|\w-|\b(?:a|an|the|and|or|of|to|at|by|for|from|with|is|are|than|Mrs?\.|Dr\.))$")


def unwrap(lines: list[str]) -> list[str]:
    """Join the lines of one paragraph that were broken only to fit a width."""
    if not lines:
        return []
    width = max(map(len, lines))
    # Lists of facts end all their lines alike; prose ends only its sentences.
    is_prose = any(map(is_finished, lines)) or lines[-1].endswith(":") or any(map(_INNER_STOP.search, lines))
    is_prose = is_prose or (lines[0][0].isupper() and any(map(_continues, lines[1:])))
    runs = [[lines[0]]]
    for line, following in pairwise(lines):
        if _is_wrapped(line, following, width, is_prose):
            runs[-1].append(following)
        else:
            runs.append([following])
    return [re.sub(r"(?<=\w-)\n", "", "\n".join(run)).replace("\n", " ") for run in runs]


def _is_wrapped(line: str, following: str, width: int, is_prose: bool) -> bool:
    if BULLET.match(following) or following.startswith(("Q:", "A:")):
        return False
    if _DANGLING.search(line):
        return True
    if FIELD.match(line) and FIELD.match(following):
        return False
    if is_prose and _continues(following):
        return True
    next_word = following.split()[0]
    asks_alone = following.endswith("?") and is_finished(line)
    is_full = _NARROWEST_WRAP <= width <= _WIDEST_WRAP and len(line) + len(next_word) >= 0.85 * width
    return is_prose and is_full and not asks_alone


def _continues(line: str) -> bool:
    word = line.split()[0].rstrip(".,;?!)")
    return word.isalpha() and word.islower()


def guess_headings(blocks: list[Block]) -> list[Block]:
    """In a document that marks no headings, take short lines in capitals or title case for them."""
    if any(isinstance(block, Heading) for block in blocks):
        return blocks
    guessed: list[Block] = []
    for block in blocks:
        if isinstance(block, Paragraph) and _is_title(block.lines):
            title, *rest = block.lines
            opens_document = not guessed and not rest
            guessed.append(Heading(1 if opens_document and _is_titled(blocks) else 2, title, block.page))
            guessed += [Paragraph(rest, block.page)] if rest else []
        else:
            guessed.append(block)
    return guessed


def _is_titled(blocks: list[Block]) -> bool:
    """A first heading with another right below it names the whole document."""
    return any(isinstance(block, Paragraph) and _is_title(block.lines) for block in blocks[1:2])


def _is_title(lines: list[str]) -> bool:
    first, *rest = lines
    words = first.split()
    is_plain = len(words) <= 6 and first[0].isupper() and not re.search(r"[\d.,:;?!@]", first)
    is_capitalised = all(word[0].isupper() for word in words if len(word) > 3)
    return is_plain and is_capitalised and (not rest or first.isupper() or is_finished(rest[0]))

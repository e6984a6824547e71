"""The notation of the model-written material beside this file.

`(a|b)` is one of them, `[a|b]` one of them or nothing, and `<a|b>` all of them in any order. `@name` draws
from a pool, `$1` says the first parameter, `#` is a digit and `^` a capital. A backslash escapes a character,
and `\\n` is a new line.
"""

import random
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
OPTIONAL_SHARE = 0.53
_TOKEN = re.compile(r"\\.|@[a-z_]+|\$\d|[()\[\]<>|#^]|[^\\@$()\[\]<>|#^]+|.")
_CLOSING = {"(": ")", "[": "]", "<": ">"}
_CHARACTERS = {"#": string.digits, "^": string.ascii_uppercase}


@dataclass(frozen=True)
class Group:
    bracket: str
    branches: tuple[tuple["Group | str", ...], ...]


def _group(tokens: Iterator[str], bracket: str, closing: str) -> Group:
    branches: list[list[Group | str]] = [[]]
    while (token := next(tokens, "")) != closing:
        if token in ("", *_CLOSING.values()):
            raise ValueError(f"Unbalanced brackets after {branches[-1]}")
        if token == "|":
            branches.append([])
        else:
            branches[-1].append(_group(tokens, token, _CLOSING[token]) if token in _CLOSING else token)
    return Group(bracket, tuple(map(tuple, branches)))


@cache
def parse(pattern: str) -> Group:
    return _group(iter(_TOKEN.findall(pattern)), "(", "")


def literal(text: str) -> str:
    """The pattern that says just this text."""
    return re.sub(r"[\\@$()\[\]<>|#^]", r"\\\g<0>", text)


@dataclass(frozen=True)
class Grammar:
    pools: Mapping[str, Sequence[str]]
    rng: random.Random

    def say(self, pattern: str, parameter: Callable[[int], str] = str) -> str:
        return self._expand(parse(pattern), parameter)

    def _expand(self, node: Group | str, parameter: Callable[[int], str]) -> str:
        if isinstance(node, str):
            return self._token(node, parameter)
        if node.bracket == "[" and self.rng.random() > OPTIONAL_SHARE:
            return ""
        branches = self.rng.sample(node.branches, len(node.branches)) if node.bracket == "<" else None
        return " ".join(
            "".join([self._expand(part, parameter) for part in branch])
            for branch in branches or [self.rng.choice(node.branches)]
        )

    def _token(self, token: str, parameter: Callable[[int], str]) -> str:
        if token in _CHARACTERS:
            return self.rng.choice(_CHARACTERS[token])
        first, rest = token[0], token[1:]
        if first == "@" and rest:
            return self.say(self.rng.choice(self.pools[rest]), parameter)
        if first == "$" and rest:
            return parameter(int(rest) - 1)
        return rest.replace("n", "\n") if first == "\\" else token


def sections(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each `== heading` of a file, with the lines below it."""
    for section in re.split(r"^== ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        heading, *lines = filter(str.strip, section.splitlines())
        yield heading, lines


def tidy(text: str) -> str:
    """Close the gaps that parts left out leave behind."""
    text = re.sub(r" +(?=[,.?!;:](?:\s|$|[,.?!]))", "", re.sub(r"  +", " ", text))
    text = re.sub(r",+ ?([,.?!])(?=\s|$)", r"\1", re.sub(r"([:.?!]),(?= )", r"\1", text))
    return re.sub(r" *\n *", "\n", text).strip(" ,\n")

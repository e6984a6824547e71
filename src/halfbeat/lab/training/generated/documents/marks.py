"""Labels that travel inside a text as private-use characters, so that it can be laid out freely."""

import re
from collections import defaultdict

from halfbeat.lab.training.examples import Span

_CLOSE = "\ue000"
_FIRST_OPENER = 0xE001
MARK = "[\ue000-\uf8ff]"
_MARK = re.compile(MARK)
_FIRST_VISIBLE = re.compile("[^\ue000-\uf8ff]")


class Marks:
    def __init__(self) -> None:
        self._paths: list[str] = []

    def put(self, path: str, text: str = "") -> str:
        self._paths.append(path)
        return f"{chr(_FIRST_OPENER + len(self._paths) - 1)}{text}{_CLOSE}"

    def resolve(self, marked: str) -> tuple[str, dict[str, list[Span]]]:
        """The plain text, and where each path stands in it."""
        spans = defaultdict(list)
        opened: list[tuple[str, int]] = []
        for passed, mark in enumerate(_MARK.finditer(marked)):
            if mark[0] == _CLOSE:
                path, start = opened.pop()
                spans[path].append(Span(start, mark.start() - passed))
            else:
                opened.append((self._paths[ord(mark[0]) - _FIRST_OPENER], mark.start() - passed))
        return plain(marked), dict(spans)


def plain(marked: str) -> str:
    return _MARK.sub("", marked)


def capitalised(marked: str) -> str:
    if "@" in plain(marked).partition(" ")[0]:
        return marked
    return _FIRST_VISIBLE.sub(lambda letter: letter[0].upper(), marked, count=1)

"""Where in a schema a node stands, and errors that say so."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.slots import MAX_DEPTH, MAX_SLOTS


@dataclass(frozen=True)
class Place:
    root: Mapping[str, Any]
    path: tuple[str, ...] = ()
    # A tool's schema is a program's, and nobody is there to mend it, so as much of it is used as can be.
    of_tool: bool = False
    source: tuple[str, Any] = ("", None)  # The text that the schema was read from, and all its data.
    node: Any = None  # As it was given.
    references: tuple[str, ...] = ()  # Those followed on the way here.
    spent: dict[str, int] = field(default_factory=dict)  # Shared by every place in the schema.
    left_out: list[str] = field(default_factory=list)  # Likewise: optional arguments that cannot be filled.

    def child(self, name: str) -> "Place":
        if len(self.path) >= MAX_DEPTH:
            self.fail(f"slots are nested more than {MAX_DEPTH} deep. Flatten them")
        self.spend("slots", MAX_SLOTS)
        return replace(self, path=(*self.path, name))

    def spend(self, what: str, most: int) -> None:
        self.spent[what] = self.spent.get(what, 0) + 1
        if self.spent[what] > most:
            self.fail(f"there are more than {most:,} {what}. Split the schema")

    def fail(self, cause: str, keyword: str = "") -> NoReturn:
        line = f" on line {number}," if (number := self._line(keyword)) else ""
        raise SkeletonError(f"In the schema,{line} at {'.'.join(self.path) or 'the root'}: {cause}.")

    def _line(self, keyword: str) -> int | None:
        """Of the node's keyword, or its first. A key's nth use in the data is its nth in the text."""
        text, data = self.source
        if not (text and self.node):
            return None
        key = keyword if keyword in self.node else next(iter(self.node))
        owners = (owner for owner, name in _keys(data) if name == key)
        spellings = "|".join(map(re.escape, (key, json.dumps(key)[1:-1])))
        uses = re.finditer(rf"""(?m)(?:^|[{{,])[ \t-]*["']?(?:{spellings})["']?[ \t]*:""", text)
        found = next((use for owner, use in zip(owners, uses, strict=False) if owner is self.node), None)
        return text.count("\n", 0, found.end()) + 1 if found else None


def _keys(data: Any) -> Iterator[tuple[Any, str]]:
    """Every key with the object that has it, in the text's order."""
    if isinstance(data, Mapping):
        for key, value in data.items():
            yield data, key
            yield from _keys(value)
    elif isinstance(data, list):
        for value in data:
            yield from _keys(value)

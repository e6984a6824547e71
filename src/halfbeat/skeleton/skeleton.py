"""A parsed skeleton: its slots, its instructions, and the way back to the form it was given in."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.presence import completed, pruned
from halfbeat.skeleton.slots import Slot

# By slot name. JSON's types only: a date is ISO text, and an absent value is None.
Values = dict[str, Any]
Form = Literal["text", "json", "yaml", "xml", "schema", "class"]


@dataclass(frozen=True)
class Skeleton:
    slots: tuple[Slot, ...]
    instructions: str = ""
    form: Form = "schema"
    bare: bool = False  # The root is a list or a scalar, which the only slot stands for.
    # Puts completed values into the text or document that was given.
    write: Callable[[Values], str] | None = field(default=None, compare=False, repr=False)
    # Makes an instance of the class that was given.
    build: Callable[[Any], Any] | None = field(default=None, compare=False, repr=False)
    left_out: tuple[str, ...] = ()  # The paths of a tool's optional arguments that have no slot.

    def render(self, values: Mapping[str, Any]) -> str:
        """In the form given, or as JSON for a schema or a class."""
        values = completed(self.slots, values)
        if self.write:
            return self.write(values)
        return json.dumps(self._root(pruned(self.slots, values)), ensure_ascii=False)

    def result(self, values: Mapping[str, Any]) -> Any:
        """An instance for a class. Else the values, with its default or None for each absent one."""
        if self.build:
            return self.build(self._root(pruned(self.slots, completed(self.slots, values), defaults=True)))
        return self._root(completed(self.slots, values, defaults=True))

    def only(self, names: Iterable[str]) -> "Skeleton":
        """These top-level slots under the same instructions, to be filled apart. It renders as JSON."""
        wanted = set(names)
        if unknown := wanted - {slot.name for slot in self.slots}:
            raise SkeletonError(f"The skeleton has no slot named {', '.join(sorted(unknown))}.")
        return Skeleton(tuple(slot for slot in self.slots if slot.name in wanted), self.instructions)

    def _root(self, values: Values) -> Any:
        return values.get(self.slots[0].name) if self.bare else values

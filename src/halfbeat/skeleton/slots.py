"""What every form of skeleton is parsed into: a tree of typed slots."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Scalar = str | int | float | bool

MAX_CHARACTERS = 200_000
MAX_DEPTH = 12
MAX_SLOTS = 500
MAX_OPTIONS = 1000


class Kind(StrEnum):
    TEXT = "text"  # With a pattern or a limit, if the skeleton gives one.
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    CHOICE = "choice"
    DATE = "date"
    LIST = "list"
    OBJECT = "object"


@dataclass(frozen=True)
class Option:
    value: Scalar
    description: str = ""


@dataclass(frozen=True)
class Limit:
    """How many words, sentences, characters or items. Both ends are included."""

    least: int = 0
    most: int | None = None

    def __bool__(self) -> bool:
        return self.least > 0 or self.most is not None

    def exceeded_by(self, count: int) -> bool:
        return self.most is not None and count > self.most


@dataclass(frozen=True)
class Slot:
    name: str
    kind: Kind = Kind.TEXT
    description: str = ""
    required: bool = True
    options: tuple[Option, ...] = ()  # Of a choice.
    fields: tuple["Slot", ...] = ()  # Of an object.
    item: "Slot | None" = None  # Of a list, or of an object that takes any keys and so has no fields.
    written: bool = False  # Free text, which is composed where other text is copied.
    nullable: bool = False  # When absent it is rendered as null, where other optional slots are left out.
    default: Any = field(default=None, hash=False)
    untyped: bool = False  # Text when copied, but any JSON value is legal.
    pattern: str = ""  # Searched for, as in JSON Schema.
    format: str = ""  # Of text: one of `formats.FORMATS`.
    # Of text. `least` is for writers to aim at, and only `min_length` makes a short value illegal.
    words: Limit = Limit()
    sentences: Limit = Limit()
    characters: Limit = Limit()
    min_length: int = 0
    minimum: float | None = None
    maximum: float | None = None
    exclusive_minimum: float | None = None
    exclusive_maximum: float | None = None
    multiple_of: float | None = None
    day_first: bool | None = None  # Of a date whose hint says how 01/02/2024 is read.
    count: Limit = Limit()  # Of a list, or of an object that takes any keys.
    unique: bool = False  # Of a list.
    key: "Slot | None" = None  # Of an object that takes any keys, if not all are legal.
    alternatives: tuple["Slot", ...] = ()  # The branches of a union. They say what is legal.
    needed_unless: tuple[tuple[str, ...], ...] = ()  # Required, until one such group of slots has values.


def words_of(name: str) -> list[str]:
    """`dueDate`, `DUE_DATE` and `Due date` all give `due` and `date`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())

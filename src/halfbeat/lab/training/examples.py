"""A training example for the worker: a source, slots, and the value that each slot should get."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from halfbeat.skeleton.slots import Slot


@dataclass(frozen=True)
class Span:
    """Characters of the source, with no white space at either end."""

    start: int
    end: int


@dataclass(frozen=True)
class Example:
    """`values` goes by slot name, and an absent value is None or left out.

    Text, a number or a date is a `Span`, or a string just as the source writes it if every place where
    it stands is right. A choice is its option's value, a boolean a bool, a list a list and an object a dict.
    The items of a list of objects hold spans, in the source's order, and no two items interleave. A choice
    or a boolean cannot stand inside such an item: its words are quoted as text.
    """

    source: str
    slots: tuple[Slot, ...]
    values: Mapping[str, Any]
    instructions: str = ""


class Unusable(Exception):
    """An example's value is not in its source or among its options. Another is drawn in its place."""


Draw = Callable[[random.Random], Example]

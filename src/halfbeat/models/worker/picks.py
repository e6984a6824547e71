"""What the worker makes of one gap: values with their chances."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from halfbeat.skeleton.slots import Scalar, Slot

Scores = NDArray[np.floating]
Span = tuple[int, int]  # Characters of the source.
ReadValue = Callable[[Slot, str], Scalar | None]

LEAST_PRESENCE = 0.5


@dataclass(frozen=True)
class Pick:
    value: Scalar
    tokens: list[int]
    confidence: float  # That this is the value.
    presence: float  # That there is a value, here if not exactly this.
    span: Span = (0, 0)  # An option has none.


@dataclass(frozen=True)
class Unread:
    """Words that the model points at, but that are no legal value."""

    text: str
    chance: float


@dataclass(frozen=True)
class Guess:
    picks: list[Pick]  # One at most, unless the gap is a list's.
    certainty: float  # How little another pass could change.
    agreed: list[int] = field(default_factory=list)  # The opening tokens that are beyond doubt.
    contenders: list[Pick] = field(default_factory=list)  # For a copied value, each with its own share.
    absent: float = 0.0  # The share of no value. What is left over is that of illegal ones.
    unread: Unread | None = None
    pointers: Scores | None = None  # What it was made from.


def overlap(one: Span, other: Span) -> int:
    return max(min(one[1], other[1]) - max(one[0], other[0]), 0)


def softmax(scores: Scores) -> Scores:
    return np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))

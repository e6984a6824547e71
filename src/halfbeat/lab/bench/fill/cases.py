"""What a model is asked, and what came of it."""

import gzip
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from halfbeat.errors import InputError
from halfbeat.models.interface import Message
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.tools import Tool

Split = Literal["test", "tune"]
# "refused": a required value is absent, and the others are legal. "failed": an error, and no result.
Status = Literal["valid", "refused", "invalid", "failed"]


@dataclass(frozen=True)
class Case:
    text: str
    skeleton: Skeleton
    wanted: Values | None  # A tuple lists a value's accepted spellings. None: only validity is judged.
    schema: Mapping[str, Any] | None = None  # Judges validity. If None, the slots' own schema does.


@dataclass(frozen=True)
class ToolCase:
    messages: tuple[Message, ...]
    function: Mapping[str, Any]  # With BFCL's names for types.
    wanted: Mapping[str, list[Any]] | None  # Each argument's accepted values. None: no call.

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)


@dataclass(frozen=True)
class CallCase:
    """A dialogue whose last turn calls for one of several tools."""

    messages: tuple[Message, ...]
    tools: tuple[Tool, ...]
    tool: str
    wanted: Values  # Its arguments, labelled as a `Case`'s values are.

    @property
    def text(self) -> str:
        return "\n".join(f"{message.role.title()}: {message.text}" for message in self.messages)


AnyCase = Case | ToolCase | CallCase


@dataclass(frozen=True)
class Tally:
    """Counts of single values: a list of two objects with three fields each has six."""

    wanted: int = 0
    given: int = 0
    right: int = 0
    absent: int = 0  # Slots for which the input holds no value.
    invented: int = 0  # Those of them that were filled.
    confidences: tuple[tuple[float, bool], ...] = ()  # Of given values, with whether each is right.


@dataclass(frozen=True)
class CaseResult:
    got: Any
    status: Status
    right: bool | None  # None for a case with no labels.
    ms: float
    passes: int | None = None
    tally: Tally = Tally()
    problem: str = ""


@contextmanager
def public_data(folder: Path) -> Iterator[None]:
    """Gives a clear error for whatever is missing or malformed in a public set."""
    try:
        yield
    except (OSError, EOFError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Cannot read the set in {folder} ({error!r}). docs/reference/data.md describes the data folder."
        ) from error


def json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines() if line.strip()]

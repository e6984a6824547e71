"""One input filled into one skeleton, by any model."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halfbeat.deadline import Deadline
from halfbeat.documents.files import read_passages
from halfbeat.documents.formats import READERS
from halfbeat.documents.tables import read_text
from halfbeat.errors import InputError, MissingValueError, SkeletonError
from halfbeat.models.interface import Backend, Draft, Event, Message, Request, gather
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.presence import completed, missing
from halfbeat.skeleton.skeleton import Skeleton, Values

_PLAIN_TEXT = (".txt", ".text")  # Read as it stands, as a file of any unknown type is.


@dataclass(frozen=True)
class Result:
    skeleton: Skeleton = field(repr=False)
    values: Values  # Typed as in JSON, with None for an absent value.
    confidences: dict[str, float]  # By path, such as `items.0.price`. A remote model gives none.
    filled_by: dict[str, str]
    model: str
    passes: int | None
    ms: float
    note: str = ""  # Why this model was chosen, and any slot that it was asked for again or gave up on.
    unclear: dict[str, str] = field(default_factory=dict)  # By path: why what was found is no value.

    @property
    def missing(self) -> list[str]:
        """The paths of required values that the input does not hold, or that are `unclear`."""
        return missing(self.skeleton.slots, self.values)

    @property
    def text(self) -> str:
        """In the form that the skeleton was given in."""
        return self.skeleton.render(self.values)

    def check(self) -> None:
        if self.missing:
            raise MissingValueError(self.missing, self.values, self.unclear)

    def as_json(self) -> dict[str, Any]:
        return {
            "values": self.values,
            "missing": self.missing,
            "unclear": self.unclear,
            "confidences": {path: round(chance, 3) for path, chance in self.confidences.items()},
            "filled_by": self.filled_by,
            "model": self.model,
            "passes": self.passes,
            "ms": round(self.ms),
            "note": self.note,
        }


def read_skeleton(given: Any) -> Skeleton:
    if isinstance(given, Path):
        try:
            return parse_skeleton(read_text(given), given.name)
        except SkeletonError as error:
            raise SkeletonError(f"{given}: {error}") from error
    if isinstance(given, str) and re.fullmatch(r"[\w./\\~ -]+\.\w{2,4}", given):
        raise SkeletonError(f"A string is the skeleton's own text. To read a file, give Path({given!r}).")
    return parse_skeleton(given)


def read_input(path: Path) -> str:
    if path.suffix.lower() not in READERS or path.suffix.lower() in _PLAIN_TEXT:
        return read_text(path)
    parts, heading = [], ""
    for passage in read_passages(path):
        if passage.heading != heading:
            heading = passage.heading
            parts.append(heading)
        parts.append("\n".join(passage.sentences))
    return "\n\n".join(parts)


def fill(
    backend: Backend,
    skeleton: Skeleton,
    text: str | None,
    deadline_ms: float | None = None,
    on_draft: Callable[[str], None] | None = None,
    job: Job | None = None,
    jointly: bool = False,
) -> Result:
    """With no text, the input is what stands above the skeleton's slots."""
    started = time.perf_counter()
    request = Request(
        (Message("user", input_for(skeleton, text)),),
        skeleton,
        drafts=on_draft is not None,
        jointly=jointly,
        deadline=Deadline.after(deadline_ms),
        job=job or Job(),
    )
    events: list[Event] = []
    for event in backend.stream(request):
        if on_draft and isinstance(event, Draft):
            on_draft(event.text)
        else:
            events.append(event)
    reply = gather(events)
    assert reply.filled
    return Result(
        skeleton,
        completed(skeleton.slots, reply.filled.values),
        reply.filled.confidences,
        reply.filled.filled_by,
        reply.done.model,
        reply.done.usage.passes,
        (time.perf_counter() - started) * 1000,
        reply.done.note,
        reply.filled.unclear,
    )


def input_for(skeleton: Skeleton, text: object) -> str:
    if text is None:
        # A schema's or a class's instructions are its title or its docstring, and never an input.
        if skeleton.form in ("schema", "class") or not skeleton.instructions:
            raise InputError("There is no input to fill the skeleton from. Give one.")
        return skeleton.instructions
    if not isinstance(text, str):
        raise InputError(f"The input is text or a Path, not {type(text).__name__}.")
    if not text.strip():
        raise InputError("The input is empty. Give the text to fill the skeleton from.")
    return text.encode(errors="replace").decode()  # JSON can hold half of an emoji, and no tokenizer can.

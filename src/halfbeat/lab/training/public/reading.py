"""What the readers of public sets share: opening files, and finding labelled values in a source."""

import csv
import gzip
import io
import json
import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from halfbeat.lab.training.examples import Example, Span
from halfbeat.skeleton.slots import Kind, Option, Slot

Row = TypeVar("Row")
Labelled = tuple[Slot, Any]

NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
SPELLED = {word: number for number, word in enumerate(NUMBER_WORDS.split())} | {
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "ninety": 90,
}
# A number that is not part of a word, a code, a date or a time.
NUMBER = re.compile(
    rf"(?<![\w.:/-])(?:-?\d+(?:,\d{{3}})*(?:\.\d+)?|{'|'.join(SPELLED)})(?!\w|[.:/-]\d)", re.IGNORECASE
)
CLINGS_LEFT = re.compile(r"[.,;:!?%)\]]+|['’](s|re|ve|ll|d|m)?|n't|[-/]")
CLINGS_RIGHT = {"(", "[", "$", "£", "#", "@", "-", "/"}
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "``": '"', "''": '"'}


@dataclass(frozen=True)
class RowSampler(Generic[Row]):
    """A `Draw` over a set's rows. `build` gives None when its draw has no label that can be trusted."""

    rows: Sequence[Row]
    build: Callable[[Row, random.Random], Example | None]

    def __call__(self, rng: random.Random) -> Example:
        while (drawn := self.build(rng.choice(self.rows), rng)) is None:
            pass
        return drawn


def read_text(path: Path) -> str:
    with gzip.open(f"{path}.gz", "rt", encoding="utf-8-sig") as file:
        return file.read()


def read_json(path: Path) -> Any:
    return json.loads(read_text(path))


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in read_text(path).split("\n") if line.strip()]


def read_table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(read_text(path)), delimiter=delimiter))


def read_columns(path: Path) -> list[list[str]]:
    """A tab-separated file with no header and no quoting."""
    return [line.split("\t") for line in read_text(path).split("\n") if line.strip()]


@cache
def wordings() -> dict[str, Any]:
    """Model-written names and descriptions for the sets that publish none."""
    return dict(json.loads(Path(__file__).with_name("wordings.json").read_text(encoding="utf-8")))


def reworded(name: str, choices: Sequence[str], rng: random.Random, kind: Kind = Kind.TEXT) -> Slot:
    """A slot under its own name or another. `choices` is a description followed by the other names."""
    return Slot(rng.choice([name, *choices[1:]]), kind, choices[0], required=False)


def choice(name: str, values: Iterable[Any], description: str = "") -> Slot:
    return Slot(name, Kind.CHOICE, description, required=False, options=tuple(map(Option, values)))


def list_of(name: str, description: str = "", item: Slot | None = None) -> Slot:
    return Slot(name, Kind.LIST, description, required=False, item=item or Slot(name))


def example(source: str, labelled: Iterable[Labelled], instructions: str = "") -> Example | None:
    by_name = {slot.name: (slot, value) for slot, value in labelled}
    if not by_name:
        return None
    slots = tuple(slot for slot, _ in by_name.values())
    return Example(source, slots, {name: value for name, (_, value) in by_name.items()}, instructions)


def some(rows: Sequence[Row], least: int, most: int, rng: random.Random) -> list[Row]:
    return rng.sample(rows, min(len(rows), rng.randint(least, most)))


def places(source: str, text: str) -> list[Span]:
    """Where `text` stands in `source` as whole words, in any letter case."""
    lowered, wanted = source.lower(), text.strip().lower()
    if not wanted or len(lowered) != len(source):
        return []
    found, start = [], lowered.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        if not source[start - 1 : start].isalnum() and not source[end : end + 1].isalnum():
            found.append(Span(start, end))
        start = lowered.find(wanted, end)
    return found


def quote(source: str, text: str) -> Span | str | None:
    """The label for a text value: a string if every place where it stands is right, or else the first."""
    found = places(source, text)
    spellings = {source[span.start : span.end] for span in found}
    if len(found) > 1 and len(spellings) == 1 and source.count(spelling := spellings.pop()) == len(found):
        return spelling
    return found[0] if found else None


def number_places(source: str, number: float) -> list[Span]:
    def value(text: str) -> float:
        return SPELLED[text] if text in SPELLED else float(text.replace(",", ""))

    return [Span(*match.span()) for match in NUMBER.finditer(source) if value(match[0].lower()) == number]


def trimmed(source: str, start: int, end: int) -> Span:
    text = source[start:end]
    return Span(end - len(text.lstrip()), start + len(text.rstrip()))


def joined(tokens: Iterable[str]) -> tuple[str, list[Span]]:
    """Tokens as ordinary writing, and where each one stands in it."""
    text, spans, clings, quoted = "", [], True, False
    for token in tokens:
        word = BRACKETS.get(token, token).strip()
        if word and not (clings or CLINGS_LEFT.fullmatch(word) or (word == '"' and quoted)):
            text += " "
        spans.append(Span(len(text), len(text) + len(word)))
        text += word
        quoted ^= word == '"'
        clings = word in CLINGS_RIGHT or (word == '"' and quoted) or (clings and not word)
    return text, spans

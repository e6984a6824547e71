"""Reads the model-written tools.

Under `== field`, a tool is a line of `name/other_name Description`, then its parameters as
`name/other_name=type Description; ...`, then a `>` line for each phrasing and a `-` line for each request
that sounds like it and that it cannot serve. A name that starts with `!` is too broad to be offered as a
wrong tool, and one that starts with `&` is an object, which other tools use as a type.

The types are a pool's name or `(a|b)` for text, `1-9` and `0.5-9.5` for numbers, `#` for a numeric id,
`{value~paraphrase|value:only paraphrase}` or `{@pool}` for a choice and `?{yes~yes|no}` for a boolean. In
front stand `*` for a list, `"` for text that may be quoted, `$` for money, `%` for a percentage and `+` for
a number that is added to the one before.
"""

import re
from dataclasses import dataclass

from halfbeat.lab.training.generated.requests.grammar import FOLDER, sections

_PARAMETER = re.compile(r'([\w/]+)=([*"$%+?]*)(\(.*\)|\{.*\}|\S+) ?(.*)')


@dataclass(frozen=True)
class Parameter:
    names: tuple[str, ...]
    signs: str
    type: str
    description: str


@dataclass(frozen=True, eq=False)
class ToolTemplate:
    field: str
    names: tuple[str, ...]
    description: str
    parameters: tuple[Parameter, ...]
    phrasings: tuple[str, ...]
    near_misses: tuple[str, ...]
    broad: bool


def _parameter(text: str) -> Parameter:
    if not (match := _PARAMETER.fullmatch(text)):
        raise ValueError(f"Not a parameter: {text}")
    return Parameter(tuple(match[1].split("/")), match[2], match[3], match[4])


def _entry(field: str, text: str) -> ToolTemplate:
    heading, *lines = text.splitlines()
    names, _, description = heading.partition(" ")
    return ToolTemplate(
        field,
        tuple(names.removeprefix("!").split("/")),
        description,
        tuple(_parameter(part) for line in lines if line[0] == " " for part in line[1:].split("; ")),
        tuple(line[1:] for line in lines if line[0] == ">"),
        tuple(line[1:] for line in lines if line[0] == "-"),
        broad=names.startswith("!"),
    )


def read_entries() -> list[ToolTemplate]:
    return [
        _entry(field, text)
        for path in sorted(FOLDER.glob("tools/*.txt"))
        for field, lines in sections(path)
        for text in re.split(r"\n(?=[^ >-])", "\n".join(lines))
    ]

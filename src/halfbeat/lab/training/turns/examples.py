"""A turn with its labels, and the model-written calls that most turns come from."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halfbeat.errors import InputError
from halfbeat.lab.training.examples import Example, Span
from halfbeat.models.worker.turn_skeleton import CALLER, KINDS, turn_source
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.tools import Tool

CALLS, TURN_KINDS = Path(__file__).with_name("calls"), Path(__file__).with_name("turn_kinds.toml")
_TOOL = re.compile(r"tool ([\w-]+): ?(.*)")
_PARAMETER = re.compile(r"  (\w+) \(([^()]+)\)(?:: (.*))?")
_AGENT = re.compile(r"A(?:\(([\w-]+)\))?: (.+)")
_CALLER = re.compile(r"C: (.+) => (.+)")


@dataclass(frozen=True)
class LabelledTurn:
    example: Example
    tools: Sequence[Tool] | None = None  # None where only values are asked for.
    requested: Sequence[str] = ()
    kinds: Mapping[str, bool] = field(default_factory=dict)  # Those that are known, either way.
    wrong: frozenset[str] = frozenset()


def only(*kinds: str, unknown: Container[str] = ()) -> dict[str, bool]:
    return {kind: kind in kinds for kind in KINDS if kind not in unknown}


def written_turns(file: Path) -> Iterator[LabelledTurn]:
    """In the format that `calls/README.md` describes."""
    named: dict[str, tuple[Tool, list[Slot]]] = {}
    task = agent = earlier = ""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if not line.strip():
            task = agent = earlier = ""
        elif found := _TOOL.fullmatch(line):
            named[found[1]] = Tool(found[1], found[2]), (slots := [])
        elif found := _PARAMETER.fullmatch(line):
            slots.append(_slot(found[1], found[2], found[3] or ""))
        elif found := _AGENT.fullmatch(line):
            task, agent = found[1] or "", found[2]
        elif found := _CALLER.fullmatch(line):
            source = turn_source(found[1], agent, "" if task else earlier, bool(named))
            yield from _labelled(source, found[2].split("; "), named, task)
            earlier = found[1]
        else:
            raise InputError(f"Line {number} of {file} is not a tool, a parameter or a turn.")


def _slot(name: str, kind: str, description: str) -> Slot:
    if "|" in kind:
        return Slot(name, Kind.CHOICE, description, options=tuple(map(Option, kind.split("|"))))
    return Slot(name, Kind.TEXT if kind == "time" else Kind(kind), description)


def _labelled(
    source: str, labels: Sequence[str], tools: Mapping[str, tuple[Tool, list[Slot]]], task: str
) -> Iterator[LabelledTurn]:
    """As the worker is asked: the turn with the open request's slots, and then each new request's."""
    given: dict[str, dict[str, str]] = {task: {}}
    current, caller = task, {}
    for label in labels:
        name, is_value, words = label.partition("=")
        if label in tools:
            given.setdefault(current := label, {})
        elif name == "caller":
            caller = {CALLER.name: words}
        elif is_value:
            given[current][name] = words

    def example(slots: Sequence[Slot], said: Mapping[str, str], instructions: str) -> Example:
        values = {slot.name: _value(slot, said.get(slot.name, "?"), source) for slot in slots}
        return Example(source, tuple(slots), values, instructions)

    slots = [*[CALLER] * bool(tools), *(tools[task][1] if task else ())]
    yield LabelledTurn(
        example(slots, given[task] | caller, task),
        [tool for tool, _ in tools.values()],
        requested := [label for label in labels if label in tools],
        only(*labels),
        frozenset(name for name, words in given[task].items() if words == "?"),
    )
    for tool, slots in (tools[name] for name in requested if name != task):
        if slots:
            yield LabelledTurn(example(slots, given[tool.name], tool.instructions))


def _value(slot: Slot, words: str, source: str) -> Any:
    if words == "?":
        return None
    if slot.kind in (Kind.CHOICE, Kind.BOOLEAN):
        return words if slot.options else words == "yes"
    whole = [found.start() for found in re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", source)]
    start = whole[-1] if whole else source.rfind(words)  # The latest turn that has them.
    return Span(start, start + len(words)) if start >= 0 else None

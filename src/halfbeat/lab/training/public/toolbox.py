"""A request and the call that answers it, as two kinds of example: the tool, and its arguments."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from halfbeat.lab.training.examples import Example, Span
from halfbeat.lab.training.public.reading import (
    Labelled,
    choice,
    example,
    list_of,
    number_places,
    places,
    quote,
)
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.tools import Tool, choice_of

NO_TOOL_FITS = 0.35
KINDS = {"str": Kind.TEXT, "int": Kind.INTEGER, "flo": Kind.NUMBER, "num": Kind.NUMBER, "boo": Kind.BOOLEAN}
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
READING = re.compile(r"get|search|retrieve|find", re.IGNORECASE)
WRITING = re.compile(r"create|add|update|delete|remove|book|send|submit|cancel", re.IGNORECASE)
STAND_IN = re.compile(r"\b(specific|particular|given|certain|specified) $")
FILLER = (
    "the and for from with that this you your can about into are all any api tool get retrieve fetch find "
    "search check calculate compute analyze analysis perform generate create provide return list given "
    "specific specified based information info details data please need want would like help using"
)
FILLER_STEMS = {word.removesuffix("s")[:5] for word in FILLER.split()}


@dataclass(frozen=True)
class LabelledCall:
    request: str
    tool: Tool
    arguments: Mapping[str, Any] = field(default_factory=dict)
    unfit: Sequence[Tool] = ()  # Tools that the set itself offers in vain.


def words(text: str) -> list[str]:
    return [word.lower() for word in WORD.findall(text)]


@cache
def stems(text: str) -> frozenset[str]:
    """What a text is about, roughly."""
    return frozenset(word.removesuffix("s")[:5] for word in words(text) if len(word) > 2) - FILLER_STEMS


def may_fit(other: Tool, call: LabelledCall) -> bool:
    """Whether another tool could serve the request too. It errs towards yes."""
    right = call.tool
    if any(READING.match(a.name) and WRITING.match(b.name) for a, b in [(right, other), (other, right)]):
        return not stems(other.name) & stems(right.name)  # The same subject, but plainly another action.
    asked = stems(right.instructions) | stems(call.request)
    pairs = [
        (stems(other.name), asked),
        (stems(other.description), asked),
        (stems(right.name), stems(other.instructions)),
    ]
    return other.name == right.name or any(2 * len(part & whole) >= len(part) for part, whole in pairs)


class Toolbox:
    """Draws tool choices whose wrong tools share a field or a word with the right one."""

    def __init__(self, tools: Iterable[Tool], fields: Mapping[str, str] | None = None) -> None:
        self.tools, self.fields = list(tools), fields or {}
        self.near: dict[str, list[Tool]] = defaultdict(list)
        for tool in self.tools:
            for key in (*stems(tool.instructions), self.fields.get(tool.name, "")):
                self.near[key].append(tool)

    def __call__(self, call: LabelledCall, rng: random.Random) -> Example | None:
        keys = [self.fields.get(call.tool.name, "")] * 3 + sorted(stems(call.tool.instructions))
        near = [rng.choice(self.near.get(rng.choice(keys)) or self.tools) for _ in range(12)]
        wrong = [*call.unfit, *(tool for tool in near if not may_fit(tool, call))]
        return tool_choice(call, wrong, rng)


def tool_choice(call: LabelledCall, wrong: Sequence[Tool], rng: random.Random) -> Example | None:
    count = 1 if rng.random() < 0.5 else rng.randint(2, 6)
    fits = rng.random() >= NO_TOOL_FITS
    others = list({tool.name: tool for tool in wrong if tool.name != call.tool.name}.values())
    offered = rng.sample(others, min(len(others), count - fits)) + [call.tool] * fits
    rng.shuffle(offered)
    return example(call.request, [(choice_of(offered), call.tool.name if fits else None)] if offered else [])


def slot_of(name: str, schema: Mapping[str, Any], required: bool = False) -> Slot | None:
    """A parameter's slot, from a JSON Schema or Python type name. None for a nested parameter."""
    description, written = schema.get("description", ""), str(schema.get("type", "")).lower()
    if schema.get("enum"):
        return choice(name, schema["enum"], description)
    if written.startswith(("array", "list")):
        item = slot_of(name, schema.get("items") or {"type": written.partition("[")[2] or "str"})
        return list_of(name, description, item) if item and item.kind in KINDS.values() else None
    kind = KINDS.get(written[:3])
    return Slot(name, kind, description, required) if kind else None


def value_places(request: str, slot: Slot, value: Any) -> list[Span]:
    if slot.kind is Kind.TEXT:
        return places(request, str(value))
    is_number = re.fullmatch(r"-?\d+(\.\d+)?", str(value))
    if not is_number or (slot.kind is Kind.INTEGER and not float(value).is_integer()):
        return []
    return number_places(request, float(value))


def label(request: str, slot: Slot, value: Any) -> Any:
    """The label for an argument, or None if the request does not plainly hold it."""
    match slot.kind:
        case Kind.TEXT:
            # "A specific country" names no country, though the sets label it with that word.
            stand_in = any(STAND_IN.search(request[: span.start]) for span in places(request, str(value)))
            return None if stand_in or words(str(value)) == words(slot.name) else quote(request, str(value))
        case Kind.CHOICE:
            offered = any(option.value == value for option in slot.options)
            return value if offered and places(request, str(value)) else None
        case Kind.BOOLEAN:
            return value if isinstance(value, bool) and stems(slot.name) & stems(request) else None
        case Kind.LIST if slot.item and isinstance(value, list):
            found = [value_places(request, slot.item, item) for item in value]
            if found and all(len(spans) == 1 for spans in found):
                return sorted({spans[0] for spans in found}, key=lambda span: span.start)
        case Kind.INTEGER | Kind.NUMBER if len(spans := value_places(request, slot, value)) == 1:
            return spans[0]
    return None


def arguments(call: LabelledCall) -> Example | None:
    labelled: list[Labelled] = []
    beside_the_tool = stems(call.request) - stems(call.tool.instructions)
    properties = call.tool.parameters.get("properties", {})
    for name, schema in properties.items():
        slot = slot_of(name, schema, name in (call.tool.parameters.get("required") or ()))
        if slot and name not in call.arguments:
            # A call may have misnamed this parameter, or passed over one that the request speaks of.
            if call.arguments.keys() <= properties.keys() and not stems(name) & beside_the_tool:
                labelled.append((slot, None))
        elif slot and (value := label(call.request, slot, call.arguments[name])) is not None:
            labelled.append((slot, value))
    return example(call.request, labelled, call.tool.instructions)

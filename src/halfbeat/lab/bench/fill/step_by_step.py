"""The usual way to ask a chat model for structure: think step by step, then give JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from halfbeat.models.interface import Message
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Kind, Slot, words_of

_KINDS = {Kind.DATE: "date as YYYY-MM-DD", Kind.BOOLEAN: "true or false", Kind.TEXT: "string"}
_LABELLED_LINE = re.compile(r"""^[-*\d. \t"'`]*(\w[\w ]*)["'`*]*(?: \(.*?\))?:\** +(\S.*?),?[ \t]*$""", re.M)
_ABSENT = ("null", "none", "n/a")


def messages(skeleton: Skeleton, text: str) -> tuple[Message, ...]:
    parts = (
        skeleton.instructions,
        f"Extract these fields from the text:\n{field_list(skeleton.slots)}",
        f"Text:\n{text}",
        "Think step by step about what the text says for each field. Then give your final answer as one "
        "JSON object with exactly these keys. Copy values from the text, and use null for any it lacks.",
    )
    return (Message("user", "\n\n".join(filter(None, parts))),)


def field_list(slots: Sequence[Slot]) -> str:
    """Plain lines, because a small model that is shown a JSON Schema tends to repeat it."""
    return "\n".join(
        f"- {slot.name} ({_kind(slot)}): {slot.description}".removesuffix(": ") for slot in slots
    )


def _kind(slot: Slot) -> str:
    if slot.fields:
        kind = "{" + ", ".join(f"{field.name}: {_kind(field)}" for field in slot.fields) + "}"
    elif slot.item:
        kind = f"{slot.kind} of {_kind(slot.item)}"
    elif slot.options:
        kind = " or ".join(json.dumps(option.value) for option in slot.options)
    else:
        kind = _KINDS.get(slot.kind, slot.kind)
    return kind if slot.required else f"{kind} or null"


def read_values(slots: Sequence[Slot], reply: str) -> tuple[Values, bool]:
    """The answer, and whether it was JSON. Failing that, each slot's last `name: value` line is read."""
    keys = {tuple(words_of(slot.name)) for slot in slots}

    def merit(found: Values) -> int:
        return len(keys & {tuple(words_of(key)) for key in found})

    best = max(reversed([*_objects(reply)]), key=merit, default={})
    if merit(best):
        return best, True
    values: Values = {}
    for name, text in _LABELLED_LINE.findall(reply):
        try:
            values[name] = json.JSONDecoder().raw_decode(text)[0] if text[0] in '"[{' else text
        except (ValueError, RecursionError):
            values[name] = text
    return {name: value for name, value in values.items() if str(value).lower() not in _ABSENT}, False


def _objects(reply: str) -> Iterator[Values]:
    """At any depth, so that one wrapped as {"result": ...} is found too."""
    decoder = json.JSONDecoder(strict=False)
    for opening in re.finditer(r"\{", reply):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(reply, opening.start())[0]

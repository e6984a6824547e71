"""What the planner is asked for a skeleton. Every word costs time, and a small model heeds the last ones."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from halfbeat.models.interface import Message
from halfbeat.skeleton.slots import Kind, Slot, words_of


def shared(messages: Sequence[Message], instructions: str, known: Mapping[str, Any]) -> list[Message]:
    """What every slot sees. Each slot's own request goes on where the last message stops."""
    earlier = list(messages)
    text = earlier.pop().text.strip() if earlier and earlier[-1].role == "user" else ""
    facts = "\n".join(
        f"{label(name)}: {value if isinstance(value, str) else as_json(value)}"
        for name, value in known.items()
        if value is not None
    )
    told = "\n\n".join(filter(None, [text and f'"""\n{text}\n"""', facts]))
    system = Message("system", instructions or "You are a helpful assistant.")
    return [system, *earlier, Message("user", told)]


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def label(name: str) -> str:
    return " ".join(words_of(name)).capitalize() or name


def to_write(slot: Slot) -> str:
    return f"Write the {label(slot.name).lower()} for the text above: {slot.description}".rstrip(":. ") + "."


def to_find(slot: Slot) -> str:
    return f"Extract the {_described(slot)} from the text as JSON."


def _described(slot: Slot) -> str:
    notes = [slot.description.rstrip(".")]
    if slot.options:
        options = (f"{as_json(each.value)} ({each.description})".removesuffix(" ()") for each in slot.options)
        notes.append(f"one of: {', '.join(options)}" + ("" if slot.required else ", or null if none fits"))
    elif slot.kind is Kind.BOOLEAN:
        notes.append("true or false")
    elif slot.fields:
        notes.append("with " + ", ".join(map(_described, slot.fields)))
    elif slot.item:
        notes.append(
            f"a list of {_described(slot.item)}" if slot.item.fields or slot.item.options else "a list"
        )
    return f"{as_json(slot.name)} ({'; '.join(filter(None, notes))})".removesuffix(" ()")

"""A skeleton as a prompt for a chat model, and that model's reply read back."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from halfbeat.skeleton.headers import key_of, label_in, plain_number
from halfbeat.skeleton.replies import json_in, sections_in
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Kind, Limit, Slot
from halfbeat.skeleton.values import conform

_Fault = tuple[Literal["placeholder", "type"], str]  # With the path at which it was found.

_RULES = (
    "Replace each [bracketed hint] with its value, or with null if the input gives none. Add nothing else."
)
_KINDS = {
    Kind.INTEGER: "whole number",
    Kind.NUMBER: "number",
    Kind.BOOLEAN: "true or false",
    Kind.DATE: "date as YYYY-MM-DD",
    Kind.OBJECT: "JSON object",
}
_ABSENT = re.compile(
    r"[\W_]*(?:null|none|nil|n/a|unknown|not (?:\w+ly )?"
    r"(?:given|stated|mentioned|specified|provided|available|applicable|found)(?: in the \w+)?)[\W_]*"
    r"|[-–—\s]*",
    re.I,
)
_BRACKETED = re.compile(r"\[([^][]*)\]|<([^<>]*)>")


@dataclass(frozen=True)
class ReadReply:
    values: Values  # Conformed, with None for every slot that failed.
    lost: tuple[str, ...] = ()  # Top-level slots whose header or key is not in the reply.
    in_order: bool = True
    placeholders: tuple[str, ...] = ()  # Paths at which the hint was left standing.
    wrong_types: tuple[str, ...] = ()  # Paths whose value is not legal.
    failed: tuple[str, ...] = ()  # Top-level slots with any of these faults: those to ask for again.


def as_prompt(skeleton: Skeleton) -> str:
    """Labelled text if the skeleton is flat, else JSON. The input is for the caller to add."""
    if is_flat(skeleton):
        lead = "Fill in this form, keeping every label, in order."
        form = "\n".join(f"{slot.name}: [{hint_of(slot)}]" for slot in skeleton.slots)
    else:
        lead = "Reply with JSON of this shape. A list shows one sample item, and may have any number."
        form = json.dumps({slot.name: _sample(slot) for slot in skeleton.slots}, indent=2, ensure_ascii=False)
    return "\n\n".join(filter(None, (skeleton.instructions, f"{lead} {_RULES}", form)))


def is_flat(skeleton: Skeleton) -> bool:
    names = [slot.name for slot in skeleton.slots]
    labels = all(
        name == label_in(name) and key_of(name) and name.isprintable() and len(name) < 200 for name in names
    )
    nested = any(
        Kind.OBJECT in (slot.kind, item.kind) or item.item
        for slot in skeleton.slots
        for item in [slot.item or slot]
    )
    return labels and not nested and len(set(map(key_of, names))) == len(names)


def hint_of(slot: Slot) -> str:
    """All that a model must know to fill the slot, on one line."""
    description = " ".join(slot.description.split())
    if slot.kind is Kind.LIST and slot.item:
        inner = hint_of(slot.item)
        parts = ["" if description in inner else description, _stated(slot.count, "items")]
        return "; ".join(filter(None, [f"list, separated by semicolons, of: {inner}", *parts]))
    options = (
        f"{one.value} ({' '.join(one.description.split())})" if one.description else str(one.value)
        for one in slot.options
    )
    bounds = {"at least": slot.minimum, "above": slot.exclusive_minimum}
    bounds |= {"at most": slot.maximum, "below": slot.exclusive_maximum, "a multiple of": slot.multiple_of}
    limits = {"words": slot.words, "sentences": slot.sentences, "characters": slot.characters}
    cues = {"words": "word", "sentences": "sentence", "characters": "char"}  # That a limit is already stated.
    parts = [
        description,
        f"one of: {' | '.join(options)}" if slot.options else _KINDS.get(slot.kind, slot.format),
        f"matching /{slot.pattern}/" if slot.pattern else "",
        *(f"{words} {plain_number(bound)}" for words, bound in bounds.items() if bound is not None),
        *(_stated(limit, units) for units, limit in limits.items() if cues[units] not in description.lower()),
    ]
    return "; ".join(filter(None, parts)) or "text"


def _stated(limit: Limit, units: str) -> str:
    if limit.most == limit.least:
        return f"exactly {limit.most} {units}"
    if limit.most is None:
        return f"at least {limit.least} {units}" if limit.least > 1 else ""
    return f"{limit.least} to {limit.most} {units}" if limit.least else f"at most {limit.most} {units}"


def _sample(slot: Slot) -> Any:
    if slot.fields:
        return {field.name: _sample(field) for field in slot.fields}
    if slot.kind is Kind.LIST and slot.item and (slot.item.fields or slot.item.item):
        return [_sample(slot.item)]
    return [f"[{hint_of(slot).partition(' of: ')[2]}]"] if slot.kind is Kind.LIST else f"[{hint_of(slot)}]"


def read_reply(skeleton: Skeleton, reply: str) -> ReadReply:
    """Reads labelled text or JSON, whichever the model wrote, through fences, bold type and chatter."""
    reply = re.sub(r"\A\s*<think>.*?</think>", "", reply, flags=re.S)
    slots = {slot.name: slot for slot in skeleton.slots}
    given = json_in(skeleton, reply)
    sections = sections_in(skeleton, reply)
    echoed = all(text.startswith("[") for text in sections.values())
    if len(sections) > len(given) or (len(sections) == len(given) and not echoed):
        given = sections
    if skeleton.bare and not given and reply.strip():
        given = dict.fromkeys(slots, reply.strip().strip('"'))
    faults: list[_Fault] = []
    faulty = set()
    values: Values = dict.fromkeys(slots)
    for name, value in given.items():
        found: list[_Fault] = []
        values[name] = conform(slots[name], _cleaned(slots[name], value, name, found))
        if found:
            faults += found
            faulty.add(name)
    return ReadReply(
        values,
        lost=tuple(name for name in slots if name not in given),
        in_order=list(given) == [name for name in slots if name in given],
        placeholders=tuple(path for kind, path in faults if kind == "placeholder"),
        wrong_types=tuple(path for kind, path in faults if kind == "type"),
        failed=tuple(name for name in slots if name not in given or name in faulty),
    )


def _cleaned(slot: Slot, value: Any, path: str, faults: list[_Fault]) -> Any:
    """The value with None for each hint left standing and each way of saying that there is none."""
    if slot.fields and isinstance(value, dict):
        loose = {key_of(key): part for key, part in value.items()}
        return {
            field.name: _cleaned(
                field, value.get(field.name, loose.get(key_of(field.name))), f"{path}.{field.name}", faults
            )
            for field in slot.fields
        }
    if slot.kind is Kind.LIST and slot.item and isinstance(value, list):
        if value == _sample(slot) and not slot.item.fields:
            faults.append(("placeholder", path))
            return None
        before = len(faults)
        items = [_cleaned(slot.item, part, f"{path}.{at}", faults) for at, part in enumerate(value)]
        if len(faults) > before:
            return items
        value = items
    if isinstance(value, str):
        if _is_placeholder(slot, value.strip()):
            faults.append(("placeholder", path))
            return None
        if _ABSENT.fullmatch(value[:100]) and (slot.kind is not Kind.CHOICE or conform(slot, value) is None):
            return [] if slot.kind is Kind.LIST else None
        # Models often keep the brackets around a real value.
        if (inside := _BRACKETED.fullmatch(value.strip())) and inside[1] and not (slot.item or slot.pattern):
            value = inside[1]
    if value is not None and conform(slot, value) is None and not (slot.fields and value == {}):
        faults.append(("type", path))
    return value


def _is_placeholder(slot: Slot, text: str) -> bool:
    hint = hint_of(slot)
    if f"[{hint}]" in text or (text == hint and ";" in hint):
        return True
    if not _BRACKETED.fullmatch(text):
        return False
    is_typed = slot.kind is not Kind.TEXT and not slot.item
    if is_typed and len(text) < 20 and conform(slot, text[1:-1]) is not None:
        return False
    hint_words = (slot.name, slot.description, *hint.split(";"), "text", "value")
    echoed = set(map(key_of, hint_words)) - {""}
    prompting = re.match(r"(insert|your|enter|fill|bracketed|one of)\b|.*\bhere$|\.\.\.$", text[1:-1], re.I)
    return key_of(text) in echoed or bool(prompting and len(text.split()) < 6)

"""What becomes of absent values: implied by the skeleton, left out, shown as null, or missing."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from halfbeat.skeleton.slots import Kind, Slot


def missing(slots: Iterable[Slot], values: Mapping[str, Any]) -> list[str]:
    """The paths, like `items.0.price`, of required values that are absent and that nothing implies."""
    return [path for slot in slots for path in _missing(slot, values.get(slot.name), slot.name)]


def _missing(slot: Slot, value: Any, path: str) -> list[str]:
    value = _implied(slot) if value is None else value
    if value is None:
        return [path] if slot.required else []
    if slot.item and isinstance(value, list | dict):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return [found for key, part in parts for found in _missing(slot.item, part, f"{path}.{key}")]
    return [f"{path}.{found}" for found in missing(slot.fields, value)] if slot.fields else []


def completed(slots: Iterable[Slot], values: Mapping[str, Any], *, defaults: bool = False) -> dict[str, Any]:
    """A key for every slot, in order, with what is implied and, if asked for, optional slots' defaults."""
    return {slot.name: _completed(slot, values.get(slot.name), defaults) for slot in slots}


def _completed(slot: Slot, value: Any, defaults: bool) -> Any:
    if value is None:
        value = deepcopy(slot.default) if defaults and slot.default is not None else _implied(slot)
    if slot.item and isinstance(value, list):
        return [_completed(slot.item, part, defaults) for part in value]
    if slot.item and isinstance(value, dict):
        return {key: _completed(slot.item, part, defaults) for key, part in value.items()}
    is_object = slot.fields and isinstance(value, dict)
    return completed(slot.fields, value, defaults=defaults) if is_object else value


def _implied(slot: Slot) -> Any:
    """What a required slot holds when the input says nothing of it."""
    if not slot.required:
        return None
    if slot.default is not None:
        return deepcopy(slot.default)
    if len(slot.options) == 1:
        return slot.options[0].value
    if slot.kind is Kind.LIST and not slot.count.least:
        return []
    return {} if slot.kind is Kind.OBJECT else None


def pruned(slots: Iterable[Slot], values: Mapping[str, Any], *, defaults: bool = False) -> dict[str, Any]:
    """Completed values without the absent ones that may not be null or, if asked, that have a default."""
    return {
        slot.name: _pruned(slot, value, defaults)
        for slot in slots
        if (value := values.get(slot.name)) is not None
        or slot.required
        or (slot.nullable and not (defaults and slot.default is not None))
    }


def _pruned(slot: Slot, value: Any, defaults: bool) -> Any:
    if slot.item and isinstance(value, list):
        return [_pruned(slot.item, part, defaults) for part in value]
    if slot.item and isinstance(value, dict):
        return {key: _pruned(slot.item, part, defaults) for key, part in value.items()}
    return pruned(slot.fields, value, defaults=defaults) if slot.fields and isinstance(value, dict) else value

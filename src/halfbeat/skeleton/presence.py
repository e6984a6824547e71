"""What becomes of absent values: implied by the skeleton, left out, shown as null, or missing."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from halfbeat.skeleton.slots import Kind, Slot

_TYPES: dict[Kind, tuple[type, ...]] = {
    Kind.TEXT: (str,),
    Kind.DATE: (str,),
    Kind.INTEGER: (int,),
    Kind.NUMBER: (int, float),
    Kind.BOOLEAN: (bool,),
    Kind.CHOICE: (str, int, float, bool),
    Kind.LIST: (list,),
    Kind.OBJECT: (dict,),
}


def missing(slots: Iterable[Slot], values: Mapping[str, Any]) -> list[str]:
    """The paths, like `items.0.price`, of required values that are absent and that nothing implies."""
    paths = []
    for slot in slots:
        met = (all(values.get(name) is not None for name in group) for group in slot.needed_unless)
        needed = replace(slot, required=True) if slot.needed_unless and not any(met) else slot
        paths += _missing(needed, values.get(slot.name), slot.name)
    return paths


def branches_for(slot: Slot, value: Any) -> list[Slot]:
    """A union's branches, with those that the value suits best first."""

    def misfit(branch: Slot) -> tuple[bool, int, int]:
        if type(value) not in _TYPES[branch.kind] or not branch.fields:
            return type(value) not in _TYPES[branch.kind], 0, 0
        given = {name: part for name, part in value.items() if part is not None}
        named = [
            field.name
            for field in branch.fields
            if len(field.options) == 1 and given.get(field.name) not in (None, field.options[0].value)
        ]
        surplus = given.keys() - {field.name for field in branch.fields}
        return False, len(named), len(surplus) + len(missing(branch.fields, given))

    return sorted(slot.alternatives, key=misfit)


def _branch(slot: Slot, value: Any) -> Slot:
    return branches_for(slot, value)[0] if slot.alternatives and value is not None else slot


def _missing(slot: Slot, value: Any, path: str) -> list[str]:
    value = _implied(slot) if value is None else value
    slot = _branch(slot, value)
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
    slot = _branch(slot, value)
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
    if len(slot.options) == 1 and not slot.alternatives:
        return slot.options[0].value
    if slot.kind is Kind.LIST and not slot.count.least:
        return []
    return {} if slot.kind is Kind.OBJECT and not slot.count.least else None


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
    slot = _branch(slot, value)
    if slot.item and isinstance(value, list):
        return [_pruned(slot.item, part, defaults) for part in value]
    if slot.item and isinstance(value, dict):
        return {key: _pruned(slot.item, part, defaults) for key, part in value.items()}
    return pruned(slot.fields, value, defaults=defaults) if slot.fields and isinstance(value, dict) else value

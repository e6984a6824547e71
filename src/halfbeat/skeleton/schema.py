"""JSON Schema to a skeleton, and slots back to JSON Schema."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from halfbeat.skeleton.schema_nodes import BOUNDS, PYTHON_TYPES, Node, meant
from halfbeat.skeleton.schema_places import Place
from halfbeat.skeleton.schema_slots import IMPLIED_TYPES, plain_root, type_of, typed_slot
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.written import is_written


def from_schema(schema: Mapping[str, Any], text: str = "") -> Skeleton:
    """From a schema, or from OpenAI's `response_format` or tool definition around one.

    Given the `text` that it was read from, errors name their line.
    """
    wrapper = wrapped(schema)
    if wrapper and "schema" not in wrapper:
        about = f"{wrapper.get('name', '')}: {wrapper.get('description') or ''}".strip(": ")
        parameters = wrapper.get("parameters", wrapper.get("input_schema")) or {}
        return _arguments(Place(parameters, source=(text, schema)), about)
    root = wrapper["schema"] if wrapper else schema
    node, place = plain_root(root, Place(root, source=(text, schema)))
    title = node.get("title", "")
    instructions = (wrapper or {}).get("description") or node.get("description", title)
    name = title if re.fullmatch(r"[\w ]+", title) else "items" if type_of(node) == "array" else "value"
    slot = typed_slot(Slot(name, description=node.get("description", "")), node, place, None)
    if slot.fields:
        return Skeleton(slot.fields, str(instructions))
    nullable = bool(node.get("nullable"))
    return Skeleton((replace(slot, required=not nullable, nullable=nullable),), str(instructions), bare=True)


def from_parameters(tool: str, parameters: Mapping[str, Any], instructions: str) -> Skeleton:
    return _arguments(Place(parameters, (tool,) if tool else (), of_tool=True), instructions)


def _arguments(place: Place, instructions: str) -> Skeleton:
    node, place = plain_root(place.root, place)
    slot = typed_slot(Slot(""), node if "anyOf" in node else {"type": "object"} | node, place, written=False)
    if slot.kind is not Kind.OBJECT:
        place.fail("a tool's parameters must have the type object")
    return Skeleton(slot.fields, instructions, left_out=tuple(dict.fromkeys(place.left_out)))


def wrapped(given: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The part with a name and a schema, if this is a `response_format` or a tool definition."""
    for key in ("response_format", "json_schema", "function"):
        if isinstance(inner := given.get(key), Mapping) and given.get("type", key) == key:
            return inner if given.get("type") == "function" else wrapped(inner)
    if "properties" in given or not (given.get("name") or given.keys() <= {"schema", "strict", "type"}):
        return None
    inners = [given.get(key) for key in ("schema", "parameters", "input_schema")]
    return given if any(isinstance(inner, Mapping) and looks_like_schema(inner) for inner in inners) else None


def is_schema(data: Any) -> bool:
    return isinstance(data, dict) and bool(wrapped(data) or looks_like_schema(data))


def looks_like_schema(given: Mapping[str, Any]) -> bool:
    """A document, too, may have a field named `type` or `properties`."""
    if given.keys() & {"$schema", "$ref", "$defs", "anyOf", "oneOf", "allOf"}:
        return True
    misspelt = (part for key, part in given.items() if meant(str(key), ("properties",)))
    kind, properties = given.get("type"), given.get("properties", next(misspelt, None))
    if isinstance(properties, Mapping) and any(
        isinstance(part, Mapping) and looks_like_schema(part) for part in properties.values()
    ):
        return True
    if kind in ("object", "dict") and "properties" in given:
        return True
    names = kind if isinstance(kind, list) else [kind]
    typed = bool(names) and all(name in (*IMPLIED_TYPES, *PYTHON_TYPES, "null") for name in names)
    blank = any(
        isinstance(part, str) and re.fullmatch(r"|\[[^]]*\]", part)
        for key, part in given.items()
        if key not in ("description", "pattern", "default")
    )
    return (typed or (kind is None and bool(given.get("enum")))) and not blank


def to_schema(slots: Iterable[Slot], *, strict: bool = False) -> dict[str, Any]:
    """The schema of an object with these slots.

    `strict` is for OpenAI's strict mode: every key is required and every value may be null, so that a
    model need not invent one. Keywords that such endpoints may refuse are left to `conform`.
    """
    slots = tuple(slots)
    return {
        "type": "object",
        "properties": {slot.name: _node(slot, strict, strict or slot.nullable) for slot in slots},
        "required": [slot.name for slot in slots if strict or slot.required or slot.nullable],
        "additionalProperties": False,
    }


def _node(slot: Slot, strict: bool, nullable: bool) -> Node:
    branches = [_node(replace(each, description=""), strict, False) for each in slot.alternatives]
    node: Node = {"anyOf": branches} if branches else _shape(slot, strict)
    if not (strict or branches):
        node |= {key: value for key, value in _constraints(slot).items() if value is not None}
    if nullable:
        node = {"anyOf": [*(branches or [node]), {"type": "null"}]}
    meanings = [f"{option.value}: {option.description}" for option in slot.options if option.description]
    if description := "\n".join(filter(None, [slot.description, *meanings])):
        node["description"] = description
    return node if strict or slot.default is None else node | {"default": slot.default}


def _shape(slot: Slot, strict: bool) -> Node:
    item = _node(slot.item, strict, nullable=False) if slot.item else None
    match slot.kind:
        case Kind.OBJECT if item is None:
            return to_schema(slot.fields, strict=strict)
        case Kind.OBJECT:
            return {"type": "object", "additionalProperties": item}
        case Kind.LIST:
            return {"type": "array", "items": item}
        case Kind.CHOICE:
            values = [option.value for option in slot.options]
            fitting = (name for name, types in PYTHON_TYPES.items() if all(type(v) in types for v in values))
            return {"type": kind, "enum": values} if (kind := next(fitting, None)) else {"enum": values}
        case Kind.DATE:
            return {"type": "string", "format": "date"}
        case Kind.TEXT:
            return {} if slot.untyped and not strict else {"type": "string"}
    return {"type": slot.kind.value}


def _constraints(slot: Slot) -> Node:
    counted = "Items" if slot.kind is Kind.LIST else "Properties"
    return {key: getattr(slot, name) for key, name in BOUNDS.items()} | {
        "pattern": slot.pattern or None,
        "format": slot.format or None,
        "minLength": slot.min_length or None,
        "maxLength": slot.characters.most,
        f"min{counted}": slot.count.least or None,
        f"max{counted}": slot.count.most,
        "propertyNames": _node(slot.key, False, False) if slot.key else None,
        "uniqueItems": slot.unique or None,
        "x-written": slot.written if slot.written != is_written(slot) else None,
    }

"""JSON Schema to slots, and slots back to JSON Schema."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from halfbeat.skeleton.formats import FORMATS
from halfbeat.skeleton.limits import with_limits
from halfbeat.skeleton.patterns import pattern_problem
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.schema_nodes import Node, Place, plain
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import MAX_OPTIONS, Kind, Limit, Option, Slot, words_of
from halfbeat.skeleton.values import conform
from halfbeat.skeleton.written import is_written

_BOUNDS = {
    "minimum": "minimum",
    "maximum": "maximum",
    "exclusiveMinimum": "exclusive_minimum",
    "exclusiveMaximum": "exclusive_maximum",
    "multipleOf": "multiple_of",
}
# A node with no type has the one that its keywords are for.
_IMPLIED_TYPES = {
    "object": ("properties", "additionalProperties", "required"),
    "array": ("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    "number": tuple(_BOUNDS),
    "string": ("pattern", "format", "minLength", "maxLength"),
}
_ISO_DATE_ALONE = re.compile(r"\byyyy-mm-dd\b(?!.*(?:hh|\bor\b))", re.I)
_PYTHON_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


def from_schema(schema: Mapping[str, Any]) -> Skeleton:
    """From a schema, or from OpenAI's `response_format` or tool definition around one."""
    wrapper = wrapped(schema)
    if wrapper and "schema" not in wrapper:
        about = f"{wrapper.get('name', '')}: {wrapper.get('description') or ''}".strip(": ")
        return from_parameters("", wrapper.get("parameters", wrapper.get("input_schema")) or {}, about)
    root = wrapper["schema"] if wrapper else schema
    node, place = _root(root, Place(root))
    title = node.get("title", "")
    instructions = (wrapper or {}).get("description") or node.get("description", title)
    name = title if re.fullmatch(r"[\w ]+", title) else "items" if _type(node) == "array" else "value"
    slot = _typed(Slot(name, description=node.get("description", "")), node, place, None)
    if slot.fields:
        return Skeleton(slot.fields, str(instructions))
    nullable = bool(node.get("nullable"))
    return Skeleton((replace(slot, required=not nullable, nullable=nullable),), str(instructions), bare=True)


def from_parameters(tool: str, parameters: Mapping[str, Any], instructions: str) -> Skeleton:
    node, place = _root(parameters, Place(parameters, (tool,) if tool else ()))
    if _type(node) not in ("object", ""):
        place.fail("a tool's parameters must have the type object")
    return Skeleton(_fields(node, place, written=False), instructions)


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
    kind, properties = given.get("type"), given.get("properties")
    if isinstance(properties, Mapping) and any(
        isinstance(part, Mapping) and looks_like_schema(part) for part in properties.values()
    ):
        return True
    if kind in ("object", "dict") and "properties" in given:
        return True
    names = kind if isinstance(kind, list) else [kind]
    typed = bool(names) and all(name in (*_IMPLIED_TYPES, *_PYTHON_TYPES, "null") for name in names)
    blank = any(
        isinstance(part, str) and re.fullmatch(r"|\[[^]]*\]", part)
        for key, part in given.items()
        if key not in ("description", "pattern", "default")
    )
    return (typed or (kind is None and bool(given.get("enum")))) and not blank


def _root(schema: Any, place: Place) -> tuple[Node, Place]:
    try:
        return plain(schema, place)
    except RecursionError:
        place.fail("references and branches are nested too deeply. Flatten them")


def _type(node: Node) -> str:
    implied = (kind for kind, keywords in _IMPLIED_TYPES.items() if node.keys() & keywords)
    return str(node.get("type") or next(implied, ""))


def _fields(node: Node, place: Place, written: bool | None) -> tuple[Slot, ...]:
    required = [str(name) for name in node.get("required", ())]
    properties = {str(name): part for name, part in node.get("properties", {}).items()}
    for name in required:
        properties.setdefault(name, node.get("additionalProperties", True))
    return tuple(
        _slot(name, part, place.child(name), name in required, written)
        for name, part in properties.items()
        if part is not False or name in required
    )


def _slot(name: str, given: Any, place: Place, required: bool, written: bool | None, about: str = "") -> Slot:
    """`written` is None where it is to be judged. `about` describes the list that this is an item of."""
    node, place = _root(given, place)
    title = node.get("title", "")
    # Pydantic makes a title of every name, and of the class of every nested model.
    informative = " " in title and "".join(words_of(title)) != "".join(words_of(name))
    description = str(node.get("description", title if informative else ""))
    nullable = bool(node.get("nullable"))
    slot = Slot(name, description=description, required=required and not nullable, nullable=nullable)
    slot = _typed(slot, node, place, written, about)
    default = conform(slot, node.get("default"))
    return slot if default is None or missing([slot], {name: default}) else replace(slot, default=default)


def _typed(slot: Slot, node: Node, place: Place, written: bool | None, about: str = "") -> Slot:
    kind, written = _type(node), node.get("x-written", written)
    _check_ranges(node, place)
    if kind == "null":
        place.fail("a slot that can only be null is not supported. Remove it")
    if kind == "array":
        return _list(slot, node, place, written)
    if "enum" in node:
        return replace(slot, kind=Kind.CHOICE, options=_options(slot, node, place))
    if kind == "object":
        fields, others = _fields(node, place, written), node.get("additionalProperties", True)
        free = not fields and others is not False and "properties" not in node
        takes_any_keys = free or (not fields and isinstance(others, Mapping))
        item = _slot(slot.name, others, place.child("*"), True, written) if takes_any_keys else None
        return replace(slot, kind=Kind.OBJECT, fields=fields, item=item)
    if kind in ("integer", "number"):
        bounds: dict[str, Any] = {name: node.get(key) for key, name in _BOUNDS.items()}
        return replace(slot, kind=Kind(kind), **bounds)
    if kind == "boolean":
        return replace(slot, kind=Kind.BOOLEAN)
    pattern, form = node.get("pattern", ""), node.get("format")
    if problem := pattern_problem(pattern):
        place.fail(problem)
    least = node.get("minLength", 0)
    slot = replace(slot, pattern=pattern, min_length=least, characters=Limit(least, node.get("maxLength")))
    if form == "date" or (kind and not form and _ISO_DATE_ALONE.search(slot.description)):
        return replace(slot, kind=Kind.DATE)
    if form in FORMATS:
        return replace(slot, format=form)
    slot = with_limits(replace(slot, untyped=not kind))
    if written is None:
        written = is_written(replace(slot, description=slot.description or about))
    return replace(slot, written=written)


def _check_ranges(node: Node, place: Place) -> None:
    for low, high in (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")):
        if node.get(low, -math.inf) > node.get(high, math.inf):
            place.fail(f"{low} is above {high}, so no value is legal")


def _list(slot: Slot, node: Node, place: Place, written: bool | None) -> Slot:
    item, most = node.get("items", True), node.get("maxItems")
    keyword = "prefixItems" if "prefixItems" in node else "items"
    if isinstance(positions := node.get(keyword), list):
        if not positions or any(position != positions[0] for position in positions):
            place.fail(f"a tuple of different types ({keyword}) is not supported. Use an object")
        item, most = positions[0], len(positions) if most is None else min(most, len(positions))
    if "enum" in node:  # Tool definitions often put the items' options on the list.
        item = {"allOf": [item], "enum": node["enum"]}
    return replace(
        slot,
        kind=Kind.LIST,
        item=_slot(slot.name, item, place.child("*"), True, written, slot.description),
        count=Limit(node.get("minItems", 0), most),
        unique=node.get("uniqueItems", False),
    )


def _options(slot: Slot, node: Node, place: Place) -> tuple[Option, ...]:
    values, descriptions = node["enum"], node.get("enumDescriptions")
    if len(values) > MAX_OPTIONS:
        place.fail(f"enum has more than {MAX_OPTIONS:,} options. Use a string")
    if not all(isinstance(value, str | int | float) for value in values):
        place.fail("an enum or const of lists or objects is not supported. Use strings or numbers")
    if not isinstance(descriptions, list) or len(descriptions) != len(values):
        descriptions = [""] * len(values)
    # The node's other keywords bind its options too.
    rules = {key: value for key, value in node.items() if key not in ("enum", "format")}
    base = _typed(Slot(slot.name), rules, place, written=False)
    types = _PYTHON_TYPES.get(node.get("type", ""), (str, int, float, bool))
    options = {
        repr(value): Option(value, str(description))
        for value, description in zip(values, descriptions, strict=True)
        if type(value) in types
        and (conform(base, value) is not None or (value == "" and not base.min_length))
    }
    if not options:
        place.fail("no value in enum fits its type and limits")
    return tuple(options.values())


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
    node = _shape(slot, strict)
    if not strict:
        node |= {key: value for key, value in _constraints(slot).items() if value is not None}
    if nullable:
        node = {"anyOf": [node, {"type": "null"}]}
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
            fitting = (name for name, types in _PYTHON_TYPES.items() if all(type(v) in types for v in values))
            return {"type": kind, "enum": values} if (kind := next(fitting, None)) else {"enum": values}
        case Kind.DATE:
            return {"type": "string", "format": "date"}
        case Kind.TEXT:
            return {} if slot.untyped and not strict else {"type": "string"}
    return {"type": slot.kind.value}


def _constraints(slot: Slot) -> Node:
    return {key: getattr(slot, name) for key, name in _BOUNDS.items()} | {
        "pattern": slot.pattern or None,
        "format": slot.format or None,
        "minLength": slot.min_length or None,
        "maxLength": slot.characters.most,
        "minItems": slot.count.least or None,
        "maxItems": slot.count.most,
        "uniqueItems": slot.unique or None,
        "x-written": slot.written if slot.written != is_written(slot) else None,
    }

"""The nodes of a JSON Schema as slots."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.formats import FORMATS, WITH_OFFSET
from halfbeat.skeleton.limits import with_limits
from halfbeat.skeleton.patterns import pattern_problem
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.schema_nodes import BOUNDS, GROUPS, PYTHON_TYPES, Node, branches_of, meant, plain
from halfbeat.skeleton.schema_places import Place
from halfbeat.skeleton.slots import MAX_OPTIONS, Kind, Limit, Option, Slot, words_of
from halfbeat.skeleton.unions import needing_one_of, union_of
from halfbeat.skeleton.values import conform
from halfbeat.skeleton.written import is_written

# A node with no type has the one that its keywords are for.
IMPLIED_TYPES = {
    "object": ("properties", "additionalProperties", "required", "patternProperties", "propertyNames"),
    "array": ("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    "number": tuple(BOUNDS),
    "string": ("pattern", "format", "minLength", "maxLength"),
}
_NO_TEXT = "(?!)"  # The pattern of a slot that is always null.
_ISO_DATE_ALONE = re.compile(r"\byyyy-mm-dd\b(?!.*(?:hh|\bor\b))", re.I)


def plain_root(schema: Any, place: Place) -> tuple[Node, Place]:
    try:
        return plain(schema, place)
    except RecursionError:
        place.fail("references and branches are nested too deeply. Flatten them")


def type_of(node: Node) -> str:
    implied = (kind for kind, keywords in IMPLIED_TYPES.items() if node.keys() & keywords)
    return str(node.get("type") or next(implied, ""))


def _fields(node: Node, place: Place, written: bool | None) -> tuple[Slot, ...]:
    required = [str(name) for name in node.get("required", ())]
    properties = {str(name): part for name, part in node.get("properties", {}).items()}
    for name in required:
        if not place.of_tool and (known := meant(name, tuple(properties))) and known not in required:
            place.fail(f"required names {name!r:.40}, which is no property. Write {known}", "required")
        properties.setdefault(name, node.get("additionalProperties", True))
    slots = []
    for name, part in properties.items():
        if part in (False, {"not": {}}) and name not in required:
            continue
        try:
            slots.append(_slot(name, part, place.child(name), name in required, written))
        except SkeletonError:
            may_be_null = isinstance(part, Mapping) and {"type": "null"} in (part.get("anyOf") or ())
            if not place.of_tool or (name in required and not may_be_null):
                raise
            place.left_out.append(".".join((*place.path, name)))
            slots += [Slot(name, required=False, nullable=True, pattern=_NO_TEXT)] * (name in required)
    names = [slot.name for slot in slots]
    least, most = node.get("minProperties", 0), node.get("maxProperties", len(names))
    if names and (least > max(len(required), 1) or most < len(names)):
        place.fail("a count of named properties is not supported. Use required")
    groups = node.get(GROUPS) or [[name] for name in names if least > len(required)]
    usable = [group for group in groups if {*group} <= {*names}]
    if groups and not usable:
        place.fail("every group of required names has one that cannot be filled", "anyOf")
    return needing_one_of(slots, usable)


def _slot(name: str, given: Any, place: Place, required: bool, written: bool | None, about: str = "") -> Slot:
    """`written` is None where it is to be judged. `about` describes the list that this is an item of."""
    node, place = plain_root(given, place)
    title = node.get("title", "")
    # Pydantic makes a title of every name, and of the class of every nested model.
    informative = " " in title and "".join(words_of(title)) != "".join(words_of(name))
    description = str(node.get("description", title if informative else ""))
    nullable = bool(node.get("nullable"))
    slot = Slot(name, description=description, required=required and not nullable, nullable=nullable)
    slot = typed_slot(slot, node, place, written, about)
    default = conform(slot, node.get("default"))
    return slot if default is None or missing([slot], {name: default}) else replace(slot, default=default)


def typed_slot(slot: Slot, node: Node, place: Place, written: bool | None, about: str = "") -> Slot:
    kind, written = type_of(node), node.get("x-written", written)
    _check_ranges(node, place)
    if "anyOf" in node:
        return _union(slot, node, place, written)
    if kind == "null":
        return replace(slot, required=False, nullable=True, pattern=_NO_TEXT)
    if kind == "array":
        return _list(slot, node, place, written)
    if "enum" in node:
        return replace(slot, kind=Kind.CHOICE, options=_options(slot, node, place))
    if kind == "object":
        return _object(slot, node, place, written)
    if kind in ("integer", "number"):
        bounds: dict[str, Any] = {name: node.get(key) for key, name in BOUNDS.items()}
        return replace(slot, kind=Kind(kind), **bounds)
    if kind == "boolean":
        return replace(slot, kind=Kind.BOOLEAN)
    pattern, form = node.get("pattern", ""), node.get("format")
    if problem := pattern_problem(pattern):
        place.fail(problem, "pattern")
    if form == "date-time" and not pattern and "$schema" in place.root:  # Its writer will check the format.
        pattern = WITH_OFFSET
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


def _union(slot: Slot, node: Node, place: Place, written: bool | None) -> Slot:
    branches, errors = [], []
    for branch in branches_of(node, place):
        if type_of(branch) == "object" and not place.of_tool:
            place.fail("a union (anyOf or oneOf) with an object is not supported. Keep one branch", "anyOf")
        try:
            branches.append(typed_slot(slot, branch, place, written))
        except SkeletonError as error:
            errors.append(error)
    if errors and not (place.of_tool and branches):
        raise errors[0]
    return union_of(slot, branches)


def _object(slot: Slot, node: Node, place: Place, written: bool | None) -> Slot:
    others, keys = node.get("additionalProperties", True), node.get("propertyNames", True)
    named = node.get("properties") or node.get("required")
    if patterns := node.get("patternProperties"):
        if named or len(patterns) > 1:
            place.fail("patternProperties is supported only with one pattern and no named properties")
        [(pattern, others)] = patterns.items()
        keys = {"allOf": [keys], "pattern": pattern}
    key = _slot("name", {"allOf": [keys], "type": "string"}, place, True, False)
    if key.options and not node.get("properties"):  # As zod writes a record with an enum for its keys.
        node = node | {"properties": {str(option.value): others for option in key.options}}
    fields = _fields(node, place, written)
    if fields or others is False or ("properties" in node and not isinstance(others, Mapping)):
        return replace(slot, kind=Kind.OBJECT, fields=fields)
    return replace(
        slot,
        kind=Kind.OBJECT,
        item=_slot(slot.name, others, place.child("*"), True, written),
        key=None if key == Slot("name") else key,
        count=Limit(node.get("minProperties", 0), node.get("maxProperties")),
    )


def _check_ranges(node: Node, place: Place) -> None:
    for low, high in (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")):
        if node.get(low, -math.inf) > node.get(high, math.inf):
            place.fail(f"{low} is above {high}, so no value is legal", low)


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
    base = typed_slot(Slot(slot.name), rules, place, written=False)
    types = PYTHON_TYPES.get(node.get("type", ""), (str, int, float, bool))
    options = {
        repr(value): Option(value, str(description))
        for value, description in zip(values, descriptions, strict=True)
        if type(value) in types
        and (conform(base, value) is not None or (value == "" and not base.min_length))
    }
    if not options:
        place.fail("no value in enum fits its type and limits")
    return tuple(options.values())

"""One node of a JSON Schema made plain: references followed, branches merged, the rest refused."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn
from urllib.parse import unquote

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.slots import MAX_DEPTH, MAX_OPTIONS, MAX_SLOTS

Node = dict[str, Any]

_REFUSED = (
    *("not", "if", "contains", "patternProperties", "propertyNames", "minProperties", "maxProperties"),
    *("dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"),
)
_ANNOTATIONS = ("title", "description", "default", "examples", "x-written", "$comment", "$defs", "$id")
_NUMBERS = ("minimum", "maximum", "multipleOf", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_SHAPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("title", "description", "pattern", "format", "$ref"), (str, "a string")),
    **dict.fromkeys(("enum", "anyOf", "oneOf", "allOf", "prefixItems"), (list, "a list")),
    **dict.fromkeys(_NUMBERS, (int | float, "a number")),
    **dict.fromkeys(_COUNTS, (int, "a whole number")),
    **dict.fromkeys(("x-written", "uniqueItems"), (bool, "true or false")),
    "properties": (Mapping, "an object"),
    "required": (list, "a list of names"),
    "type": (str | list, "a name or a list of names"),
}
# Python's names turn up in tool definitions.
_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")}
_TYPES |= {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
_TYPES |= {"list": "array", "tuple": "array", "any": ""}
_DECIMAL_PATTERN = r"^(?!^[-+.]*$)[+-]?"
_MAX_STEPS = 20 * (MAX_SLOTS + MAX_OPTIONS)


@dataclass(frozen=True)
class Place:
    """Where in a schema a node stands."""

    root: Mapping[str, Any]
    path: tuple[str, ...] = ()
    references: tuple[str, ...] = ()  # Those followed on the way here.
    spent: dict[str, int] = field(default_factory=dict)  # Shared by every place in the schema.

    def child(self, name: str) -> "Place":
        if len(self.path) >= MAX_DEPTH:
            self.fail(f"slots are nested more than {MAX_DEPTH} deep. Flatten them")
        self.spend("slots", MAX_SLOTS)
        return replace(self, path=(*self.path, name))

    def spend(self, what: str, most: int) -> None:
        self.spent[what] = self.spent.get(what, 0) + 1
        if self.spent[what] > most:
            self.fail(f"there are more than {most:,} {what}. Split the schema")

    def fail(self, cause: str) -> NoReturn:
        raise SkeletonError(f"In the schema, at {'.'.join(self.path) or 'the root'}: {cause}.")


def plain(given: Any, place: Place) -> tuple[Node, Place]:
    """The node with at most one `type`, and `nullable` if null is legal."""
    place.spend("references and branches", _MAX_STEPS)
    node = _checked(given, place)
    if "$ref" in node:
        reference = node.pop("$ref")
        if reference in place.references or reference == "#":
            place.fail(
                f"recursion ($ref to {reference}) is not supported. Spell out the levels that you need"
            )
        inside = replace(place, references=(*place.references, reference))
        target, place = plain(_target(reference, place), inside)
        node = _merged(target, node, place, "$ref")
    for keyword in ("allOf", "anyOf", "oneOf"):
        branches = [plain(branch, place) for branch in node.pop(keyword, ())]
        if not branches:
            continue
        nodes = [branch for branch, _ in branches]
        for branch in nodes if keyword == "allOf" else [_united(nodes, place, keyword)]:
            node = _merged(branch, node, place, keyword)
        followed = dict.fromkeys(name for _, at in branches for name in at.references)
        place = replace(place, references=tuple(followed))
    return node, place


def _checked(given: Any, place: Place) -> Node:
    if given is True:
        return {}
    if not isinstance(given, Mapping):
        place.fail(f'a schema must be an object such as {{"type": "string"}}, not {given!r:.40}')
    node = {key: value for key, value in given.items() if value is not None or key == "const"}
    for keyword in _REFUSED:
        if keyword in node:
            place.fail(f"{keyword} is not supported. Remove it, and check that rule on the result")
    for bound in ("Minimum", "Maximum"):  # Draft 4 has a flag where later ones have the number.
        flag = node.get(f"exclusive{bound}")
        if isinstance(flag, bool) and node.pop(f"exclusive{bound}") and bound.lower() in node:
            node[f"exclusive{bound}"] = node.pop(bound.lower())
    for keyword, value in node.items():
        shape, name = _SHAPES.get(keyword, (object, ""))
        if not isinstance(value, shape) or (keyword in _NUMBERS and not abs(value) < float("inf")):
            place.fail(f"{keyword} must be {name}, not {value!r:.40}")
        if (keyword in _COUNTS and value < 0) or (keyword == "multipleOf" and value <= 0):
            place.fail(f"{keyword} cannot be {value}")
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if None in node.get("enum", ()):
        node["enum"] = [value for value in node["enum"] if value is not None]
        node |= {"nullable": True} if node["enum"] else {"type": "null"}
    return _with_one_type(node, place)


def _with_one_type(node: Node, place: Place) -> Node:
    given = node.pop("type", [])
    names = [str(name) for name in given] if isinstance(given, list) else [given]
    if unknown := [name for name in names if name.lower() not in _TYPES]:
        place.fail(
            f"there is no type {unknown[0]!r:.40}. Use string, integer, number, boolean, array or object"
        )
    types = {_TYPES[name.lower()] for name in names} - {""}
    if "null" in types and len(types) > 1:
        types.remove("null")
        node["nullable"] = True
    if types == {"integer", "number"}:
        types = {"number"}
    if len(types) > 1 and "enum" not in node:
        place.fail(f"a union of types ({', '.join(sorted(types))}) is not supported. Keep one, and null")
    return node | {"type": types.pop()} if len(types) == 1 else node


def _target(reference: str, place: Place) -> Any:
    if not reference.startswith("#/"):
        place.fail(f"a $ref outside the schema ({reference:.80}) is not supported. Put its target in $defs")
    target: Any = place.root
    for step in reference[2:].split("/"):
        step = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(at): part for at, part in enumerate(target)}
        if not isinstance(target, Mapping) or step not in target:
            place.fail(f"$ref points to {reference:.80}, which is not in the schema")
        target = target[step]
    return target


def _merged(inner: Node, outer: Node, place: Place, keyword: str) -> Node:
    merged = inner | outer
    for key in inner.keys() & outer.keys():
        if key == "required":
            merged[key] = [*inner[key], *outer[key]]
        elif key == "properties" and "additionalProperties" not in merged:
            shared = inner[key].keys() & outer[key].keys()
            both = {name: {"allOf": [inner[key][name], outer[key][name]]} for name in shared}
            merged[key] = {**inner[key], **outer[key], **both}
        elif key not in _ANNOTATIONS and inner[key] != outer[key]:
            place.fail(f"{keyword} with two different values of {key} is not supported. Merge them")
    return merged


def _united(branches: list[Node], place: Place, keyword: str) -> Node:
    """The unions that are really one type: with null, of constants, or of kinds of number."""
    nullable = any(branch.get("type") == "null" or branch.get("nullable") for branch in branches)
    branches = [branch for branch in branches if branch.get("type") != "null"] or branches[:1]
    types = {branch.get("type"): branch for branch in branches}
    if len(branches) == 1:
        united = branches[0]
    elif all("enum" in branch for branch in branches):
        united = {"enum": [], "enumDescriptions": []}
        for branch in branches:
            about = branch.get("description", branch.get("title", "")) if len(branch["enum"]) == 1 else ""
            united["enum"] += branch["enum"]
            united["enumDescriptions"] += [about] * len(branch["enum"])
    elif keyword == "anyOf" and len(branches) == 2 and "number" in types and _is_numeral(types):
        united = types["number"]
    else:
        place.fail(f"a union ({keyword} with several types) is not supported. Keep one branch, and null")
    return united | {"nullable": True} if nullable else united


def _is_numeral(types: dict[Any, Node]) -> bool:
    """Pydantic writes `Decimal` as a number or a string, which some versions give a pattern."""
    digits = types.get("string", {}).get("pattern", _DECIMAL_PATTERN).startswith(_DECIMAL_PATTERN)
    return "integer" in types or ("string" in types and digits)

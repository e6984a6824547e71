"""One node of a JSON Schema made plain: references followed, branches merged, the rest refused."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from rapidfuzz.distance import OSA

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.schema_places import Place
from halfbeat.skeleton.slots import MAX_OPTIONS, MAX_SLOTS

Node = dict[str, Any]

BOUNDS = {
    "minimum": "minimum",
    "maximum": "maximum",
    "exclusiveMinimum": "exclusive_minimum",
    "exclusiveMaximum": "exclusive_maximum",
    "multipleOf": "multiple_of",
}
PYTHON_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}
GROUPS = "x-required-groups"  # Of a plain node: lists of names, one of which must be there in full.
# Each with the values at which it constrains nothing.
_REFUSED: dict[str, tuple[Any, ...]] = {
    "not": (False,),
    **dict.fromkeys(("then", "else", "contains"), (True, {})),
    **dict.fromkeys(("dependencies", "dependentRequired", "dependentSchemas"), ({},)),
    **dict.fromkeys(("$dynamicRef", "$recursiveRef"), ()),
}
_ANNOTATIONS = (
    *("title", "description", "default", "examples", "x-written", "$comment", "$defs", "$id", "$schema"),
    *("definitions", "deprecated", "discriminator", "nullable"),
)
_NUMBERS = ("minimum", "maximum", "multipleOf", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_SHAPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("title", "description", "pattern", "format", "$ref"), (str, "a string")),
    **dict.fromkeys(("enum", "anyOf", "oneOf", "allOf", "prefixItems"), (list, "a list")),
    **dict.fromkeys(_NUMBERS, (int | float, "a number")),
    **dict.fromkeys(_COUNTS, (int, "a whole number")),
    **dict.fromkeys(("x-written", "uniqueItems"), (bool, "true or false")),
    **dict.fromkeys(("properties", "patternProperties"), (Mapping, "an object")),
    "required": (list, "a list of names"),
    "type": (str | list, "a name or a list of names"),
}
# Python's names turn up in tool definitions.
_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")}
_TYPES |= {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
_TYPES |= {"list": "array", "tuple": "array", "any": ""}
_KEYWORDS = (*_SHAPES, "description", "default", "items", "const", "additionalProperties", "propertyNames")
_OTHER_KEYWORDS = (*_ANNOTATIONS, *_REFUSED, "minContains", "maxContains", "additionalItems")
_TIGHTER = {"min": max, "max": min}
_DECIMAL_PATTERN = r"^(?!^[-+.]*$)[+-]?"
_MAX_STEPS = 20 * (MAX_SLOTS + MAX_OPTIONS)


def meant(word: str, names: tuple[str, ...] = _KEYWORDS) -> str | None:
    """The name that a word is probably a slip for."""
    if word in names or word in _OTHER_KEYWORDS or word.startswith(("x-", "_")):
        return None
    plain_word = word.lower().replace("_", "")
    return next((name for name in names if OSA.distance(plain_word, name.lower(), score_cutoff=2) <= 1), None)


def plain(given: Any, place: Place) -> tuple[Node, Place]:
    """The node with at most one `type`, and `nullable` if null is legal. A union keeps its `anyOf`."""
    place = replace(place, node=given) if isinstance(given, Mapping) else place
    place.spend("references and branches", _MAX_STEPS)
    node = _checked(given, place)
    if "$ref" in node:
        reference = node.pop("$ref")
        if reference in place.references or reference == "#":
            place.fail(
                f"recursion ($ref to {reference}) is not supported. Spell out the levels that you need",
                "$ref",
            )
        inside = replace(place, references=(*place.references, reference))
        target, place = plain(_target(reference, place), inside)
        node = _merged(target, node, place, "$ref")
    for keyword in ("allOf", "anyOf", "oneOf"):
        if not (branches := _branches(node.pop(keyword, ()), place, keyword)):
            continue
        nodes = [branch for branch, _ in branches]
        for branch in nodes if keyword == "allOf" else [_united(nodes)]:
            node = _merged(branch, node, place, keyword)
        followed = dict.fromkeys(name for _, at in branches for name in at.references)
        place = replace(place, references=tuple(followed))
    return node, place


def branches_of(node: Node, place: Place) -> list[Node]:
    """Of a plain union: each branch, with the rules that hold for them all."""
    shared = {key: value for key, value in node.items() if key != "anyOf" and key not in _ANNOTATIONS}
    return [_merged(shared, branch, place, "anyOf") for branch in node["anyOf"]]


def _branches(given: list[Any], place: Place, keyword: str) -> list[tuple[Node, Place]]:
    """A tool's union does without the branches that cannot be filled."""
    branches, errors = [], []
    for branch in given:
        if keyword != "allOf" and branch in (False, {"not": {}}):  # As zod writes `undefined`.
            continue
        try:
            branches.append(plain(branch, place))
        except SkeletonError as error:
            errors.append(error)
    usable = place.of_tool and keyword != "allOf" and any(node.get("type") != "null" for node, _ in branches)
    if errors and not usable:
        raise errors[0]
    return branches


def _checked(given: Any, place: Place) -> Node:
    if given is True:
        return {}
    if not isinstance(given, Mapping):
        place.fail(f'a schema must be an object such as {{"type": "string"}}, not {given!r:.40}')
    node = {key: value for key, value in given.items() if value is not None or key == "const"}
    for keyword in () if place.of_tool else map(str, node):
        if (known := meant(keyword)) and known not in node:
            place.fail(f"there is no keyword {keyword!r:.40}. Write {known}", keyword)
    for keyword, idle in _REFUSED.items():
        name = "if" if keyword in ("then", "else") else keyword
        if name in node and keyword in node and node[keyword] not in idle:
            place.fail(f"{name} is not supported. Remove it, and check that rule on the result", name)
    if place.of_tool and isinstance(node.get("required"), bool):  # As draft 3 has it.
        del node["required"]
    for bound in ("Minimum", "Maximum"):  # Draft 4 has a flag where later ones have the number.
        flag = node.get(f"exclusive{bound}")
        if isinstance(flag, bool) and node.pop(f"exclusive{bound}") and bound.lower() in node:
            node[f"exclusive{bound}"] = node.pop(bound.lower())
    for keyword, value in node.items():
        shape, name = _SHAPES.get(keyword, (object, ""))
        if not isinstance(value, shape) or (keyword in _NUMBERS and not abs(value) < float("inf")):
            place.fail(f"{keyword} must be {name}, not {value!r:.40}", keyword)
        if (keyword in _COUNTS and value < 0) or (keyword == "multipleOf" and value <= 0):
            place.fail(f"{keyword} cannot be {value}", keyword)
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
            f"there is no type {unknown[0]!r:.40}. Use string, integer, number, boolean, array or object",
            "type",
        )
    types = {_TYPES[name.lower()] for name in names} - {""}
    if "null" in types and len(types) > 1:
        types.remove("null")
        node["nullable"] = True
    if types == {"integer", "number"}:
        types = {"number"}
    if len(types) > 1 and not node.keys() & {"enum", "anyOf", "oneOf"}:
        node["anyOf"] = [{"type": name} for name in sorted(types)]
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
            place.fail(f"$ref points to {reference:.80}, which is not in the schema", "$ref")
        target = target[step]
    return target


def _merged(inner: Node, outer: Node, place: Place, keyword: str) -> Node:
    merged = inner | outer
    for key in inner.keys() & outer.keys():
        if key == "required":
            merged[key] = [*inner[key], *outer[key]]
        elif key in (*_COUNTS, "minimum", "maximum") and place.of_tool:
            merged[key] = _TIGHTER[key[:3]](inner[key], outer[key])
        elif key == "pattern" and inner[key] != outer[key]:
            merged[key] = "^" + "".join(f"(?=(?s:.*?)(?:{each[key]}))" for each in (inner, outer))
        elif key == "type" and {inner[key], outer[key]} == {"integer", "number"}:
            merged[key] = "integer"
        elif key == "properties" and (place.of_tool or "additionalProperties" not in merged):
            shared = inner[key].keys() & outer[key].keys()
            both = {name: {"allOf": [inner[key][name], outer[key][name]]} for name in shared}
            merged[key] = {**inner[key], **outer[key], **both}
        elif key == "enum" and (common := [value for value in outer[key] if value in inner[key]]):
            merged[key] = common
        elif key in (*_KEYWORDS, GROUPS) and key not in _ANNOTATIONS and inner[key] != outer[key]:
            place.fail(f"{keyword} with two different values of {key} is not supported. Merge them", keyword)
    return merged


def _united(branches: list[Node]) -> Node:
    """Some unions are really one type: with null, of constants, of kinds of number, or of required names."""
    nullable = any(branch.get("type") == "null" or branch.get("nullable") for branch in branches)
    branches = [inner for branch in branches for inner in _flattened(branch)]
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
    elif all(_only_requires(branch) for branch in branches):
        united = {GROUPS: [[*map(str, branch["required"])] for branch in branches]}
    elif len(branches) == 2 and "number" in types and _is_numeral(types):
        united = types["number"]
    else:
        united = {"anyOf": branches}
    return united | {"nullable": True} if nullable else united


def _flattened(node: Node) -> list[Node]:
    return node["anyOf"] if node.keys() - _ANNOTATIONS == {"anyOf"} else [node]


def _only_requires(node: Node) -> bool:
    return node.keys() - {*_ANNOTATIONS, "type"} == {"required"}


def _is_numeral(types: dict[Any, Node]) -> bool:
    """Some versions of Pydantic write `Decimal` as a number or a string of digits."""
    return "integer" in types or str(types.get("string", {}).get("pattern")).startswith(_DECIMAL_PATTERN)

"""Varied JSON Schemas from a seed, using every feature that skeletons support."""

from random import Random
from typing import Any

Node = dict[str, Any]

_TEXTS = ("name", "customer name", "company", "city", "street", "product", "job title", "subject", "notes")
_INTEGERS = ("quantity", "age", "guests", "nights", "floor", "seats", "year", "rating")
_NUMBERS = ("total", "unit price", "weight kg", "discount", "tax rate", "distance", "balance")
_BOOLEANS = ("urgent", "is paid", "needs follow up", "has attachment", "refund requested", "in stock")
_DATES = ("date", "due date", "start date", "delivered on", "date of birth", "check in")
_CHOICES: dict[str, list[Any]] = {
    "priority": ["low", "medium", "high"],
    "sentiment": ["positive", "negative", "neutral"],
    "currency": ["USD", "EUR", "GBP", "JPY"],
    "status": ["open", "in_progress", "on hold", "closed"],
    "department": ["Billing", "Sales", "Technical Support"],
    "stars": [1, 2, 3, 4, 5],
    "consent": ["yes", "no", "null"],
}
_PATTERNS = {
    "order id": r"^[A-Z]{1,3}-?\d{3,6}$",
    "zip code": r"^\d{5}$",
    "phone": r"^\+?[\d ()-]{7,18}$",
    "country code": "^[A-Z]{2}$",
    "reference": r"\d",
}
_FORMATS = {"email": "email", "website": "uri", "start time": "time", "sent at": "date-time", "key": "uuid"}
_OBJECTS = ("customer", "address", "vendor", "payment", "contact", "booking", "shipment")
_LISTS = ("items", "people", "tags", "stops", "charges", "events", "products")
_DEEPEST = 2


def random_schema(rng: Random) -> Node:
    """Nearly always an object of two to six fields, and now and then a list or a scalar."""
    definitions: Node = {}
    draw = rng.random()
    if draw < 0.03:
        root = _scalar(rng)[1]
    elif draw < 0.08:
        root = _list(rng, 1, definitions)
    else:
        root = _object(rng, 0, definitions)
    return root | {"$defs": definitions} if definitions else root


def _object(rng: Random, depth: int, definitions: Node) -> Node:
    spell = rng.choice([_snake_case, _snake_case, _camel_case, str.capitalize])
    strict = rng.random() < 0.3  # OpenAI's style: every key is required, and optional ones are nullable.
    properties, required = {}, set()
    for _ in range(rng.randint(2, 6 if depth == 0 else 4)):
        words, node = _field(rng, depth, definitions)
        if rng.random() < 0.3:
            node["description"] = rng.choice(["The {}.", "{}, if the text gives it"]).format(words)
        optional = rng.random() < 0.75
        if optional and (strict or rng.random() < 0.3):
            node = _nullable(rng, node)
        properties[spell(words)] = node
        if strict or not optional:
            required.add(spell(words))
    node = {"type": "object", "properties": properties, "required": sorted(required)}
    return node | {"additionalProperties": False} if strict or rng.random() < 0.3 else node


def _field(rng: Random, depth: int, definitions: Node) -> tuple[str, Node]:
    draw = rng.random()
    if depth < _DEEPEST and draw < 0.15:
        return rng.choice(_LISTS), _list(rng, depth + 1, definitions)
    if depth < _DEEPEST and draw < 0.25:
        return rng.choice(_OBJECTS), _shared(rng, _object(rng, depth + 1, definitions), definitions)
    if draw > 0.98:
        return rng.choice([("metadata", {"type": "object"}), ("value", {}), ("version", {"const": "v1"})])
    words, node = _scalar(rng)
    return words, _shared(rng, node, definitions) if "enum" in node else node


def _list(rng: Random, depth: int, definitions: Node) -> Node:
    of_objects = rng.random() < 0.5
    item = _shared(rng, _object(rng, depth, definitions), definitions) if of_objects else _scalar(rng)[1]
    extras: list[Node] = [{}, {}, {"minItems": 1}, {"maxItems": rng.randint(1, 4)}, {"uniqueItems": True}]
    return {"type": "array", "items": item, **rng.choice(extras)}


def _scalar(rng: Random) -> tuple[str, Node]:
    extras: list[Node]
    match rng.choice(["text", "text", "text", "integer", "number", "boolean", "date", "choice", "coded"]):
        case "text":
            extras = [{}, {}, {}, {"maxLength": rng.randint(8, 60)}, {"minLength": 2}, {"default": "none"}]
            return rng.choice(_TEXTS), {"type": "string", **rng.choice(extras)}
        case "integer":
            extras = [
                {},
                {},
                {"minimum": 0},
                {"minimum": 1, "maximum": 10},
                {"multipleOf": 2},
                {"default": 1},
            ]
            return rng.choice(_INTEGERS), {"type": "integer", **rng.choice(extras)}
        case "number":
            extras = [
                {},
                {},
                {"exclusiveMinimum": 0},
                {"minimum": 0, "maximum": 1},
                {"exclusiveMaximum": 1000},
            ]
            return rng.choice(_NUMBERS), {"type": "number", **rng.choice(extras)}
        case "boolean":
            extras = [{}, {}, {"default": False}]
            return rng.choice(_BOOLEANS), {"type": "boolean", **rng.choice(extras)}
        case "date":
            return rng.choice(_DATES), {"type": "string", "format": "date"}
        case "choice":
            words, values = rng.choice(list(_CHOICES.items()))
            kind = "string" if isinstance(values[0], str) else "integer"
            constants = [{"const": value} for value in values]
            extras = [{"type": kind, "enum": values[:]}, {"enum": values[:]}, {"oneOf": constants}]
            return words, rng.choice(extras)
    keyword, table = rng.choice([("pattern", _PATTERNS), ("format", _FORMATS)])
    words = rng.choice(list(table))
    return words, {"type": "string", keyword: table[words]}


def _shared(rng: Random, node: Node, definitions: Node) -> Node:
    if rng.random() < 0.6:
        return node
    name = f"Part{len(definitions) + 1}"
    definitions[name] = node
    return {"$ref": f"#/$defs/{name}"}


def _nullable(rng: Random, node: Node) -> Node:
    if "type" in node and rng.random() < 0.5:
        options = {"enum": [*node["enum"], None]} if "enum" in node else {}
        return node | {"type": [node["type"], "null"]} | options
    return {"anyOf": [node, {"type": "null"}]}


def _snake_case(words: str) -> str:
    return words.replace(" ", "_")


def _camel_case(words: str) -> str:
    return words[0] + words.title().replace(" ", "")[1:]

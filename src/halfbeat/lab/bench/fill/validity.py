"""Whether a result is valid, as the `jsonschema` package judges its rendered JSON."""

import json
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from halfbeat.lab.bench.fill.cases import Status
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.schema import to_schema
from halfbeat.skeleton.skeleton import Skeleton, Values


def validity(skeleton: Skeleton, values: Values, schema: Mapping[str, Any] | None) -> tuple[Status, str]:
    """The status and its cause. A refusal whose other values break the schema is invalid."""
    if schema is None:
        skeleton, schema = Skeleton(skeleton.slots), to_schema(skeleton.slots)
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    absent = missing(skeleton.slots, values)
    for error in validator.iter_errors(json.loads(skeleton.render(values))):
        if not (absent and _is_absence(error)):
            return "invalid", f"{error.json_path}: {error.message}"
    return ("refused", f"No value for {', '.join(absent)}.") if absent else ("valid", "")


def _is_absence(error: ValidationError) -> bool:
    branches = groupby(error.context, lambda inner: inner.relative_schema_path[0])
    return (
        error.instance is None
        or error.validator == "required"
        or any(all(map(_is_absence, errors)) for _, errors in branches)
    )

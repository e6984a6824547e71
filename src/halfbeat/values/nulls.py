"""OpenAI's clients often send null for an option that they mean to leave out."""

from typing import Any


def without_nulls(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {name: value for name, value in given.items() if value is not None}

"""Errors whose messages name the cause and the remedy, fit to show to a user."""

from collections.abc import Iterable, Mapping
from typing import Any


class HalfbeatError(Exception):
    """The base of every error that halfbeat raises on purpose."""


class SettingError(HalfbeatError):
    """A setting is unknown or out of range."""


class InputError(HalfbeatError):
    """Text, audio or a data file cannot be used."""


class DocumentError(InputError):
    """A document, or a folder of them, cannot be read."""


class ModelError(HalfbeatError):
    """A model cannot be found, downloaded or opened."""


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """A request's validation problems, as pydantic lists them, in a sentence each."""
    sentences = []
    for problem in problems:
        name = ".".join(map(str, problem["loc"])) or "request"
        unknown = problem["type"] == "extra_forbidden"
        sentences.append(f"Unknown field {name}: remove it." if unknown else f"{name}: {problem['msg']}.")
    return " ".join(sentences)[:1000]

"""Errors whose messages name the cause and the remedy, fit to show to a user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self


class HalfbeatError(Exception):
    """The base of every error that halfbeat raises on purpose."""


class SettingError(HalfbeatError):
    """A setting is unknown or out of range."""


class MissingPackageError(SettingError, ImportError):
    """The work needs a package that this install lacks."""


class InputError(HalfbeatError):
    """Text, audio or a data file cannot be used."""


class DocumentError(InputError):
    """A document, or a folder of them, cannot be read."""


class SkeletonError(InputError):
    """A skeleton is malformed, or uses a feature that is not supported."""

    @classmethod
    def at(cls, line: object, cause: object) -> Self:
        return cls(f"In the skeleton, at line {line}: {cause}.")


class WindowError(InputError):
    """A prompt is longer than the model can read."""


def why_missing(missing: Sequence[str], unclear: Mapping[str, str]) -> str:
    sentences = [unclear[path] for path in missing if path in unclear]
    if absent := ", ".join(path for path in missing if path not in unclear):
        sentences.append(f"The input holds no value for {absent}.")
    return " ".join(sentences)


class MissingValueError(HalfbeatError):
    """Required slots have no value. `values` has the others, and `unclear` says what was found for some."""

    def __init__(
        self, missing: Sequence[str], values: Mapping[str, Any], unclear: Mapping[str, str] | None = None
    ) -> None:
        self.missing, self.values, self.unclear = list(missing), dict(values), dict(unclear or {})
        remedy = " Supply it, or make the slot optional." if {*missing} - self.unclear.keys() else ""
        super().__init__(why_missing(missing, self.unclear) + remedy)

    def __reduce__(self) -> tuple[Any, ...]:
        """By default it would be rebuilt from its message alone, and could not cross between processes."""
        return type(self), (self.missing, self.values, self.unclear), self.__dict__


class CallLogError(HalfbeatError):
    """The call log's database cannot be read or written just now."""


class NoCallLogError(SettingError):
    def __str__(self) -> str:
        return (
            'No calls are kept. Add [call_log] with url = "sqlite:///calls.db" to halfbeat.toml, and restart.'
        )


class EditingRefusedError(HalfbeatError):
    """A request may not change the project's files."""

    def __init__(self, message: str, code: str = "editing_not_allowed") -> None:
        super().__init__(message)
        self.code = code


class DeadlineError(HalfbeatError):
    """No answer was ready by the deadline."""


class BusyError(HalfbeatError):
    """New work is turned away: the server is full or stopping, or this caller has too many calls."""

    def __init__(
        self, message: str, reason: Literal["full", "stopping", "caller"] = "full", retry_after_s: float = 1
    ) -> None:
        super().__init__(message)
        self.reason, self.retry_after_s = reason, retry_after_s


class EndpointError(HalfbeatError):
    """A remote model refused, failed or could not be reached. `status` is its HTTP status, if any."""

    def __init__(self, message: str, status: int | None = None, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after_s = status, retry_after_s


class UnknownModelError(SettingError):
    """No model has that name."""


class ModelError(HalfbeatError):
    """A model cannot be found, downloaded or opened."""


class OutOfMemoryError(ModelError):
    """A model or a pass did not fit in memory. Nothing else was harmed."""


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """A request's validation problems, as pydantic lists them, in a sentence each."""
    sentences = []
    for problem in problems:
        name = ".".join(map(str, problem["loc"])) or "request"
        unknown = problem["type"] == "extra_forbidden"
        sentences.append(f"Unknown field {name}: remove it." if unknown else f"{name}: {problem['msg']}.")
    return " ".join(sentences)[:1000]

"""The tools that an agent may call: a client's, which it runs itself, and Python functions."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import PydanticUserError, TypeAdapter, ValidationError, validate_call
from pydantic_core import to_json

from halfbeat.errors import SettingError, SkeletonError, describe
from halfbeat.models.worker.canvas import in_words
from halfbeat.settings import Calls
from halfbeat.skeleton.tools import Tool

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])
LONGEST_RESULT = 50_000
_READ_ONLY = "halfbeat_read_only"


def read_only(function: Function) -> Function:
    """Mark a tool as changing nothing, so that it runs without asking the caller first."""
    setattr(function, _READ_ONLY, True)
    return function


@dataclass(frozen=True)
class AgentTool(Tool):
    confirm: bool = False  # Its arguments are read back, and it waits for a yes.
    function: Callable[..., Any] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "AgentTool":
        """Named and described by the function's own name, docstring and type annotations."""
        if not hasattr(function, "__name__") or inspect.isclass(function) or not callable(function):
            raise SettingError(f"A tool is a function or a method, which {function!r:.60} is not.")
        summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        try:
            parameters = TypeAdapter[Any](function).json_schema()  # type: ignore[arg-type]
            tool = cls(function.__name__, summary, parameters, not hasattr(function, _READ_ONLY), function)
            _ = tool.skeleton
        except (PydanticUserError, SkeletonError) as error:
            reason = str(error).partition("\n")[0]
            raise SettingError(
                f"The arguments of {function.__name__} cannot be filled from speech: {reason}"
            ) from error
        return tool

    @property
    def summary(self) -> str:
        return f"{in_words(self.name)}: {self.description}"

    def needs_a_yes(self, call: Calls) -> bool:
        return self.confirm or self.name in call.confirm_tools

    @cached_property
    def fillable(self) -> bool:
        """Whether a local model can fill its arguments. A remote one takes any schema."""
        try:
            return bool(self.skeleton)
        except SkeletonError as error:
            log.warning("Only a remote planner can call %r: %s", self.name, error)
            return False

    def run(self, arguments: Mapping[str, Any]) -> str:
        """The result as text or JSON. A ValueError's message is meant for the caller, and no other is."""
        assert self.function
        try:
            result = validate_call(self.function)(**arguments)
            result = asyncio.run(result) if inspect.iscoroutine(result) else result
        except ValidationError as error:
            result = {"error": describe(error.errors())}
        except ValueError as error:
            result = {"error": str(error) or True}
        except Exception:
            log.exception("The tool %s failed", self.name)
            result = {"error": True}
        return (result if isinstance(result, str) else to_json(result, fallback=str).decode())[
            :LONGEST_RESULT
        ]

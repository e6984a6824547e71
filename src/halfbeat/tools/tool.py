"""The tools that an agent may call: a client's, which it runs itself, and those that halfbeat runs."""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import to_json

from halfbeat.errors import SettingError, SkeletonError
from halfbeat.settings import Calls
from halfbeat.skeleton.tools import Tool
from halfbeat.tools.failures import OutcomeUnknownError, ToolFailedError, ToolRefusedError
from halfbeat.tools.functions import call_function

log = logging.getLogger(__name__)
LONGEST_RESULT = 50_000
POLL_SECONDS, SECONDS_AT_EXIT = 0.5, 5
Function = TypeVar("Function", bound=Callable[..., Any])
_READ_ONLY = "halfbeat_read_only"
UNKNOWN = "Sorry, I can't tell whether that went through."


def read_only(function: Function) -> Function:
    """Mark a tool as changing nothing, so that it runs without asking the caller first."""
    setattr(function, _READ_ONLY, True)
    return function


@dataclass(frozen=True)
class AgentTool(Tool):
    confirm: bool = False  # Its arguments are read back, and it waits for a yes.
    function: Callable[[Mapping[str, Any]], Any] | None = field(default=None, compare=False)
    timeout_s: float = 300

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "AgentTool":
        """Named and described by the function's own name, docstring and type annotations."""
        if not hasattr(function, "__name__") or inspect.isclass(function) or not callable(function):
            raise SettingError(f"A tool is a function or a method, which {function!r:.60} is not.")
        summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        try:
            parameters = TypeAdapter[Any](function).json_schema()  # type: ignore[arg-type]
            confirm = not hasattr(function, _READ_ONLY)
            tool = cls(function.__name__, summary, parameters, confirm, partial(call_function, function))
            _ = tool.skeleton
        except (PydanticUserError, SkeletonError) as error:
            reason = str(error).partition("\n")[0]
            raise SettingError(
                f"The arguments of {function.__name__} cannot be filled from speech: {reason}"
            ) from error
        return tool

    @property
    def is_look_up(self) -> bool:
        """Of a client's tool, nothing says so."""
        return bool(self.function) and not self.confirm

    def needs_a_yes(self, call: Calls) -> bool:
        return self.confirm or self.name in call.confirm_tools

    def run(self, arguments: Mapping[str, Any]) -> str:
        """The result as text or JSON, whatever the tool does."""
        failure: dict[str, Any] = {"error": True}
        try:
            return _as_text(self._result(arguments))
        except ToolRefusedError as error:
            log.info("The tool %s refused: %.500r", self.name, str(error))
            failure = {"error": str(error)[: LONGEST_RESULT // 10] or True}
        except (ToolFailedError, OutcomeUnknownError) as error:
            log.error("The tool %s failed: %.500r", self.name, str(error))
            if self.confirm and isinstance(error, OutcomeUnknownError):
                failure = {"status": "unknown", "message": UNKNOWN}
        except Exception:
            log.exception("The tool %s failed", self.name)
        return _as_text(failure)

    def _result(self, arguments: Mapping[str, Any]) -> Any:
        """From a daemon thread, since a tool that hangs cannot be stopped."""
        future: Future[Any] = Future()

        def work() -> None:
            assert self.function
            try:
                future.set_result(self.function(arguments))
            except Exception as error:
                future.set_exception(error)
            except BaseException as error:
                future.set_exception(ToolFailedError(f"it raised {error!r}"))

        threading.Thread(target=copy_context().run, args=(work,), name="halfbeat-tool", daemon=True).start()
        give_up = time.monotonic() + self.timeout_s
        while not wait([future], min(POLL_SECONDS, self.timeout_s)).done:
            if not threading.main_thread().is_alive():
                give_up = min(give_up, time.monotonic() + SECONDS_AT_EXIT)
            if time.monotonic() >= give_up:
                raise OutcomeUnknownError("no result came in time")
        return future.result()


def _as_text(result: Any) -> str:
    try:
        text = result if isinstance(result, str) else to_json(result, fallback=str).decode()
    except Exception as error:  # Its own __str__ may raise anything.
        raise OutcomeUnknownError(f"its result cannot be written as JSON: {error}") from error
    if len(text) > LONGEST_RESULT and text.lstrip().startswith(("{", "[")):
        raise OutcomeUnknownError(f"its result is over {LONGEST_RESULT:,} characters of JSON")
    return text[:LONGEST_RESULT].encode(errors="replace").decode()

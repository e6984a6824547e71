"""Calls a Python function with a tool call's arguments, as the types that it asks for."""

import asyncio
import dis
import inspect
import sysconfig
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any

from pydantic import ValidationError, validate_call

from halfbeat.errors import describe
from halfbeat.tools.failures import ToolRefusedError


def call_function(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    def bound(*values: Any, **named: Any) -> Callable[[], Any]:
        return partial(function, *values, **named)

    vars(wraps(function)(bound))["__signature__"] = inspect.signature(function)
    try:
        call = validate_call(bound)(**arguments)
    except ValidationError as error:
        raise ToolRefusedError(describe(error.errors())) from error
    try:
        return asyncio.run(result) if inspect.iscoroutine(result := call()) else result
    except ValueError as error:
        if _is_deliberate(error, function):
            raise ToolRefusedError(str(error)) from error
        raise


def _is_deliberate(error: ValueError, function: Callable[..., Any]) -> bool:
    """Whether the author's own `raise` made it, and not `int("x")` or a library."""
    trace = error.__traceback__
    assert trace
    while trace.tb_next:
        trace = trace.tb_next
    code, package = trace.tb_frame.f_code, str(trace.tb_frame.f_globals.get("__name__")).partition(".")[0]
    is_installed = code.co_filename.startswith(
        tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    )
    is_own = not is_installed or package == str(function.__module__).partition(".")[0]
    return is_own and dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"

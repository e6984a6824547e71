"""The source code that a function's result depends on, for the key under which the result is cached."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

_ONLY_READ_FILES = "halfbeat.errors", "halfbeat.runtime."


def sources_behind(function: Callable[..., Any]) -> list[str]:
    """Of its module, and of each module of its package whose functions or classes it comes to use."""
    package = function.__module__.partition(".")[0]
    modules, seen, pending = {function.__module__}, set[object](), list[object]([function])

    def is_own(module: str) -> bool:
        return module.startswith(f"{package}.") and not module.startswith(_ONLY_READ_FILES)

    while pending:
        each = pending.pop()
        each = getattr(each, "__wrapped__", each)  # Also a class's static and class methods.
        if inspect.ismodule(each) and is_own(each.__name__):
            modules.add(each.__name__)
        if not (inspect.isfunction(each) or inspect.isclass(each)) or each in seen:
            continue
        if each.__module__ != function.__module__ and not is_own(each.__module__):
            continue
        seen.add(each)
        modules.add(each.__module__)
        if inspect.isclass(each):
            pending += [*vars(each).values(), *each.__bases__]
        else:
            names = set(_names_in(each.__code__))
            modules.update(filter(is_own, names))  # Those that it imports when it runs.
            pending += map(each.__globals__.get, names)
    return [source_of(module) for module in sorted(modules)]


@cache
def source_of(module: str) -> str:
    """Without importing it."""
    spec = find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin).read_text("utf-8")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)

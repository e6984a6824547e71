"""halfbeat answers inside a latency budget, in text and in speech, by denoising in parallel."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from halfbeat._moved import MovedModules
from halfbeat.errors import (
    DeadlineError,
    DocumentError,
    EndpointError,
    HalfbeatError,
    InputError,
    MissingValueError,
    ModelError,
    OutOfMemoryError,
    SettingError,
    SkeletonError,
    UnknownModelError,
    WindowError,
)

if TYPE_CHECKING:
    from halfbeat.agent.agent import Agent
    from halfbeat.agent.shortcuts import ask, fill, fill_in_detail, fill_rows, speak, transcribe
    from halfbeat.answers.answerer import Answer
    from halfbeat.evaluate.testing.run import run_tests
    from halfbeat.server.run import serve
    from halfbeat.settings import Settings, load_settings
    from halfbeat.tools.tool import read_only

# ONNX Runtime reports to Microsoft unless it finds this as it loads. Its own switch does not stop that.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
sys.meta_path.append(MovedModules())

__all__ = [
    "Agent",
    "Answer",
    "DeadlineError",
    "DocumentError",
    "EndpointError",
    "HalfbeatError",
    "InputError",
    "MissingValueError",
    "ModelError",
    "OutOfMemoryError",
    "SettingError",
    "Settings",
    "SkeletonError",
    "UnknownModelError",
    "WindowError",
    "ask",
    "fill",
    "fill_in_detail",
    "fill_rows",
    "load_settings",
    "read_only",
    "run_tests",
    "serve",
    "speak",
    "transcribe",
]

# Imported on first use, so that importing the package costs nothing.
_HOMES = {
    "Agent": "agent.agent",
    "Answer": "answers.answerer",
    "Settings": "settings",
    "load_settings": "settings",
    "run_tests": "evaluate.testing.run",
    "read_only": "tools.tool",
    "serve": "server.run",
    **dict.fromkeys(("ask", "fill", "fill_in_detail", "fill_rows", "speak", "transcribe"), "agent.shortcuts"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'halfbeat' has no attribute {name!r}")
    return getattr(importlib.import_module(f"halfbeat.{_HOMES[name]}"), name)

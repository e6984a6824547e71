"""Runs the programs in tests/clients, whose libraries `make clients` installs apart from halfbeat's."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "clients"
FRAMEWORKS_PYTHON = Path(__file__).parents[1] / ".venv" / "clients" / "bin" / "python"
NODE = shutil.which("node")
needs_frameworks = pytest.mark.skipif(not FRAMEWORKS_PYTHON.exists(), reason="run `make clients` first")
needs_node = pytest.mark.skipif(
    not (NODE and (PROGRAMS / "node_modules").exists()), reason="install Node.js, and run `make clients`"
)
NO_TELEMETRY = {
    "OTEL_SDK_DISABLED": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
}


def report_of(interpreter, program, home, *arguments):
    """What it printed. No key, proxy or collector of this machine's reaches it."""
    environment = {"PATH": os.defpath, "HOME": str(home), **NO_TELEMETRY}
    command = [interpreter, PROGRAMS / program, *arguments]
    return json.loads(
        subprocess.run(command, env=environment, stdout=subprocess.PIPE, timeout=300, check=True).stdout
    )

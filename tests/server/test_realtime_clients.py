"""Clients that people already use each hold a call, told nothing of halfbeat but its address."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from realtime_line import FORECAST, PRICE

from halfbeat.speech.audio import Audio, from_pcm, to_pcm

PROGRAMS = Path(__file__).parents[1] / "clients"
FRAMEWORKS_PYTHON = Path(__file__).parents[2] / ".venv" / "clients" / "bin" / "python"
LONDON = "Could you check the weather in London?"
needs_frameworks = pytest.mark.skipif(not FRAMEWORKS_PYTHON.exists(), reason="run `make clients` first")


@pytest.mark.parametrize(
    ("name", "python"),
    [
        pytest.param("openai", sys.executable, id="openai"),
        pytest.param("pipecat", FRAMEWORKS_PYTHON, id="pipecat", marks=needs_frameworks),
        pytest.param("livekit", FRAMEWORKS_PYTHON, id="livekit", marks=needs_frameworks),
    ],
)
def test_a_call_with_a_tool_and_an_interruption(server, caller, says, tmp_path, name, python):
    for file, text in {"question.pcm": LONDON, "interruption.pcm": PRICE}.items():
        (tmp_path / file).write_bytes(to_pcm(caller(text).at(24_000).samples))
    (tmp_path / "forecast.txt").write_text(FORECAST)
    # No key, proxy or collector of this machine's reaches the client.
    environment = {"PATH": os.defpath, "HOME": str(tmp_path), "OTEL_SDK_DISABLED": "true"}
    command = [python, PROGRAMS / f"call_{name}.py", server.address, tmp_path]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, timeout=300, check=True).stdout
    call = json.loads(printed)
    assert (call["errors"], call["cities"]) == ([], ["London"])
    assert "London" in call["heard"][0] and "day pass" in call["heard"][-1].lower()
    assert FORECAST.startswith(call["replies"][0]) and "umbrella" not in call["replies"][0]
    first_two_seconds = Audio(from_pcm((tmp_path / "answer.pcm").read_bytes()), 24_000)
    assert says(first_two_seconds, "A day pass costs $28")

"""Clients that people already use each hold a call, told nothing of halfbeat but its address."""

import sys

import pytest
from outside_clients import FRAMEWORKS_PYTHON, needs_frameworks, report_of
from realtime_line import FORECAST, PRICE

from halfbeat.speech.audio import Audio, from_pcm, to_pcm

LONDON = "Could you check the weather in London?"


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
    call = report_of(python, f"call_{name}.py", tmp_path, server.address, tmp_path)
    assert (call["errors"], call["cities"]) == ([], ["London"])
    assert "London" in call["heard"][0] and "day pass" in call["heard"][-1].lower()
    assert FORECAST.startswith(call["replies"][0]) and "umbrella" not in call["replies"][0]
    first_two_seconds = Audio(from_pcm((tmp_path / "answer.pcm").read_bytes()), 24_000)
    assert says(first_two_seconds, "A day pass costs $28")

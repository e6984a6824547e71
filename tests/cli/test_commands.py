import json
import os
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from halfbeat.speech.audio import read_audio


@pytest.fixture
def halfbeat(tmp_path):
    def run(*arguments, **environment):
        command = [sys.executable, "-m", "halfbeat", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True, timeout=600
        )

    return run


def test_ask_aloud_about_your_own_documents(halfbeat, caller, agent_with, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "Ferry.HTML").write_text(
        "<h1>Ferry</h1><p>A ticket costs <b>$12</b>. Dogs ride free.</p>"
    )
    (tmp_path / "docs" / "broken.docx").write_text("not a Word file")
    (tmp_path / "halfbeat.toml").write_text("generation_params.seed = 1")
    caller("How much does a ticket cost?").save(tmp_path / "question.mp3")
    result = halfbeat("ask", "--audio", "question.mp3", "--docs", "docs", "--out", "reply.wav", "--json")
    answer = json.loads(result.stdout)
    assert (answer["answer"], answer["sources"][0]["file"]) == ("$12", "Ferry.HTML")
    assert "Skipped: docs/broken.docx" in result.stderr
    # With no documents, so that the words of another business are not expected.
    assert agent_with(docs=None).transcribe(tmp_path / "reply.wav").startswith("A ticket costs $12")


def test_say(halfbeat, tmp_path):
    result = halfbeat(
        "say", "**Good** morning", "--out", "hello.wav", "--sample-rate", 44100, "--seed", 1, "--json"
    )
    assert [word["text"] for word in json.loads(result.stdout)["words"]] == ["Good", "morning"]
    assert read_audio(tmp_path / "hello.wav").rate == 44100


def test_demo_prints_the_timeline_and_writes_the_reply(halfbeat, tmp_path):
    result = halfbeat("demo")
    assert "halfbeat: The building opens at 7 am" in result.stdout
    assert "500 ms budget" in result.stdout
    assert read_audio(tmp_path / "reply.wav").seconds > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask"], "as text or with --audio"),
        (["ask", "Why?", "--docs", "."], "is an empty folder"),
        (["ask", "--audio", "gone.wav"], "No such file"),
        (["ask", "Why?", "--config", "gone.toml"], "Cannot read gone.toml"),
        (["say", "Hi", "--out", "hi.txt"], "End the name in .wav"),
        (["say", "Hi", "--out", "hi.wav", "--steps", "0"], "denoising_steps cannot be 0"),
        (["bench", "voice", "--questions", "squad"], "--data"),
    ],
)
def test_bad_input_gets_one_line(halfbeat, arguments, message):
    result = halfbeat(*arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr


def test_a_first_run_without_the_network_says_so(halfbeat, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        result = halfbeat("say", "Hi", "--out", "hi.wav", **hub)
    assert "The first run needs the network" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_busy_port_is_named(halfbeat, server):
    assert (
        f"Cannot listen on {server.address}"
        in halfbeat("serve", "--port", server.address.split(":")[1]).stderr
    )


def test_the_wheel_answers_outside_the_checkout(halfbeat, caller, tmp_path):
    checkout = Path(__file__).parents[2]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=checkout, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)  # The working folder comes first on the module path.
        assert "halfbeat/server/console/index.html" in wheel.namelist()
    caller("How much is a day pass?").save(tmp_path / "question.wav")
    result = halfbeat("ask", "--audio", "question.wav", "--json")
    assert json.loads(result.stdout)["answer"] == "$28"
    assert "Indexing" in result.stderr  # The wheel's own handbook was read.

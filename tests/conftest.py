import os
from functools import cache
from pathlib import Path

import pytest
from rapidfuzz import fuzz

from halfbeat import Agent
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.stock_piper import StockPiper

pytest_plugins = ["calls"]


@pytest.fixture(scope="session")
def agent():
    agent = Agent()
    agent.warm()
    return agent


@pytest.fixture(scope="session")
def caller():
    """Says a text in another voice than the agent's, the same way whichever tests ran before."""
    return cache(lambda text: StockPiper("en_US-john-medium", seed=1).audio(text))


@pytest.fixture(scope="session")
def says(agent):
    """For a live call's audio, which varies with its timing: Whisper may then mishear a word."""
    return lambda audio, text: fuzz.ratio(agent.transcribe(audio).lower(), text.lower()) >= 75


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Its voice is seeded, since tests transcribe what it says."""
    config = tmp_path_factory.mktemp("server") / "halfbeat.toml"
    config.write_text("generation_params.seed = 1\nserver.max_speech_streams = 8")
    with running_server(["--config", str(config)]) as server:
        yield server


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("HALFBEAT_DATA"):
        pytest.skip("set HALFBEAT_DATA to the public data folder that docs/reference/data.md describes")
    return Path(os.environ["HALFBEAT_DATA"])

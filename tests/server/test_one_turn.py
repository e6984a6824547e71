"""What runs where in a call, seen from inside a real server."""

import re
import threading
from pathlib import Path

import numpy as np
import pytest
from realtime_line import PRICE, PRICE_REPLY, audio_of, dial, message, words_of

import halfbeat
from halfbeat.lab.prosody import Prosody
from halfbeat.runtime.network import Network
from halfbeat.speech.audio import Audio, from_pcm
from halfbeat.transports.realtime.connection import Connection

PACKAGE = Path(halfbeat.__file__).parent
# The worker, the planner, recognition, the voice, and search's three models.
MODELS = ("models/", "speech/", "documents/embedder.py", "documents/bm25.py", "documents/ranker.py")


def name_of(frame):
    file = Path(frame.f_code.co_filename)
    return file.relative_to(PACKAGE).as_posix() if file.is_relative_to(PACKAGE) else None


@pytest.fixture
def crossed():
    """Our files that new threads enter, but for those that a model enters for its own work."""
    files, outside = set(), set()

    def note(frame, event, _):
        code = frame.f_code
        if event != "call" or code in outside:
            return
        if not (name := name_of(frame)) or name.startswith(("runtime/", *MODELS)):
            outside.add(code)
        elif name not in files:
            while (frame := frame.f_back) and name_of(frame) in (None, name):
                pass
            if not (frame and name_of(frame).startswith(("models/", "skeleton/", "speech/reading/"))):
                files.add(name)

    threading.setprofile(note)
    yield files
    threading.setprofile(None)


def test_a_spoken_turn_crosses_only_the_files_that_the_manual_lists(crossed, server_here, caller):
    with dial(server_here) as line:
        line.write("Where are the showers?")  # Setting the call up is no part of the turn.
        speech = caller(PRICE)
        crossed.clear()
        line.say(speech, then_quiet_seconds=0.1)
        while line.next("halfbeat.transcript")["text"] != PRICE:
            pass
        line.append(bytes(48_000))
        line.next("halfbeat.timeline")  # It follows the first audio.
        files = crossed.copy()
        assert words_of(line.next("response.done")["response"]) == PRICE_REPLY
    page = (Path(__file__).parents[2] / "docs/internals/architecture.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| \d+ \| `(.*?)`", page, re.MULTILINE)
    assert files == set(listed) and len(listed) <= 20


def test_a_call_loads_no_model_even_for_another_voice(server_here, monkeypatch):
    loaded, load = [], Network.__init__
    monkeypatch.setattr(Network, "__init__", lambda *given: loaded.append(given) or load(*given))
    sounds = {}
    with dial(server_here) as line:
        for voice in ("john", "ljspeech"):
            line.update(audio={"output": {"voice": voice}}, generation_params={"seed": 1})
            line.events.clear()
            line.create(message(PRICE))
            assert words_of(line.respond()) == PRICE_REPLY
            sounds[voice] = Audio(from_pcm(b"".join(audio_of(line.events))), 24_000)
    assert not loaded
    low, high = (Prosody.of(sound, 256) for sound in sounds.values())
    assert np.median(low.values[low.voiced, 0]) < np.median(high.values[high.voiced, 0]) - 5  # Semitones.


def test_a_voice_that_could_not_be_had_at_the_start_is_refused_and_not_tried_in_a_call(
    agent_with, agent, monkeypatch
):
    tried = []

    def offline(name, compute):
        tried.append(name)
        if name == "john":
            raise halfbeat.ModelError("Could not download it.")
        return agent.voice

    monkeypatch.setattr("halfbeat.agent.agent.Voice", offline)
    (partly := agent_with(docs=None)).warm()
    sent = []
    connection = Connection(partly, sent.append)
    connection.receive('{"type": "session.update", "session": {"audio": {"output": {"voice": "john"}}}}')
    connection.close()
    assert "john could not be loaded when halfbeat started" in sent[-1]["error"]["message"]
    assert (connection.session.voice, sorted(tried)) == ("default", ["john", "ljspeech"])

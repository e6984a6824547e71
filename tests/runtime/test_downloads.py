"""Downloads from a small hub on loopback, whose main branch has moved on from our revisions."""

import hashlib
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from halfbeat import ModelError
from halfbeat.runtime import hub
from halfbeat.runtime.graphs import cached_network
from halfbeat.settings import MINILM, MODERNBERT, SMOLLM, WHISPER

MAIN, GONE = "f" * 40, "0" * 40
WEIGHTS = save({"w": np.zeros(100, np.float32)})
RECORDED = {"config.json": b'"recorded"', "model.safetensors": WEIGHTS}
NEWEST = RECORDED | {"config.json": b'"newest"', "added.json": b'"added"'}


class MockHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.command)
        model, revision, name = re.fullmatch(r"/(.+)/resolve/(\w+)/(.+)", self.path).groups()
        is_recorded = revision == hub.REVISIONS.get(model)
        content = (RECORDED if is_recorded else NEWEST).get(name, b"")
        if revision == GONE:
            content = b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", revision if is_recorded else MAIN)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        if not content:
            self.send_header("X-Error-Code", "RevisionNotFound" if revision == GONE else "EntryNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    """The client reads HF_ENDPOINT and HF_HOME into these when it is imported."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HALFBEAT_CACHE", str(tmp_path / "cache"))
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.removeprefix(constants.ENDPOINT)

    def point(port):
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", constants.ENDPOINT + template)

    return point


@pytest.fixture
def requests(point_at):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        point_at(server.server_port)
        yield server.requests
        server.shutdown()


@pytest.fixture
def go_offline(point_at, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: pytest.fail("It waited."))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield lambda: point_at(closed.getsockname()[1])


@pytest.mark.parametrize("model", [WHISPER, MODERNBERT, SMOLLM, MINILM, hub.PIPER_VOICES])
def test_a_default_model_comes_at_its_revision_and_only_once(requests, model):
    huggingface_hub.hf_hub_download(model, "config.json")  # Another program has the newest.
    assert hub.model_file(model, "config.json").read_text() == '"recorded"'
    requests.clear()
    assert (hub.model_file(model, "config.json").read_text(), requests) == ('"recorded"', [])


@pytest.mark.parametrize("model", [hub.PIPER_VOICES, "someone/else"])
def test_a_later_voice_and_a_named_model_come_from_main_and_only_once(requests, model):
    assert hub.model_file(model, "added.json").read_text() == '"added"'
    requests.clear()
    assert (hub.model_file(model, "added.json").read_text(), requests) == ('"added"', [])


def test_a_file_added_to_a_default_model_is_not_taken(requests):
    huggingface_hub.hf_hub_download(SMOLLM, "added.json")
    with pytest.raises(ModelError, match=r"added\.json"):
        hub.model_file(SMOLLM, "added.json")


def test_a_revision_that_the_hub_has_dropped_gives_way_to_main(requests, monkeypatch):
    monkeypatch.setitem(hub.REVISIONS, WHISPER, GONE)
    monkeypatch.setattr(hub.log, "warning", lambda *_: requests.append("a warning"))
    assert hub.model_file(WHISPER, "config.json").read_text() == '"newest"'
    assert "a warning" in requests


def test_a_file_cached_at_another_revision_is_not_downloaded_again(requests):
    huggingface_hub.hf_hub_download(WHISPER, "model.safetensors")
    assert hub.model_file(WHISPER, "model.safetensors").parent.name == hub.REVISIONS[WHISPER]
    assert requests.count("GET") == 1


def test_offline_a_file_cached_at_another_revision_is_used(requests, go_offline):
    huggingface_hub.hf_hub_download(WHISPER, "model.safetensors")
    go_offline()
    assert hub.model_file(WHISPER, "model.safetensors").read_bytes() == WEIGHTS


def test_offline_a_first_run_fails_without_waiting(go_offline):
    go_offline()
    with pytest.raises(ModelError, match="The first run needs the network"):
        hub.model_file(WHISPER, "config.json")


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("size", [0, 9])
def test_a_truncated_download_is_named_and_the_remedy_works(requests, name, size):
    (stored := hub.model_file(WHISPER, name).resolve()).write_bytes(RECORDED[name][:size])
    with pytest.raises(ModelError, match=re.escape(f"Delete {stored} and run again")):
        hub.model_file(WHISPER, name)
    stored.unlink()
    assert hub.model_file(WHISPER, name).read_bytes() == RECORDED[name]


def test_nothing_is_built_from_garbled_weights(requests):
    hub.model_file(WHISPER, "model.safetensors").write_bytes(WEIGHTS[:-1] + b"!")
    with pytest.raises(ModelError, match=r"model\.safetensors is damaged \(its checksum"):
        cached_network(lambda _: pytest.fail("It was built."), hub.model_file(WHISPER, "model.safetensors"))


def test_a_download_that_cannot_be_stored_does_not_blame_the_network(requests, tmp_path):
    (tmp_path / "hub").write_text("a file")
    with pytest.raises(ModelError, match=r"Cannot store config\.json.*HF_HOME"):
        hub.model_file(WHISPER, "config.json")

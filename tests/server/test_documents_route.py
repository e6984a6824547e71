"""A real server whose documents are still being indexed, and then change."""

import threading
from typing import get_args

import httpx2
import pytest
from loopback_site import page, serving_site
from realtime_line import dial, words_of
from waiting import eventually

from halfbeat.documents.corpus import Corpus
from halfbeat.server import app as app_module
from halfbeat.server.admission import Kind


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving_site() as site:
        site.pages["/"] = 503
        yield site


@pytest.fixture
def embedding_may_go_on(monkeypatch):
    def held_back(*given, embedding=Corpus.embedding):
        for step in embedding(*given):
            yield step
            event.wait()

    event = threading.Event()
    monkeypatch.setattr(Corpus, "embedding", held_back)
    yield event
    event.set()


@pytest.fixture
def app(tmp_path, site, embedding_may_go_on, agent_with, monkeypatch):
    for module in ("store", "site_copy"):
        monkeypatch.setattr(f"halfbeat.documents.{module}.cache_folder", lambda name: tmp_path / name)
    monkeypatch.setattr(app_module, "INDEXING_WAIT_SECONDS", 0)
    # The shared models are warm, and other tests cover the measuring.
    monkeypatch.setattr(app_module, "capacity_of", lambda _: dict.fromkeys(get_args(Kind), 2))
    (docs := tmp_path / "docs").mkdir()
    (docs / "ferry.md").write_text("# Ferry\n\nA ferry ticket costs $12.")
    (docs / "broken.pdf").write_bytes(b"%PDF-1.7 and then nothing")
    (docs / "logo.png").touch()
    agent = agent_with(docs, {"websites": [{"url": site.url, "refresh_minutes": 0.005}]}, wait_for_docs=False)
    monkeypatch.setattr(agent, "warm", lambda: None)
    yield app_module.create_app(agent)
    embedding_may_go_on.set()
    agent.live_index.close()


def test_a_call_is_answered_during_indexing_and_hears_a_change(
    server_here, site, embedding_may_go_on, tmp_path
):
    web = httpx2.Client(base_url=f"http://{server_here.address}", trust_env=False)

    def shown(**query):
        return web.get("/v1/documents", params=query).json()

    with web, dial(server_here) as line:
        assert eventually(lambda: shown()["indexing"] == {"stage": "embedding", "done": 0, "total": 1})
        assert "$12" in words_of(line.write("How much is a ferry ticket?"))
        embedding_may_go_on.set()
        assert eventually(lambda: not shown()["indexing"])
        listed = shown()
        assert (listed["name"], listed["documents"], listed["passages"]) == ("docs", 1, 1)
        assert listed["files"] == [{"name": "ferry.md", "piece_count": 1}]
        assert [each["name"] for each in listed["skipped"]] == [site.url, "broken.pdf", "logo.png"]
        assert web.get("/v1/documents", params={"file": "../docs/ferry.md"}).status_code == 404

        (tmp_path / "docs/ferry.md").write_text("# Ferry\n\nA ferry ticket costs $15.")
        site.pages["/"] = page("Dogs travel on the upper deck.")
        assert eventually(lambda: "$15" in shown(file="ferry.md")["files"][0]["pieces"][0]["text"])
        assert "$15" in words_of(line.write("How much is a ferry ticket?"))
        assert eventually(lambda: shown()["documents"] == 2) and shown()["websites"][0]["fetched_at"]

        line.send("session.update", session={"websites": [{"url": f"{site.url}/other/"}]})
        assert "websites" in line.next("error")["error"]["message"]

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from halfbeat import SettingError
from halfbeat.settings import Settings
from halfbeat.tools import wording
from halfbeat.tools.configured import agent_tools
from halfbeat.tools.tool import UNKNOWN

NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.path, self.headers, body and json.loads(body)))
        if self.server.reply == "hang":
            self.server.over.wait()
        elif self.server.reply != "drop":
            status, kind, content = self.server.reply
            self.send_response(status)
            for header in {"content-type": kind, "location": "/elsewhere", "set-cookie": "a=b"}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply, server.over = [], (200, "text/plain", b"Noted."), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.over.set()
        server.shutdown()


def settings_for(site, **table):
    url = f"http://127.0.0.1:{site.server_port}/hook?shop=1"
    hook = {"name": "join_waitlist", "description": "Join the waiting list.", "url": url, "parameters": NAME}
    return Settings().updated({"webhooks": [hook | table]})


def told(settings, **arguments):
    [tool] = agent_tools((), settings)
    return " ".join(wording.told(tool.run(arguments)))


def test_a_webhook_is_posted_once_after_a_yes(site, agent_with, call, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", "k3y")
    line = call(agent_with(None, settings_for(site, api_key_env="HOOK_KEY")))
    assert "Dana" in line.write("Please put me on the waiting list. My name is Dana.")
    assert not site.requests
    assert line.write("Yes.") == "Noted."
    [(path, headers, body)] = site.requests
    assert (path, headers["authorization"], body) == ("/hook?shop=1", "Bearer k3y", {"name": "Dana"})


def test_a_callers_words_stay_text_in_a_query_and_no_cookie_is_kept(site):
    [tool] = agent_tools((), settings_for(site, method="get", read_only=True))
    for _ in range(2):
        tool.run({"name": "a&shop=2#/..", "shop": 3})
    assert not tool.confirm
    assert site.requests[1][0] == "/hook?name=a%26shop%3D2%23%2F..&shop=1"
    assert "cookie" not in site.requests[1][1]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((201, "application/json", b'{"place": 4}'), "The place is 4."),
        ((204, "text/plain", b""), wording.DONE),
        ((200, "text/html", b"<html>Thanks</html>"), wording.DONE),
        ((200, "text/plain; charset=latin-1", b"Caf\xe9 noted."), "Café noted."),
        ((409, "application/json", b'{"error": "row 4471 is locked"}'), wording.FAILED),
        ((500, "text/plain", b"Traceback"), UNKNOWN),
        ((302, "text/plain", b""), UNKNOWN),
        ((200, "application/json", json.dumps(["long"] * 20_000).encode()), UNKNOWN),
        ("drop", UNKNOWN),
    ],
    ids=lambda each: str(each)[:30],
)
def test_what_the_caller_hears_of_each_response(site, reply, words, caplog):
    site.reply = reply
    assert told(settings_for(site), name="Dana") == words
    assert len(site.requests) == 1
    assert ("The tool join_waitlist failed" in caplog.text) == words.startswith("Sorry")


@pytest.mark.parametrize(("read_only", "words"), [(False, UNKNOWN), (True, wording.FAILED)])
def test_a_server_that_hangs_is_given_up_on(site, read_only, words):
    site.reply = "hang"
    assert told(settings_for(site, timeout_s=0.5, read_only=read_only), name="Dana") == words


def test_a_refusal_is_spoken_if_the_operator_wants_that(site):
    site.reply = 409, "application/json", b'{"error": {"message": "The list is full."}}'
    assert told(settings_for(site, speak_errors=True), name="Dana") == f"{wording.FAILED} The list is full."


def test_nothing_is_sent_that_does_not_fit_the_schema(site):
    assert told(settings_for(site), name=7) == wording.FAILED
    assert not site.requests
    with pytest.raises(SettingError, match="not a JSON Schema"):
        told(settings_for(site, parameters={"type": "text"}))

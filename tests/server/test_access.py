"""A server with a key and little room: who gets in, what is recorded, and how it stops."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
from pathlib import Path
from urllib.parse import quote

import httpx2
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from realtime_line import PRICE, Line, dial, words_of
from waiting import eventually
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from halfbeat.errors import SettingError
from halfbeat.lab.bench.server_process import running_server
from halfbeat.server.run import serve

KEY = "a/long(secret)="
BEARER = {"Authorization": f"Bearer {KEY}"}
SETTINGS = {
    "max_calls": 2,
    "max_speech_streams": 2,
    "hosts": ["voice.example"],
    "origins": ["https://app.example"],
}
KEYLESS = {"/healthz": 200, "/v1/report/style.css": 200, "/widget.js": 200, "/v1/widget/secret": 403}
FERRY = (
    "The ferry leaves at nine. It sails to Zanzibar, and takes cars.\n\nQuestion: Where does the ferry sail?"
)
CHAT = {
    "model": "auto",
    "messages": [{"role": "user", "content": FERRY}],
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    (config := tmp_path_factory.mktemp("guarded") / "halfbeat.json").write_text(
        json.dumps({"server": SETTINGS})
    )
    with running_server(["--config", str(config)], {"HALFBEAT_API_KEY": KEY}) as server:
        yield server


@pytest.fixture
def web(guarded):
    with httpx2.Client(base_url=f"http://{guarded.address}", timeout=120, trust_env=False) as client:
        assert eventually(lambda: sample(client, "halfbeat_admitted") == 0)
        yield client


def sample(web, name, **labels):
    families = text_string_to_metric_families(web.get("/metrics", headers=BEARER).text)
    samples = (each for family in families for each in family.samples if each.name == name)
    return sum(each.value for each in samples if labels.items() <= each.labels.items())


def test_every_route_needs_the_key_but_health_and_the_static_files(web, guarded):
    paths = web.get("/openapi.json", headers=BEARER).json()["paths"]
    assert len(paths) > 12
    for path, methods in (paths | {"/openapi.json": ["get"], "/console": ["get"]}).items():
        for method in methods:
            for headers in ({}, {"Authorization": f"Bearer {KEY}x"}, {b"Authorization": b"Bearer \xe9"}):
                status = web.request(method, path, headers=headers).status_code
                assert status == KEYLESS.get(path, 401), path
    assert web.get("/").status_code == web.get("/console/key.js").status_code == 200
    assert web.get("/v1/models").json()["error"]["code"] == "invalid_api_key"
    with pytest.raises(InvalidStatus, match="401"), dial(guarded):
        pass


def test_a_client_secret_opens_calls_and_nothing_else(web, guarded):
    secret = {
        "Authorization": f"Bearer {web.post('/v1/realtime/client_secrets', headers=BEARER).json()['value']}"
    }
    with dial(guarded, additional_headers=secret) as line:
        assert line.session["type"] == "realtime"
    for path in ("/v1/chat/completions", "/v1/realtime/client_secrets"):
        assert web.post(path, json=CHAT, headers=secret).status_code == 401
    assert (
        web.post("/v1/realtime/calls/rtc_0/hangup", headers={"Authorization": "Bearer ek_0"}).status_code
        == 401
    )
    with dial(guarded, subprotocols=["realtime", f"openai-insecure-api-key.{quote(KEY, safe='')}"]):
        pass


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "other.example"}, "host_not_allowed"),
        ({"Host": "localhost.other.example:80"}, "host_not_allowed"),
        ({"Host": "Voice.Example.:8000"}, None),
        ({"Host": "[::1]:8000"}, None),
        ({"Origin": "https://other.example"}, "origin_not_allowed"),
        ({"Origin": "null"}, "origin_not_allowed"),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, "origin_not_allowed"),
        ({"Host": "voice.example", "Origin": "https://voice.example"}, None),
        ({"Origin": "https://app.example"}, None),
    ],
)
def test_hosts_and_origins(web, headers, code):
    reply = web.get("/v1/documents", headers=BEARER | headers)
    assert (reply.status_code, reply.json().get("error", {}).get("code")) == (403 if code else 200, code)


def test_another_page_cannot_call_a_server_that_has_no_key(server):
    with pytest.raises(InvalidStatus, match="403"), dial(server, origin="https://other.example"):
        pass
    for origin, status in (("https://other.example", 403), (own := f"http://{server.address}", 200)):
        asked = httpx2.post(f"{own}/v1/widget/secret", headers={"Origin": origin}, trust_env=False)
        assert asked.status_code == status


def test_listening_past_loopback_needs_a_key(monkeypatch):
    monkeypatch.delenv("HALFBEAT_API_KEY", raising=False)
    with pytest.raises(SettingError, match="Set HALFBEAT_API_KEY"):
        serve(None, "0.0.0.0", 0)


def test_past_capacity_new_work_is_refused_and_running_calls_go_on(web, guarded):
    before = sample(web, "halfbeat_refused_total")
    with dial(guarded, additional_headers=BEARER) as first, dial(guarded, additional_headers=BEARER):
        with pytest.raises(InvalidStatus, match="429") as refusal, dial(guarded, additional_headers=BEARER):
            pass
        assert refusal.value.response.headers["retry-after"] == "5"
        assert json.loads(refusal.value.response.body)["error"]["type"] == "rate_limit_error"
        assert words_of(first.write(PRICE)).startswith("A day pass costs $28")
    assert sample(web, "halfbeat_refused_total") == before + 1


def test_metrics_and_logs_tell_what_happened_and_not_what_was_said(web, guarded, caller):
    reply = web.post("/v1/chat/completions", json=CHAT, headers=BEARER | {"X-Request-Id": "mine-1"})
    assert reply.headers["x-request-id"] == "mine-1" and "Zanzibar" in reply.text
    model = reply.json()["model"]
    with dial(guarded, additional_headers=BEARER) as line:
        line.say(caller(PRICE))
        line.next("halfbeat.timeline")
    assert eventually(lambda: sample(web, "halfbeat_cost_dollars_total", model=model) > 0)
    assert sample(web, "halfbeat_answers_total", asked="auto", model=model) == 1
    assert all(
        sample(web, "halfbeat_stage_seconds_count", stage=stage) for stage in ("transcribe", "first audio")
    )
    [logged] = [line for line in guarded.logs if line["request_id"] == "mine-1"]
    assert (logged["route"], logged["status"]) == ("/v1/chat/completions", 200)
    recorded = json.dumps(guarded.logs) + web.get("/metrics", headers=BEARER).text
    assert "halfbeat_queue_depth" in recorded and "halfbeat_underruns_total" in recorded
    assert not any(secret in recorded for secret in ("Zanzibar", "day pass", KEY))


def test_a_librarys_warning_is_logged_as_json_too(web, guarded):
    form = {"content-type": "multipart/form-data; boundary=x", "x-request-id": "broken-form"}
    assert web.post("/v1/audio/transcriptions", content=b"--y\r\n", headers=BEARER | form).status_code == 400
    host, port = guarded.address.split(":")
    with socket.create_connection((host, port)) as raw:
        raw.sendall(b"not HTTP\r\n\r\n")
        assert raw.recv(12) == b"HTTP/1.1 400"
    assert eventually(lambda: any("Invalid HTTP" in line["message"] for line in guarded.logs))
    assert {line["level"] for line in guarded.logs if line["request_id"] == "broken-form"} == {
        "warning",
        "info",
    }


def test_the_console_asks_for_the_key(web, guarded, launch_browser):
    page = launch_browser().new_page()
    page.goto(f"http://{guarded.address}/")
    for words, key in (("Enter the server's key", "wrong"), ("That key was refused", KEY)):
        page.get_by_label(words).fill(key)
        page.keyboard.press("Enter")
    page.locator("#examples button").first.click()
    expect(page.locator("#library-name")).to_have_text("handbook")
    assert eventually(lambda: sample(web, "halfbeat_admitted", kind="calls") == 1)
    page.close()


def test_the_tls_recipe_carries_requests_and_calls(guarded, tmp_path):
    if not (caddy := shutil.which("caddy")):
        pytest.skip("needs caddy on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        site = f"localhost:{free.getsockname()[1]}"
    variables = {"HALFBEAT_SITE": site, "HALFBEAT_BIND": "127.0.0.1", "HALFBEAT_UPSTREAM": guarded.address}
    variables |= dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    command = [caddy, "run", "--config", Path(__file__).parents[2] / "examples" / "Caddyfile"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            assert any("certificate obtained" in line for line in proxy.stderr)
            trusting = ssl.create_default_context(cafile=next(tmp_path.rglob("root.crt")))

            def answers():
                try:
                    return (
                        httpx2.get(f"https://{site}/v1/models", verify=trusting, trust_env=False).status_code
                        == 401
                    )
                except (httpx2.ConnectError, httpx2.ReadTimeout):  # It is still starting.
                    return False

            assert eventually(answers)
            options = {
                "ssl": trusting,
                "origin": f"https://{site}",
                "additional_headers": BEARER,
                "proxy": None,
            }
            with connect(f"wss://{site}/v1/realtime", **options) as call:
                assert words_of(Line(call).write(PRICE)).startswith("A day pass costs $28")
        finally:
            proxy.kill()


def test_sigterm_lets_a_call_finish_and_takes_no_new_one(web, guarded):
    """It ends the module's server, and so comes last."""
    with dial(guarded, additional_headers=BEARER) as line:
        os.kill(guarded.pid, signal.SIGTERM)
        assert eventually(lambda: web.get("/healthz").status_code == 503)
        refusal = web.post("/v1/chat/completions", json=CHAT, headers=BEARER)
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
        assert words_of(line.write(PRICE)).startswith("A day pass costs $28")
    assert eventually(lambda: os.waitid(os.P_PID, guarded.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

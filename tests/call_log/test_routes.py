import csv
import io
import json
from datetime import date
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from logged_calls import add_call
from typer.testing import CliRunner

from halfbeat.cli.main import app as command
from halfbeat.server.app import guarded_app
from halfbeat.server.call_log_routes import call_log_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Server, Settings

FORMULA = '=HYPERLINK("x")\x1b[2J'
ROUTES = "calls", "calls/call_1", "calls/export", "unanswered", "messages", "overview"


def client_of(log):
    app = guarded_app(Server(), SharedState())
    app.include_router(call_log_routes(SimpleNamespace(call_log=log, settings=Settings())))
    return TestClient(app, "http://127.0.0.1/v1")


@pytest.fixture
def filled(open_log):
    log = open_log()
    first = add_call(
        log, [(FORMULA,), ("Is there a sauna?",)], "+15550100123", message=("Dana", "555", "Hi.")
    )
    return log, first, add_call(log, [("Do you have a sauna?",)])


def test_the_routes(filled):
    log, first, second = filled
    client, today = client_of(log), str(date.today())
    found = client.get("calls", params={"q": "sauna", "since": today, "until": today, "has": "", "limit": 1})
    assert ([each["id"] for each in found.json()["data"]], found.json()["total"]) == ([second], 2)
    assert client.get(f"calls/{first}").json()["data"][0]["heard"] == FORMULA
    rows = [*csv.DictReader(io.StringIO(client.get("calls/export?has=message").content.decode("utf-8-sig")))]
    assert [row["heard"] for row in rows] == [f"'{FORMULA}", "Is there a sauna?"]
    lines = client.get("calls/export?format=jsonl").text.splitlines()
    assert [json.loads(line)["id"] for line in lines] == [second, first]
    [message] = client.get("messages?done=false").json()["data"]
    assert client.post(f"messages/{message['id']}", json={"done": True}).json()["done"]
    assert client.get("messages?done=false").json()["data"] == []
    group = client.get("unanswered").json()["data"][0]
    assert client.delete(f"unanswered/{group['id']}").json() == {"dismissed": 2}
    assert client.get("overview?days=2").json()["data"][1]["calls"] == 2
    assert client.delete("calls", params={"caller": "+15550100123"}).json() == {"deleted": 1}
    assert [client.delete(f"calls/{second}").status_code for _ in range(2)] == [200, 404]


def test_bad_requests_change_nothing(filled):
    client = client_of(filled[0])
    for route in ("calls?since=yesterday", "calls?until=9999-12-31", "calls?limit=0", "calls?after=x"):
        assert client.get(route).status_code == 400, route
    assert [client.delete(route).status_code for route in ("calls", "calls?caller=%20")] == [400, 400]
    assert client.delete("calls?caller=%25").json() == {"deleted": 0}
    assert client.get("calls").json()["total"] == 2


def test_each_route_says_why_it_has_nothing(open_log, tmp_path, monkeypatch):
    (tmp_path / "calls.db").write_text("This is no database, and is left as it is.")
    clients = {"call_log_off": client_of(None), "call_log_unavailable": client_of(open_log())}
    monkeypatch.setenv("HALFBEAT_API_KEY", "secret")
    for code, client in (clients | {"invalid_api_key": client_of(None)}).items():
        assert {client.get(route).json()["error"]["code"] for route in ROUTES} == {code}


def test_the_command(filled, tmp_path):
    log, first, second = filled
    log.unanswered()  # Grouped here, so that the command has no model to load.
    (config := tmp_path / "halfbeat.toml").write_text(
        'call_log = {url = "sqlite:///calls.db", spool = "spool"}'
    )

    def calls(*arguments):
        return (
            CliRunner()
            .invoke(command, ["calls", "--config", str(config), *arguments], catch_exceptions=False)
            .output
        )

    assert [len(call["data"]) for call in json.loads(calls("--json"))["data"]] == [1, 2]
    assert first in calls("--search", "hyperlink") and "\x1b" not in calls() + calls(first)
    assert "Caller: Is there a sauna?" in calls(first) and "Message from Dana" in calls("--messages")
    assert calls("--unanswered").startswith("    2  Is there a sauna?")
    assert calls("--delete", "--caller", "555-010-0123") == calls("--delete", second) == "Calls deleted: 1\n"
    assert calls() == "No calls were found.\n"

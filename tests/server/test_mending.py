"""From `halfbeat init` to a mended, tested answer, as an operator goes about it."""

import json
import subprocess
import sys
import time

import httpx2
import pytest
from fastapi.testclient import TestClient

from halfbeat import Agent
from halfbeat.lab.bench.answers.run import typed
from halfbeat.lab.bench.phone import dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.server.app import guarded_app
from halfbeat.server.mending_routes import mending_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import load_settings

CAKES = {"question": "Do you make birthday cakes?", "answer": "We make birthday cakes with two days' notice."}
OTHER_SITE = "https://shop.example"


def halfbeat(folder, *arguments):
    command = [sys.executable, "-m", "halfbeat", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


def asked(server, *questions):
    with dial(server.address) as phone:
        return [typed(phone, question).reply for question in questions]


def listed(client, route, count):
    for _ in range(600):  # The log is written behind the calls.
        if len(data := client.get(route).json()["data"]) == count:
            return data
        time.sleep(0.1)
    raise AssertionError(data)


def test_from_a_new_project_to_a_mended_and_tested_answer(tmp_path):
    assert halfbeat(tmp_path, "init", "my bakery").returncode == 0
    project = tmp_path / "my bakery"
    with (
        running_server(["--config", str(project / "halfbeat.toml")]) as server,
        httpx2.Client(base_url=f"http://{server.address}", trust_env=False, timeout=120) as client,
    ):
        assert "$7" in asked(server, "How much is a sourdough loaf?", "And a croissant?")[0]
        assert asked(server, CAKES["question"])[0].startswith("I don't know.")
        assert listed(client, "/v1/unanswered", 1)[0]["question"] == CAKES["question"]
        saved = client.post("/v1/answers", json=CAKES).json()
        assert (saved["conflicts"], saved["problem"]) == ([], None)
        listed(client, "/v1/unanswered", 0)
        assert asked(server, "Can I order a cake for my son's birthday?") == [CAKES["answer"]]
        first_call = listed(client, "/v1/calls", 3)[-1]["id"]
        assert client.post(f"/v1/calls/{first_call}/test", json={"name": "Prices"}).json()["turns"] == 2
        assert client.post("/v1/calls/call_none/test", json={}).status_code == 404
        dearer = {"question": "What does a loaf of sourdough cost?", "answer": "A sourdough loaf costs $8."}
        conflicts = client.post("/v1/answers", json=dearer).json()["conflicts"]
        assert conflicts == [{"question": "How much is a sourdough loaf?", "answer": "$7"}]
        result = halfbeat(project, "test", "--json")
        tests = {each["name"]: each for each in json.loads(result.stdout)["tests"]}
        failed = [name for name in tests if not tests[name]["passed"]]
        assert (result.returncode, failed) == (1, ["How much is a sourdough loaf?", "Prices"])
        assert tests[CAKES["question"]]["reply"] == CAKES["answer"]
        listed(client, "/v1/calls", 3)
        assert asked(server, "Do you sell bicycles?") == [tests["Do you sell bicycles?"]["reply"]]


def test_init_replaces_nothing(tmp_path):
    (tmp_path / "documents").mkdir()
    (tmp_path / "documents/prices.md").write_text("Tea is $2.")
    (tmp_path / "tests.csv").write_text("mine")
    assert "Kept your tests.csv" in halfbeat(tmp_path, "init", ".").stdout
    assert [each.name for each in (tmp_path / "documents").iterdir()] == ["prices.md"]
    assert "has a halfbeat.toml already" in halfbeat(tmp_path, "init", ".").stderr
    assert (tmp_path / "tests.csv").read_text() == "mine"
    assert load_settings(tmp_path / "halfbeat.toml").docs == tmp_path / "documents"


@pytest.fixture
def client_for(tmp_path):
    def client(config=""):
        (file := tmp_path / "halfbeat.toml").write_text(f'server.origins = ["{OTHER_SITE}"]\n{config}')
        agent = Agent(None, settings := load_settings(file))
        app = guarded_app(settings.server, SharedState())
        app.include_router(mending_routes(agent))
        return TestClient(app, base_url="http://127.0.0.1")

    return client


@pytest.mark.parametrize(
    ("config", "headers", "code"),
    [
        ("mending.editable = false", {}, "editing_off"),
        ("", {"origin": OTHER_SITE}, "editing_not_allowed"),
        ("", {"origin": "null"}, "origin_not_allowed"),
        ("", {"authorization": "Bearer ek_123"}, "editing_not_allowed"),
    ],
)
def test_only_the_operator_may_edit(client_for, config, headers, code, tmp_path):
    client = client_for(config)
    for method, route in [
        ("POST", "/v1/answers"),
        ("POST", "/v1/answers/ans_1"),
        ("DELETE", "/v1/answers/ans_1"),
        ("POST", "/v1/calls/call_1/test"),
    ]:
        response = client.request(method, route, json=CAKES, headers=headers)
        assert (response.status_code, response.json()["error"]["code"]) == (403, code)
    assert client.get("/v1/answers").json()["editable"] == (not config)
    assert [each.name for each in tmp_path.iterdir()] == ["halfbeat.toml"]


def test_an_answer_can_be_replaced_and_deleted_and_outlasts_faulty_tests(client_for, tmp_path):
    client = client_for()
    for faulty in (
        {"question": "?", "answer": "Yes."},
        {"question": "Why?", "answer": " "},
        {"question": "Why?"},
    ):
        assert client.post("/v1/answers", json=faulty).status_code == 400
    (tmp_path / "tests.csv").write_text("name,price\nTea,2\n")
    saved = client.post("/v1/answers", json=CAKES, headers={"origin": "http://127.0.0.1"}).json()
    assert "no column named question" in saved["problem"]
    new = client.post(f"/v1/answers/{saved['id']}", json={"questions": ["Any pies?"], "answer": "No."}).json()
    assert client.get("/v1/answers").json()["data"] == [
        {"id": new["id"], "questions": ["Any pies?"], "answer": "No."}
    ]
    assert [client.delete(f"/v1/answers/{new['id']}").status_code for _ in range(2)] == [200, 404]

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from quirks import call, delta
from server.chat.asking import CLOCK, HELLO, ROOMY, TREE, TREE_FORMAT, WEATHER, chat

from halfbeat.lab.bench.stand_in import Failure, Raw, Stall
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Text
from halfbeat.server.chat_routes import chat_routes
from halfbeat.server.limits import BODY_BYTES
from halfbeat.settings import Settings


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"model": "gpt"}, 404, "no model 'gpt'. Use one of: auto, worker, planner, far"),
        ({"messages": []}, 400, "messages"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, 400, "only text"),
        ({"messages": [{"role": "tool", "content": "x"}]}, 400, "tool_call_id"),
        (
            {"messages": [{"role": "assistant", "tool_calls": [call("f", "[1]", "a")]}]},
            400,
            "not a JSON object",
        ),
        (
            {"model": "org/mercury", "messages": [{"role": "user", "content": "a " * 51}]},
            400,
            "too long for org/mercury",
        ),
        ({"n": 2}, 400, "n is not supported"),
        ({"dead_line": 2}, 400, "Unknown field dead_line"),
        ({"deadline_ms": 0}, 400, "deadline_ms"),
        ({"temperature": 3}, 400, "temperature"),
        ({"reasoning_effort": "some"}, 400, "instant"),
        ({"diffusing": True}, 400, "Set stream to true"),
        ({"tool_choice": "required"}, 400, "not in tools"),
        ({"tools": [CLOCK], "tool_choice": WEATHER}, 400, "not in tools"),
        ({"tools": [CLOCK, CLOCK]}, 400, "same name"),
        ({"response_format": {"type": "json_schema"}}, 400, "no json_schema.schema"),
        ({"skeleton": "A: [b]", "response_format": TREE_FORMAT}, 400, "not both"),
        ({"skeleton": "A: [b]\nB: [c"}, 400, "(?i)line 2"),
    ],
)
def test_a_bad_request_is_explained(upstream, client, fields, status, message):
    with pytest.raises(openai.APIStatusError, match=message) as caught:
        chat(client, **fields)
    assert (caught.value.status_code, caught.value.type, upstream.requests) == (
        status,
        "invalid_request_error",
        [],
    )


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("outcome", "status", "code", "wait"),
    [
        (Failure(429, headers={"retry-after": "7"}), 429, "rate_limit_reached", "7"),
        (Failure(401), 502, "upstream_error", None),
        (Failure(400, code="context_length_exceeded"), 400, "context_length_exceeded", None),
    ],
)
def test_an_early_failure_is_a_status(upstream, client, stream, outcome, status, code, wait):
    upstream.reply = outcome
    with pytest.raises(openai.APIStatusError) as caught:
        chat(client, stream=stream)
    error = caught.value
    assert (error.status_code, error.code, error.response.headers.get("retry-after")) == (status, code, wait)


def test_a_missed_deadline_is_a_504_that_the_sdk_does_not_retry(upstream, client):
    chat(client)
    upstream.reply = Stall()
    with pytest.raises(openai.APIStatusError) as caught:
        chat(client.with_options(max_retries=2), stream=True, deadline_ms=300)
    assert caught.value.status_code == 504 and len(upstream.requests) <= 2


def test_a_late_failure_is_an_event(upstream, client):
    upstream.reply = Raw([delta(content="a"), {"error": {"message": "overloaded"}}])
    chunks = chat(client, stream=True)
    assert next(chunks).choices[0].delta.content == "a"
    with pytest.raises(openai.APIError, match="overloaded"):
        next(chunks)


def test_a_fault_in_a_model_is_a_500_that_shows_nothing_of_it(client, worker):
    worker.events = (Text(str(1 / zero)) for zero in [0])
    with pytest.raises(openai.InternalServerError, match="Its log has the cause"):
        chat(client, "worker")


@pytest.mark.parametrize(
    ("stream", "outcome"), [(False, Stall(False)), (True, Raw([delta(content="a"), 60.0]))]
)
def test_a_client_that_hangs_up_ends_the_request_upstream(gateway, upstream, stream, outcome):
    arrived = threading.Event()
    upstream.reply = lambda received: arrived.set() or outcome
    connection = http.client.HTTPConnection(gateway[1])
    body = json.dumps({"model": "far", "messages": HELLO, "stream": stream})
    connection.request("POST", "/v1/chat/completions", body, {"content-type": "application/json"})
    assert arrived.wait(20)
    connection.close()
    assert upstream.requests[0].hung_up.wait(20)


def test_requests_do_not_wait_for_each_other(upstream, client):
    together = threading.Barrier(48, timeout=30)
    upstream.reply = lambda received: f"{received.prompt} {together.wait() >= 0}"
    with ThreadPoolExecutor(together.parties) as threads:
        replies = threads.map(
            lambda n: chat(client, messages=[{"role": "user", "content": str(n)}]), range(48)
        )
        assert [reply.choices[0].message.content for reply in replies] == [f"{n} True" for n in range(48)]


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b'{"model": ', {}, 400),
        (b"[" * 100_000, {}, 400),
        (b'{"model": "far", "messages": [{"role": "user", "content": "\\ud800"}]}', {}, 400),
        (b"{}", {"content-type": "text/plain"}, 415),
        (None, {"content-length": str(BODY_BYTES["/v1/chat/completions"] + 1)}, 413),
        ([b" " * 2**20] * 9, {}, 413),
    ],
    ids=["cut", "deep", "surrogate", "type", "declared", "chunked"],
)
def test_an_unusable_body_is_refused(gateway, body, headers, status):
    connection = http.client.HTTPConnection(gateway[1], timeout=20)
    connection.request("POST", "/v1/chat/completions", body, {"content-type": "application/json", **headers})
    response = connection.getresponse()
    assert (response.status, set(json.load(response)["error"])) == (
        status,
        {"message", "type", "param", "code"},
    )
    connection.close()


def test_a_required_tool_that_no_model_can_take_is_the_callers_error():
    endpoints = {"far": {"base_url": "http://127.0.0.1:1/v1", "tools": False}}
    (app := FastAPI()).include_router(
        chat_routes(Catalog(Settings().updated({"endpoints": endpoints})), ROOMY)
    )
    tool = {"type": "function", "function": {"name": "f", "parameters": TREE}}
    with TestClient(app) as web:
        body = {"model": "auto", "messages": HELLO, "tools": [tool], "tool_choice": "required"}
        reply = web.post("/v1/chat/completions", json=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid_skeleton")

import logging
import socket
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from quirks import DONE, call, delta, frame, in_turn, reasoning_model, streamed, unsupported, whole

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError, EndpointError, InputError, WindowError
from halfbeat.lab.bench.stand_in import Failure, Raw, Stall, stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Draft, Message, Request, Text, ToolCall, Usage, gather
from halfbeat.runtime.scheduler import Cancelled, Job
from halfbeat.settings import Settings
from halfbeat.skeleton.tools import Tool

HELLO = (Message("user", "Hello"),)
WEATHER = Tool("weather", "The forecast.", {"type": "object", "properties": {"city": {"type": "string"}}})
KEY = "sk-test/0123456789"


@pytest.fixture
def upstream():
    with stand_in("one two three") as server:
        yield server


@pytest.fixture
def remote(upstream):
    def make(**fields):
        endpoints = {"far": {"base_url": upstream.url, **fields}}
        return Catalog(Settings().updated({"endpoints": endpoints})).backend("far")

    return make


def ask(backend, messages=HELLO, **fields):
    return gather(backend.stream(Request(messages, **fields)))


@pytest.mark.parametrize("at_once", [False, True])
def test_a_reply_has_its_usage_and_the_connection_is_kept(upstream, remote, at_once):
    far = remote(model="their-name", extra_body={"top_k": 5, "temperature": 1})
    for _ in range(3):
        reply = ask(far, whole=at_once, temperature=0, max_tokens=9)
    assert (reply.text, reply.done.model, reply.done.usage) == ("one two three", "far", Usage(2, 4))
    sent = upstream.requests[0].body
    assert (sent["model"], sent["top_k"], sent["temperature"], sent["max_tokens"]) == ("their-name", 5, 0, 9)
    assert sent.get("stream", False) is not at_once
    assert len({request.port for request in upstream.requests}) < 3


def test_the_catalog_lists_what_an_endpoint_can_do():
    url = {"base_url": "http://127.0.0.1:1/v1"}
    endpoints = {"a": url | {"tools": False, "window": 99}, "b": url | {"dialect": "mercury"}}
    listings = Catalog(Settings().updated({"endpoints": endpoints})).listings
    assert (listings["a"].window, listings["a"].local) == (99, False)
    assert listings["b"].abilities - listings["a"].abilities == {"tools", "infill"}


@pytest.mark.parametrize(
    "details",
    [
        {"prompt_tokens_details": {"cached_tokens": 6}, "completion_tokens_details": {"reasoning_tokens": 5}},
        {"cached_input_tokens": 6, "reasoning_tokens": 5, "prompt_tokens_details": None},
    ],
)
def test_reasoning_is_counted_but_is_not_the_answer(upstream, remote, details):
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5, **details}}
    thoughts = delta(reasoning_details=[{"data": "x"}], reasoning_content="Hmm", content=None)
    upstream.reply = Raw([thoughts | {"warning": "temperature was reset"}, delta("length"), usage, DONE])
    reply = ask(remote())
    assert (reply.text, reply.done.reason) == ("", "length")
    assert reply.done.usage == Usage(9, 5, 6, reasoning_tokens=5)
    assert "temperature was reset" in reply.done.note and "Reasoning used every token" in reply.done.note


def test_events_survive_any_framing_and_repeated_text_is_kept(upstream, remote):
    event = 'data:{"choices": [{"delta": {"content": "ha\u2028é"}}]}\r\n\r\n'
    upstream.reply = Raw([": ping\n\n", event[:30], 0.01, event[30:] + event, delta("stop")])
    reply = ask(remote())
    assert (reply.text, reply.done.note) == ("ha\u2028éha\u2028é", "far reported no usage.")


def test_mercurys_drafts_replace_each_other_and_a_tool_frame_does_not_wipe_them(upstream, remote):
    upstream.reply = streamed(
        frame("L#t m% s"),
        frame("Let me see.", 1.0),
        frame("", tool_calls=[call("weather", '{"city"', "c1")]),
        frame("", tool_calls=[call(arguments=': "Oslo"}')]),
    )
    *events, done = remote(dialect="mercury").stream(Request(HELLO, tools=(WEATHER,), drafts=True))
    drafts = [Draft("L#t m% s"), Draft("Let me see.")]
    assert events == [*drafts, Text("Let me see."), ToolCall("weather", {"city": "Oslo"}, "c1")]
    assert (done.reason, upstream.requests[0].body["diffusing"]) == ("tool_calls", True)


def test_mercury_is_sent_only_what_it_takes(upstream, remote):
    reply = ask(
        remote(dialect="mercury"), temperature=0, top_p=0.5, seed=1, max_tokens=7, whole=True, drafts=True
    )
    sent = upstream.requests[0].body
    del sent["messages"], sent["model"]
    assert sent == {"temperature": 0.5, "max_completion_tokens": 7, "reasoning_effort": "medium"}
    assert reply.done.note == "far takes no top_p, seed."


def test_others_are_not_sent_mercurys_fields(upstream, remote):
    assert ask(remote(), drafts=True, passed_on={"realtime": True}).text == "one two three"
    assert not upstream.requests[0].body.keys() & {"diffusing", "realtime"}


@pytest.mark.parametrize(
    ("fields", "path"),
    [({"dialect": "mercury"}, "/v1/fim/completions"), ({"infill": True}, "/v1/completions")],
)
def test_a_gap_is_filled(upstream, remote, fields, path):
    assert ask(remote(**fields), suffix="world").text == "one two three"
    [sent] = upstream.requests
    assert (sent.path, sent.body["prompt"], sent.body["suffix"]) == (path, "Hello", "world")


@pytest.mark.parametrize("fields", [{"suffix": ""}, {"tools": (WEATHER,)}])
def test_what_an_endpoint_cannot_do_is_not_sent(upstream, remote, fields):
    with pytest.raises(InputError, match="Use another model"):
        ask(remote(tools=False), **fields)
    assert not upstream.requests


OSLO, ROME = call("weather", {"city": "Oslo"}, "a"), call("weather", {"city": "Rome"}, "b")


@pytest.mark.parametrize(
    "outcome",
    [
        whole(tool_calls=[OSLO, ROME]),
        streamed(delta(tool_calls=[OSLO]), delta(tool_calls=[ROME])),
        streamed(
            delta(tool_calls=[call("weather", "", "a"), call("weather", '{"city":', "b", 1)]),
            delta(tool_calls=[call(arguments={"city": "Oslo"}), call(arguments='"Rome"}', index=1)]),
        ),
    ],
)
def test_parallel_calls_stay_apart(upstream, remote, outcome):
    upstream.reply = outcome
    reply = ask(remote(), tools=(WEATHER,), tool_required=True)
    assert [(one.id, one.arguments["city"]) for one in reply.tool_calls] == [("a", "Oslo"), ("b", "Rome")]
    assert (reply.done.reason, upstream.requests[0].body["tool_choice"]) == ("tool_calls", "required")


def test_an_endpoint_that_ignores_a_required_call_is_named(remote):
    assert "far called no tool" in ask(remote(), tools=(WEATHER,), tool_required=True).done.note


def test_a_call_that_was_cut_off_is_not_made(upstream, remote):
    upstream.reply = streamed(delta(tool_calls=[call("weather", '{"ci', "a")]), reason="length")
    reply = ask(remote(), tools=(WEATHER,))
    assert (reply.tool_calls, reply.done.reason) == ((), "length")


def test_refused_fields_are_learnt_once_and_stop_is_then_applied_here(upstream, remote):
    upstream.reply, far = reasoning_model, remote()
    first, second = (ask(far, max_tokens=5, temperature=0, stop=("o th",)) for _ in range(2))
    assert first.text == second.text == "one tw"
    assert "Asked again" in first.done.note and second.done.note == "far takes no temperature."
    assert len(upstream.requests) == 5 and upstream.requests[-1].body["max_completion_tokens"] == 5
    ask(far, temperature=0, effort="instant")
    assert upstream.requests[-1].body["temperature"] == 0


@pytest.mark.parametrize(
    ("stop", "sent"),
    [
        (("two three", ""), ["one "]),
        (("two four",), ["one ", "two three ", "two"]),
        (("",), ["one two", " three two"]),
    ],
)
def test_only_what_may_start_a_refused_stop_is_held_back(upstream, remote, stop, sent):
    upstream.reply = in_turn(
        unsupported("stop"), streamed(delta(content="one two"), delta(content=" three two"))
    )
    events = remote().stream(Request(HELLO, stop=stop))
    assert [event.text for event in events if isinstance(event, Text)] == sent


def test_tools_turn_reasoning_off_only_where_they_must(upstream, remote):
    upstream.reply, far = reasoning_model, remote()
    ask(far, tools=(WEATHER,), effort="low")
    ask(far, effort="low")
    assert [one.body.get("reasoning_effort") for one in upstream.requests] == ["low", None, "none", "low"]


@pytest.mark.parametrize(
    ("dialect", "refused", "used"), [("openai", "none", "minimal"), ("mercury", "instant", "low")]
)
def test_the_least_effort_goes_by_the_endpoints_name_for_it(upstream, remote, dialect, refused, used):
    upstream.reply = in_turn(unsupported("reasoning_effort"), "ok")
    ask(remote(dialect=dialect), effort="instant")
    assert [one.body["reasoning_effort"] for one in upstream.requests] == [refused, used]


@pytest.mark.parametrize(
    ("outcome", "message", "status", "wait"),
    [
        (Failure(500, "boom"), "far answered 500: boom", 500, None),
        (Failure(429, headers={"retry-after": "7"}), "429", 429, 7),
        (Failure(429, headers={"retry-after": "7", "retry-after-ms": "250"}), "429", 429, 0.25),
        (Failure(503, headers={"retry-after": formatdate(0, usegmt=True)}), "503", 503, 0),
        (Failure(503, headers={"retry-after": "soon"}), "503", 503, None),
        (Failure(400, [{"loc": ["body", "n"], "msg": "too big"}]), "body.n: too big", 400, None),
        (Failure(400, "temperature must be at most 1", param="temperature"), "at most 1", 400, None),
        (Failure(307, headers={"location": "/v2/chat/completions"}), "307", 307, None),
        (Raw([delta(content="a"), {"error": {"message": "overloaded"}}]), "overloaded", None, None),
        (Raw([delta(content="a")]), "before it was complete", None, None),
        (Raw(["data: <html>\n\n"]), "OpenAI-compatible", None, None),
        (Raw({"choices": [3]}), "not in OpenAI's format", None, None),
        (whole(tool_calls=[call("weather", "{oops", "a")]), "not JSON", None, None),
    ],
)
def test_a_failure_is_explained_and_not_retried(upstream, remote, outcome, message, status, wait):
    upstream.reply = outcome
    with pytest.raises(EndpointError, match=message) as caught:
        ask(remote(), temperature=1.5)
    assert (caught.value.status, caught.value.retry_after_s, len(upstream.requests)) == (status, wait, 1)


def test_an_endpoint_that_is_down_is_named(remote):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(EndpointError, match="Check that it is running"):
            ask(remote(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1"))


@pytest.mark.parametrize(
    "failure",
    [
        Failure(400, "Too long.", "context_length_exceeded"),
        Failure(400, "request (9000 tokens) exceeds the available context size (512 tokens)"),
        Failure(400, "This model's maximum context length is 4096 tokens."),
        Failure(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    ],
)
def test_an_overflow_is_a_window_error(upstream, remote, failure):
    upstream.reply = failure
    with pytest.raises(WindowError):
        ask(remote())


def test_a_prompt_past_the_stated_window_is_sent_only_once_passages_are_selected(upstream, remote):
    filler = "The lift is serviced in spring. " * 100
    prompt = (
        Message("user", f"{filler}Parking costs nine pounds. {filler}\nQuestion: What does parking cost?"),
    )
    with pytest.raises(WindowError, match="300 tokens"):
        ask(remote(window=300), prompt)
    ask(remote(window=300), prompt, select_passages=True)
    [sent] = upstream.requests
    assert "nine pounds" in sent.prompt and len(sent.prompt.split()) < 300


@pytest.mark.parametrize(
    "outcome", [Stall(), Stall(keep_alive=False), Raw([delta(content="a"), 0.02] * 5000)]
)
def test_the_deadline_holds_whatever_is_sent_and_hangs_up(upstream, remote, outcome):
    upstream.reply, far = outcome, remote()
    with pytest.raises(DeadlineError, match="far"):
        ask(far, deadline=Deadline.after(500))
    assert upstream.requests[0].hung_up.wait(10)


def test_an_endpoints_own_timeout_bounds_a_request_with_no_deadline(upstream, remote):
    upstream.reply = Stall()
    with pytest.raises(EndpointError, match="timeout_s"):
        ask(remote(timeout_s=0.1))


def test_a_cancelled_job_hangs_up(upstream, remote):
    job = Job()
    upstream.reply = lambda received: threading.Timer(0.05, job.cancel).start() or Stall(keep_alive=False)
    with pytest.raises(Cancelled):
        ask(remote(), job=job)
    assert upstream.requests[0].hung_up.wait(10)


def test_a_closed_stream_hangs_up(upstream, remote):
    upstream.reply = Raw([delta(content="a"), 60.0])
    events = remote().stream(Request(HELLO))
    assert next(events) == Text("a")
    events.close()
    assert upstream.requests[0].hung_up.wait(10)


@pytest.mark.parametrize("header", ["authorization", "Authorization", "AUTHORIZATION"])
def test_nothing_meant_for_openai_is_sent_elsewhere(upstream, remote, monkeypatch, header):
    for variable in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, "SECRET")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"{header}: SECRET\nX-Team: SECRET")
    monkeypatch.setenv("FAR_KEY", f"{KEY}\n")
    ask(remote())
    ask(remote(api_key_env="FAR_KEY"))
    assert [one.headers.get("authorization") for one in upstream.requests] == [None, f"Bearer {KEY}"]
    assert "SECRET" not in str([one.headers for one in upstream.requests])


@pytest.mark.parametrize(("variable", "shown"), [("UNSET_KEY", True), ("gsk_pasted123", False)])
def test_a_missing_key_is_explained(upstream, remote, variable, shown):
    with pytest.raises(EndpointError, match="no usable key") as caught:
        ask(remote(api_key_env=variable))
    assert (variable in str(caught.value)) is shown and not upstream.requests


@pytest.mark.parametrize(
    "outcome",
    [
        Failure(401, f"Incorrect key: {KEY[:12]}***"),
        Failure(500, f"{'x' * 485} {KEY}"),
        Failure(400, f"maximum context length, for {KEY}"),
        Raw([{"error": KEY}]),
        Raw(['data: {"error": "sk-test\\/0123456789"}\n\n']),
        Raw([f"data: {KEY}\n\n"]),
        streamed(delta(content=KEY) | {"warning": KEY}),
    ],
)
def test_an_echoed_key_goes_no_further(upstream, remote, monkeypatch, caplog, outcome):
    monkeypatch.setenv("FAR_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    upstream.reply = outcome
    try:
        told = repr(ask(remote(api_key_env="FAR_KEY")))
    except (EndpointError, WindowError) as error:
        told = "".join(traceback.format_exception(error)) + repr(vars(error))
    assert "far" in told and KEY[:12] not in told + caplog.text


def test_the_stand_ins_delay_follows_the_prompt(upstream, remote):
    far, upstream.delay_ms = remote(), lambda tokens: 2 * tokens
    started = time.monotonic()
    assert ask(far, (Message("user", "x" * 400),)).done.usage.prompt_tokens == 100
    assert time.monotonic() - started >= 0.2

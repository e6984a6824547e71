"""Against real servers on loopback. The local models are scripted, so only the choice is under test."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError, EndpointError, UnknownModelError, WindowError
from halfbeat.lab.bench.stand_in import Failure, Raw, Stall, stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Done, Filled, Message, Request, Text, ToolCall, gather
from halfbeat.models.worker.backend import NO_ANSWER
from halfbeat.routing.live import Live
from halfbeat.routing.needs import Needs
from halfbeat.routing.router import Router
from halfbeat.settings import Settings
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.tools import Tool

MODELS = {"good": (lambda tokens: 100 + 0.5 * tokens, 0.7), "quick": (lambda tokens: 400, 0.4)}
PASSAGES = "Context: " + "The desk opens at nine. " * 40
WRITTEN = "REPLY: [write a short thank-you]"
TOOLS = (Tool("book"),)
WORD = {"choices": [{"delta": {"content": "Half"}}]}


class Scripted:
    def __init__(self, name):
        self.name = name

    def stream(self, request):
        if request.skeleton:
            yield Filled({slot.name: "x" for slot in request.skeleton.slots})
        elif request.tools and "Book" in request.messages[-1].text:
            yield ToolCall("book", {})
        elif self.name == "planner" or "desk" in request.messages[-1].text:
            yield Text(self.name)
        else:
            yield Text(NO_ANSWER)
        yield Done(self.name)


class ScriptedCatalog(Catalog):
    def backend(self, name):
        return Scripted(name) if name in ("worker", "planner") else super().backend(name)


def ask(router, text="Hello", ms=None, **fields):
    return gather(router.stream(Request((Message("user", text),), deadline=Deadline.after(ms), **fields)))


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield {name: stack.enter_context(stand_in(f"From {name}.")) for name in MODELS}


@pytest.fixture
def make(servers, profile_of):
    def make(routing=None, measured=True, **extras):
        endpoints = {name: {"base_url": one.url, **extras.get(name, {})} for name, one in servers.items()}
        settings = Settings().updated({"endpoints": endpoints, "routing": routing or {}})
        profile = profile_of(MODELS, count=3, jitter=0) if measured else None
        return Router(ScriptedCatalog(settings), profile).backend("auto")

    return make


@pytest.fixture
def local():
    return Router(ScriptedCatalog(Settings()))


def test_short_and_long_prompts_each_get_the_best_model_that_fits(make):
    router = make()
    short, long = ask(router, "word " * 200, 3_000), ask(router, "word " * 40_000, 3_000)
    assert (short.text, short.done.model, long.done.model) == ("From good.", "good", "quick")
    assert "P95" in short.done.note
    assert ask(router, "word " * 40_000).done.model == "good"


def test_preferences_windows_and_abilities(make):
    prices = {"good": {"price": {"input": 5, "output": 5}}, "quick": {"price": {"input": 1, "output": 1}}}
    assert ask(make({"prefer": "cost"}, **prices)).done.model == "quick"
    assert ask(make({"prefer": "speed"}), "word " * 2_000).done.model == "quick"
    assert ask(make(good={"window": 100}), "word " * 200).done.model == "quick"
    assert ask(make(good={"tools": False}), "Look, and then book.", tools=TOOLS).done.model == "quick"


@pytest.mark.parametrize(
    "failure", [Failure(500), Failure(429), Failure(401), Stall(), Stall(keep_alive=False)]
)
def test_a_failing_endpoint_is_replaced_within_the_deadline_and_left_alone(make, servers, failure):
    router, servers["good"].reply = make(), failure
    ask(router.backend("quick"))  # The client's first request is slow.
    first, second = ask(router, ms=1_200), ask(router, ms=1_200)
    assert first.text == second.text == "From quick."
    assert first.done.note.startswith("good ")
    assert "good is cooling down" in second.done.note
    assert len(servers["good"].requests) == 1


def test_one_requests_failure_leaves_an_endpoint_to_the_others_until_three_fail_in_a_row(make, servers):
    router = make()
    servers["good"].reply = lambda received: Failure(500) if "Odd" in received.prompt else "Fine."
    assert [ask(router, text).done.model for text in ("Odd", "Odd", "Odd", "Hello")] == [
        *["quick"] * 3,
        "good",
    ]
    assert [ask(router, text).done.model for text in ("Odd 1", "Odd 2", "Odd 3", "Hello")] == ["quick"] * 4


def test_an_endpoint_is_tried_again_after_its_cool_down(make, servers):
    router, now = make(), [0.0]
    router.live = Live(30, lambda: now[0])
    servers["good"].reply = Failure(429, headers={"retry-after": "90"})
    ask(router)
    servers["good"].reply = "Back."
    now[0] = 60
    assert ask(router).done.model == "quick"
    now[0] = 91
    assert ask(router).text == "Back."


def test_one_deadline_covers_every_attempt(make, servers):
    router = make()
    servers["good"].reply = servers["quick"].reply = Stall()
    with pytest.raises(DeadlineError):
        ask(router, ms=1_000)
    assert all(server.requests[0].hung_up.wait(5) for server in servers.values())


def test_a_reply_that_has_begun_keeps_the_time_held_back_for_a_fallback(make, servers):
    servers["good"].reply = Raw([WORD, 0.9, WORD, "data: [DONE]\n\n"])
    router = make()
    for _ in range(10):
        router.live.observe(
            router.choose(Needs("chat", 1), None, ["good"]).ranked[0], Needs("chat", 1), 1_000
        )
    assert ask(router, ms=1_800).text == "HalfHalf"


def test_no_fallback_once_the_caller_has_text(make, servers):
    servers["good"].reply = Raw([WORD, {"error": {"message": "Lost."}}])
    events = make().stream(Request((Message("user", "Hello"),)))
    assert next(events) == Text("Half")
    with pytest.raises(EndpointError, match="Lost"):
        next(events)
    assert not servers["quick"].requests
    assert ask(make(), ms=9_000, whole=True).text == "From quick."


def test_a_bad_request_is_the_callers_and_cools_nothing_down(make, servers):
    router, servers["good"].reply = make(), Failure(400, "The messages are malformed.")
    with pytest.raises(EndpointError, match="malformed"):
        ask(router)
    servers["good"].reply = Failure(400, code="context_length_exceeded")
    assert ask(router).done.model == "quick"
    servers["good"].reply = "Fine."
    assert ask(router).text == "Fine."


def test_when_nothing_fits_the_quickest_answers_late_but_cannot_hang(make, servers):
    router, servers["quick"].delay_ms = make(), lambda tokens: 100
    reply = ask(router, "word " * 2_000, 20)
    assert reply.text == "From quick."
    assert reply.done.note.startswith("Nothing fits")
    servers["quick"].reply = Stall()
    with pytest.raises(DeadlineError):
        ask(router, "word " * 2_000, 20)


def test_a_model_that_slows_down_is_avoided_and_later_tried_again(make, servers):
    router, now, needs = make(), [0.0], Needs("chat", 1)
    router.live = Live(30, lambda: now[0])
    servers["good"].delay_ms = lambda tokens: 800
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: ask(router), range(6)))
    assert router.choose(needs, 450).model == "quick"
    assert "from live latencies" in router.choose(needs, None).reason
    now[0] = 300
    assert router.choose(needs, 450).model == "good"


def test_live_replies_give_a_p95_where_there_was_none(make):
    router, needs = make(measured=False), Needs("chat", 1)
    guess = router.choose(needs, None).ranked[0]
    for ms in [100, 100, 100, 300] * 10:
        router.live.observe(guess, needs, ms)
    corrected = router.live.corrected(guess, needs)
    assert corrected.basis == "live P95"
    assert 250 < corrected.ms < 450


def test_a_long_answer_or_a_slow_caller_does_not_make_a_model_look_slow(make, servers):
    usage = {"choices": [], "usage": {"completion_tokens": 3_000}}
    servers["good"].reply = Raw([WORD, 0.6, WORD, usage, "data: [DONE]\n\n"])
    router = make()
    for _ in router.stream(Request((Message("user", "word " * 800),))):
        time.sleep(0.2)
    assert router.choose(Needs("chat", 1_000), None).ranked[0].correction < 1


def test_concurrent_requests_all_get_an_answer(make, servers):
    router, servers["good"].reply = make(), Failure()
    with ThreadPoolExecutor(8) as pool:
        assert {reply.text for reply in pool.map(lambda _: ask(router), range(40))} == {"From quick."}


def test_before_any_benchmark_an_endpoint_comes_first_and_the_planner_last(make, servers):
    router = make(measured=False)
    assert ask(router).done.model in MODELS
    servers["good"].reply = servers["quick"].reply = Failure()
    assert ask(router).done.model == "planner"


@pytest.mark.parametrize(
    ("text", "fields", "model"),
    [
        ("Hello, how are you?", {}, "planner"),
        (f"{PASSAGES}\nQuestion: When does the desk open?", {}, "worker"),
        (f"{PASSAGES}\nQuestion: Compare the opening hours, step by step.", {}, "planner"),
        (f"{PASSAGES}\nWrite a poem about it.", {}, "planner"),
        (f"{PASSAGES}\nQuestion: When does the desk open?", {"json_object": True}, "planner"),
        (f"{PASSAGES}\nQuestion: Name the hour at which the desk opens.", {}, "worker"),
        (f"{PASSAGES}\nTell me the opening time of the desk.", {}, "worker"),
        (f"{PASSAGES}\nTell me a story about the desk.", {}, "planner"),
        ("Dana", {"skeleton": Skeleton((Slot("name"),))}, "worker"),
        ("Book a table", {"tools": TOOLS}, "worker"),
        ("Book a table and then a taxi to it", {"tools": TOOLS}, "planner"),
        ("Good morning", {"tools": TOOLS}, "planner"),
        ("def f(", {"suffix": "):"}, "planner"),
    ],
)
def test_each_kind_of_request_goes_to_its_model(local, text, fields, model):
    reply = ask(local, text, 1, **fields)
    assert reply.done.model == model
    assert reply.text in ("", model)


def test_a_model_measured_on_selected_passages_counts_when_selection_is_allowed(profile_of):
    profile = profile_of({"worker": (lambda _: 300, 0.5), "planner+selection": (lambda _: 900, 0.7)})
    router = Router(ScriptedCatalog(Settings()), profile)
    prompt = f"{PASSAGES * 50}\nQuestion: When does the desk open?"
    assert ask(router, prompt, 5_000, select_passages=True).done.model == "planner"
    assert ask(router, prompt, 5_000).done.model == "worker"


def test_a_long_persona_or_conversation_is_not_taken_for_passages(local):
    def answered_by(*messages):
        return gather(local.stream(Request(messages))).done.model

    system = Message("system", PASSAGES)
    assert answered_by(system, Message("user", "When does the desk open?")) == "worker"
    assert answered_by(system, Message("user", "How are you?")) == "planner"
    assert answered_by(system, Message("assistant", "Hi."), Message("user", "And the desk?")) == "planner"


def test_a_known_shape_goes_to_the_worker_even_beside_a_better_endpoint(make):
    assert ask(make(), "Book a table", tools=TOOLS).tool_calls == (ToolCall("book", {}),)


@pytest.mark.parametrize(
    ("ms", "note"),
    [(None, "worker+planner fills a known shape (the worker copies"), (2_000, "is used: worker+planner,")],
)
def test_a_shared_skeleton_s_note_names_who_answered(profile_of, ms, note):
    # A short answer is quick, but the planner alone would have the writing to do as well.
    router = Router(ScriptedCatalog(Settings()), profile_of({"planner": (lambda _: 300, 0.5)}))
    done = ask(router, "Dana", ms, skeleton=parse_skeleton(f"NAME: [who]\n{WRITTEN}")).done
    assert done.model == "worker+planner"
    assert note in done.note


def test_a_skeleton_with_nothing_to_copy_goes_to_the_best_writer(local, make):
    done = ask(local, skeleton=parse_skeleton(WRITTEN)).done
    assert (done.model, "worker" in done.note) == ("planner", False)
    assert ask(make(), skeleton=parse_skeleton(WRITTEN)).done.model == "good"


def test_published_prices_decide_the_cheapest(make):
    router = make({"prefer": "cost"}, False, good={"model": "gpt-4o"}, quick={"model": "gpt-5-nano"})
    costs = {one.model: one.cost_usd for one in router.choose(Needs("chat", 1_000), None).ranked}
    assert list(costs) == ["quick", "planner", "good"]
    assert costs["quick"] == pytest.approx((1_000 * 0.05 + 30 * 0.4) / 1e6)


def test_a_tool_s_result_goes_to_the_planner(local):
    messages = (
        Message("user", "Book"),
        Message("assistant", "", (ToolCall("book", {}),)),
        Message("tool", "ok"),
    )
    assert gather(local.stream(Request(messages, tools=TOOLS))).done.model == "planner"


def test_what_no_model_can_take_is_refused(local):
    with pytest.raises(WindowError, match="8,192"):
        ask(local, "word " * 20_000)
    with pytest.raises(UnknownModelError, match="auto, worker, planner"):
        local.backend("other")

import json

import pytest
from quirks import deepseek, gemini, mistral

from halfbeat import read_only
from halfbeat.call import events
from halfbeat.lab.bench.stand_in import Failure, Raw, Stall, rough_tokens, stand_in
from halfbeat.models.interface import Message


@pytest.fixture
def remote():
    with stand_in("Bonjour from afar. Anything else?") as server:
        yield server


@pytest.fixture
def with_remote(agent_with, remote):
    def make(model="big", tools=(), **more):
        settings = {"model": model, "endpoints": {"big": {"base_url": remote.url}}, **more}
        return agent_with(settings=settings, tools=tools)

    return make


def test_the_worker_answers_what_it_can_and_the_remote_planner_the_rest(call, with_remote, remote):
    line = call(with_remote(instructions="Speak like a pirate."))
    assert "$28" in line.write("How much is a day pass?")
    assert not remote.requests
    assert line.write("Tell me a joke.") == "Bonjour from afar. Anything else?"
    assert line.seen(events.Answered)[-1].answer.model == "big"
    prompt = remote.requests[0].prompt
    assert prompt.startswith("Speak like a pirate.") and "$28" in prompt and prompt.endswith("a joke.")


def test_its_words_are_spoken(call, with_remote):
    (line := call(with_remote())).say("Tell me a joke.")
    line.pause(1_500)
    assert line.until(events.ReplyText).text == "Bonjour from afar."
    assert line.until(events.ReplyAudio).chunk


@pytest.mark.parametrize("outcome", [Stall(), Failure(503)])
def test_the_local_planner_stands_in_within_the_deadline(call, with_remote, remote, outcome):
    remote.reply = outcome
    line = call(with_remote(small_talk=True, latency_optimization={"deadline_ms": 400}))
    assert line.write("Hello there.")
    assert line.seen(events.Answered)[-1].answer.model == "planner"
    line.write("How are you?")
    assert len(remote.requests) == 1  # It is left to cool down.


def test_the_router_may_choose_it(call, with_remote, remote):
    line = call(with_remote("auto", latency_optimization={"deadline_ms": 60_000}))
    assert line.write("Tell me a joke.").startswith("Bonjour")


def test_it_calls_tools_and_words_their_results(call, with_remote, remote):
    @read_only
    def get_weather(city: str):
        """Get the current weather in a city."""
        return {"sky": f"clear in {city}"}

    def reply(received):
        last = received.body["messages"][-1]
        if last["role"] == "tool":
            return f"It is {json.loads(last['content'])['sky']}."
        function = {"name": "get_weather", "arguments": '{"city": "Paris"}'}
        delta = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
        return Raw(
            [{"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls"}]}, "data: [DONE]\n\n"]
        )

    remote.reply = reply
    line = call(with_remote(tools=[get_weather]))
    assert line.write("Should I pack an umbrella?") == "It is clear in Paris."
    assert line.calls == [("get_weather", {"city": "Paris"})]


def test_standing_in_for_a_named_model_is_logged(call, caplog):
    call(model="gpt-unheard-of").write("How much is a day pass?")
    assert "'gpt-unheard-of', so the default planner stands in" in caplog.text


@pytest.mark.parametrize(("provider", "kept"), [(gemini, "c2lnbmVk"), (deepseek, "Ask the tool.")])
def test_a_providers_opaque_fields_come_back_with_the_result(call, with_remote, remote, provider, kept):
    @read_only
    def get_weather(city: str):
        """Get the current weather in a city."""
        return "Rain."

    remote.reply = provider
    line = call(with_remote(tools=[get_weather]))
    assert line.write("Should I pack an umbrella?") == line.write("Tell me a joke.") == kept
    assert len(remote.requests) == 3


def test_messages_alternate_after_a_greeting_and_usage_is_the_endpoints(call, with_remote, remote):
    remote.reply = mistral
    line = call(with_remote())
    line.conversation.add(Message("assistant", "Welcome."))
    assert (line.write("Tell me a joke."), len(remote.requests)) == ("In turn.", 1)
    assert line.seen(events.ReplyEnded)[-1].usage.prompt_tokens == rough_tokens(remote.requests[0].prompt)


@pytest.mark.parametrize("outcome", [Failure(500), Stall()])
def test_one_calls_failure_leaves_the_endpoint_to_the_others(call, with_remote, remote, outcome):
    agent, remote.reply = with_remote(), outcome
    call(agent, latency_optimization={"deadline_ms": 400}).write("Tell me a joke.")
    remote.reply = "Here."
    assert call(agent).write("Tell me a joke.") == "Here."

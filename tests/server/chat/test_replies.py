import json
from typing import Literal

import inceptionai
import openai
import pytest
from pydantic import BaseModel
from quirks import call, delta, frame, streamed, whole
from server.chat.asking import CLOCK, HELLO, TREE, TREE_FORMAT, WEATHER, chat

from halfbeat.models.interface import Draft, Filled, Text, ToolCall


class Order(BaseModel):
    drink: Literal["latte", "tea"]
    count: int
    name: str | None


def test_a_completion_is_valid_and_its_fields_reach_the_endpoint(upstream, client):
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": parts}]
    reply = chat(
        client,
        messages=messages,
        max_tokens=1,
        max_completion_tokens=9,
        stop="!",
        n=1,
        top_p=None,
        presence_penalty=1,
        draft=False,
    )
    openai.types.chat.ChatCompletion.model_validate(reply.to_dict())
    assert (reply.model, reply.choices[0].message.content, reply.usage.total_tokens) == (
        "far",
        "one two three",
        8,
    )
    assert upstream.requests[0].body == {
        "model": "far",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "a\nb"}],
        "max_tokens": 9,
        "stop": ["!"],
        "presence_penalty": 1,
    }
    assert "authorization" not in upstream.requests[0].headers


@pytest.mark.parametrize("usage", [False, True])
def test_a_stream_has_usage_only_if_asked(upstream, client, usage):
    chunks = list(chat(client, stream=True, stream_options={"include_usage": usage}))
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
    choices = [choice for chunk in chunks for choice in chunk.choices]
    assert [choice.delta.content for choice in choices] == ["one", " two", " three", None]
    assert (choices[0].delta.role, choices[-1].finish_reason) == ("assistant", "stop")
    assert [chunk.usage.completion_tokens for chunk in chunks if chunk.usage] == [4] * usage


def test_a_tool_call_goes_there_and_back(upstream, client):
    upstream.reply = streamed(
        delta(content="Looking."), delta(tool_calls=[call("weather", {"city": "Oslo"}, "c1")])
    )
    choice = {"type": "function", "function": {"name": "weather"}}
    with client.chat.completions.stream(
        model="far", messages=HELLO, tools=[WEATHER], tool_choice=choice
    ) as stream:
        [first] = stream.get_final_completion().choices
    assert (first.finish_reason, first.message.tool_calls[0].function.parsed_arguments) == (
        "tool_calls",
        {"city": "Oslo"},
    )
    upstream.reply = "Snow."
    result = {"role": "tool", "tool_call_id": "c1", "content": "-3"}
    client.chat.completions.create(
        model="far", messages=[*HELLO, first.message, result], tools=[WEATHER], tool_choice="none"
    )
    asked, told = (request.body for request in upstream.requests)
    assert (asked["tools"], asked["tool_choice"], "tools" in told) == ([WEATHER], "required", False)
    assert told["messages"][1]["tool_calls"][0]["function"] == {
        "name": "weather",
        "arguments": '{"city": "Oslo"}',
    }
    assert told["messages"][2] == result


@pytest.mark.parametrize(("parallel", "count"), [(True, 2), (False, 1)])
def test_parallel_calls_can_be_turned_off(upstream, client, parallel, count):
    upstream.reply = whole(tool_calls=[call("clock", "", "a"), call("clock", "", "b")])
    message = chat(client, tools=[CLOCK], parallel_tool_calls=parallel).choices[0].message
    assert (message.content, [one.function.arguments for one in message.tool_calls]) == (None, ["{}"] * count)


def test_a_local_call_leaves_out_absent_arguments_and_refuses_without_a_required_one(client, worker):
    worker.events = [ToolCall("weather", {"city": "Oslo", "days": None})]
    [made] = chat(client, "worker", tools=[CLOCK, WEATHER]).choices[0].message.tool_calls
    assert made.id.startswith("call_") and json.loads(made.function.arguments) == {"city": "Oslo"}
    worker.events = [ToolCall("weather", {"city": None, "days": 2})]
    reply = chat(client, "worker", tools=[WEATHER])
    assert reply.choices[0].message.tool_calls is None and "city" in reply.choices[0].message.refusal
    assert (reply.halfbeat["tool"], reply.halfbeat["values"]["days"]) == ("weather", 2)


def test_parse_gives_an_instance(upstream, client):
    upstream.reply = '{"drink": "Latte", "count": "2", "name": null}'
    reply = client.chat.completions.parse(model="far", messages=HELLO, response_format=Order)
    assert reply.choices[0].message.parsed == Order(drink="latte", count=2, name=None)
    assert reply.halfbeat["filled_by"] == dict.fromkeys(Order.model_fields, "far")


def test_an_absent_required_value_is_a_refusal_with_the_other_values(client, worker):
    worker.events = [Filled({"drink": "tea", "count": None, "name": "Dana"})]
    reply = client.chat.completions.parse(model="worker", messages=HELLO, response_format=Order)
    assert reply.choices[0].message.content is None and "for count." in reply.choices[0].message.refusal
    assert (reply.halfbeat["missing"], reply.halfbeat["values"]["name"]) == (["count"], "Dana")
    with client.chat.completions.stream(model="worker", messages=HELLO, response_format=Order) as stream:
        assert "for count." in stream.get_final_completion().choices[0].message.refusal


def test_a_skeleton_comes_back_in_its_form_after_its_drafts(inception, worker):
    worker.events = [Draft("NAME: __"), Filled({"NAME": "Dana"}, {"NAME": 0.9}, {"NAME": "worker"})]
    *frames, last = inception.chat.completions.create(
        model="worker",
        messages=HELLO,
        stream=True,
        diffusing=True,
        reasoning_effort="instant",
        extra_body={"skeleton": "NAME: [who]"},
    )
    assert [one.choices[0].delta.content for one in frames] == ["NAME: __", "NAME: Dana"]
    assert (worker.request.drafts, worker.request.effort) == (True, "instant")
    assert last.halfbeat == {
        "values": {"NAME": "Dana"},
        "confidences": {"NAME": 0.9},
        "filled_by": {"NAME": "worker"},
        "note": "Read it all.",
        "passes": 2,
        "read_tokens": None,
        "drafted_tokens": 0,
        "copied_tokens": 0,
    }


@pytest.mark.parametrize(
    ("model", "outcome", "texts"),
    [
        ("org/mercury", streamed(frame("o#e t%"), frame("one two", 1.0)), ["o#e t%", "one two", "one two"]),
        ("far", "one two", ["one", "one two", "one two"]),
    ],
)
def test_diffusing_frames_replace_each_other(upstream, inception, model, outcome, texts):
    upstream.reply = outcome
    *frames, last = inception.chat.completions.create(
        model=model, messages=HELLO, stream=True, diffusing=True, realtime=True
    )
    shown = [one.choices[0].delta.content for one in frames]
    assert list(dict.fromkeys(shown)) == list(dict.fromkeys(texts)) and last.choices[0].delta.content is None
    assert [one.diffusion_meta["diffusion_progress"] for one in frames] == [0] * (len(frames) - 1) + [1]


def test_a_gap_is_filled(upstream, inception):
    asked = {"model": "org/mercury", "prompt": "def f(", "suffix": "):", "top_k": -1}
    reply = inception.fim.completions.create(**asked)
    inceptionai.types.FimCompletion.model_validate(reply.to_dict())
    assert reply.choices[0].text == "one two three"
    chunks = list(inception.fim.completions.create(**asked, stream=True))
    assert "".join(chunk.choices[0].text for chunk in chunks) == "one two three"
    assert upstream.requests[0].body == asked
    with pytest.raises(inceptionai.BadRequestError, match="Use one of: auto, planner, org/mercury"):
        inception.fim.completions.create(**asked | {"model": "worker"})


@pytest.mark.parametrize(
    ("required", "kept", "note"),
    [
        (["left"], ["clock"], "can call plant. In the schema, at plant.left: recursion"),
        ([], ["plant", "clock"], "can fill plant.left."),
    ],
)
def test_a_tool_that_cannot_be_filled_costs_only_itself(client, worker, required, kept, note):
    worker.events = [Text("Hi.")]
    plant = {"type": "function", "function": {"name": "plant", "parameters": TREE | {"required": required}}}
    assert f"Only a remote model {note}" in chat(client, "worker", tools=[plant, CLOCK]).halfbeat["note"]
    assert [tool.name for tool in worker.request.tools] == kept


def test_a_skeleton_with_nothing_to_read_is_refused(client):
    with pytest.raises(openai.BadRequestError, match="There is no input"):
        chat(client, "auto", [{"role": "user", "content": " "}], skeleton="Summary: [one sentence]")


def test_a_refusal_says_why_a_value_that_was_found_is_unclear(client, worker):
    worker.events = [Filled({"Due": None}, unclear={"Due": "Due reads two ways."})]
    reply = chat(client, "worker", skeleton="Due: [date, required]")
    assert reply.choices[0].message.refusal == reply.halfbeat["unclear"]["Due"] == "Due reads two ways."


def test_models_are_listed(client, inception):
    assert [model.id for model in client.models.list()] == ["auto", "worker", "planner", "far", "org/mercury"]
    assert client.models.retrieve("org/mercury").context_length == 50
    assert [model.id for model in inception.models.list_fim().data] == ["auto", "planner", "org/mercury"]
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("nobody")


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": TREE_FORMAT},
        {
            "tools": [{"type": "function", "function": {"name": "f", "parameters": TREE}}],
            "tool_choice": "required",
        },
    ],
)
def test_a_schema_that_skeletons_refuse_goes_only_to_a_remote_model(upstream, client, fields):
    with pytest.raises(openai.BadRequestError, match="recursion"):
        chat(client, "worker", **fields)
    assert chat(client, **fields).choices[0].message.content == "one two three"
    assert {chunk.model for chunk in chat(client, "auto", stream=True, **fields)} in (
        {"far"},
        {"org/mercury"},
    )
    assert all(request.body.items() >= fields.items() for request in upstream.requests)


def test_the_workers_answer_ends_at_a_stop_sequence(client, worker):
    worker.events = [Text("Dana Ruiz, the manager", "worker")]
    assert chat(client, "worker", stop=["manager", ","]).choices[0].message.content == "Dana Ruiz"

"""The Responses route, with every reply checked against the openai SDK's types."""

import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter
from quirks import call, delta, streamed, whole
from server.chat.asking import CITY

from halfbeat.lab.bench.stand_in import Failure, Raw
from halfbeat.models.interface import Filled, Text

WEATHER = {"type": "function", "name": "weather", "parameters": CITY, "strict": True}
EVENT = TypeAdapter(ResponseStreamEvent)


class Trip(BaseModel):
    city: str


def respond(client, **fields):
    reply = client.responses.with_raw_response.create(**{"model": "far", "input": "Hello"} | fields)
    return Response.model_validate_json(reply.text)


def sent(upstream):
    return [(message["role"], message["content"]) for message in upstream.requests[-1].body["messages"]]


def test_a_text_with_instructions_and_its_usage(client, upstream):
    response = respond(client, instructions="Be brief.", temperature=0, metadata={"for": "me"})
    assert (response.output_text, response.status, response.metadata) == (
        "one two three",
        "completed",
        {"for": "me"},
    )
    assert (response.usage.input_tokens, response.usage.output_tokens) == (4, 4)
    assert sent(upstream) == [("system", "Be brief."), ("user", "Hello")]
    assert upstream.requests[0].body["temperature"] == 0


def test_a_stream_of_words_and_then_calls(client, upstream):
    calls = [call("weather", {"city": city}, f"call_{at}", at) for at, city in enumerate(["Oslo", "Rome"])]
    upstream.reply = streamed(delta(content="Let me "), delta(content="look."), delta(tool_calls=calls))
    raw = client.responses.with_raw_response.create(model="far", input="Hi", tools=[WEATHER], stream=True)
    events = [EVENT.validate_python(event.to_dict()) for event in raw.parse()]
    assert [event.sequence_number for event in events] == [*range(len(events))]
    of_a_call = ["output_item.added", "function_call_arguments.delta", "function_call_arguments.done"]
    assert [event.type.removeprefix("response.") for event in events] == [
        *("created", "in_progress", "output_item.added", "content_part.added"),
        *(
            "output_text.delta",
            "output_text.delta",
            "output_text.done",
            "content_part.done",
            "output_item.done",
        ),
        *[*of_a_call, "output_item.done"] * 2,
        "completed",
    ]
    with client.responses.stream(model="far", input="Hi", tools=[WEATHER]) as stream:
        said, *made = stream.get_final_response().output
    assert said.content[0].text == "Let me look."
    assert [json.loads(each.arguments)["city"] for each in made] == ["Oslo", "Rome"]


def test_a_tool_loop_goes_on_from_the_previous_response(client, upstream):
    upstream.reply = whole("tool_calls", tool_calls=[call("weather", {"city": "Oslo"}, "call_7")])
    first = respond(
        client, instructions="Once.", tools=[WEATHER], tool_choice={"type": "function", "name": "weather"}
    )
    assert upstream.requests[0].body["tool_choice"] == "required"
    upstream.reply = "It rains."
    result = {
        "type": "function_call_output",
        "call_id": "call_7",
        "output": [{"type": "input_text", "text": "Rain"}],
    }
    second = respond(client, previous_response_id=first.id, input=[result])
    assert sent(upstream) == [("user", "Hello"), ("assistant", None), ("tool", "Rain")]
    respond(client, input=[{"id": second.output[0].id}, {"role": "user", "content": "Sure?"}])
    assert sent(upstream) == [("assistant", "It rains."), ("user", "Sure?")]


def test_a_response_that_is_not_to_be_stored_is_not(client, upstream):
    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        respond(client, previous_response_id=respond(client, store=False).id)


def test_structured_output_and_a_refusal_for_a_missing_value(client, worker):
    worker.events = [Filled({"city": "Oslo"})]
    assert (
        client.responses.parse(model="worker", input="To Oslo", text_format=Trip).output_parsed.city == "Oslo"
    )
    worker.events = [Filled({"city": None})]
    form = {"format": {"type": "json_schema", "name": "trip", "schema": CITY}}
    assert "city" in respond(client, model="worker", text=form).output[0].content[0].refusal


def test_a_cut_reply_is_incomplete(client, upstream):
    upstream.reply = whole("length", content="one")
    response = respond(client, max_output_tokens=1)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert (response.output[0].status, upstream.requests[0].body["max_tokens"]) == ("incomplete", 1)


@pytest.mark.parametrize(("tool", "is_told"), [("transfer_to_billing", False), ("weather", True)])
def test_a_local_model_is_not_told_a_handoffs_result(client, worker, tool, is_told):
    worker.events = [Text("Done.")]
    made = {"type": "function_call", "call_id": "a", "name": tool, "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "a", "output": '{"assistant": "Billing"}'}
    respond(client, model="worker", input=[{"role": "user", "content": "Hi"}, made, result], tools=[WEATHER])
    assert len(worker.request.messages) == (3 if is_told else 1)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"tool_choice": {"type": "file_search"}}, "file_search"),
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"prompt": {"id": "pmpt_1"}}, "prompt"),
        ({"top_logprobs": 3}, "top_logprobs"),
        (
            {"input": [{"role": "user", "content": [{"type": "input_image", "image_url": "x"}]}]},
            "input_image",
        ),
        ({"input": [{"type": "computer_call_output", "call_id": "a", "output": {}}]}, "computer_call_output"),
        ({"input": [{"type": "item_reference", "id": "msg_gone"}]}, "msg_gone"),
        ({"input": []}, "input"),
        ({"extra_body": {"temprature": 1}}, "temprature"),
    ],
)
def test_what_is_lacking_is_refused_by_name(client, upstream, fields, name):
    with pytest.raises(openai.BadRequestError, match=name):
        respond(client, **fields)
    assert not upstream.requests


def test_failures_before_and_within_a_stream(client, upstream):
    with pytest.raises(openai.NotFoundError, match="no model 'nobody'"):
        respond(client, model="nobody")
    with pytest.raises(openai.NotFoundError, match="Only POST /v1/responses"):
        client.responses.retrieve("resp_1")
    upstream.reply = Failure(429)
    with pytest.raises(openai.RateLimitError):
        client.responses.create(model="far", input="Hi", stream=True)
    upstream.reply = Raw([delta(content="Half"), {"error": {"message": "Lost."}}])
    with pytest.raises(openai.APIError, match="Lost"):
        list(client.responses.create(model="far", input="Hi", stream=True))

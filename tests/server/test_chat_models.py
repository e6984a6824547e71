"""The real local models behind a real `halfbeat serve`."""

import json
import re
from pathlib import Path

import inceptionai
import openai
import pytest
from home_assistant import FUNCTIONS, TEXT, function
from jsonschema import validate

ORDER = [{"role": "user", "content": "Please book a table in Lisbon for Dana."}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def test_the_manuals_example_runs(server, capsys):
    manual = (Path(__file__).parents[2] / "docs/reference/gateway.md").read_text()
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    exec(example.replace("127.0.0.1:8000", server.address), {})
    assert "NAME: Dana" in capsys.readouterr().out


def test_the_planner_streams_and_keeps_to_a_limit(client):
    chunks = list(
        client.chat.completions.create(model="auto", messages=ORDER, max_completion_tokens=3, stream=True)
    )
    assert chunks[0].choices[0].delta.content
    assert (chunks[-1].model, chunks[-1].choices[0].finish_reason) == ("planner", "length")


@pytest.mark.parametrize("model", ["worker", "planner"])
def test_a_local_model_calls_a_tool(client, model):
    tool = {"type": "function", "function": {"name": "book_table", "parameters": CITY}}
    reply = client.chat.completions.create(model=model, messages=ORDER, tools=[tool], tool_choice="required")
    [call] = reply.choices[0].message.tool_calls
    assert json.loads(call.function.arguments) == {"city": "Lisbon"} and reply.halfbeat["passes"] >= 1


@pytest.mark.parametrize(
    ("said", "name", "arguments"),
    [
        ("Turn off the lights in the bedroom", "HassTurnOff", {"area": "bedroom"}),
        ("Set a timer for 10 minutes", "HassStartTimer", {"minutes": 10}),
        ("Set the thermostat to 21.5 degrees", "HassClimateSetTemperature", {"temperature": 21.5}),
    ],
)
def test_home_assistants_tools_are_called(client, said, name, arguments):
    tools = [{"type": "function", "function": each} for each in FUNCTIONS]
    messages = [{"role": "user", "content": said}]
    reply = client.chat.completions.create(model="auto", messages=messages, tools=tools)
    [call] = reply.choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == (name, arguments)
    validate(arguments, next(each["parameters"] for each in FUNCTIONS if each["name"] == name))
    result = {"role": "tool", "tool_call_id": call.id, "content": '{"response_type": "action_done"}'}
    messages += [reply.choices[0].message, result]
    after = client.chat.completions.create(model="worker", messages=messages, tools=tools)
    assert after.choices[0].finish_reason == "stop"


def test_an_id_is_filled_whole_and_what_no_tool_does_is_offered_to_a_person(client):
    def tool(name, description, argument):
        return {"type": "function", "function": function(name, description, {argument: TEXT}, [argument])}

    def reply(*turns):
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]
        asked = {"model": "auto", "messages": messages, "tools": tools, "max_completion_tokens": 1}
        said = client.chat.completions.create(**asked).choices[0].message
        return said.content or [json.loads(call.function.arguments) for call in said.tool_calls or ()]

    tools = [
        tool("get_ticket", "Look up a support ticket.", "ticket_id"),
        tool("get_staff", "Pass the user to the staff.", "summary"),
    ]
    assert reply("Look up ticket_7, please.") == [{"ticket_id": "ticket_7"}]
    offer = reply(request := "Please wipe my purchase history.")
    assert offer.endswith("speak to a person?")
    assert reply(request, offer, "Yes, please.") == [{"summary": request}]
    assert isinstance(reply(request, offer, "No, thanks."), str)


def test_mercurys_sdk_gets_the_workers_drafts(server):
    with inceptionai.Inception(base_url=f"http://{server.address}", api_key="none") as client:
        shape = {"type": "json_schema", "json_schema": {"name": "booking", "schema": CITY}}
        *drafts, final, _ = client.chat.completions.create(
            model="worker", messages=ORDER, response_format=shape, stream=True, diffusing=True
        )
        assert drafts and json.loads(final.choices[0].delta.content) == {"city": "Lisbon"}


def test_the_planner_fills_a_gap(server):
    with inceptionai.Inception(base_url=f"http://{server.address}", api_key="none") as client:
        gap = client.fim.completions.create(
            model="planner", prompt="The capital of France is", suffix=".", max_tokens=4
        )
        assert "Paris" in gap.choices[0].text


def test_a_prompt_past_the_planners_window_is_refused(client):
    with pytest.raises(openai.BadRequestError) as caught:
        client.chat.completions.create(
            model="planner", messages=[{"role": "user", "content": "word " * 9_000}]
        )
    assert caught.value.code == "context_length_exceeded"

"""What providers insist on, through the gateway."""

import openai
import pytest
from quirks import deepseek, gemini, gemma, mistral
from server.chat.asking import HELLO, WEATHER, chat

from halfbeat.lab.bench.stand_in import Failure
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, ToolCall, gather
from halfbeat.settings import Settings

PROVIDERS = pytest.mark.parametrize(("provider", "kept"), [(gemini, "c2lnbmVk"), (deepseek, "Ask the tool.")])
RESULT = {"role": "tool", "tool_call_id": "call_0", "content": "Rain."}
CALLED = Message("assistant", "", (ToolCall("weather", {}, "call_of_the_worker"),))
LOOP = Message("user", "Weather?"), CALLED, Message("tool", "Rain.", tool_call_id="call_of_the_worker")


def fresh(upstream):
    """It has yet to learn anything."""
    return Catalog(Settings().updated({"endpoints": {"far": {"base_url": upstream.url}}})).backend("far")


@PROVIDERS
def test_opaque_fields_go_to_the_client_and_come_back_from_it(client, upstream, provider, kept):
    upstream.reply = provider
    said = chat(client, tools=[WEATHER]).choices[0].message
    # The system message has changed, so only the client has the fields.
    messages = [{"role": "system", "content": "It is 9:01."}, *HELLO, said, RESULT]
    assert chat(client, messages=messages, tools=[WEATHER]).choices[0].message.content == kept


@PROVIDERS
def test_they_are_restored_for_a_client_that_drops_them(client, upstream, provider, kept):
    upstream.reply = provider
    tools = [{"type": "function", **WEATHER["function"]}]
    [made] = client.responses.create(model="far", input=HELLO, tools=tools, store=False).output
    result = {"type": "function_call_output", "call_id": made.call_id, "output": "Rain."}
    assert client.responses.create(model="far", input=[*HELLO, made, result], tools=tools).output_text == kept


def test_one_conversations_reasoning_never_reaches_another_whose_call_has_the_same_id(upstream):
    upstream.reply, far = deepseek, fresh(upstream)
    [made] = gather(far.stream(Request((Message("system", "For Ann."), LOOP[0])))).tool_calls
    bare = Message("assistant", "", (ToolCall(made.name, made.arguments, made.id),))
    other = Message("system", "For Bob."), LOOP[0], bare, Message("tool", "Rain.", tool_call_id=made.id)
    assert gather(far.stream(Request(other))).text == "No reasoning."


def test_a_call_that_gemini_did_not_make_is_marked_as_it_documents(upstream):
    upstream.reply = gemini
    assert gather(fresh(upstream).stream(Request(LOOP))).text == "skip_thought_signature_validator"


def test_an_endpoint_that_refuses_another_providers_fields_goes_without(upstream):
    def strict(received):
        problem = "'messages.1' : property 'reasoning_content' is unsupported"
        return Failure(400, problem) if "reasoning_content" in received.body["messages"][1] else "Fine."

    upstream.reply = strict
    called = Message("assistant", "", (ToolCall("weather", {}, "call_0", {"reasoning_content": "Hm."}),))
    assert gather(fresh(upstream).stream(Request((LOOP[0], called, LOOP[2])))).text == "Fine."


@pytest.mark.parametrize("template", [mistral, gemma])
@pytest.mark.parametrize(
    "messages",
    [
        (Message("system", "Be brief."), Message("assistant", "Welcome."), Message("user", "Hi.")),
        (Message("user", "One."), Message("user", "Two."), Message("system", "Three.")),
        (*LOOP, Message("user", "Thanks.")),
    ],
    ids=["greeting", "twice", "tool"],
)
def test_messages_alternate_once_a_template_has_insisted(upstream, template, messages):
    upstream.reply, far = template, fresh(upstream)
    assert gather(far.stream(Request(messages))).text == "In turn."
    assert all(message.text in upstream.requests[-1].prompt for message in messages)
    upstream.requests.clear()
    assert gather(far.stream(Request(messages))).text == "In turn."
    assert len(upstream.requests) == 1


def test_an_error_in_a_list_is_read(client, upstream):
    upstream.reply = Failure(400, "Request contains an invalid argument.", in_a_list=True)
    with pytest.raises(openai.BadRequestError, match="answered 400: Request contains an invalid argument"):
        chat(client)

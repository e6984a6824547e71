import json

import pytest
from quirks import call, frame, in_turn, streamed, whole

from halfbeat.errors import EndpointError
from halfbeat.lab.bench.stand_in import Failure, stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Draft, Filled, Message, Request, gather
from halfbeat.settings import Settings
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.tools import Tool

PROPERTIES = {
    "name": {"type": "string"},
    "count": {"type": "integer", "maximum": 9},
    "size": {"enum": ["small", "large"]},
}
ORDER = parse_skeleton({"type": "object", "properties": PROPERTIES, "required": list(PROPERTIES)})
VALUES = {"name": "Dana", "count": 2, "size": "large"}
FORM = "Sure!\n**name:** Dana\ncount: two\nsize: Large"


@pytest.fixture
def upstream():
    with stand_in(json.dumps(VALUES)) as server:
        yield server


@pytest.fixture
def remote(upstream):
    return lambda **fields: Catalog(
        Settings().updated({"endpoints": {"far": {"base_url": upstream.url, **fields}}})
    ).backend("far")


def request(**fields):
    return Request((Message("user", "Two large ones for Dana"),), ORDER, **fields)


def fill(backend, **fields):
    return gather(backend.stream(request(**fields)))


def by_schema(upstream):
    return ["response_format" in one.body for one in upstream.requests]


def test_the_schema_lets_a_value_be_absent_and_an_absent_one_is_not_asked_for_again(upstream, remote):
    upstream.reply = json.dumps(VALUES | {"size": None})
    reply = fill(remote(), known={"shop": "Corner Cafe"})
    assert reply.filled == Filled(VALUES | {"size": None}, {}, dict.fromkeys(VALUES, "far"))
    [sent] = upstream.requests
    assert sent.prompt.endswith("Fill in every value that the input gives, and leave the others null.")
    assert {"type": "null"} in sent.body["response_format"]["json_schema"]["schema"]["properties"]["size"][
        "anyOf"
    ]
    assert all(text in sent.prompt for text in ("Two large ones", "Corner Cafe", '"maximum": 9'))


@pytest.mark.parametrize(
    ("first", "then_by_schema"),
    [
        ([Failure(400, "Not supported.", param="response_format"), FORM], False),
        (["Dana wants two large ones.", FORM], False),
        ([f"```json\n{json.dumps(VALUES)}\n```"], False),
        ([Failure(400, "Invalid schema for response_format 'skeleton'."), FORM], True),
    ],
)
def test_an_endpoint_that_refuses_or_ignores_schemas_is_asked_by_prompt(
    upstream, remote, first, then_by_schema
):
    upstream.reply, far = in_turn(*first, json.dumps(VALUES)), remote()
    assert fill(far).filled.values == fill(far).filled.values == VALUES
    assert by_schema(upstream) == [True, *[False] * (len(first) - 1), then_by_schema]


def test_the_setting_is_obeyed(upstream, remote):
    upstream.reply = in_turn(FORM, Failure(400, "Not supported.", param="response_format"))
    assert fill(remote(json_schema=False)).filled.values == VALUES
    with pytest.raises(EndpointError):
        fill(remote(json_schema=True))
    assert by_schema(upstream) == [False, True]


def test_only_the_slots_that_failed_are_asked_for_again(upstream, remote):
    upstream.reply = in_turn(
        "name: Dana\ncount: 200", "count: [whole number; at most 9]\nsize: large", "count: 2"
    )
    reply = fill(remote(json_schema=False))
    assert reply.filled.values == VALUES
    asked = [[name for name in VALUES if f"\n{name}: [" in one.prompt] for one in upstream.requests]
    assert asked == [["name", "count", "size"], ["count", "size"], ["count"]]
    assert '{"name": "Dana", "size": "large"}' in upstream.requests[2].prompt
    assert reply.done.usage.prompt_tokens == sum(
        upstream.count_tokens(one.prompt) for one in upstream.requests
    )


def test_a_slot_that_keeps_failing_is_null_and_named(upstream, remote):
    upstream.reply = json.dumps(VALUES | {"count": 200})
    reply = fill(remote())
    assert (reply.filled.values, by_schema(upstream)) == (VALUES | {"count": None}, [True] * 3)
    assert "no legal value for count" in reply.done.note


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [(whole("length", content='{"name": "Da'), "length"), (whole(refusal="No."), "content_filter")],
)
def test_a_reply_that_was_cut_off_or_declined_is_not_repeated_or_held_against_schemas(
    upstream, remote, outcome, reason
):
    upstream.reply, far = in_turn(outcome, json.dumps(VALUES)), remote()
    assert (fill(far).done.reason, fill(far).filled.values) == (reason, VALUES)
    assert by_schema(upstream) == [True, True]


def test_a_tool_may_be_called_instead(upstream, remote):
    upstream.reply = whole(tool_calls=[call("menu", "{}", "a")])
    reply = fill(remote(), tools=(Tool("menu"),))
    assert (reply.filled, reply.tool_calls[0].name, reply.done.reason) == (None, "menu", "tool_calls")


def test_drafts_are_shown_and_only_the_last_is_read(upstream, remote):
    upstream.reply = streamed(frame('{"name": "D#n%"}'), frame(json.dumps(VALUES), 1.0))
    first, *_, filled, _ = remote(dialect="mercury").stream(request(drafts=True))
    assert (first, filled.values) == (Draft('{"name": "D#n%"}'), VALUES)

"""What programs may rely on. A line may be added to public_interface.txt, and none may go."""

import inspect
import pkgutil
from pathlib import Path
from typing import get_args

import httpx2
import pytest
import typer.main
from pydantic import BaseModel
from websockets.sync.client import connect

import halfbeat
from halfbeat.agent import events
from halfbeat.agent.brief import Brief
from halfbeat.agent.timeline import Stage
from halfbeat.backends.interface import Message, ToolCall
from halfbeat.cli.main import app
from halfbeat.transports.realtime.items import ItemStore
from halfbeat.transports.realtime.server_events import EventMapper
from halfbeat.transports.realtime.session import Session

PINNED = set(Path(__file__).with_name("public_interface.txt").read_text().splitlines())


def arguments(name, function, kind="library"):
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = at if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
        needed = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
        if parameter.name != "self":
            yield f"{kind} {name}({parameter.name}) {place}{' required' * needed}"


def library():
    for name in halfbeat.__all__:
        yield f"library {name}"
        if inspect.isfunction(value := getattr(halfbeat, name)) or value is halfbeat.Agent:
            yield from arguments(name, value)
    for owner in (halfbeat.Agent, halfbeat.Answer):
        members = vars(owner) | vars(owner).get("__annotations__", {})
        for name in (name for name in members if not name.startswith("_")):
            yield f"library {owner.__name__}.{name}"
            if inspect.isfunction(members[name]):
                yield from arguments(f"{owner.__name__}.{name}", members[name])


def settings(model, path=""):
    for name, field in model.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, BaseModel):
            yield from settings(field.annotation, f"{path}{name}.")
        else:
            yield f"setting {path}{name}"


def commands(command, path="command"):
    for name, each in getattr(command, "commands", {}).items():
        yield f"{path} {name}"
        yield from commands(each, f"{path} {name}")
    yield from (f"{path} {flag}" for each in command.params for flag in (*each.opts, *each.secondary_opts))


def routes(server):
    paths = httpx2.get(f"http://{server.address}/openapi.json", trust_env=False).json()["paths"]
    return (f"route {method.upper()} {path}" for path in paths for method in paths[path])


def described(kind, callables):
    """Lines go by the names given here, so that they outlive a move or a new name."""
    for name, each in callables.items():
        yield f"{kind} {name}"
        yield from arguments(name, each, kind)


def keys(fields, prefix):
    for key, value in fields.items():
        yield f"{prefix}{key}"
        for each in value if isinstance(value, list | tuple) else ():
            yield from keys(each, f"{prefix}{key}[].")


def pinned(kind):
    return {line for line in PINNED if line.startswith(f"{kind} ")}


def pinned_names(kind):
    return {line.split()[1].partition("(")[0] for line in pinned(kind)}


@pytest.fixture(scope="module")
def answer(agent):
    return agent.ask("How much is a day pass?")


def test_the_librarys_names_and_arguments():
    assert set(library()) == pinned("library")


def test_the_settings():
    assert set(settings(halfbeat.Settings)) == pinned("setting")


def test_the_commands_and_their_flags():
    assert set(commands(typer.main.get_command(app))) == pinned("command")


def test_the_routes(server):
    assert set(routes(server)) == pinned("route")
    for path in ("/v1/realtime", "/v1/realtime/untruncated"):
        with connect(f"ws://{server.address}{path}", proxy=None) as socket:
            assert "session.created" in socket.recv()


def test_the_events_and_their_fields():
    classes = {name: each for name, each in vars(events).items() if each in get_args(events.Event)}
    values = {
        f"event {name} {each}" for name in ("Ending", "Parting") for each in get_args(getattr(events, name))
    }
    members = {f"event Event {name}" for name in classes}
    assert len(classes) == len(get_args(events.Event))
    assert {*described("event", classes), *members, *values} == pinned("event")


def test_the_methods_of_a_conversation(agent):
    with agent.converse(lambda _: None) as conversation:
        # It has other methods, which are for the call's own parts.
        methods = {name: getattr(conversation, name) for name in pinned_names("conversation") - {"with"}}
        assert {*described("conversation", methods), "conversation with"} == pinned("conversation")


def test_the_fields_of_what_a_conversation_takes_and_gives():
    records = {"stage": Stage, "message": Message, "tool_call": ToolCall, "options": Brief}
    assert set(described("record", records)) == pinned("record")


def test_an_answers_sources_and_its_json(answer):
    source = answer.sources[0]
    fields = {
        f"answer {path}.{name}"
        for path, owner in (("sources[]", source), ("sources[].passage", source.passage))
        for name in dir(owner)
        if not name.startswith("_")
    }
    assert {*fields, *keys(answer.as_json(), "answer as_json().")} == pinned("answer")


def test_our_own_realtime_events(agent, answer):
    call = ToolCall("book", {}, "call_1")
    happenings = [
        events.TranscriptRevised("item_1", "How much"),
        events.ReplyStarted("item_2", spoken=True),
        events.Answered(answer),
        events.ReplyTimed(300, [Stage("search", 0, 10)]),
        events.ReplyPaused(),
        events.ReplyResumed(),
        events.ToolRan(call, "Booked."),
        events.HandedOff("asked", [Message("assistant", "", (call,))]),
        events.CallEnded("goodbye"),
    ]
    mapper, session = EventMapper(ItemStore(), len), Session.of(agent.settings)
    sent = [event for each in happenings for event in mapper.of(each, session)]
    ours = [event for event in sent if event["type"].startswith("halfbeat.")]
    assert {line for event in ours for line in keys(event, f"realtime {event['type']} ")} == pinned(
        "realtime"
    )


def test_the_dotted_paths_that_the_manual_names():
    found = {name: pkgutil.resolve_name(name) for name in pinned_names("path")}
    assert set(described("path", found)) == pinned("path")

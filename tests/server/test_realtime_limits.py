"""Bad events, limits, and callers who go away."""

import asyncio
import gc
import json
import socket
import threading
import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import pytest
from realtime_line import PATIENCE_SECONDS, PRICE, WEATHER, dial, message, of_type, words_of
from waiting import eventually
from websockets.exceptions import ConnectionClosedOK, InvalidStatus

from halfbeat.transports.realtime import connection, items, websocket
from halfbeat.transports.realtime.items import LONGEST_TEXT, MOST_PARTS


def update(**session):
    return {"type": "session.update", "session": session}


def create(item, **fields):
    return {"type": "conversation.item.create", "item": item, **fields}


@pytest.mark.parametrize("frame", ["{", "", "[]", "null", b"\xff\x00", '{"type": NaN}', "[" * 5_000], ids=len)
def test_a_frame_that_is_no_event_gets_an_error(line, frame):
    line.socket.send(frame)
    assert line.next("error")["error"]["code"] in ("invalid_json", "invalid_event")
    assert line.update() == line.session


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"type": "dance"}, "'dance'"),
        ({"type": "input_audio_buffer.append"}, "audio"),
        ({"type": "input_audio_buffer.append", "audio": "abcde"}, "Base64"),
        ({"type": "input_audio_buffer.commit"}, "no audio to commit"),
        (update(instructions="Be brief.", generation_params={"denoising_steps": 99}), "32"),
        (update(models={"voice": "x"}), "Unknown field"),
        (update(call={"greting": "Hello."}), "Unknown setting"),
        (update(call={"interpret_from": "zz"}), "zz"),
        (update(audio={"input": {"format": {"type": "audio/pcmu", "rate": 16_000}}}), "8000 Hz"),
        (update(audio={"input": {"turn_detection": {"type": "psychic"}}}), "server_vad"),
        (update(tools=[WEATHER, WEATHER]), "same name"),
        (update(tools=[{"type": "mcp", "server_label": "files"}]), "function"),
        (update(tool_choice={"type": "function", "name": "absent"}), "not among the tools"),
        (create(message("x" * (LONGEST_TEXT + 1))), "64000"),
        (create(message("", content=[{"type": "input_image"}])), "input_image"),
        (create(message("", content=[{"type": "input_audio"}])), "needs audio"),
        (create(message("Hello."), previous_item_id="absent"), "no item 'absent'"),
        (create({"type": "function_call", "name": "f", "arguments": "[1]"}), "JSON object"),
        (create({"type": "function_call_output", "call_id": "absent", "output": ""}), "no function call"),
        ({"type": "conversation.item.delete", "item_id": "absent"}, "no item"),
        ({"type": "conversation.item.truncate", "item_id": "absent", "audio_end_ms": -1}, "audio_end_ms"),
        ({"type": "response.create", "response": {"input": [{"type": "item_reference", "id": "x"}]}}, "'x'"),
    ],
)
def test_a_bad_event_gets_an_error_and_changes_nothing(line, event, words):
    line.socket.send(json.dumps(event | {"event_id": "mine"}))
    error = line.next("error")["error"]
    assert words in error["message"]
    assert (error["type"], error["event_id"]) == ("invalid_request_error", "mine")
    assert line.update() == line.session


def test_a_tool_whose_schema_is_nonsense_does_not_stop_the_call(line):
    line.update(
        tools=[WEATHER | {"parameters": {"type": "object", "properties": {"city": 7}, "required": 1}}]
    )
    assert "Only a remote model can call get_weather" in line.next("error")["error"]["message"]
    assert words_of(line.write(PRICE)).startswith("A day pass costs $28")


def test_audio_past_the_limits_is_refused(line):
    line.detect(None)
    line.append(bytes(15 * 2**20 + 2))
    assert "15 MiB" in line.next("error")["error"]["message"]
    line.append(bytes(48_000 * 301))
    assert line.next("error")["error"]["code"] == "input_audio_buffer_full"


def test_a_call_ends_at_the_servers_limit_which_a_client_cannot_raise(agent, monkeypatch):
    monkeypatch.setattr(agent, "settings", agent.settings.updated({"call": {"longest_minutes": 0.005}}))
    sent, ended = [], threading.Event()
    short = connection.Connection(agent, sent.append, on_end=ended.set)
    short.receive(json.dumps(update(call={"longest_minutes": 600})))
    assert ended.wait(PATIENCE_SECONDS)
    assert short.session.chosen.call.longest_minutes == 0.005
    assert (sent[-1]["type"], sent[-1]["reason"]) == ("halfbeat.call_ended", "too_long")


def test_a_client_secret_opens_a_call_with_its_session(server, client):
    session = {"type": "realtime", "output_modalities": ["text"], "call": {"longest_minutes": 0.001}}
    secret = client.realtime.client_secrets.create(session=session).value
    with dial(server, subprotocols=["realtime", f"openai-insecure-api-key.{secret}"]) as line:
        assert line.session["output_modalities"] == ["text"]
        assert line.next("halfbeat.call_ended")["reason"] == "too_long"
        with pytest.raises(ConnectionClosedOK):
            line.next("any event")


def test_events_that_outrun_the_conversation_are_refused_until_it_catches_up(agent, monkeypatch):
    frame, sent = json.dumps({"type": "input_audio_buffer.append", "audio": "AAAA" * 100}), []
    monkeypatch.setattr(connection, "MOST_UNREAD_BYTES", 3 * len(frame))
    busy, free, caught_up = connection.Connection(agent, sent.append), threading.Event(), threading.Event()
    busy.conversation.post(free.wait)
    for _ in range(4):
        busy.receive(frame)
    busy.conversation.post(caught_up.set)
    free.set()
    assert caught_up.wait(PATIENCE_SECONDS)
    busy.receive(frame)
    busy.close()
    assert [event["error"]["code"] for event in of_type(sent, "error")] == ["rate_limit_exceeded"]


def test_the_oldest_items_make_way(line):
    count = items.MOST_CHARACTERS // LONGEST_TEXT + 1
    for number in range(count):
        line.create(message("x" * LONGEST_TEXT, id=f"item_{number}"))
    assert line.retrieve(f"item_{count - 1}")["status"] == "completed"
    line.send("conversation.item.retrieve", item_id="item_0")
    assert line.next("error")["error"]["code"] == "item_retrieve_invalid_item_id"


def test_a_client_that_stops_reading_is_dropped(app):
    """Without a socket, whose buffers would decide when sending blocks."""
    parts = [{"type": "input_text", "text": "x" * LONGEST_TEXT}] * MOST_PARTS
    first = create(message("", id="large", content=parts))
    again = {"type": "conversation.item.retrieve", "item_id": "large"}
    enough = websocket.MOST_UNSENT_BYTES // (LONGEST_TEXT * MOST_PARTS)
    frames = [
        {"type": "websocket.receive", "text": json.dumps(each)} for each in [first, *[again] * 2 * enough]
    ]
    unread = deque([{"type": "websocket.connect"}, *frames])

    async def receive():
        return unread.popleft()

    async def send(event):
        if event["type"] == "websocket.send":
            await asyncio.Event().wait()

    scope = {
        "type": "websocket",
        "path": "/v1/realtime",
        "query_string": b"",
        "headers": [(b"host", b"localhost")],
        "subprotocols": [],
    }
    with ThreadPoolExecutor(1) as pool:  # A browser's test may have left a loop running on this thread.
        pool.submit(asyncio.run, app(scope, receive, send)).result(PATIENCE_SECONDS)
    assert enough / 2 < len(unread) < enough * 3 / 2


def test_an_unknown_client_secret_is_refused(server):
    headers = {"Authorization": "Bearer ek_unknown"}
    with pytest.raises(InvalidStatus, match="401"), dial(server, additional_headers=headers):
        pass


def test_callers_who_vanish_free_their_threads_their_memory_and_their_places(server_here, agent, monkeypatch):
    conversations, converse, before = weakref.WeakSet(), agent.converse, set(threading.enumerate())

    def watched(*arguments):
        conversations.add(conversation := converse(*arguments))
        return conversation

    def is_all_freed():
        gc.collect()
        threads = [each for each in set(threading.enumerate()) - before if each.name.startswith("halfbeat-")]
        return not threads and not conversations

    monkeypatch.setattr(agent, "converse", watched)
    with dial(server_here) as listening, dial(server_here) as speaking:
        with pytest.raises(InvalidStatus, match="429"), dial(server_here):
            pass
        listening.begin_forecast()
        speaking.say(agent.speak(PRICE).audio(), then_quiet_seconds=0)
        speaking.next("input_audio_buffer.speech_started")
        assert len(conversations) == 2
        for line in (listening, speaking):
            line.socket.socket.shutdown(socket.SHUT_RDWR)  # With no closing handshake.
        assert eventually(is_all_freed)
    with dial(server_here) as line:
        assert words_of(line.write(PRICE)).startswith("A day pass costs $28")

import gc
import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from waiting import eventually

from halfbeat import SettingError
from halfbeat.call import events
from halfbeat.settings import Settings, load_settings
from halfbeat.tools import wording
from halfbeat.tools.configured import agent_tools
from halfbeat.tools.tool import UNKNOWN

COMMAND = [sys.executable, str(Path(__file__).with_name("rooms_server.py"))]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def over_http(folder, port):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*COMMAND, str(port)], cwd=folder) as process:
        try:
            assert eventually(is_listening)
            yield {"url": f"http://127.0.0.1:{port}/mcp"}
        finally:
            process.kill()


@pytest.fixture(params=["stdio", "http"])
def rooms(request, tmp_path):
    if request.param == "stdio":
        yield {"command": COMMAND, "folder": tmp_path}
    else:
        with over_http(tmp_path, free_port()) as table:
            yield table


def tools_of(**table):
    return {tool.name: tool for tool in agent_tools((), Settings().updated({"mcp": [table]}))}


def told(tool, **arguments):
    return " ".join(wording.told(tool.run(arguments)))


def test_a_room_is_booked_by_voice(rooms, tmp_path, agent_with, call):
    line = call(agent_with(None, {"mcp": [rooms | {"tools": ["book_room", "free_rooms"]}]}))
    line.say("Please book the Saddle room for four people.")
    line.pause(1_500)
    assert "Saddle" in line.until(events.ReplyEnded).text
    assert not (tmp_path / "booked.jsonl").exists()
    line.say("Yes, please.")
    line.pause(1_500)
    assert line.until(events.ReplyEnded).text == "It is booked."
    assert (tmp_path / "booked.jsonl").read_text() == '["Saddle", 4]\n'


def test_what_is_not_marked_read_only_is_read_back_and_a_command_gets_only_named_variables(monkeypatch):
    monkeypatch.setenv("ROOMS_KEY", "given")
    monkeypatch.setenv("HALFBEAT_API_KEY", "kept")
    tools = tools_of(command=COMMAND, read_only=["variable"], env=["ROOMS_KEY"])
    assert [name for name, tool in tools.items() if tool.confirm] == ["book_room", "misbehave"]
    assert told(tools["free_rooms"]) == "I found Spoke and Saddle."
    assert [tools["variable"].run({"name": name}) for name in ("ROOMS_KEY", "HALFBEAT_API_KEY")] == [
        "given",
        "unset",
    ]
    assert told(tools["book_room"], room="Spoke", people=99) == wording.FAILED


def test_each_failure_is_an_apology_and_a_log_line_and_the_next_call_works(tmp_path, caplog):
    tools = tools_of(command=COMMAND, folder=tmp_path, speak_errors=True, timeout_s=30)
    assert told(tools["book_room"], room="Spoke", people=99) == f"{wording.FAILED} No room is that big."
    assert told(tools["misbehave"], how="raise") == wording.FAILED
    assert told(tools["misbehave"], how="exit") == UNKNOWN
    assert caplog.text.count("The tool misbehave failed") == 2
    assert told(tools["book_room"], room="Spoke", people=2) == "It is booked."


def test_a_server_that_hangs_is_given_up_on():
    assert told(tools_of(command=COMMAND, timeout_s=2)["misbehave"], how="hang") == UNKNOWN


def test_a_server_that_was_restarted_is_found_again(tmp_path):
    with over_http(tmp_path, port := free_port()) as table:
        book = tools_of(**table)["book_room"]
    assert told(book, room="Spoke", people=1) == wording.FAILED
    with over_http(tmp_path, port):
        assert told(book, room="Spoke", people=2) == "It is booked."
    assert (tmp_path / "booked.jsonl").read_text() == '["Spoke", 2]\n'


def test_a_command_runs_beside_its_config_file_and_ends_with_its_tools(tmp_path):
    before = set(threading.enumerate())
    (file := tmp_path / "halfbeat.toml").write_text(f"[[mcp]]\ncommand = {json.dumps(' '.join(COMMAND))}")
    agent_tools((), load_settings(file))[0].run({"room": "Spoke", "people": 2})
    assert (tmp_path / "booked.jsonl").exists()
    gc.collect()
    assert eventually(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "either url or command"),
        ({"url": "http://user:secret@127.0.0.1/mcp"}, "no password"),
        ({"command": "no-such-program"}, "Cannot use the MCP server no-such-program"),
        ({"url": f"http://127.0.0.1:{free_port()}/mcp?key=secret"}, "Cannot use the MCP server 127.0.0.1"),
        ({"command": COMMAND, "tools": ["book"]}, "has no tool book. Use one of: book_room"),
        ({"url": "http://127.0.0.1/mcp", "api_key_env": "UNSET_KEY"}, "Set UNSET_KEY"),
    ],
)
def test_a_wrong_table_is_refused_at_the_start(table, message):
    with pytest.raises(SettingError, match=message) as refusal:
        tools_of(**table)
    assert "secret" not in str(refusal.value)

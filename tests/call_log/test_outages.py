import shutil
import sqlite3
from contextlib import closing

import pytest
from logged_calls import add_call
from sqlalchemy import Engine, event
from waiting import eventually

from halfbeat.call_log import chores, database
from halfbeat.errors import CallLogError
from halfbeat.runtime.metrics import REGISTRY

TURNS = [("How much is a day pass?", "It costs $28.", "answered"), ("Is there a sauna?",)]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(chores, "RETRY_SECONDS", 0.05)


def failures(task):
    return REGISTRY.get_sample_value("halfbeat_call_log_failures_total", {"task": task}) or 0


def is_saved(log, call):
    return not log.spool.names() and log.call(call)["turn_count"] == len(TURNS)


def test_a_locked_database_is_reported_and_caught_up_with(open_log, monkeypatch, caplog):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.05)
    log, before = open_log().start(), failures("saving")
    with closing(sqlite3.connect(log.database.file, timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        call = add_call(log, TURNS)
        assert eventually(lambda: failures("saving") > before and "database is locked" in caplog.text)
        assert REGISTRY.get_sample_value("halfbeat_call_log_waiting") >= len(TURNS)
    assert eventually(lambda: is_saved(log, call))


def test_with_no_disk_records_wait_in_memory(open_log, tmp_path):
    (blocked := tmp_path / "logs").write_text("A file, where the folder should be.")
    log = open_log(url=f"sqlite:///{blocked}/calls.db", spool=None).start()
    call = add_call(log, TURNS)
    with pytest.raises(CallLogError, match="cannot be used"):
        log.calls()
    blocked.unlink()
    assert eventually(lambda: is_saved(log, call))


def test_a_database_that_was_removed_is_reported_and_made_again(open_log, tmp_path, caplog):
    log = open_log(url=f"sqlite:///{tmp_path}/logs/calls.db", spool=None)
    add_call(log, [("Can I pay in bitcoin?",)])
    assert log.unanswered()["total"] == 1
    before = failures("removed")
    shutil.rmtree(tmp_path / "logs")
    for question in ("Is there a sauna?", "Can I pay in bitcoin?", "Is there a sauna?"):
        add_call(log, [(question,)])
        groups = log.unanswered()["data"]
    assert [(each["question"], each["count"]) for each in groups] == [
        ("Is there a sauna?", 2),
        ("Can I pay in bitcoin?", 1),
    ]
    assert (failures("removed") - before, caplog.text.count("has been removed")) == (1, 1)


def test_a_full_database_is_reported_and_caught_up_with(open_log, caplog):
    def allow_no_growth(connection, _):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises this to the file's size.

    log, before = open_log().start(), failures("saving")
    event.listen(Engine, "connect", allow_no_growth)
    try:
        call = add_call(log, [("How much is a day pass?", "It costs $28. " * 1_000, "answered"), TURNS[1]])
        assert eventually(lambda: failures("saving") > before and "disk is full" in caplog.text)
    finally:
        event.remove(Engine, "connect", allow_no_growth)
    assert eventually(lambda: is_saved(log, call))


def test_two_replicas_lose_nothing_while_postgresql_is_stopped(
    open_log, postgres, postgres_url, tmp_path, caplog
):
    url = postgres_url.replace("@", ":hunter2@")
    replicas = [open_log(url=url, spool=tmp_path / name).start() for name in "ab"]
    calls = [add_call(log, TURNS) for log in replicas]
    postgres.stop()
    try:
        calls += [add_call(log, TURNS) for log in replicas * 3]
        assert eventually(lambda: "Calls go on" in caplog.text)
        replicas[1].close(0)
    finally:
        postgres.start()
    replicas[1] = open_log(url=url, spool=tmp_path / "b").start()
    assert eventually(lambda: not any(log.spool.names() for log in replicas))
    assert all(is_saved(replicas[0], call) for call in calls)
    assert eventually(lambda: [group["count"] for group in replicas[1].unanswered()["data"]] == [len(calls)])
    assert "hunter2" not in caplog.text

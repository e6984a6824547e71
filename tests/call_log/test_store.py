"""Most of these run on both databases."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from logged_calls import SOURCE, add_call, add_turn, begin_call

from halfbeat.call_log import changes, tables
from halfbeat.call_log.queries import CallFilter
from halfbeat.errors import CallLogError, SettingError
from halfbeat.settings import Settings, load_settings

PRICE = "How much is a day pass?", "It costs $28.", "answered"


def ids(page):
    return [call["id"] for call in page["data"]]


def test_a_call_is_kept_whole(log):
    turns = [(*PRICE, 412.0), ("Is there a sauna?\0\ud800",)]
    call = log.call(
        add_call(log, turns, "+15550100123", message=("Dana", "555 0199", "Ring me."), handoff="asked")
    )
    assert (call["caller"], call["ending"], call["handoff"]) == ("+15550100123", "closed", "asked")
    assert (call["opening"], call["turn_count"], call["answered"], call["unanswered"]) == (PRICE[0], 2, 1, 1)
    first, second = call["data"]
    assert (first["heard"], first["said"], first["outcome"]) == PRICE
    assert (first["sources"], first["confidence"], first["first_audio_ms"]) == ([SOURCE], 0.97, 412)
    assert (second["heard"], second["input"], second["outcome"]) == (
        "Is there a sauna? ?",
        "text",
        "declined",
    )
    assert [(each["name"], each["words"]) for each in call["messages"]] == [("Dana", "Ring me.")]


def test_calls_are_found_and_paged(log):
    now = datetime.now()
    old = add_call(log, [("Is the café open?",)], "+15550100123", now - timedelta(3))
    parked = add_call(
        log, [("Where is the PARKING?", "Behind the café.", "answered")], "", now - timedelta(2)
    )
    new = add_call(log, [PRICE], "+16550100123", now, handoff="asked")
    for wanted, found in {
        CallFilter("cafe"): [parked, old],
        CallFilter("behind park"): [parked],
        CallFilter('"café" OR (pass*'): [],
        CallFilter("%"): [],
        CallFilter("$28"): [new],
        CallFilter(caller="(555) 010-0123"): [old],
        CallFilter(caller="0123"): [],
        CallFilter(has="unanswered"): [old],
        CallFilter(has="handoff", transport="sip", ending="closed"): [new],
        CallFilter(since=now.timestamp() - 2.5 * 86_400, before=now.timestamp()): [parked],
    }.items():
        assert ids(log.calls(wanted)) == found, wanted
    first = log.calls(limit=2)
    assert (ids(first), first["has_more"], first["total"]) == ([new, parked], True, 3)
    assert ids(log.calls(limit=2, after=parked)) == [old]


def test_records_may_come_twice_and_in_any_order(log):
    call = add_call(log, [("Is there a pool?", "Yes.", "rejected", 300), PRICE], message=("A", "1", "Hi."))
    records = [log.spool.read(name) for name in log.spool.names()]
    log.spool.remove(log.spool.names())
    for record in [*reversed(records), *records]:
        log.spool.add(record)
        shown = log.call(call)
    assert ([turn["outcome"] for turn in shown["data"]], shown["ending"]) == (
        ["rejected", "answered"],
        "closed",
    )
    total = log.overview()["total"]
    assert [total[name] for name in ("calls", "answered", "rejected", "messages", "timed")] == [1] * 5
    assert [group["count"] for group in log.unanswered()["data"]] == [1]


def test_the_overview_follows_saving_deleting_and_expiry(log):
    add_call(log, [(*PRICE, ms) for ms in (300, 404, 500, 1_960)])
    gone = add_call(log, [("Is there a pool?",)], handoff="failed")
    expired = add_call(log, [PRICE], started_at=datetime.now() - timedelta(91))
    *_, yesterday, today = log.overview(100)["data"]
    assert (today["calls"], today["share_answered"], today["handoffs"]) == (2, 0.8, 1)
    assert (today["p50_ms"], today["p95_ms"], yesterday["p50_ms"]) == (400, 2_000, None)
    assert (log.call(expired), log.delete_call(gone), log.delete_call(gone)) == (None, 1, 0)
    total = log.overview(100)["total"]
    assert (total["calls"], total["share_answered"], total["handoffs"]) == (1, 1, 0)


def test_unanswered_questions_are_grouped_ranked_and_mended(log):
    add_call(log, [("Do you have a sauna?",), ("Can I pay in bitcoin?", "Cards are taken.", "unsure"), PRICE])
    add_call(log, [("is there a sauna in the building",), ("Any sauna on site?", "A shower.", "rejected")])
    sauna, coins = log.unanswered()["data"]
    assert (sauna["question"], sauna["count"], sauna["declined"]) == ("Do you have a sauna?", 3, 2)
    assert (sauna["examples"][0]["said"], coins["unsure"]) == ("A shower.", 1)
    assert log.mended(["Have you got a sauna?"]) == 3
    assert ids(log.unanswered()) == [coins["id"]]
    assert log.dismiss(coins["id"]) == 1
    add_call(log, [("Do you have a sauna?",)])
    assert [group["count"] for group in log.unanswered()["data"]] == [1]


def test_a_deleted_caller_leaves_nothing_and_does_not_come_back(log, on_disk):
    kept = add_call(log, [PRICE], "+15550100999")
    add_call(log, [("Do you treat zygomycosis?",)], message=("Quillon", "555 010 0123", "Ring me."))
    add_turn(going_on := begin_call(log, "+15550100123"), "It is about zygomycosis.")
    assert log.unanswered()["data"]
    assert log.delete_caller("+1 555 010 0123") == 2
    add_turn(going_on, "Zygomycosis, I said.")
    going_on.end()
    assert (ids(log.calls()), log.unanswered()["data"], log.messages()["data"]) == ([kept], [], [])
    assert not any(word in on_disk().lower() for word in (b"gomycosis", b"quillon", b"0100123"))


def test_a_call_whose_server_died_is_marked_lost(open_log, monkeypatch):
    monkeypatch.setattr(changes, "LOST_SECONDS", 0)
    dead, alive = begin_call(log := open_log()), begin_call(log)
    assert [call["ending"] for call in log.calls()["data"]] == [None, None]
    with log.database.writing() as connection:
        changes.note_going_on(connection, [alive.call_id])
    assert (log.call(dead.call_id)["ending"], log.call(alive.call_id)["ending"]) == ("lost", None)


def test_a_bad_record_holds_back_no_other(open_log):
    (log := open_log()).spool.add({"call": {}})
    (log.spool.folder / "0.v1.json").write_text('{"rev')
    call = add_call(log, [PRICE])
    assert (ids(log.calls()), log.spool.names()) == ([call], [])


def test_the_migrations_make_the_tables_that_the_code_expects(log):
    options = {"include_name": lambda name, *_: not (name or "").startswith("call_words")}
    with log.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").scalar() == tables.VERSION


def test_a_newer_database_is_left_alone(open_log):
    with open_log().database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(CallLogError, match=r"version 99.*Upgrade halfbeat"):
        open_log().calls()


def test_version_1_still_opens(open_log, tmp_path, request):
    """A database as it was first released, and a record that had not reached it."""
    samples = request.path.parent / "samples"
    shutil.copy(samples / "calls.v1.sqlite", tmp_path / "calls.db")
    (log := open_log(keep_days=36_500)).spool.folder.mkdir()
    (log.spool.folder / "1.v1.json").write_bytes((samples / "record.v1.json").read_bytes())
    assert [*log.whole_calls()] == json.loads((samples / "calls.json").read_text("utf-8"))
    assert (log.calls(CallFilter("pass"))["total"], log.unanswered()["data"][0]["count"]) == (1, 2)


def test_the_file_is_named_from_the_config_files_folder(tmp_path):
    (config := tmp_path / "halfbeat.toml").write_text('[call_log]\nurl = "sqlite:///logs/calls.db"')
    settings = load_settings(config)
    assert (settings.call_log.file, settings.takes_messages) == (tmp_path / "logs/calls.db", True)
    assert (
        not Settings().takes_messages
        and not settings.updated({"call_log": {"messages": False}}).takes_messages
    )


@pytest.mark.parametrize(
    "url", ["mysql://a:hunter2@db/x", "calls.db", "sqlite://", "postgresql://a:hunter2/x"]
)
def test_a_wrong_address_is_refused_and_not_shown(url):
    with pytest.raises(SettingError, match=r"call_log\.url.*sqlite:///calls\.db") as refusal:
        Settings().updated({"call_log": {"url": url}})
    assert "hunter2" not in str(refusal.value)

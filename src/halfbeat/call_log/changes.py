"""Saves records and deletes calls, keeping the totals and the indexes in step. Each needs `Database.writing`.

A record is the call as it stands, with its new or changed turns, messages and clips.
Records may come twice, or out of order.
"""

import base64
import json
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, exists, select

from halfbeat.call_log import search
from halfbeat.call_log.entries import MISSED, Json
from halfbeat.call_log.tables import (
    calls,
    clips,
    deleted_calls,
    deliveries,
    messages,
    misses,
    question_groups,
    tallies,
    turns,
)
from halfbeat.settings.call_log import CallLogSettings
from halfbeat.speech.audio import Audio, from_pcm

OPENING_CHARACTERS = 200
LOST_SECONDS = 120  # After this long with no sign of a call, its server is taken to have died.
Tally = Counter[tuple[str, str]]  # By day and name.


def save(connection: Connection, records: Sequence[Json], settings: CallLogSettings) -> None:
    ids = {record["call"]["id"] for record in records}
    ids -= {*connection.scalars(select(deleted_calls.c.id).where(deleted_calls.c.id.in_(ids)))}
    if not (records := [record for record in records if record["call"]["id"] in ids]):
        return
    records.sort(key=lambda record: record["revision"])
    before = _tally(*_read(connection, ids))
    _save_calls(connection, records)
    _save_turns(connection, records)
    _add_new(connection, clips, [_clip(each["call"], clip) for each in records for clip in each["clips"]])
    taken = [
        message | {"call_id": each["call"]["id"], "caller_key": search.caller_key(message["number"])}
        for each in records
        for message in each["messages"]
    ]
    _add_new(connection, messages, [message | {"done": False} for message in taken])
    ended = [{"id": each["id"], "call_id": each["id"]} for each in _last_calls(records) if each["ending"]]
    _add_new(connection, deliveries, _deliveries(settings, taken, ended))
    after = _read(connection, ids)
    _summarise(connection, *after)
    _add_to_tallies(connection, _tally(*after), before)


def delete(connection: Connection, which: ColumnElement[bool], most: int, for_good: bool) -> int:
    """Up to `most` calls. Unless `for_good`, a record that is still on its way may bring one back."""
    if not (found := connection.execute(select(calls.c.id, calls.c.serial).where(which).limit(most)).all()):
        return 0
    ids = [call.id for call in found]
    _add_to_tallies(connection, Counter(), _tally(*_read(connection, ids)))
    groups = {*connection.scalars(select(misses.c.group_id).where(misses.c.call_id.in_(ids)))}
    for table in (turns, clips, misses, messages, deliveries):
        connection.execute(table.delete().where(table.c.call_id.in_(ids)))
    connection.execute(calls.delete().where(calls.c.id.in_(ids)))
    search.forget_calls(connection, [call.serial for call in found])
    is_empty = ~exists().where(misses.c.group_id == question_groups.c.id)
    connection.execute(question_groups.delete().where(question_groups.c.id.in_(groups - {None}), is_empty))
    if for_good:
        connection.execute(deleted_calls.insert(), [{"id": each, "at": time.time()} for each in ids])
    return len(ids)


def note_going_on(connection: Connection, ids: Collection[str]) -> None:
    """These calls are, and those that no server has vouched for lately are not."""
    now, is_open = time.time(), calls.c.ended_at.is_(None)
    connection.execute(calls.update().where(calls.c.id.in_(ids), is_open).values(seen_at=now, ending=None))
    is_lost = calls.c.ending.is_(None) & (calls.c.seen_at < now - LOST_SECONDS)
    connection.execute(calls.update().where(is_lost).values(ending="lost"))


def _last_calls(records: Sequence[Json]) -> list[Json]:
    return [*{each["call"]["id"]: each["call"] | {"revision": each["revision"]} for each in records}.values()]


def _save_calls(connection: Connection, records: Sequence[Json]) -> None:
    seen = {each["call"]["id"]: each["at"] for each in records}
    rows: list[Json] = [
        call | {"caller_key": search.caller_key(call["caller"]), "seen_at": seen[call["id"]]}
        for call in _last_calls(records)
    ]
    held = connection.execute(select(calls.c.id, calls.c.revision).where(calls.c.id.in_(seen)))
    revisions = {call.id: call.revision for call in held}
    _insert(connection, calls, [row for row in rows if row["id"] not in revisions])
    for row in rows:
        if row["revision"] > revisions.get(row["id"], row["revision"]):
            connection.execute(calls.update().where(calls.c.id == row["id"]), row)


def _save_turns(connection: Connection, records: Sequence[Json]) -> None:
    rows = {
        (each["call"]["id"], turn["number"]): _turn_row(each, turn)
        for each in records
        for turn in each["turns"]
    }
    known = select(turns.c.call_id, turns.c.number, turns.c.revision, turns.c.outcome, turns.c.heard)
    held = connection.execute(known.where(turns.c.call_id.in_({call for call, _ in rows})))
    missed = {key for key, row in rows.items() if row["outcome"] in MISSED and row["heard"]}
    for old in held.all():
        if not (row := rows.get(key := (old.call_id, old.number))):
            continue
        is_older = row["revision"] <= old.revision
        is_same = (row["outcome"], row["heard"]) == (old.outcome, old.heard)
        if is_older or is_same:  # It keeps its group, or stays dismissed.
            missed.discard(key)
        if is_older:
            del rows[key]
            continue
        for table in (turns,) if is_same else (turns, misses):
            connection.execute(table.delete().where(table.c.call_id == key[0], table.c.number == key[1]))
    _insert(connection, turns, [*rows.values()])
    names = "call_id", "number", "at", "outcome"
    _insert(connection, misses, [{name: rows[key][name] for name in names} for key in sorted(missed)])


def _turn_row(record: Json, turn: Json) -> Json:
    details = {name: value for name, value in turn.items() if name not in turns.c}
    return {name: value for name, value in turn.items() if name not in details} | {
        "call_id": record["call"]["id"],
        "revision": record["revision"],
        "tool_count": len(turn["tools"]),
        "details": json.dumps(details, ensure_ascii=False),
    }


def _clip(call: Json, clip: Json) -> Json:
    wav = Audio(from_pcm(base64.b64decode(clip["pcm"])), clip["rate"]).encode("wav")
    return {"call_id": call["id"], "number": clip["number"], "side": clip["side"], "wav": wav}


def _deliveries(settings: CallLogSettings, taken: Sequence[Json], ended: Sequence[Json]) -> list[Json]:
    wanted = [("webhook", event) for event in settings.webhook.events] if settings.webhook else []
    wanted += [("email", "message.taken")] if settings.email else []
    fresh = {"state": "pending", "attempts": 0, "due_at": time.time(), "problem": ""}
    return [
        {"subject": each["id"], "call_id": each["call_id"], "channel": channel, "event": event} | fresh
        for channel, event in wanted
        for each in (taken if event == "message.taken" else ended)
    ]


def _insert(connection: Connection, table: Table, rows: Sequence[Json]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def _add_new(connection: Connection, table: Table, rows: Sequence[Json]) -> None:
    """Those whose keys the table does not hold yet."""
    if rows:
        new = {tuple(row[column.name] for column in table.primary_key): row for row in rows}
        of_calls = table.c.call_id.in_({row["call_id"] for row in rows})
        held = {*map(tuple, connection.execute(select(*table.primary_key).where(of_calls)))}
        _insert(connection, table, [row for key, row in new.items() if key not in held])


def _read(
    connection: Connection, ids: Collection[str]
) -> tuple[Sequence[Any], dict[str, list[Any]], Counter[str]]:
    """The calls, the turns of each, and how many messages each has."""
    heads = select(calls.c.id, calls.c.serial, calls.c.day, calls.c.handoff).where(calls.c.id.in_(ids))
    brief = select(*(column for column in turns.c if column.name != "details"))
    by_call = defaultdict(list)
    for turn in connection.execute(brief.where(turns.c.call_id.in_(ids)).order_by(*turns.primary_key)):
        by_call[turn.call_id].append(turn)
    left = Counter(connection.scalars(select(messages.c.call_id).where(messages.c.call_id.in_(ids))))
    return connection.execute(heads).all(), by_call, left


def _summarise(
    connection: Connection, heads: Sequence[Row[Any]], by_call: dict[str, list[Row[Any]]], left: Counter[str]
) -> None:
    summaries = [
        {
            "key": call.serial,
            "opening": next((turn.heard for turn in own if turn.heard), "")[:OPENING_CHARACTERS],
            "turn_count": len(own),
            "answered": sum(turn.outcome == "answered" for turn in own),
            "unanswered": sum(turn.outcome in MISSED for turn in own),
            "tool_count": sum(turn.tool_count for turn in own),
            "message_count": left[call.id],
        }
        for call in heads
        for own in [by_call[call.id]]
    ]
    connection.execute(calls.update().where(calls.c.serial == bindparam("key")), summaries)
    texts = {
        call.serial: " ".join(f"{each.heard} {each.said}" for each in by_call[call.id]) for call in heads
    }
    search.index_calls(connection, texts)


def _tally(heads: Sequence[Row[Any]], by_call: dict[str, list[Row[Any]]], left: Counter[str]) -> Tally:
    tally: Tally = Counter()
    for call in heads:
        names = ["calls", *["handoffs"] * bool(call.handoff), *["messages"] * left[call.id]]
        for turn in by_call[call.id]:
            names.append(turn.outcome)
            if turn.first_audio_ms is not None:
                names.append(f"ms {float(f'{turn.first_audio_ms:.2g}'):.0f}")
        tally.update((call.day, name) for name in names)
    return tally


def _add_to_tallies(connection: Connection, after: Tally, before: Tally) -> None:
    after.subtract(before)
    if not (changes := {key: amount for key, amount in after.items() if amount}):
        return
    days, names = map(set, zip(*changes, strict=True))
    near = tallies.c.day.in_(days) & tallies.c.name.in_(names)
    totals = Counter({(day, name): n for day, name, n in connection.execute(select(tallies).where(near))})
    totals.update(changes)
    connection.execute(tallies.delete().where(near))
    _insert(
        connection,
        tallies,
        [{"day": day, "name": name, "amount": n} for (day, name), n in totals.items() if n],
    )

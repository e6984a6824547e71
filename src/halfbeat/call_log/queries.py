"""Reads the log, as the JSON that the routes and the command give."""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, func, select, tuple_

from halfbeat.call_log import search
from halfbeat.call_log.entries import MISSED, Json
from halfbeat.call_log.tables import calls, clips, deliveries, messages, tallies, turns
from halfbeat.errors import InputError

Feature = Literal["unanswered", "handoff", "message", "tool"]
_HAS = {
    "unanswered": calls.c.unanswered > 0,
    "handoff": calls.c.handoff.is_not(None),
    "message": calls.c.message_count > 0,
    "tool": calls.c.tool_count > 0,
}
_SHOWN = "transport caller ending handoff opening turn_count answered unanswered tool_count message_count"


@dataclass(frozen=True)
class CallFilter:
    """What is left empty lets every call through."""

    words: str = ""
    caller: str = ""
    transport: str = ""
    ending: str = ""
    has: Feature | Literal[""] = ""
    since: float | None = None
    before: float | None = None

    def conditions(self, connection: Connection) -> list[ColumnElement[bool]]:
        wanted = [
            calls.c[name] == value for name in ("transport", "ending") if (value := getattr(self, name))
        ]
        if self.words.strip():
            wanted.append(search.has_words(connection, self.words))
        if self.caller.strip():
            wanted.append(from_caller(self.caller))
        if self.has:
            wanted.append(_HAS[self.has])
        if self.since is not None:
            wanted.append(calls.c.started_at >= self.since)
        if self.before is not None:
            wanted.append(calls.c.started_at < self.before)
        return wanted


def from_caller(caller: str) -> ColumnElement[bool]:
    """Calls from that number, and those in which it was left with a message."""
    left_it = select(messages.c.call_id).where(search.is_caller(messages.c.caller_key, caller))
    return search.is_caller(calls.c.caller_key, caller) | calls.c.id.in_(left_it)


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def page(data: list[Json], has_more: bool, total: int) -> Json:
    return {"object": "list", "data": data, "has_more": has_more, "total": total}


def call_rows(
    connection: Connection, wanted: CallFilter, limit: int, after: Row[Any] | None
) -> Sequence[Row[Any]]:
    """Newest first."""
    conditions, order = wanted.conditions(connection), (calls.c.started_at, calls.c.serial)
    if after:
        conditions.append(tuple_(*order) < (after.started_at, after.serial))
    newest = select(calls).where(*conditions).order_by(*(column.desc() for column in order))
    return connection.execute(newest.limit(limit)).all()


def call_row(connection: Connection, call_id: str) -> Row[Any] | None:
    return connection.execute(select(calls).where(calls.c.id == call_id)).first()


def call_page(connection: Connection, wanted: CallFilter, limit: int, after: str) -> Json:
    last = call_row(connection, after) if after else None
    if after and not last:
        raise InputError(f"No call has the id {after!r:.60} to go on after. Start from the first page.")
    rows = call_rows(connection, wanted, limit + 1, last)
    counted = select(func.count()).select_from(calls).where(*wanted.conditions(connection))
    total = len(rows) if len(rows) <= limit and not after else connection.scalar(counted)
    return page([*map(_call, rows[:limit])], len(rows) > limit, total or 0)


def whole_calls(connection: Connection, rows: Sequence[Row[Any]]) -> list[Json]:
    whole: dict[str, Json] = {row.id: _call(row) | {"data": [], "messages": []} for row in rows}
    audio = defaultdict(list)
    kept = select(*clips.primary_key).where(clips.c.call_id.in_(whole)).order_by(*clips.primary_key)
    for clip in connection.execute(kept):
        audio[clip.call_id, clip.number].append(clip.side)
    for turn in connection.execute(
        select(turns).where(turns.c.call_id.in_(whole)).order_by(*turns.primary_key)
    ):
        shown = {"number": turn.number, "at": moment(turn.at), "heard": turn.heard, "said": turn.said}
        shown |= {"outcome": turn.outcome, "first_audio_ms": turn.first_audio_ms, **json.loads(turn.details)}
        whole[turn.call_id]["data"].append(shown | {"audio": audio[turn.call_id, turn.number]})
    for message in reversed(found_messages(connection, messages.c.call_id.in_(whole))):
        whole[message["call_id"]]["messages"].append(message)
    return [*whole.values()]


def _call(row: Row[Any]) -> Json:
    return {
        "id": row.id,
        "started_at": moment(row.started_at),
        "ended_at": row.ended_at and moment(row.ended_at),
        "seconds": round(max((row.ended_at or row.seen_at) - row.started_at, 0), 1),
        **{name: getattr(row, name) for name in _SHOWN.split()},
    }


def found_messages(
    connection: Connection, which: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Json]:
    """Newest first."""
    newest = select(messages).where(which).order_by(messages.c.at.desc()).limit(limit).offset(offset)
    found: dict[str, Json] = {
        row.id: {name: getattr(row, name) for name in ("id", "call_id", "name", "number", "words", "done")}
        | {"at": moment(row.at), "deliveries": []}
        for row in connection.execute(newest)
    }
    sent = select(deliveries).where(deliveries.c.subject.in_(found)).order_by(*deliveries.primary_key)
    for row in connection.execute(sent):
        shown = {name: getattr(row, name) for name in ("channel", "state", "attempts", "problem")}
        found[row.subject]["deliveries"].append(shown)
    return [*found.values()]


def overview(connection: Connection, today: date, days: int) -> Json:
    by_day = {str(today - timedelta(ago)): Counter[str]() for ago in reversed(range(days))}
    total = Counter[str]()
    for day, name, amount in connection.execute(
        select(tallies).where(tallies.c.day.between(min(by_day), str(today)))
    ):
        by_day[day][name] = amount
        total[name] += amount
    data = [{"day": day, **_figures(tally)} for day, tally in by_day.items()]
    return {"object": "list", "data": data, "total": _figures(total)}


def _figures(tally: Counter[str]) -> Json:
    questions = tally["answered"] + sum(tally[name] for name in MISSED)
    times = sorted((int(name[3:]), amount) for name, amount in tally.items() if name.startswith("ms "))
    so_far = [*accumulate(amount for _, amount in times)]

    def percentile(share: float) -> int | None:
        return times[bisect_left(so_far, share * so_far[-1])][0] if times else None

    return {
        **{name: tally[name] for name in ("calls", "answered", *MISSED, "handoffs", "messages")},
        "questions": questions,
        "share_answered": round(tally["answered"] / questions, 4) if questions else None,
        "timed": so_far[-1] if times else 0,
        "p50_ms": percentile(0.5),
        "p95_ms": percentile(0.95),
    }

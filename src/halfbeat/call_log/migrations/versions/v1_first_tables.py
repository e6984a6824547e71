"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, Text, text

revision, down_revision = "1", None


def _keys(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True) for name, kind in kinds.items()]


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "calls",
        *_keys(serial=Integer),
        Column("id", Text, nullable=False, unique=True),
        *_required(revision=Integer, started_at=Double, day=Text, seen_at=Double),
        *_required(transport=Text, caller=Text, caller_key=Text),
        *_optional(ended_at=Double, ending=Text, handoff=Text, turn_count=Integer, answered=Integer),
        *_optional(unanswered=Integer, tool_count=Integer, message_count=Integer, opening=Text),
    )
    op.create_index("calls_by_time", "calls", ["started_at", "serial"])
    going_on = text("ending IS NULL")
    op.create_index("calls_going_on", "calls", ["seen_at"], sqlite_where=going_on, postgresql_where=going_on)
    op.create_table(
        "turns",
        *_keys(call_id=Text, number=Integer),
        *_required(revision=Integer, at=Double, outcome=Text, tool_count=Integer),
        *_optional(first_audio_ms=Double),
        *_required(heard=Text, said=Text, details=Text),
    )
    op.create_table("clips", *_keys(call_id=Text, number=Integer, side=Text), *_required(wav=LargeBinary))
    op.create_table(
        "misses",
        *_keys(call_id=Text, number=Integer),
        *_required(at=Double, outcome=Text),
        *_optional(group_id=Integer),
    )
    op.create_index("misses_by_group", "misses", ["group_id", "at", "outcome"])
    op.create_table(
        "question_groups",
        *_keys(id=Integer),
        *_required(embedder=Text, vector=LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "messages",
        *_keys(id=Text),
        *_required(
            call_id=Text, at=Double, name=Text, number=Text, caller_key=Text, words=Text, done=Boolean
        ),
    )
    op.create_table(
        "deliveries",
        *_keys(subject=Text, channel=Text),
        *_required(call_id=Text, event=Text, state=Text, attempts=Integer, problem=Text),
        *_optional(due_at=Double),
    )
    for table, columns in {"messages": ("call_id", "at"), "deliveries": ("call_id", "due_at")}.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
    op.create_table("tallies", *_keys(day=Text, name=Text), *_required(amount=Integer))
    op.create_table("deleted_calls", *_keys(id=Text), *_required(at=Double))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE call_words USING fts5(words, detail=none)")
    else:
        op.execute("CREATE TABLE call_words (rowid integer PRIMARY KEY, words tsvector)")
        op.execute("CREATE INDEX call_words_by_word ON call_words USING gin (words)")

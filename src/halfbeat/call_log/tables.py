"""The database's tables as they are now. A change here needs a migration. Times are Unix seconds."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, text

VERSION = "1"  # The last migration.
metadata = MetaData()

calls = Table(
    "calls",
    metadata,
    Column("serial", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column(
        "revision", Integer, nullable=False
    ),  # Of the record that was saved last. An older one is ignored.
    Column("started_at", Double, nullable=False),
    Column("day", Text, nullable=False),
    Column("seen_at", Double, nullable=False),  # When its server last showed that it was going on.
    Column("ended_at", Double),
    Column("transport", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("caller_key", Text, nullable=False),
    Column("ending", Text),
    Column("handoff", Text),
    Column("opening", Text),
    *(
        Column(name, Integer)
        for name in ("turn_count", "answered", "unanswered", "tool_count", "message_count")
    ),
    Index("calls_by_time", "started_at", "serial"),
    Index(
        "calls_going_on", "seen_at", sqlite_where=(_open := text("ending IS NULL")), postgresql_where=_open
    ),
)
turns = Table(
    "turns",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("at", Double, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("first_audio_ms", Double),
    Column("tool_count", Integer, nullable=False),
    Column("heard", Text, nullable=False),
    Column("said", Text, nullable=False),
    Column("details", Text, nullable=False),  # The other fields, as JSON.
)
clips = Table(
    "clips",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("side", Text, primary_key=True),
    Column("wav", LargeBinary, nullable=False),
)
# The turns on the list of unanswered questions.
misses = Table(
    "misses",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("group_id", Integer),  # None: not grouped yet.
    Index("misses_by_group", "group_id", "at", "outcome"),
)
question_groups = Table(
    "question_groups",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("embedder", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),  # Of its first question.
    sqlite_autoincrement=True,
)
messages = Table(
    "messages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("call_id", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("number", Text, nullable=False),
    Column("caller_key", Text, nullable=False),
    Column("words", Text, nullable=False),
    Column("done", Boolean, nullable=False),
)
deliveries = Table(
    "deliveries",
    metadata,
    Column("subject", Text, primary_key=True),  # The id of a message or of a call.
    Column("channel", Text, primary_key=True),
    Column("call_id", Text, nullable=False, index=True),
    Column("event", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double, index=True),  # None once it is sent or given up.
    Column("problem", Text, nullable=False),
)
# Running totals, so that the overview never reads the turns.
tallies = Table(
    "tallies",
    metadata,
    Column("day", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("amount", Integer, nullable=False),
)
# A record that is still on its way must not bring a deleted call back.
deleted_calls = Table(
    "deleted_calls", metadata, Column("id", Text, primary_key=True), Column("at", Double, nullable=False)
)
# The search index, by a call's serial. In SQLite it is a virtual table, whose key has this name.
call_words = Table(
    "call_words", MetaData(), Column("rowid", Integer, primary_key=True), Column("words", Text)
)

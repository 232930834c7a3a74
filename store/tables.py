"""The tables of runs and their evidence. Times are seconds since the epoch; a `body` is a model's JSON."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from longdive.store.database import AnyText

metadata = MetaData()
# The calls that keep their reservation. A query uses their index only if it has these very words.
RESERVING = text("state IN ('open', 'lost', 'timed_out')")


def _run_id() -> Column[str]:
    return Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("mode", Text, nullable=False),
    Column("question", AnyText, nullable=False),
    Column("task_queue", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("waiting_for", Text),
    Column("message", AnyText, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("ticked_at", Double, nullable=False),
    Column("worked_seconds", Double, nullable=False),
    Column("setup", Text, nullable=False),
    Column("owner", AnyText, nullable=False, server_default=""),
    Column("parent_id", Text),  # No foreign key: a run outlives its parent, and is then linked past it.
    # The sums of its answered calls, which every new call is held against.
    Column("answered_tokens", BigInteger, nullable=False, server_default="0"),
    Column("answered_cost_usd", Double, nullable=False, server_default="0"),
    Index("runs_by_age", "created_at"),
    Index("runs_by_owner", "owner"),
    Index("runs_by_parent", "parent_id"),
    Index("runs_by_queue", "task_queue", "status"),
)

# What a search of the history looks through.
run_words = Table("run_words", metadata, _run_id(), Column("words", AnyText, nullable=False))

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("task_queue", Text, nullable=False),
    Column("alive_until", Double, nullable=False),
)

events = Table(
    "events",
    metadata,
    _run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", AnyText, nullable=False),
    Column("kind", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("events_by_key", "run_id", "key", unique=True),
    Index("events_by_kind", "run_id", "kind", "number"),
)

records = Table(
    "records",
    metadata,
    _run_id(),
    Column("kind", Text, primary_key=True),
    # Sorted by bytes, as in SQLite, so that the keys with one prefix are a range of the index.
    Column("key", AnyText().with_variant(AnyText(collation="C"), "postgresql"), primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("body", Text, nullable=False),
)

calls = Table(
    "calls",
    metadata,
    _run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", AnyText, nullable=False),
    Column("stage", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("worker_id", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    # What was reserved, until a reply says what was used.
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cost_usd", Double),
    Column("reply", Text),
    Column("prompt", AnyText),
    Index("calls_by_key", "run_id", "key"),
    Index("calls_reserving", "run_id", sqlite_where=RESERVING, postgresql_where=RESERVING),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

# A file's bytes, under their hash.
originals = Table(
    "originals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The file that a snapshot was read from, and where its text is printed there.
origins = Table(
    "origins",
    metadata,
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
    Column("original_id", Text, ForeignKey("originals.id"), nullable=False),
    Column("places", LargeBinary, nullable=False),
    Index("origins_by_original", "original_id"),
)

# A copy of `Snapshot.unread`, so that a large collection can say what it lacks without being loaded.
unread_parts = Table(
    "unread_parts",
    metadata,
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
    Column("url", AnyText, nullable=False),
    Column("body", Text, nullable=False),
)

skipped_files = Table(
    "skipped_files",
    metadata,
    Column("key", Text, primary_key=True),
    Column("collection", AnyText, nullable=False),
    Column("url", Text, nullable=False),
    Column("path", AnyText, nullable=False),
    Column("reason", AnyText, nullable=False),
)

pages = Table(
    "pages",
    metadata,
    _run_id(),
    Column("key", Text, primary_key=True),
    Column("snapshot_id", Text, ForeignKey("snapshots.id")),
    Column("failure", AnyText, nullable=False),
    Index("pages_by_snapshot", "snapshot_id"),
)

notes = Table(
    "notes",
    metadata,
    _run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("notes_by_key", "run_id", "key", unique=True),
)

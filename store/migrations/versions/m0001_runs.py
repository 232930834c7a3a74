"""Runs and their evidence."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, Text

revision = "0001"
down_revision = None


def _run_id() -> Column[str]:
    return Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


def _number() -> Column[int]:
    return Column("number", Integer, primary_key=True, autoincrement=False)


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("id", Text, primary_key=True),
        *_texts("mode", "question", "task_queue", "status"),
        Column("waiting_for", Text),
        *_texts("message"),
        Column("created_at", Double, nullable=False),
        Column("ended_at", Double),
        Column("ticked_at", Double, nullable=False),
        Column("worked_seconds", Double, nullable=False),
        *_texts("setup"),
    )
    op.create_index("runs_by_age", "runs", ["created_at"])
    op.create_index("runs_by_queue", "runs", ["task_queue", "status"])
    op.create_table(
        "workers",
        Column("id", Text, primary_key=True),
        *_texts("task_queue"),
        Column("alive_until", Double, nullable=False),
    )
    op.create_table("events", _run_id(), _number(), *_texts("key", "kind", "body"))
    op.create_index("events_by_key", "events", ["run_id", "key"], unique=True)
    op.create_table(
        "records",
        _run_id(),
        Column("kind", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("created_at", Double, nullable=False),
        *_texts("body"),
    )
    op.create_table(
        "calls",
        _run_id(),
        _number(),
        *_texts("key", "stage", "model", "worker_id", "state"),
        Column("started_at", Double, nullable=False),
        Column("ended_at", Double),
        Column("input_tokens", BigInteger, nullable=False),
        Column("output_tokens", BigInteger, nullable=False),
        Column("cost_usd", Double),
        Column("reply", Text),
        Column("prompt", Text),
    )
    op.create_index("calls_by_key", "calls", ["run_id", "key"])
    op.create_table("snapshots", Column("id", Text, primary_key=True), *_texts("body"))
    op.create_table(
        "pages",
        _run_id(),
        Column("key", Text, primary_key=True),
        Column("snapshot_id", Text, ForeignKey("snapshots.id")),
        *_texts("failure"),
    )
    op.create_index("pages_by_snapshot", "pages", ["snapshot_id"])
    op.create_table("notes", _run_id(), _number(), *_texts("key", "body"))
    op.create_index("notes_by_key", "notes", ["run_id", "key"], unique=True)

"""Memories with their index, the cache of pages and searches, and schedules."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "memories",
        Column("id", Text, primary_key=True),
        Column("namespace", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("saved_at", Double, nullable=False),
    )
    op.create_index("memories_by_namespace", "memories", ["namespace", "kind"])
    op.create_table(
        "memory_versions",
        Column("memory_id", Text, ForeignKey("memories.id", ondelete="CASCADE"), primary_key=True),
        Column("run_id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("thread", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("memory_versions_by_run", "memory_versions", ["run_id"])
    op.create_index("memory_versions_by_owner", "memory_versions", ["owner"])
    op.create_table(
        "memory_terms",
        Column("memory_id", Text, ForeignKey("memories.id", ondelete="CASCADE"), primary_key=True),
        Column("term", Text, primary_key=True),
    )
    op.create_index("memory_terms_by_term", "memory_terms", ["term", "memory_id"])
    op.create_table(
        "cache",
        Column("key", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("saved_at", Double, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("cache_by_run", "cache", ["run_id"])
    op.create_table("schedules", Column("id", Text, primary_key=True), Column("body", Text, nullable=False))

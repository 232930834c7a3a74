"""Collections of documents, and the full-text index of their passages."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, Text

revision = "0002"
down_revision = "0001"

# Terms arrive folded and stemmed, so both databases only split them at spaces.
_FULL_TEXT = {
    "sqlite": [
        """CREATE VIRTUAL TABLE passages_fts USING fts5(
            heading, body, content=passages, content_rowid=id, tokenize="ascii tokenchars '._+#'")""",
        """CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
            INSERT INTO passages_fts(rowid, heading, body) VALUES (new.id, new.heading, new.body); END""",
        """CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
            INSERT INTO passages_fts(passages_fts, rowid, heading, body)
            VALUES ('delete', old.id, old.heading, old.body); END""",
    ],
    "postgresql": [
        """CREATE INDEX passages_fts ON passages USING gin (
            array_to_tsvector(array_remove(string_to_array(heading || ' ' || body, ' '), '')))""",
    ],
}


def upgrade() -> None:
    op.create_table(
        "documents",
        Column("key", Text, primary_key=True),
        Column("collection", Text, nullable=False),
        Column("url", Text, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("modified_ns", BigInteger, nullable=False),
        Column("content_hash", Text, nullable=False),
    )
    op.create_index("documents_by_collection", "documents", ["collection"])
    op.create_table(
        "holdings",
        Column("document_key", Text, ForeignKey("documents.key", ondelete="CASCADE"), primary_key=True),
        Column("snapshot_id", Text, ForeignKey("snapshots.id"), primary_key=True),
    )
    op.create_index("holdings_by_snapshot", "holdings", ["snapshot_id"])
    op.create_table(
        "passages",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), nullable=False),
        Column("start", Integer, nullable=False),
        Column("stop", Integer, nullable=False),
        Column("heading", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("passages_by_snapshot", "passages", ["snapshot_id", "start"], unique=True)
    for statement in _FULL_TEXT[op.get_bind().dialect.name]:
        op.execute(statement)

"""The tables of the user's document collections. The full-text index over `passages` is in its migration."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, Table, Text

from longdive.store.database import AnyText
from longdive.store.tables import metadata

documents = Table(
    "documents",
    metadata,
    Column("key", Text, primary_key=True),
    Column("collection", AnyText, nullable=False),
    Column("url", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("modified_ns", BigInteger, nullable=False),
    Column("content_hash", Text, nullable=False),
    Index("documents_by_collection", "collection"),
)

holdings = Table(
    "holdings",
    metadata,
    Column("document_key", Text, ForeignKey("documents.key", ondelete="CASCADE"), primary_key=True),
    Column("snapshot_id", Text, ForeignKey("snapshots.id"), primary_key=True),
    Index("holdings_by_snapshot", "snapshot_id"),
)

# Collections that hold the same snapshot share its passages. `heading` and `body` are terms, apart by spaces.
passages = Table(
    "passages",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), nullable=False),
    Column("start", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
    Column("heading", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("passages_by_snapshot", "snapshot_id", "start", unique=True),
)

"""The tables of the user's document collections. The full-text indexes are in their migrations."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Select,
    Table,
    Text,
    select,
)

from longdive.store.database import AnyText
from longdive.store.tables import metadata

# The collections that stay when they hold nothing. Any other exists for as long as it holds a document.
knowledge_bases = Table("knowledge_bases", metadata, Column("name", AnyText, primary_key=True))

documents = Table(
    "documents",
    metadata,
    Column("key", Text, primary_key=True),
    Column("collection", AnyText, nullable=False),
    Column("url", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("modified_ns", BigInteger, nullable=False),
    Column("content_hash", Text, nullable=False),
    Column("reader", Text, nullable=False, server_default=""),
    Index("documents_by_collection", "collection"),
)

holdings = Table(
    "holdings",
    metadata,
    Column("document_key", Text, ForeignKey("documents.key", ondelete="CASCADE"), primary_key=True),
    Column("snapshot_id", Text, ForeignKey("snapshots.id"), primary_key=True),
    Index("holdings_by_snapshot", "snapshot_id"),
)

# Each is a `Description`. It is made when its snapshot is first listed.
descriptions = Table(
    "descriptions",
    metadata,
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
    Column("body", Text, nullable=False),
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
    Column("page", Integer),
    # Finding it again would take the structure of the whole text.
    Column("table_header", AnyText, nullable=False, server_default=""),
    Index("passages_by_snapshot", "snapshot_id", "start", unique=True),
)

# Each is a `Card`. `heading` has the terms of its names and dates, and `body` those of its first page.
cards = Table(
    "cards",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), nullable=False),
    Column("heading", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("card", Text, nullable=False),
    # These three find a later edition with no text loaded.
    Column("series", Text, nullable=False),
    Column("published", Text),
    Column("sample", Text, nullable=False),
    Index("cards_by_snapshot", "snapshot_id", unique=True),
    Index("cards_by_series", "series", "published"),
)

# The snapshots whose card and passages are to be made anew. A migration that changes those lists them here.
outdated = Table(
    "outdated",
    metadata,
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
)

items = Table(
    "items",
    metadata,
    Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
    Column("label", Text, primary_key=True),
    Column("start", Integer, primary_key=True, autoincrement=False),
    Column("stop", Integer, nullable=False),
    Index("items_by_label", "label"),
)

# A passage's embedding by one model, as signed bytes.
vectors = Table(
    "vectors",
    metadata,
    Column("passage_id", BigInteger, ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True),
    Column("model", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)


def held_by(collections: Sequence[str]) -> Select[Any]:
    """The ids of these collections' snapshots."""
    return select(holdings.c.snapshot_id).join(documents).where(documents.c.collection.in_(collections))

"""The numbered items of documents, and the embeddings of their passages."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, LargeBinary, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "items",
        Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
        Column("label", Text, primary_key=True),
        Column("start", Integer, primary_key=True, autoincrement=False),
        Column("stop", Integer, nullable=False),
    )
    op.create_index("items_by_label", "items", ["label"])
    op.create_table(
        "vectors",
        Column("passage_id", BigInteger, ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True),
        Column("model", Text, primary_key=True),
        Column("vector", LargeBinary, nullable=False),
    )

"""The files that snapshots were read from, and what read each of the user's."""

from alembic import op
from sqlalchemy import Column, ForeignKey, LargeBinary, Text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("documents", Column("reader", Text, nullable=False, server_default=""))
    op.create_table(
        "originals", Column("id", Text, primary_key=True), Column("data", LargeBinary, nullable=False)
    )
    op.create_table(
        "origins",
        Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
        Column("original_id", Text, ForeignKey("originals.id"), nullable=False),
        Column("places", LargeBinary, nullable=False),
    )
    op.create_index("origins_by_original", "origins", ["original_id"])
    op.create_table(
        "unread_parts",
        Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
        Column("url", Text, nullable=False),
        Column("body", Text, nullable=False),
    )

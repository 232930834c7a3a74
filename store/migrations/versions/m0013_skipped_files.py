"""The files that a collection was given and could not read."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "skipped_files",
        Column("key", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("collection", "url", "path", "reason")),
    )

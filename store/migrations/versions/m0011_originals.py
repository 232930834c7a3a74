"""What read each of the user's files."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("documents", Column("reader", Text, nullable=False, server_default=""))

"""Turns at services whose rate limits count all workers together."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "paces", Column("service", Text, primary_key=True), Column("free_at", Double, nullable=False)
    )

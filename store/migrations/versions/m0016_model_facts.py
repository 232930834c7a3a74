"""What has been learnt of each server's models."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "model_facts",
        *(Column(name, Text, primary_key=True) for name in ("server", "model", "name")),
        Column("tokens", Integer, nullable=False),
        Column("learnt_at", Double, nullable=False),
    )

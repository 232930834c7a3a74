"""A run's spend, records and commands are found without reading all that it has."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text, text

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("runs", Column("answered_tokens", BigInteger, nullable=False, server_default="0"))
    op.add_column("runs", Column("answered_cost_usd", Double, nullable=False, server_default="0"))
    answered = "FROM calls WHERE run_id = runs.id AND state = 'answered'"
    op.execute(
        f"UPDATE runs SET answered_tokens = (SELECT coalesce(sum(input_tokens + output_tokens), 0) {answered}), "
        f"answered_cost_usd = (SELECT coalesce(sum(cost_usd), 0) {answered})"
    )
    reserving = text("state IN ('open', 'lost', 'timed_out')")
    op.create_index(
        "calls_reserving", "calls", ["run_id"], sqlite_where=reserving, postgresql_where=reserving
    )
    op.create_index("events_by_kind", "events", ["run_id", "kind", "number"])
    if op.get_bind().dialect.name == "postgresql":
        op.alter_column("records", "key", type_=Text(collation="C"))

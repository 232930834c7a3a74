"""Runs are searched whatever their case and accents, and a knowledge base can be empty."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Text, text

from longdive.core.run_search import words_of_run

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    words = op.create_table(
        "run_words",
        Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("words", Text, nullable=False),
    )
    runs = op.get_bind().execute(text("SELECT id, question FROM runs")).all()
    op.bulk_insert(words, [{"run_id": id, "words": words_of_run(id, question)} for id, question in runs])
    op.create_table("knowledge_bases", Column("name", Text, primary_key=True))
    op.execute("DELETE FROM descriptions")  # They are made again when first listed, now with their pages.

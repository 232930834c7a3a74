"""A card for each indexed snapshot, by which a search chooses documents, and what a hit shows of a passage."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, Text

revision = "0012"
down_revision = "0011"

_FULL_TEXT = {
    "sqlite": [
        """CREATE VIRTUAL TABLE cards_fts USING fts5(
            heading, body, content=cards, content_rowid=id, tokenize="ascii tokenchars '._+#'")""",
        """CREATE TRIGGER card_added AFTER INSERT ON cards BEGIN
            INSERT INTO cards_fts(rowid, heading, body) VALUES (new.id, new.heading, new.body); END""",
        """CREATE TRIGGER card_removed AFTER DELETE ON cards BEGIN
            INSERT INTO cards_fts(cards_fts, rowid, heading, body)
            VALUES ('delete', old.id, old.heading, old.body); END""",
        """CREATE TRIGGER passage_changed AFTER UPDATE ON passages BEGIN
            INSERT INTO passages_fts(passages_fts, rowid, heading, body)
            VALUES ('delete', old.id, old.heading, old.body);
            INSERT INTO passages_fts(rowid, heading, body) VALUES (new.id, new.heading, new.body); END""",
    ],
    "postgresql": [
        """CREATE INDEX cards_fts ON cards USING gin (
            array_to_tsvector(array_remove(string_to_array(heading || ' ' || body, ' '), '')))""",
    ],
}


def upgrade() -> None:
    op.add_column("passages", Column("page", Integer))
    op.add_column("passages", Column("table_header", Text, nullable=False, server_default=""))
    op.create_table(
        "cards",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), nullable=False),
        Column("heading", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("card", Text, nullable=False),
        Column("series", Text, nullable=False),
        Column("published", Text),
        Column("sample", Text, nullable=False),
    )
    op.create_index("cards_by_snapshot", "cards", ["snapshot_id"], unique=True)
    op.create_index("cards_by_series", "cards", ["series", "published"])
    for statement in _FULL_TEXT[op.get_bind().dialect.name]:
        op.execute(statement)
    # Cards take long to make, so each collection gets them when it is first searched.
    op.create_table(
        "outdated",
        Column("snapshot_id", Text, ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True),
    )
    op.execute("INSERT INTO outdated SELECT DISTINCT snapshot_id FROM holdings")

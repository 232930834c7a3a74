"""Sizes that were learnt of a server's model, for other workers and later runs. The last write wins."""

import time
from typing import NamedTuple

from sqlalchemy import Column, Double, Integer, Table, Text, delete, select

from longdive.store.database import Database, upsert
from longdive.store.tables import metadata

_KEPT_SECONDS = 30 * 86_400

model_facts = Table(
    "model_facts",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("server", "model", "name")),
    Column("tokens", Integer, nullable=False),
    Column("learnt_at", Double, nullable=False),
)


class Fact(NamedTuple):
    tokens: int  # 0 if it is not known.
    learnt_at: float


class ModelFacts:
    def __init__(self, database: Database) -> None:
        self.database = database

    def of(self, server: str, model: str) -> dict[str, Fact]:
        """By name."""
        query = select(model_facts).where(model_facts.c.server == server, model_facts.c.model == model)
        with self.database.read() as db:
            return {row.name: Fact(row.tokens, row.learnt_at) for row in db.execute(query)}

    def put(self, server: str, model: str, name: str, fact: Fact) -> None:
        with self.database.write() as db:
            db.execute(delete(model_facts).where(model_facts.c.learnt_at < time.time() - _KEPT_SECONDS))
            upsert(db, model_facts, [{"server": server, "model": model, "name": name, **fact._asdict()}])

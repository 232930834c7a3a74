"""The write for rows where the last one wins."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from sqlalchemy import Connection, Table


def upsert(db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
    changes = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    db.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes), rows)

"""The files of a collection, with no snapshot loaded."""

from typing import NamedTuple

from sqlalchemy import func, select

from longdive.store.database import Database
from longdive.store.knowledge.index_tables import documents, holdings


class FileRow(NamedTuple):
    url: str
    size: int
    modified_ns: int
    parts: int  # How many snapshots it gave: a mailbox has many.
    snapshot_id: str  # One of them.


def file_rows(database: Database, collection: str) -> list[FileRow]:
    own = documents.c.url, documents.c.size, documents.c.modified_ns
    wanted = select(*own, func.count(), func.min(holdings.c.snapshot_id)).join(holdings).group_by(*own)
    with database.read() as db:
        return [FileRow(*row) for row in db.execute(wanted.where(documents.c.collection == collection))]


def snapshots_of(database: Database, collection: str, url: str) -> list[str]:
    wanted = select(holdings.c.snapshot_id).join(documents)
    with database.read() as db:
        return list(db.scalars(wanted.where(documents.c.collection == collection, documents.c.url == url)))

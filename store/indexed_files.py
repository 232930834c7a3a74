"""What the store keeps beside the index about the files of a collection: their originals, and what they lack."""

from collections.abc import Mapping

from sqlalchemy import exists, select

from longdive.core.evidence import Unread
from longdive.store import Store
from longdive.store.knowledge.index_tables import documents, holdings
from longdive.store.originals import link_originals
from longdive.store.snapshots import UNREAD
from longdive.store.tables import originals, origins, pages, unread_parts


def original_with(store: Store, content_hash: str) -> bytes | None:
    with store.database.read() as db:
        data: bytes | None = db.scalar(select(originals.c.data).where(originals.c.id == content_hash))
    return data


def give_originals(store: Store, collection: str, unchanged: Mapping[str, bytes]) -> None:
    """Before files, by URL, are read again: gives them to the snapshots that runs hold from before originals were kept.

    That is how a refresh knows that only the reading has changed.
    """
    lacking = (
        select(holdings.c.snapshot_id, documents.c.url)
        .join(documents)
        .where(documents.c.collection == collection, documents.c.url.in_(unchanged))
        .where(exists().where(pages.c.snapshot_id == holdings.c.snapshot_id))
        .where(~exists().where(origins.c.snapshot_id == holdings.c.snapshot_id))
    )
    with store.database.write() as db:
        link_originals(
            store.database, db, {id: (unchanged[url], []) for id, url in db.execute(lacking).all()}
        )


def unread_in(store: Store, collection: str) -> list[tuple[str, str, list[Unread]]]:
    """For each snapshot that lacks something: its file's URL, its own, and the parts."""
    wanted = (
        select(documents.c.url, unread_parts.c.url, unread_parts.c.body)
        .select_from(unread_parts)
        .join(holdings, holdings.c.snapshot_id == unread_parts.c.snapshot_id)
        .join(documents)
        .where(documents.c.collection == collection)
    )
    with store.database.read() as db:
        return [
            (file, url, UNREAD.validate_json(body))
            for file, url, body in sorted(map(tuple, db.execute(wanted)))
        ]

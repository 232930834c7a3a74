"""The files that a collection was given and could not read, so that a run which searches it can say so."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import delete, exists, select

from longdive.core.hashing import key_of
from longdive.core.knowledge import Skipped
from longdive.store import Store
from longdive.store.knowledge.index_tables import documents, knowledge_bases
from longdive.store.tables import skipped_files


def skipped_in(store: Store, collections: Sequence[str]) -> dict[str, Skipped]:
    """By URL. What one of the collections has read is not lacking because another could not."""
    held = exists().where(
        documents.c.url == skipped_files.c.url,
        documents.c.collection.in_(collections),
        documents.c.collection != skipped_files.c.collection,
    )
    wanted = select(skipped_files).where(skipped_files.c.collection.in_(collections), ~held)
    with store.database.read() as db:
        rows = sorted(db.execute(wanted), key=lambda row: row.url)
    return {row.url: Skipped(path=row.path, reason=row.reason) for row in rows}


def replace_skipped(store: Store, collection: str, old: Iterable[str], new: Mapping[str, Skipped]) -> None:
    """Forgets the URLs in `old` and keeps the files in `new`. A collection that does not exist keeps none."""
    rows = [
        {"key": key_of(collection, url), "collection": collection, "url": url, **file.model_dump()}
        for url, file in new.items()
    ]
    with store.database.write() as db:
        for url in old:
            db.execute(delete(skipped_files).where(skipped_files.c.key == key_of(collection, url)))
        is_kept = exists().where(knowledge_bases.c.name == collection)
        if db.scalar(select(is_kept | exists().where(documents.c.collection == collection))):
            store.database.insert_new(db, skipped_files, rows)
        else:
            db.execute(delete(skipped_files).where(skipped_files.c.collection == collection))

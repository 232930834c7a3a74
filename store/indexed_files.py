"""What the store keeps beside the index about the files of a collection: their originals, and what they lack."""

from collections.abc import Mapping

from sqlalchemy import exists, select

from longdive.core.evidence import Document, Span, Unread
from longdive.store import Store
from longdive.store.knowledge.index import IndexedFile
from longdive.store.knowledge.index_tables import documents, holdings
from longdive.store.originals import link_originals, places_within
from longdive.store.snapshots import UNREAD
from longdive.store.tables import originals, origins, pages, snapshots, unread_parts

_ALL = Span(-1, 2**32)


def original_with(store: Store, content_hash: str) -> bytes | None:
    with store.database.read() as db:
        data: bytes | None = db.scalar(select(originals.c.data).where(originals.c.id == content_hash))
    return data


def held_elsewhere(store: Store, collection: str) -> dict[str, list[tuple[str, IndexedFile]]]:
    """By URL, the files of all other collections, each with its key."""
    columns = [documents.c[name] for name in IndexedFile._fields]
    found: dict[str, list[tuple[str, IndexedFile]]] = {}
    with store.database.read() as db:
        for key, *file in db.execute(
            select(documents.c.key, *columns).where(documents.c.collection != collection)
        ):
            found.setdefault(file[0], []).append((key, IndexedFile(*file)))
    return found


def reading_of(store: Store, key: str, file: IndexedFile) -> list[Document]:
    """As its parser gave it, so it can be saved though its holder is deleted meanwhile.

    Empty if that collection no longer has this reading, or if it is from before originals were kept.
    """
    wanted = (
        select(snapshots.c.body, origins.c.original_id, origins.c.places)
        .select_from(documents.join(holdings).join(snapshots).outerjoin(origins))
        .where(documents.c.key == key, documents.c.content_hash == file.content_hash)
        .where(documents.c.reader == file.reader)
    )
    with store.database.read() as db:
        rows = db.execute(wanted).all()
    kept = {id: id and original_with(store, id) for id in {row.original_id for row in rows}}
    if not all(kept.values()):
        return []
    found = [
        Document.model_validate_json(body).model_copy(
            update={"original": kept[id], "places": places_within(places, _ALL) if places else []}
        )
        for body, id, places in rows
    ]
    return sorted(found, key=lambda document: document.url)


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

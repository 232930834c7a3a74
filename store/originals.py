"""The files that snapshots were read from. Snapshots of the same bytes share one copy."""

import hashlib
import struct
import zlib
from collections.abc import Mapping, Sequence
from itertools import islice

from sqlalchemy import Connection, delete, exists, select

from longdive.core.evidence import Box, Place, Span
from longdive.store.database import Database, upsert
from longdive.store.tables import originals, origins

_PLACE = struct.Struct("<3I4H")  # Start, end, page, and the box's sides.
_STEPS = 10_000  # Into which a page's width and height are divided.
_IDS_A_STATEMENT = 500


def link_originals(
    database: Database, db: Connection, kept: Mapping[str, tuple[bytes, Sequence[Place]]]
) -> None:
    """Saves the original and the places of each snapshot, by its id.

    A record that outlasts a change of its file goes with the newest file, so old ones do not pile up.
    """
    # The records of a file share one object, which is hashed once.
    hashes = {data: hashlib.sha256(data).hexdigest() for data in {data for data, _ in kept.values()}}
    for data, id in sorted(hashes.items(), key=lambda item: item[1]):
        if not db.scalar(select(originals.c.id).where(originals.c.id == id)):
            database.insert_new(db, originals, [{"id": id, "data": data}])
    rows = (
        {"snapshot_id": id, "original_id": hashes[kept[id][0]], "places": _pack(kept[id][1])}
        for id in sorted(kept)
    )
    released: set[str] = set()
    while some := list(islice(rows, _IDS_A_STATEMENT)):
        replaced = origins.c.snapshot_id.in_([row["snapshot_id"] for row in some])
        released.update(db.scalars(select(origins.c.original_id).where(replaced)))
        upsert(db, origins, some)
    delete_unused(db, sorted(released.difference(hashes.values())))


def delete_unused(db: Connection, ids: Sequence[str]) -> None:
    used = exists().where(origins.c.original_id == originals.c.id)
    for start in range(0, len(ids), _IDS_A_STATEMENT):
        db.execute(delete(originals).where(originals.c.id.in_(ids[start : start + _IDS_A_STATEMENT]), ~used))


def places_within(packed: bytes, span: Span) -> list[Place]:
    return [
        Place(row[0], row[1], row[2], Box(*(side / _STEPS for side in row[3:])))
        for row in _PLACE.iter_unpack(zlib.decompress(packed))
        if row[0] < span.end and span.start < row[1]
    ]


def _pack(places: Sequence[Place]) -> bytes:
    rows = []
    for start, end, page, box in places:
        # Text can be printed past the edge of its page.
        left, top, right, bottom = (
            box if min(box) >= 0 and max(box) <= 1 else (min(1, max(0, s)) for s in box)
        )
        steps = round(left * _STEPS), round(top * _STEPS), round(right * _STEPS), round(bottom * _STEPS)
        rows.append(_PLACE.pack(start, end, page, *steps))
    return zlib.compress(b"".join(rows), 1) if rows else b""

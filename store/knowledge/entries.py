"""What the index holds of a snapshot: a card by which it is chosen, and the terms of its passages."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, select, update

from longdive.core.evidence import Passage, Sentence, Snapshot, Span
from longdive.core.hashing import key_of
from longdive.core.research.document_card import IN_NAME, Card, card_of, passage_terms, path_of
from longdive.core.sources.editions import name_of
from longdive.core.sources.fingerprints import sample_of
from longdive.core.text.name_keys import pieces_of
from longdive.core.text.sentences import HEADING_JOINT, layout_of, split_passages
from longdive.core.text.table_headers import table_header
from longdive.core.text.words import terms
from longdive.store.database import Database
from longdive.store.knowledge.index_tables import cards, held_by, outdated, passages
from longdive.store.snapshots import Snapshots

_SNAPSHOTS_AT_ONCE = 20


class Entries(NamedTuple):
    card: dict[str, Any]
    passages: list[dict[str, Any]]


def series_of(snapshot: Snapshot) -> str:
    """The same for all editions of a document."""
    return key_of(name_of(snapshot))


def entries_of(snapshot: Snapshot, parts: Sequence[Passage] | None = None) -> Entries:
    parts = split_passages(snapshot) if parts is None else parts
    found = [passage_terms(snapshot, passage) for passage in parts]
    card = card_of(snapshot, found)
    folders, name = path_of(snapshot.url)
    label = " ".join([*folders, name, snapshot.title])
    keys = (card.names | card.folders).intersection(terms(" ".join(pieces_of(label))) + terms(label))
    named = [IN_NAME + key for key in sorted(keys)]
    pages = sorted((mark.offset, mark.page) for mark in snapshot.marks if mark.page)
    rows = []
    for passage, (above, own) in zip(parts, found, strict=True):
        span = passage.span
        before = bisect_right(pages, (span.start + span.end) // 2, key=lambda page: page[0])
        rows.append(
            {
                "snapshot_id": snapshot.id,
                "start": span.start,
                "stop": span.end,
                "page": pages[before - 1][1] if before else None,
                "table_header": table_header(snapshot, span),
                "heading": " ".join([*above, *named]),
                "body": " ".join(own),
            }
        )
    row = {
        "snapshot_id": snapshot.id,
        "heading": " ".join(sorted(card.names | card.folders | card.days | set(map(str, card.years)))),
        "body": " ".join([*card.page, *sorted(card.joined)]),
        "card": _packed(card),
        "series": series_of(snapshot),
        "published": snapshot.published and snapshot.published.isoformat(),
        "sample": " ".join(map(str, sample_of(snapshot))) if snapshot.published else "",
    }
    return Entries(row, rows)


def _packed(card: Card) -> str:
    """Without the words of its first page, which are the row's `body`."""
    words = [" ".join(keys) for keys in (card.names, card.folders, card.days, map(str, card.page.values()))]
    return json.dumps([*words, list(card.years.items()), card.passages])


def read_card(body: str, packed: str, keys: set[str]) -> Card:
    """With only these of its keys, since a search reads a hundred cards for a few words."""
    *words, counts, years, size = json.loads(packed)
    names, folders, days = (frozenset(keys.intersection(text.split())) for text in words)
    found, counts = body.split(), counts.split()
    places = {key: found.index(key) for key in keys.intersection(found)}
    page = {key: int(counts[place]) for key, place in places.items() if place < len(counts)}
    return Card(names, folders, days, page, frozenset(places.keys() - page.keys()), dict(years), size)


def renew_outdated(database: Database, snapshots: Snapshots, collections: Sequence[str]) -> None:
    """Makes the entries of an earlier release anew. Passages keep their ids and spans, and so their vectors."""
    with database.read() as db:
        if db.scalar(select(outdated).limit(1)) is None:
            return
        ids = list(db.scalars(select(outdated).where(outdated.c.snapshot_id.in_(held_by(collections)))))
    row = (passages.c.snapshot_id == bindparam("of")) & (passages.c.start == bindparam("at"))
    for first in range(0, len(ids), _SNAPSHOTS_AT_ONCE):
        some = ids[first : first + _SNAPSHOTS_AT_ONCE]
        made = {id: entries_of(old, _stored(database, old, id)) for id, old in snapshots.get(some).items()}
        with database.write() as db:
            # Another process may have renewed or removed some meanwhile.
            taken = delete(outdated).where(outdated.c.snapshot_id.in_(some)).returning(outdated.c.snapshot_id)
            ours = [made[id] for id in sorted(db.scalars(taken)) if id in made]
            if rows := [
                {"of": p["snapshot_id"], "at": p["start"], **p} for one in ours for p in one.passages
            ]:
                db.execute(update(passages).where(row), rows)
            database.insert_new(db, cards, [entries.card for entries in ours])


def _stored(database: Database, snapshot: Snapshot, id: str) -> list[Passage]:
    """Its passages as they were cut when it was added."""
    with database.read() as db:
        rows = db.execute(select(passages.c.start, passages.c.stop).where(passages.c.snapshot_id == id))
        spans = [Span(*row) for row in rows]
    layout, found = layout_of(snapshot), []
    for span in spans:
        sentences = [layout.sentences[index] for index in layout.overlapping(span)] or [Sentence(*span)]
        sentences[0] = sentences[0]._replace(start=span.start)
        sentences[-1] = sentences[-1]._replace(end=span.end)
        heading = HEADING_JOINT.join(layout.path_at(span.start))
        found.append(Passage(snapshot_id=id, sentences=sentences, heading=heading))
    return found

"""A query misses the edition that has dropped or reworded the very sentence that it matches, so it is looked up."""

from collections.abc import Sequence

from sqlalchemy import select

from longdive.core.evidence import Snapshot, Span
from longdive.core.knowledge import Match
from longdive.core.sources.editions import Edition
from longdive.core.sources.fingerprints import sample_of, sampled_share
from longdive.store.database import Database
from longdive.store.knowledge.entries import series_of
from longdive.store.knowledge.index_tables import cards, held_by, holdings, passages
from longdive.store.snapshots import Snapshots

_SAMPLES_COMPARED = 200
_TEXTS_COMPARED = 8
_LONG_CHARS = 10_000  # Comparing longer texts by sentence would cost more than the search.
_SHARED = 0.4  # A little under what editions share, since a sample errs.


def later_edition(
    database: Database, snapshots: Snapshots, collections: Sequence[str], id: str, old: Snapshot
) -> tuple[Match, Snapshot] | None:
    """The latest that the collections hold, with its first passage."""
    if not old.published:
        return None
    later = select(cards.c.snapshot_id, cards.c.sample).where(
        cards.c.series == series_of(old),
        cards.c.published > old.published.isoformat(),
        held_by(collections).where(holdings.c.snapshot_id == cards.c.snapshot_id).exists(),
    )
    with database.read() as db:
        rows = db.execute(later.order_by(cards.c.published.desc(), cards.c.id).limit(_SAMPLES_COMPARED)).all()
        stored = db.scalar(select(cards.c.sample).where(cards.c.snapshot_id == id)) if rows else None
    own = _hashes(stored) if stored else sample_of(old) if rows else ()
    shares = {new_id: sampled_share(own, _hashes(sample)) for new_id, sample in rows}
    alike = [new_id for new_id, share in shares.items() if share is None or share >= _SHARED]
    for new_id in alike[:_TEXTS_COMPARED]:
        if not (new := snapshots.get([new_id]).get(new_id)) or len(new.text) < len(old.text) / 3:
            continue
        is_long = shares[new_id] is not None and len(old.text) > _LONG_CHARS
        if is_long or Edition(new).supersedes(Edition(old)):
            first = select(passages.c.start, passages.c.stop).where(passages.c.snapshot_id == new_id)
            with database.read() as db:
                if span := db.execute(first.order_by(passages.c.start).limit(1)).first():
                    return Match(new_id, Span(*span), 0.0), new
    return None


def _hashes(sample: str) -> Sequence[int]:
    return [int(part) for part in sample.split()]

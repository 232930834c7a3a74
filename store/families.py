"""The links between runs that start from each other. They hold when a run in the middle is deleted."""

import uuid
from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select, update

from longdive.core.runs import TASK_MARK
from longdive.core.versions.family import Family
from longdive.store.database import Database, to_json
from longdive.store.runs import INHERITS, lock_run, run_record
from longdive.store.tables import runs

_ASKED = runs.c.id.in_(bindparam("ids", expanding=True))
_UP = select(runs.c.id).where(_ASKED).cte("up", recursive=True)
_UP = _UP.union(select(runs.c.parent_id).join(_UP, runs.c.id == _UP.c.id).where(INHERITS))
_DOWN = select(_UP.c.id).cte("down", recursive=True)
_DOWN = _DOWN.union(select(runs.c.id).join(_DOWN, runs.c.parent_id == _DOWN.c.id).where(INHERITS))
_RELATED = select(runs).where(runs.c.id.in_(select(_DOWN.c.id)))
_IDS_A_QUERY = 5000


def family_of(database: Database, run_ids: Collection[str]) -> Family:
    """The runs, with all that they come from and all that comes from those."""
    ids = list(run_ids)
    with database.read() as db:
        rows = {
            row.id: row
            for at in range(0, len(ids), _IDS_A_QUERY)
            for row in db.execute(_RELATED, {"ids": ids[at : at + _IDS_A_QUERY]})
        }
    return Family((run_record(id, row), row.parent_id) for id, row in rows.items())


def link_past(db: Connection, run_id: str) -> None:
    """Before a run is deleted, links its children to its own parent."""
    if not (children := db.scalars(select(runs.c.id).where(runs.c.parent_id == run_id, INHERITS)).all()):
        return
    # Its id can be used again, so what stands for it from now on is one that no run can have.
    gone, mark = lock_run(db, run_id), f"{TASK_MARK}{uuid.uuid4().hex}"
    link = db.scalar(select(runs.c.parent_id).where(runs.c.id == run_id, INHERITS)) or mark
    first = gone.setup.first_version if gone.kind.keeps_report else mark
    for id in children:
        setup = lock_run(db, id).setup
        setup.deleted_parent = setup.deleted_parent or run_id
        setup.first_version = setup.first_version or first
        db.execute(update(runs).where(runs.c.id == id).values(parent_id=link, setup=to_json(setup)))

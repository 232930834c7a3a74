"""Runs, their state, and the workers that serve them."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    bindparam,
    case,
    delete,
    exists,
    false,
    func,
    select,
    update,
)

from longdive.core.errors import RunNotFound
from longdive.core.records import Record
from longdive.core.run_kinds import RUN_KINDS, Mode
from longdive.core.run_search import asked_in, may_begin_id, words_of_run
from longdive.core.runs import UNFINISHED, RunRecord, RunSetup, Status, WaitingFor
from longdive.core.settings.stored import with_changes
from longdive.store.database import Database, to_json
from longdive.store.tables import records, run_words, runs, workers

# A longer silence between ticks means that nobody was working: a crash, or a laptop asleep.
LONGEST_TICK_SECONDS = 3.0
# Every step makes these, and building a statement costs more than running it.
_BY_ID = select(runs).where(runs.c.id == bindparam("id"))
_LOCKED = _BY_ID.with_for_update(key_share=True)
INHERITS = runs.c.mode.in_([mode for mode, kind in RUN_KINDS.items() if kind.inherits])
_IS_TASK = runs.c.parent_id.is_not(None) & ~INHERITS
_EVALUATION_OF = select(runs.c.parent_id).where(runs.c.id == bindparam("id"), _IS_TASK)


def lock_run(db: Connection, run_id: str) -> RunRecord:
    """Makes the transactions that number a run's rows, or spend its budget, take turns."""
    return run_record(run_id, db.execute(_LOCKED, {"id": run_id}).first())


def lock_evaluation(db: Connection, run_id: str) -> RunRecord:
    """Locks the evaluation that the run is a task of, or else the run itself."""
    return lock_run(db, db.scalar(_EVALUATION_OF, {"id": run_id}) or run_id)


def with_tasks(run_id: str | ColumnElement[str]) -> ColumnElement[bool]:
    """The run, and its tasks if it is an evaluation."""
    return (runs.c.id == run_id) | ((runs.c.parent_id == run_id) & _IS_TASK)


def end_tasks(db: Connection, run_id: str) -> None:
    """The tasks of an evaluation that has ended cannot go on."""
    for task in db.scalars(select(runs.c.id).where(with_tasks(run_id), runs.c.status.in_(UNFINISHED))).all():
        set_status(db, task, "cancelled", None, "Its evaluation has ended.")


def next_number(db: Connection, table: Table, run_id: str) -> int:
    """Needs `lock_run`."""
    return (db.scalar(_last_number(table), {"id": run_id}) or 0) + 1


@cache
def _last_number(table: Table) -> Select[int]:
    return select(func.max(table.c.number)).where(table.c.run_id == bindparam("id"))


def set_status(
    db: Connection, run_id: str, status: Status, waiting_for: WaitingFor | None, message: str
) -> None:
    """A run that has ended stays as it ended."""
    now = time.time()
    db.execute(
        update(runs)
        .where(runs.c.id == run_id, runs.c.status.in_(UNFINISHED))
        .values(status=status, waiting_for=waiting_for, message=message, **_tick(now))
        .values(ended_at=None if status in UNFINISHED else now)
    )


class Runs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def create(
        self,
        run_id: str,
        mode: Mode,
        question: str,
        task_queue: str,
        setup: RunSetup,
        *,
        owner: str = "",
        parent_id: str | None = None,
        asked: Mapping[str, Record] | None = None,
    ) -> RunRecord:
        """Returns the run of this id, which is an older one if the id was taken.

        `asked` has, by key, the records that are part of its request. No crash leaves the run without them.
        """
        now = time.time()
        row: dict[str, str | None] = {
            "id": run_id,
            "mode": mode,
            "question": question,
            "task_queue": task_queue,
        }
        row |= {"owner": owner, "parent_id": parent_id}
        state = {"status": "running", "message": "", "created_at": now, "ticked_at": now, "worked_seconds": 0}
        words = words_of_run(run_id, question, setup.instruction)
        with self.database.write() as db:
            self.database.insert_new(db, runs, [{**row, **state, "setup": to_json(setup)}])
            self.database.insert_new(db, run_words, [{"run_id": run_id, "words": words}])
            run = lock_run(db, run_id)
            if asked and (run.mode, run.question) == (mode, question):
                first = [{"kind": one.kind, "key": key, "body": to_json(one)} for key, one in asked.items()]
                self.database.insert_new(
                    db, records, [{**one, "run_id": run_id, "created_at": now} for one in first]
                )
            return run

    def get(self, run_id: str) -> RunRecord:
        with self.database.read() as db:
            return run_record(run_id, db.execute(_BY_ID, {"id": run_id}).first())

    def find(self, name: str) -> RunRecord:
        """By id, unique prefix, or `last`."""
        if name == "last":
            if newest := self.newest(limit=1):
                return self.get(newest[0].evaluation or newest[0].id)
            raise RunNotFound("There are no runs yet. Start one with `longdive ask`.")
        prefixed = select(runs).where(func.substr(runs.c.id, 1, len(name)) == name).order_by(runs.c.id)
        # A task's id begins with its evaluation's, and a prefix of that means the evaluation.
        prefixed = prefixed.where(~_IS_TASK | (func.length(runs.c.parent_id) < len(name)))
        if not name or not name.isprintable():
            return run_record(name, None)
        with self.database.read() as db:
            rows = db.execute(_BY_ID, {"id": name}).all() or db.execute(prefixed.limit(4)).all()
        if len(rows) > 1:
            raise RunNotFound(
                f"{name!r} fits several runs ({', '.join(row.id for row in rows)}). Give more of it."
            )
        return run_record(name, rows[0] if rows else None)

    def newest(self, *, limit: int, offset: int = 0, search: str = "") -> list[RunRecord]:
        query = select(runs).order_by(runs.c.created_at.desc()).limit(limit).offset(offset)
        if search.strip():
            query = query.join(run_words).where(*[_having(*one) for one in asked_in(search)] or [false()])
        with self.database.read() as db:
            return [run_record(row.id, row) for row in db.execute(query)]

    def ids(self) -> set[str]:
        with self.database.read() as db:
            return set(db.scalars(select(runs.c.id)))

    def using(self, collection: str) -> set[str]:
        """The ids of the runs that search a collection."""
        query = select(runs).where(runs.c.setup.contains(collection, autoescape=True))
        with self.database.read() as db:
            found = [run_record(row.id, row) for row in db.execute(query)]
        return {run.id for run in found if collection in run.setup.collections}

    def change_setup(self, run_id: str, change: Callable[[RunSetup], RunSetup]) -> RunRecord:
        """What a newer release has put there stays."""
        with self.database.write() as db:
            setup = lock_run(db, run_id).setup
            stored = db.execute(_BY_ID, {"id": run_id}).one().setup
            merged = with_changes(*map(json.loads, (stored, to_json(setup), to_json(change(setup)))))
            text = json.dumps(merged, ensure_ascii=False, separators=(",", ":"))
            db.execute(update(runs).where(runs.c.id == run_id).values(setup=text))
            return lock_run(db, run_id)

    def tick(
        self,
        worker_id: str,
        task_queue: str,
        lease_seconds: float,
        *,
        busy_seconds: Callable[[], float] = lambda: 0.0,
        draining: bool = False,
        stop_clocks: bool = False,
    ) -> None:
        """Says that a worker is alive, and advances the clocks of the runs that it serves.

        A tick that comes late counts the `busy_seconds` since the last, in which the worker was at work and not asleep.
        A worker that is `draining` keeps its calls in flight, and serves no queue.
        """
        running = (
            select(runs.c.id)
            .where(runs.c.task_queue == task_queue, runs.c.status == "running")
            .with_for_update(key_share=True, skip_locked=True)
        )
        lease: dict[str, object] = {"id": worker_id, "task_queue": "" if draining else task_queue}
        with self.database.write() as db:
            now = time.time()  # Not before, since the wait for a turn may be long.
            lease["alive_until"] = now + lease_seconds
            if not db.execute(update(workers).where(workers.c.id == worker_id).values(lease)).rowcount:
                db.execute(delete(workers).where(workers.c.alive_until < now))
                self.database.insert_new(db, workers, [lease])
            if not stop_clocks:
                db.execute(update(runs).where(runs.c.id.in_(running)).values(_tick(now, busy_seconds())))

    def unfinished(self, run_ids: Collection[str]) -> set[str]:
        """Those of the runs that have neither ended nor been deleted."""
        query = select(runs.c.id).where(runs.c.id.in_(run_ids), runs.c.status.in_(UNFINISHED))
        with self.database.read() as db:
            return set(db.scalars(query))

    def unfinished_on(self, task_queue: str) -> list[RunRecord]:
        query = select(runs).where(runs.c.task_queue == task_queue, runs.c.status.in_(UNFINISHED))
        with self.database.read() as db:
            return [run_record(row.id, row) for row in db.execute(query.order_by(runs.c.created_at))]

    def tasks(self, run_id: str) -> list[str]:
        """The ids of an evaluation's tasks and baselines."""
        with self.database.read() as db:
            return list(db.scalars(select(runs.c.id).where(with_tasks(run_id), runs.c.id != run_id)))

    def retire(self, worker_id: str) -> None:
        with self.database.write() as db:
            db.execute(delete(workers).where(workers.c.id == worker_id))

    def workers_of(self, task_queue: str) -> set[str]:
        """The ids of those that are alive and take its steps."""
        query = select(workers.c.id).where(
            workers.c.task_queue == task_queue, workers.c.alive_until > time.time()
        )
        with self.database.read() as db:
            return set(db.scalars(query))

    def served(self, task_queues: Sequence[str]) -> set[str]:
        """Those of the queues that have a live worker."""
        query = select(workers.c.task_queue).where(
            workers.c.task_queue.in_(task_queues), workers.c.alive_until > time.time()
        )
        with self.database.read() as db:
            return set(db.scalars(query))


def worker_is_alive(worker_id: ColumnElement[str]) -> ColumnElement[bool]:
    """At the moment when the statement runs."""
    now: ColumnElement[float] = bindparam(None, callable_=lambda: time.time())
    return exists().where(workers.c.id == worker_id, workers.c.alive_until > now)


def _having(typed: str, plain: str) -> ColumnElement[bool]:
    id = func.substr(runs.c.id, 1, len(typed)) if may_begin_id(typed) else runs.c.id
    is_id = id == typed if typed.isprintable() else false()
    return run_words.c.words.contains(plain, autoescape=True) | is_id


def _tick(now: float, busy_seconds: float = 0.0) -> dict[str, Any]:
    elapsed = now - runs.c.ticked_at
    worked = case(
        ((runs.c.status != "running") | (elapsed < 0), 0.0),
        (elapsed <= LONGEST_TICK_SECONDS + busy_seconds, elapsed),
        else_=busy_seconds,
    )
    return {"ticked_at": now, "worked_seconds": runs.c.worked_seconds + worked}


def run_record(name: str, row: Row[Any] | None) -> RunRecord:
    if row is None:
        raise RunNotFound(f"There is no run {name!r}. `longdive runs` lists them.")
    fields = row._asdict()
    fields["setup"] = RunSetup.model_validate_json(row.setup)
    fields["parent_id"] = fields["setup"].deleted_parent or row.parent_id
    fields["created_at"] = datetime.fromtimestamp(row.created_at, UTC)
    return RunRecord.model_validate(fields)

"""Lets a run that has failed go on. What it finished stays, and what failed is cleared, to be tried again."""

from sqlalchemy import Connection, delete, select, update

from longdive.core.report.sections import Edit
from longdive.core.research.types import TopicEnd
from longdive.core.runs import Event
from longdive.core.solve.types import SolvedStep
from longdive.core.table.readings import FilledRow
from longdive.store.database import Database
from longdive.store.events import append_event
from longdive.store.runs import lock_run, next_number
from longdive.store.tables import calls, events, records, runs

_MAY_BE_FAILURES = {kind.kind: kind for kind in (TopicEnd, FilledRow, SolvedStep, Edit)}
# Such an event stays in the run's progress, and no step that looks up events by their kind finds it.
_SUPERSEDED = "superseded"


def reopen(database: Database, run_id: str) -> None:
    """Does nothing to a run that has not failed."""
    with database.write() as db:
        if (run := lock_run(db, run_id)).status != "failed":
            return
        mark = f"reopened/{next_number(db, events, run_id)}"
        _clear_records(db, run_id)
        _clear_events(db, run_id, mark)
        data = {"status": "running", "waiting_for": None}
        append_event(db, run, mark, Event(kind="resumed", text="Trying again what failed.", data=data))
        db.execute(
            update(runs).where(runs.c.id == run_id).values(status="running", message="", ended_at=None)
        )


def _clear_records(db: Connection, run_id: str) -> None:
    own = records.c.run_id == run_id
    for row in db.execute(select(records).where(own, records.c.kind.in_(_MAY_BE_FAILURES))).all():
        record = _MAY_BE_FAILURES[row.kind].model_validate_json(row.body)
        if record.failed if isinstance(record, Edit) else getattr(record, "ending", "") == "lost":
            db.execute(delete(records).where(own, records.c.kind == row.kind, records.c.key == row.key))


def _clear_events(db: Connection, run_id: str, mark: str) -> None:
    """Frees their keys, and those of the replies that could not be used, so that the model is asked anew."""
    rows = db.execute(select(events).where(events.c.run_id == run_id)).all()
    saved = [(row.key, Event.model_validate_json(row.body)) for row in rows]
    lost = {event.topic_id for _, event in saved if event.data.get("ending") == "lost"}
    for key, event in saved:
        is_of_lost = event.topic_id in lost and event.kind in ("topic", "topic_ended", "warning")
        if is_of_lost or event.kind in ("cause", "ended", "retry"):
            this = (events.c.run_id == run_id) & (events.c.number == event.number)
            db.execute(update(events).where(this).values(key=f"{mark}/{event.number}", kind=_SUPERSEDED))
        if event.kind == "retry":
            unusable = (calls.c.run_id == run_id) & (calls.c.key == key.removeprefix("retry/"))
            db.execute(update(calls).where(unusable).values(key=calls.c.key + f"/{mark}"))

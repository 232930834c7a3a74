"""Lets a run that has failed go on. What it finished stays, and what failed is cleared, to be tried again."""

from sqlalchemy import Connection, delete, select, update

from longdive.core.llm.refusals import Refusal
from longdive.core.llm.types import ModelReply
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
        _clear_replies(db, run_id, mark)
        _clear_events(db, run_id, mark)
        data = {"status": "running", "waiting_for": None}
        append_event(db, run, mark, Event(kind="resumed", text="Trying again what failed.", data=data))
        db.execute(
            update(runs).where(runs.c.id == run_id).values(status="running", message="", ended_at=None)
        )


def _clear_records(db: Connection, run_id: str) -> None:
    own = records.c.run_id == run_id
    db.execute(delete(records).where(own, records.c.kind == Refusal.kind))
    for row in db.execute(select(records).where(own, records.c.kind.in_(_MAY_BE_FAILURES))).all():
        record = _MAY_BE_FAILURES[row.kind].model_validate_json(row.body)
        if record.failed if isinstance(record, Edit) else getattr(record, "ending", "") == "lost":
            db.execute(delete(records).where(own, records.c.kind == row.kind, records.c.key == row.key))


def _clear_events(db: Connection, run_id: str, mark: str) -> None:
    """Those that tell of what failed give up their keys, so that the next outcome is told too."""
    bodies = db.scalars(select(events.c.body).where(events.c.run_id == run_id))
    saved = [Event.model_validate_json(body) for body in bodies]
    lost = {event.topic_id for event in saved if event.data.get("ending") == "lost"}
    for event in saved:
        is_of_lost = event.topic_id in lost and event.kind in ("topic", "topic_ended", "warning")
        if is_of_lost or event.kind in ("cause", "ended", "retry"):
            this = (events.c.run_id == run_id) & (events.c.number == event.number)
            db.execute(update(events).where(this).values(key=f"{mark}/{event.number}", kind=_SUPERSEDED))


def _clear_replies(db: Connection, run_id: str, mark: str) -> None:
    """Those that refused or could not be used get another key, so that the model is asked anew."""
    retries = db.scalars(select(events.c.key).where(events.c.run_id == run_id, events.c.kind == "retry"))
    unusable, own = {key.removeprefix("retry/") for key in retries}, calls.c.run_id == run_id
    saved = select(calls.c.number, calls.c.key, calls.c.reply).where(own, calls.c.state == "answered")
    for number, key, reply in db.execute(saved).all():
        if key in unusable or ModelReply.model_validate_json(reply).stop == "refused":
            db.execute(update(calls).where(own, calls.c.number == number).values(key=f"{key}/{mark}"))

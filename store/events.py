"""The append-only progress of each run."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, insert, select

from longdive.core.command_log import receipts
from longdive.core.control import Receipt
from longdive.core.runs import Event, RunRecord, Status, WaitingFor
from longdive.store.database import Database, to_json
from longdive.store.runs import end_tasks, lock_run, next_number, set_status
from longdive.store.tables import events

_KEYED = select(events.c.number).where(
    events.c.run_id == bindparam("run_id"), events.c.key == bindparam("key")
)


class Events:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.on_status: Callable[[], object] | None = None  # Called when this process has changed a status.

    def add(self, run_id: str, key: str, event: Event) -> None:
        """Appends the event, unless the run has one under this key."""
        with self.database.write() as db:
            append_event(db, lock_run(db, run_id), key, event)

    def change_status(
        self, run_id: str, key: str, status: Status, message: str = "", waiting_for: WaitingFor | None = None
    ) -> None:
        """Sets the status and says so, both or neither. A repeat cannot undo a later change."""
        kind = {"running": "resumed", "waiting": "waiting"}.get(status, "ended")
        text = message or ("Going on." if status == "running" else f"The run is {status}.")
        event = Event(kind=kind, text=text, data={"status": status, "waiting_for": waiting_for})
        with self.database.write() as db:
            if not (run := lock_run(db, run_id)).finished and append_event(db, run, key, event):
                set_status(db, run_id, status, waiting_for, message)
                if run.kind.has_tasks and kind == "ended":
                    end_tasks(db, run_id)
        if self.on_status:
            self.on_status()

    def after(self, run_id: str, number: int = 0, *, kinds: Collection[str] = ()) -> list[Event]:
        query = select(events.c.body).where(events.c.run_id == run_id, events.c.number > number)
        if kinds:
            query = query.where(events.c.kind.in_(kinds))
        with self.database.read() as db:
            return [Event.model_validate_json(body) for body in db.scalars(query.order_by(events.c.number))]

    def add_receipt(self, run_id: str, receipt: Receipt) -> None:
        self.add(run_id, receipt.key, receipt.event())

    def queued_commands(self, run_id: str) -> list[Receipt]:
        """Those that were accepted and that no workflow has settled yet, oldest first."""
        found = receipts(self.after(run_id, kinds=["command"])).values()
        return [receipt for receipt, _ in found if receipt.outcome == "queued"]


def append_event(db: Connection, run: RunRecord, key: str, event: Event) -> bool:
    """Needs `lock_run`, so that numbers commit in order and a reader never skips one."""
    if db.scalar(_KEYED, {"run_id": run.id, "key": key}):
        return False
    number = next_number(db, events, run.id)
    stamp = {"number": number, "at": datetime.now(UTC), "worked_seconds": round(run.worked_seconds, 1)}
    body = to_json(event.model_copy(update=stamp))
    db.execute(
        insert(events), {"run_id": run.id, "number": number, "key": key, "kind": event.kind, "body": body}
    )
    return True

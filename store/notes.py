"""A run's notes and their labels."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

from sqlalchemy import func, insert, select

from longdive.core.evidence import Note
from longdive.store.database import Database, to_json
from longdive.store.runs import lock_run, next_number
from longdive.store.tables import notes


class Notes:
    def __init__(self, database: Database) -> None:
        self.database = database
        # Steps that run side by side each want all of a run's notes, and share them. So none may be changed in place.
        self._in_use: WeakValueDictionary[str, Note] = WeakValueDictionary()

    def add(self, run_id: str, new: Sequence[Note]) -> list[Note]:
        """Labels and saves notes. One that the run has already, by its `key`, stays as it was first saved."""
        by_key: dict[str, Note] = {}
        for note in new:
            by_key.setdefault(note.key, note)
        if not by_key:
            return []
        known = select(notes.c.key, notes.c.body).where(notes.c.run_id == run_id, notes.c.key.in_(by_key))
        with self.database.write() as db:
            lock_run(db, run_id)
            saved = {key: Note.model_validate_json(body) for key, body in db.execute(known)}
            unsaved = [key for key in by_key if key not in saved]
            rows = []
            for number, key in enumerate(unsaved, next_number(db, notes, run_id)):
                saved[key] = by_key[key].model_copy(update={"label": f"E{number}"})
                rows.append({"run_id": run_id, "number": number, "key": key, "body": to_json(saved[key])})
            if rows:
                db.execute(insert(notes), rows)
        return [saved[key] for key in by_key]

    def get(self, run_id: str, labels: Sequence[str]) -> list[Note]:
        """Oldest first."""
        if not labels:
            return []
        wanted = notes.c.number.in_([int(label[1:]) for label in labels])
        query = select(notes.c.body).where(notes.c.run_id == run_id, wanted).order_by(notes.c.number)
        with self.database.read() as db:
            return list(map(Note.model_validate_json, db.scalars(query)))

    def after(self, run_id: str, number: int) -> list[Note]:
        """Those whose labels have a higher number, oldest first."""
        query = select(notes.c.body).where(notes.c.run_id == run_id, notes.c.number > number)
        with self.database.read() as db:
            return list(map(Note.model_validate_json, db.scalars(query.order_by(notes.c.number))))

    def count(self, run_id: str) -> int:
        with self.database.read() as db:
            return db.execute(select(func.count()).where(notes.c.run_id == run_id)).scalar_one()

    def all(self, run_id: str) -> dict[str, Note]:
        """By label, oldest first."""
        query = select(notes.c.body).where(notes.c.run_id == run_id).order_by(notes.c.number)
        with self.database.read() as db:
            return {note.label: note for note in map(self._shared, db.scalars(query))}

    def _shared(self, body: str) -> Note:
        return self._in_use.get(body) or self._in_use.setdefault(body, Note.model_validate_json(body))

"""Brings a store up to this release. A migration is the module `versions/m<revision>_<subject>.py`."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from longdive.core.errors import UsageError
from longdive.store.database import Database

_FOLDER = Path(__file__).parent
_POSTGRES_LOCK = 0x10D1FE
_alembic_turn = threading.Lock()  # Alembic keeps its context in module globals.


def migrate(database: Database) -> None:
    """Upgrades in one transaction, so that a kill or a second process never meets half a schema."""
    with database.read() as db:
        if _is_current(database, db):
            return

    from alembic.command import upgrade
    from alembic.config import Config

    with _alembic_turn, database.write() as db:
        if not database.sqlite:
            db.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _POSTGRES_LOCK})
        if _is_current(database, db):  # Another process was first.
            return
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        upgrade(config, "head")


def _is_current(database: Database, db: Connection) -> bool:
    revisions = sorted(path.name[1:5] for path in _FOLDER.glob("versions/m*.py"))
    current = _revision(db)
    if current and current not in revisions:
        raise UsageError(
            f"The store at {database.name} was written by a newer Longdive (format {current}; "
            f"this one knows up to {revisions[-1]}). Upgrade Longdive."
        )
    return current == revisions[-1]


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.execute(text("SELECT version_num FROM alembic_version")).scalar()

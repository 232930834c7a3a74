"""Connections and transactions, the same on SQLite and Postgres."""

import json
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError
from sqlalchemy import URL, Connection, Engine, Table, Text, TypeDecorator, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from tenacity import Retrying, retry_if_exception_message, stop_after_delay, wait_fixed

from longdive.core.disk import lack_of_room
from longdive.core.errors import LongdiveError, TransientError, UsageError, UserActionRequired
from longdive.core.heartbeat import heartbeat
from longdive.core.private_files import restrict
from longdive.core.suspension import new_write_turn, suspended_users

LOCK_WAIT_SECONDS = 30
_FIRST_WAIT_SECONDS = 3.0  # After it, a writer looks for a process that is suspended.
POSTGRES_CONNECTIONS = 12  # Of one process.
_CORRUPT = ("XX001", "XX002")  # Postgres's codes for damaged data and a damaged index.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class AnyText(TypeDecorator[str]):
    """Text from outside. Postgres refuses NUL, and no driver takes a lone surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


def to_json(model: BaseModel) -> str:
    """Half of a surrogate pair, which outside text can hold, has no UTF-8 form."""
    try:
        return model.model_dump_json()
    except PydanticSerializationError:
        return _UNSTORABLE.sub("\ufffd", json.dumps(model.model_dump(), ensure_ascii=False, default=str))


class Database:
    """Blocking and thread-safe. Several processes may use one database at once."""

    def __init__(self, url: str) -> None:
        self.engine = _create_engine(url)
        self.sqlite = self.engine.dialect.name == "sqlite"
        self.name = self.engine.url.database if self.sqlite else _address(self.engine.url)
        self.folders = [Path(str(self.name)).parent] if self.sqlite else []  # Of its files on this machine.
        # SQLite makes a blocked writer poll, so the writers of one process queue here instead.
        self._turn: AbstractContextManager[object] = new_write_turn() if self.sqlite else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._explained(), self._turn, self.engine.begin() as db:
            if self.sqlite:
                self._begin_in_sqlite(db)
            else:
                db.exec_driver_sql("BEGIN")
            yield db

    def insert_new(self, db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Inserts the rows whose keys are not taken: the first write wins."""
        if rows:
            db.execute(_insert(db, table).on_conflict_do_nothing(), rows)

    def compact(self) -> None:
        """After a deletion, leaves no trace of the rows in SQLite's files and gives their room back.

        Postgres does both in its own time.
        """
        if self.sqlite:
            with self._explained(), self._turn, self.engine.connect() as db:
                # The full-text index keeps a removed word until its parts are merged.
                for index in "passages_fts", "cards_fts":
                    db.exec_driver_sql(f"INSERT INTO {index}({index}) VALUES ('optimize')")
                db.exec_driver_sql("VACUUM")
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    def _begin_in_sqlite(self, db: Connection) -> None:
        """It takes the lock at once: a transaction that reads first and writes later would fail rather than wait."""
        driver: Any = db.connection.driver_connection
        driver.execute(f"PRAGMA busy_timeout={_FIRST_WAIT_SECONDS * 1000:.0f}")
        try:
            db.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except OperationalError as error:
            if "locked" not in str(error.orig):
                raise
        finally:
            driver.execute(f"PRAGMA busy_timeout={LOCK_WAIT_SECONDS * 1000}")
        if pids := " ".join(map(str, suspended_users(Path(str(self.name))))):
            raise TransientError(
                f"The store at {self.name} is locked, and a process that uses it is suspended. "
                f"Let it go on with `fg` or `kill -CONT {pids}`, or end it with `kill -KILL {pids}`."
            )
        db.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        heartbeat()
        try:
            yield
        except PoolTimeout as error:
            raise TransientError(f"The store at {self.name} is busy.") from error
        except DBAPIError as error:
            if explanation := self._explain(error):
                raise explanation from error
            raise

    def _explain(self, error: DBAPIError) -> LongdiveError | None:
        cause = str(error.orig).strip().partition("\n")[0]
        if (
            "malformed" in cause
            or "not a database" in cause
            or getattr(error.orig, "sqlstate", "") in _CORRUPT
        ):
            fix = "Restore it from a backup, or move it away to start empty"
            return UserActionRequired(f"The store at {self.name} is damaged ({cause}). {fix}.", need="setup")
        # SQLite has several words for it, by the file that could not be made or grown.
        if ("disk" in cause or "unable to open" in cause) and (full := lack_of_room(*self.folders)):
            return TransientError(full)
        if "disk is full" in cause or "No space left" in cause:
            return TransientError(f"The disk that holds the store at {self.name} is full. Free some space.")
        if "disk I/O error" in cause:  # Also what SQLite says of a quota or a size limit.
            return TransientError(
                f"The store at {self.name} cannot be written. Check that its disk has room."
            )
        if self.sqlite and getattr(error.orig, "sqlite_errorname", "") == "SQLITE_ERROR":
            return None  # Bad SQL, which SQLite also calls operational.
        # A standby that is about to take over refuses writes.
        standby = "read-only transaction" in cause
        if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated or standby:
            return TransientError(f"The store at {self.name} cannot be used: {cause.rstrip('.')}.")
        return None


def upsert(db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows, or replaces those with the same keys: the last write wins."""
    insert = _insert(db, table)
    changes = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    db.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes), rows)


def _insert(db: Connection, table: Table) -> Any:
    """Only a dialect's own statement can say what happens on a conflict."""
    return import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)


def _address(url: URL) -> str:
    return f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database or ''}"


def _create_engine(text: str) -> Engine:
    expected = "LONGDIVE_DATABASE_URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME."
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise UsageError(expected) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        try:
            return _create_postgres_engine(url)
        except ImportError:
            raise UsageError(
                "Postgres needs its driver: install Longdive with the extra `postgres`."
            ) from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UsageError(expected)
    _create_private_file(Path(str(url.database)))
    engine = create_engine(
        url,
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
    )
    event.listen(engine, "connect", _tune_sqlite)
    return engine


def _create_private_file(path: Path) -> None:
    """SQLite would let every account read a new file. It gives its journals the mode that the file has."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # Closing a file that SQLite has open here would drop its locks.
            path.touch(mode=0o600, exist_ok=False)
        for suffix in "", "-wal", "-shm":
            restrict(path.with_name(path.name + suffix))
    except OSError as error:
        raise UsageError(f"Cannot create {path}: {error.strerror}. Set LONGDIVE_HOME elsewhere.") from None


def _create_postgres_engine(url: URL) -> Engine:
    # The URL's own options win. Keepalives end a query whose server has vanished without a word.
    options = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10"}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**options, **url.query}),
        pool_pre_ping=True,
        # A connection beyond the pool's size is closed after each use, and opening one is dear.
        pool_size=POSTGRES_CONNECTIONS,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        connect_args={"autocommit": True},  # As with SQLite, only `write` begins a transaction.
    )
    # A process that freezes in a transaction must not keep its run's lock from the other workers.
    limit = f"SET idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'"
    event.listen(engine, "connect", lambda connection, _: connection.execute(limit))
    return engine


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # The switch to WAL ignores the busy timeout when two processes open a new file together.
    retrying = Retrying(
        retry=retry_if_exception_message(match=".*locked"),
        wait=wait_fixed(0.01),
        stop=stop_after_delay(LOCK_WAIT_SECONDS),
        reraise=True,
    )
    retrying(connection.execute, "PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")

"""Connections, transactions and the database's clock, on SQLite and Postgres."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    func,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Session

from stencil_service.errors import DatabaseDownError, DatabaseFullError, InvalidError
from stencil_service.settings import Settings
from stencil_service.store.reserve import MAKE_ROOM, Reserve

logger = logging.getLogger(__name__)

SQLITE_FILE = "stencil.db"

_SQLITE_CONNECTIONS = 50
_POSTGRES_CONNECTIONS = 20
_POSTGRES_DISK_FULL = "53100"
_BUSY_SECONDS = 30
_WIPE_SECONDS = 0.1
_LARGEST_REBUILT = 2**28
_EXCLUSIVE_LOCK = int.from_bytes(b"stencil")


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = _url(settings)
        self.is_postgres = self.url.get_backend_name() != "sqlite"
        self.engine = _postgres(self.url, settings) if self.is_postgres else _sqlite(self.url)
        self.most_connections = _POSTGRES_CONNECTIONS if self.is_postgres else _SQLITE_CONNECTIONS
        self._reserve = None if self.is_postgres else Reserve(Path(str(self.url.database)).parent)
        event.listen(self.engine, "handle_error", partial(_recognise_outage, self._reserve))
        if self._reserve:
            self._reserve.make_room()  # even a read makes the log's files
        self._writer = self.engine.execution_options(writes=True)
        options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT"} if self.is_postgres else {"asks": True}
        self._asker = self.engine.execution_options(**options)

    @property
    def now(self) -> ColumnElement[float]:
        """Seconds since 1970 by the database's clock, the only one that all workers share."""
        if self.is_postgres:
            return literal_column("date_part('epoch', clock_timestamp())", Double)
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)

    def limit_waits(self, seconds: float) -> None:
        """For a process that someone waits on. A frozen server's host still answers TCP, so no other timeout ends that.

        Workers do without: their statements may be long, and waiting costs them no attempt.
        """
        if self.is_postgres:
            from stencil_service.store.postgres_driver import connect_impatiently

            event.listen(self.engine, "do_connect", partial(connect_impatiently, seconds))
            self.engine.dispose()

    @property
    def has_room(self) -> bool:
        """Whether SQLite's disk can take new work. Postgres's cannot be seen from here."""
        return self._reserve is None or self._reserve.has_room

    def require_room(self) -> None:
        """Before new work, which must leave the room that deleting needs."""
        if self._reserve:
            self._reserve.require_room()

    def read(self) -> Session:
        return Session(self.engine)

    def ask(self) -> Session:
        """A read for a query. It has no transaction, whose end on Postgres would drop the prepared statements."""
        return Session(self._asker)

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A read that sees one moment throughout, however long it takes, as all do on SQLite."""
        with self.read() as session:
            if self.is_postgres:
                connection = session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield session

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Session]:
        """A transaction that commits when the block ends.

        Exclusive ones run one at a time, as all do on SQLite. They are for decisions that rest on several rows.
        """
        if self._reserve:
            self._reserve.make_room()
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            if exclusive and self.is_postgres:
                session.execute(select(func.pg_advisory_xact_lock(_EXCLUSIVE_LOCK)))
            yield session

    def wipe(self) -> bool:
        """Leave no trace of deleted rows in SQLite's file or log. False if a long read or a full disk is in the way."""
        if self.is_postgres:
            return True
        # Writers wait while this does, so it hardly waits, and rebuilds only a small file.
        path = Path(str(self.url.database))
        checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, _WIPE_SECONDS)) as connection:
            if not connection.execute(checkpoint).fetchall()[0][0]:
                if path.stat().st_size <= _LARGEST_REBUILT:
                    if self._reserve and self._reserve.free_bytes < 2 * path.stat().st_size:
                        return False  # the copy would fill the disk
                    connection.execute("VACUUM")
                return not connection.execute(checkpoint).fetchall()[0][0]
        return False

    def insert_columns(self, session: Session, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
        """Many rows of text and integers, in a fraction of the ORM's time."""
        connection = session.connection()
        rows = zip(*columns.values(), strict=True)
        if self.is_postgres:
            # One statement, since Postgres could not time out a writer that pauses in an executemany.
            statement = f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)"
            records = [dict(zip(columns, row, strict=True)) for row in rows]
            connection.exec_driver_sql(statement, (orjson.dumps(records).decode(),))
        else:
            statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
            connection.exec_driver_sql(statement, list(rows))


def database_down(cause: BaseException) -> DatabaseDownError:
    """The cause may name hosts and users, so it goes to the log alone."""
    logger.warning("The database did not answer: %s", " ".join(str(cause).split()))
    if getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL:
        return DatabaseFullError("The disk of the database is full. Add space to it, and then try again.")
    return DatabaseDownError("The database is not answering, or refused the connection. The log has the cause.")


def _recognise_outage(reserve: Reserve | None, context: ExceptionContext) -> Exception | None:
    if reserve and getattr(context.original_exception, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        reserve.release()
        return DatabaseFullError(f"The disk of the data folder is full. {MAKE_ROOM}")
    is_outage = context.is_disconnect or isinstance(context.sqlalchemy_exception, OperationalError)
    return database_down(context.original_exception) if is_outage and not context.is_pre_ping else None


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    unusable = InvalidError("STENCIL_DATABASE_URL must be postgresql://user:password@host/database or sqlite:///path.")
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise unusable from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise unusable
    return url


def _sqlite(url: URL) -> Engine:
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url,
        connect_args={"timeout": _BUSY_SECONDS},
        pool_size=10,
        max_overflow=_SQLITE_CONNECTIONS - 10,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # leaves BEGIN to `_begin_sqlite`
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns into a writer fails at once if another has written since; a declared writer waits.
    if not (options := connection.get_execution_options()).get("asks"):
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")


def _postgres(url: URL, settings: Settings) -> Engine:
    from stencil_service.store.postgres_driver import LastResultCursor, spare_pings

    # Timeouts, so that a server that vanishes is an error and not a hang. The URL may set its own.
    timeouts = {
        "connect_timeout": "5",
        "keepalives_idle": "10",
        "keepalives_interval": "5",
        "tcp_user_timeout": "30000",
    }
    engine = create_engine(
        url.update_query_dict({key: value for key, value in timeouts.items() if key not in url.query}),
        connect_args={"client_encoding": "utf8", "cursor_factory": LastResultCursor},
        pool_size=8,
        max_overflow=_POSTGRES_CONNECTIONS - 8,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    event.listen(engine, "connect", partial(_configure_postgres, round(1000 * settings.lease_seconds)))
    spare_pings(engine)
    return engine


def _configure_postgres(lease_ms: int, connection: Any, _record: object) -> None:
    # A paused or killed process must not keep its locks for longer than it keeps its lease.
    connection.execute(
        f"SET idle_in_transaction_session_timeout = {lease_ms}; SET lock_timeout = {1000 * _BUSY_SECONDS}; "
        "SET client_connection_check_interval = 1000"
    )
    connection.commit()

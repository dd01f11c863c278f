"""Connections, transactions and the database's clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, ColumnElement, Connection, Double, create_engine, event, literal_column, make_url
from sqlalchemy.orm import Session

from app.settings import Settings

_BUSY_SECONDS = 30


class Database:
    def __init__(self, settings: Settings) -> None:
        if settings.database_url is None:
            self.url = URL.create("sqlite", database=str(settings.data_dir.resolve() / "stencil.db"))
        else:
            self.url = make_url(settings.database_url.get_secret_value())
        self.folder = Path(self.url.database or "").resolve().parent
        self.folder.mkdir(parents=True, exist_ok=True)
        self.engine = create_engine(
            self.url, connect_args={"timeout": _BUSY_SECONDS}, pool_size=10, max_overflow=40, hide_parameters=True
        )
        event.listen(self.engine, "connect", _configure_sqlite)
        event.listen(self.engine, "begin", _begin_sqlite)
        self.writer = self.engine.execution_options(writes=True)

    @property
    def now(self) -> ColumnElement[float]:
        """Seconds since 1970 by the database's clock, the only one that all workers share."""
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits when the block ends."""
        with Session(self.writer, expire_on_commit=False) as session, session.begin():
            yield session


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # leaves BEGIN to `_begin_sqlite`
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns into a writer fails at once if another has written since; a declared writer waits.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

"""Connects to a user's database. Only a command or a library's caller does so; the service opens files alone."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.sources.handles import File, named_copy
from stencil_tables.sources.urls import parse_url, public_name, secrets_in

_CONNECT_SECONDS = "10"
_MYSQL = ("mysql", "mariadb")


@dataclass(frozen=True)
class Database:
    name: str
    """Its URL without the password, by which a mapping names it."""
    connection: Connection


@contextmanager
def connect(url: str) -> Iterator[Database]:
    """One transaction that cannot write, and in which all tables are read as they are at one moment."""
    if (parsed := parse_url(url)).get_backend_name() == "sqlite":
        with connect_to_file(Path(parsed.database or ""), public_name(parsed)) as database:
            yield database
        return
    with errors_explained(parsed), engine_for(parsed).connect() as connection:
        if connection.dialect.name == "postgresql":
            connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        elif connection.dialect.name in _MYSQL:
            connection.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        yield Database(public_name(parsed), connection)


@contextmanager
def connect_to_file(path: File, name: str) -> Iterator[Database]:
    if isinstance(path, Path) and not path.is_file():
        raise TableError(f"{quote(name)} cannot be found. Give the file again.")
    with ExitStack() as stack:
        stack.enter_context(errors_explained(URL.create("sqlite", database=name), name))
        engine = create_engine("sqlite://", creator=lambda: _open_file(path), poolclass=NullPool)
        connection = stack.enter_context(engine.connect())
        connection.exec_driver_sql("BEGIN")
        yield Database(name, connection)


def _open_file(path: File) -> sqlite3.Connection:
    """The file and the query may be a stranger's, so neither can reach another file."""
    if isinstance(path, Path):
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    else:  # SQLite opens files by name, and an upload has none
        with named_copy(path) as copy:
            connection = sqlite3.connect(f"{copy.as_uri()}?immutable=1", uri=True)
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA query_only = ON")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return connection


def engine_for(url: URL) -> Engine:
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() in ("postgresql", *_MYSQL) and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
    try:
        engine = create_engine(url, poolclass=NullPool, hide_parameters=True)
    except NoSuchModuleError:
        raise TableError(
            f"SQLAlchemy knows no database {quote(url.drivername)}. Check the URL's start, or install its dialect."
        ) from None
    except ImportError as error:
        raise TableError(
            f"{quote(url.drivername)} needs the driver {quote(error.name)}. Install it, or name another, as in "
            "mysql+pymysql://."
        ) from None
    if engine.dialect.name == "sqlite":  # whose driver would otherwise commit each CREATE and DROP by itself
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


@contextmanager
def errors_explained(url: URL, name: str | None = None) -> Iterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        cause = cause_of(error)
        for secret in secrets_in(url):
            cause = cause.replace(secret, "***")
        mend = "Check that it is up and whole, and the URL, the password and the user's rights."
        raise TableError(f"The database {name or public_name(url)} cannot be used: {cause}. {mend}") from None


def cause_of(error: SQLAlchemyError) -> str:
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0][:300].rstrip(". ")

"""Connects to a user's database. Only a command or a library's caller does so; the service opens files alone."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event
from sqlalchemy.dialects import registry
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.backends import backend_of
from stencil_tables.sources.handles import File, named_copy
from stencil_tables.sources.references import References
from stencil_tables.sources.registry import database_format
from stencil_tables.sources.urls import FILE_DATABASES, parse_url, public_name, secrets_in

registry.register("duckdb.stencil", "stencil_tables.sources.backends.duckdb_dialect", "DuckDbDialect")

_CONNECT_SECONDS = "10"
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "duckdb": "duckdb+stencil",
}
# The file and the query may be a stranger's, so neither can reach another file. One thread gives rows in one order.
_READING_DUCKDB = {
    "access_mode": "read_only",
    "enable_external_access": "false",
    "autoload_known_extensions": "false",
    "temp_directory": "",
    "threads": "1",
    "lock_configuration": "true",
}
_WAL_MODE_AT, _WAL_MODE = 18, b"\x02"


@dataclass(frozen=True)
class Database:
    name: str
    """Its URL without the password, by which a mapping names it."""
    connection: Connection
    references: References = field(default_factory=dict)
    """The keys that the mapping at hand implies, which the database need not declare."""
    doubt: str | None = None
    """Why it may lack rows."""


@contextmanager
def connect(url: str, layouts: Sequence[Layout] | None = None) -> Iterator[Database]:
    """One transaction that cannot write, and in which all tables are read as they are at one moment.

    Args:
        url: As in `postgresql://ann@host/shop`.
        layouts: The tables and queries that will be read; by default, the tables of the default schema. Until the
            block ends, a client that truncates or alters one of them waits.
    """
    parsed = parse_url(url)
    if parsed.get_backend_name() in FILE_DATABASES:
        schema = parsed.normalized_query.get("schema", [None])[0]
        with connect_to_file(Path(parsed.database or ""), public_name(parsed), schema) as database:
            yield database
        return
    with errors_explained(parsed), engine_for(parsed).connect() as connection:
        backend_of(connection).begin(layouts)
        yield Database(public_name(parsed), connection)


@contextmanager
def connect_to_file(file: File, name: str, schema: str | None = None) -> Iterator[Database]:
    """A SQLite or DuckDB file, which is never written."""
    if isinstance(file, Path) and not file.is_file():
        raise TableError(f"{quote(name)} cannot be found. Give the file again.")
    with ExitStack() as stack:
        stack.enter_context(errors_explained(URL.create("sqlite", database=name), name))
        is_duckdb = database_format(file) == "duckdb"
        with _named(file) as path:  # a copy stays open once its name has gone
            engine = _duckdb_reader(path, schema) if is_duckdb else _sqlite_reader(path, is_copy=path is not file)
            connection = stack.enter_context(engine.connect())
        backend_of(connection).begin(None)
        yield Database(name, connection, doubt=None if is_duckdb else _doubt_of_log(file))


def _named(file: File) -> AbstractContextManager[Path]:
    """Both databases open files by name, and an upload has none."""
    return nullcontext(file) if isinstance(file, Path) else named_copy(file)


def _duckdb_reader(path: Path, schema: str | None) -> Engine:
    options = _READING_DUCKDB | ({"schema": schema} if schema else {})
    return create_engine(
        "duckdb+stencil://", connect_args={"database": str(path.resolve()), **options}, poolclass=NullPool
    )


def _sqlite_reader(path: Path, *, is_copy: bool) -> Engine:
    def open_file() -> sqlite3.Connection:
        """The file and the query may be a stranger's, so neither can reach another file."""
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?{'immutable=1' if is_copy else 'mode=ro'}", uri=True)
        # Loading the schema runs none of it. Untrusted, one index on `json_extract` would make all of it unreadable.
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        return connection

    return create_engine("sqlite://", creator=open_file, poolclass=NullPool)


def _doubt_of_log(file: File) -> str | None:
    """Nothing in a SQLite file tells whether its log was empty."""
    if isinstance(file, Path):
        return None
    with file.open("rb") as stream:
        if stream.read(_WAL_MODE_AT + 1)[_WAL_MODE_AT:] != _WAL_MODE:
            return None
    return (
        "the file is in WAL mode, and came without its -wal file. If a program had it open, its latest rows are "
        "missing. Give it to `stencil train` where it lies, or send a copy made with VACUUM INTO."
    )


def engine_for(url: URL) -> Engine:
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    backend = url.get_backend_name()
    if backend in ("postgresql", "mysql", "mariadb") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
    if backend == "postgresql":
        url = _with_postgres_options(url)
    if backend == "duckdb":  # which takes some names, such as md:shop, for a service
        url = url.set(database=str(Path(url.database or "").resolve()))
    try:
        engine = create_engine(url, poolclass=NullPool, hide_parameters=True)
    except NoSuchModuleError:
        raise TableError(
            f"SQLAlchemy knows no database {quote(url.drivername)}. Check the URL's start, or install its dialect."
        ) from None
    except ImportError as error:
        raise TableError(
            f"{quote(url.drivername)} needs the driver {quote(error.name)}. Install it, or name another in the URL."
        ) from None
    if backend in FILE_DATABASES:  # whose drivers would otherwise commit each CREATE and DROP by itself
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def _with_postgres_options(url: URL) -> URL:
    options = {key: values[-1] for key, values in url.normalized_query.items()}
    # From a database in SQL_ASCII, the driver would otherwise give bytes for all text.
    added = {"client_encoding": options.get("client_encoding", "utf8")}
    if "schema" in options:
        path = '"{}"'.format(options["schema"].replace('"', '""'))
        escaped = path.replace("\\", "\\\\").replace(" ", "\\ ")
        added["options"] = f"{options.get('options', '')} -c search_path={escaped}"
    return url.difference_update_query(["schema"]).update_query_dict(added)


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
    cause = getattr(error, "orig", None) or error
    match cause.args:
        case (int(), str(message)):  # MySQL's code and text
            pass
        case _:
            message = str(cause)
    return message.strip().partition("\n")[0][:300].rstrip(". ")

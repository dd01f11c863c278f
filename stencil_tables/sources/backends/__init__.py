"""What differs between one kind of database and another, when it is read."""

from sqlalchemy import Connection

from stencil_tables.sources.backends.base import Backend
from stencil_tables.sources.backends.duckdb import DuckDb
from stencil_tables.sources.backends.mysql import MySql
from stencil_tables.sources.backends.postgres import Postgres
from stencil_tables.sources.backends.sqlite import Sqlite

_BACKENDS: dict[str, type[Backend]] = {
    "postgresql": Postgres,
    "mysql": MySql,
    "mariadb": MySql,
    "sqlite": Sqlite,
    "duckdb": DuckDb,
}


def backend_of(connection: Connection) -> Backend:
    return _BACKENDS.get(connection.dialect.name, Backend)(connection)

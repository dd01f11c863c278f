"""As much of a SQLAlchemy dialect for DuckDB as reading tables and writing one need.

The published dialects build on Postgres's: one fails to list tables, and the other does not take DuckDB 2.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import duckdb
from sqlalchemy import ARRAY, JSON, REAL, Boolean, Connection, Double, Integer, LargeBinary, Text, text
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import GenericTypeCompiler, IdentifierPreparer
from sqlalchemy.types import NullType

_TYPES = {
    "VARCHAR": Text(),
    "INTEGER": Integer(),
    "BIGINT": Integer(),
    "DOUBLE": Double(),
    "BOOLEAN": Boolean(),
    "JSON": JSON(),
    "FLOAT[]": ARRAY(REAL),
    "BLOB": LargeBinary(),
}
_IN_SCHEMA = "database_name = current_database() AND lower(schema_name) = lower(coalesce(:schema, current_schema()))"
_OF_TABLE = f"{_IN_SCHEMA} AND lower(table_name) = lower(:name)"


class _Cursor:
    """DuckDB's own cursor is a second connection, which would stand outside the transaction.

    So, as with MySQL, a result is read to its end before the next statement.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def close(self) -> None:
        pass


class _Connection(_Cursor):
    def cursor(self) -> _Cursor:
        return _Cursor(self._connection)

    def rollback(self) -> None:
        with suppress(duckdb.TransactionException):  # none is open
            self._connection.rollback()

    def close(self) -> None:
        self._connection.close()


class _Types(GenericTypeCompiler):
    def visit_JSON(self, kind: Any, **_: Any) -> str:  # noqa: N802
        return "JSON"

    def visit_ARRAY(self, kind: Any, **_: Any) -> str:  # noqa: N802
        return f"{self.process(kind.item_type)}[]"


class _Names(IdentifierPreparer):
    def quote(self, ident: str, force: Any = None) -> str:
        """Always, which spares a list of reserved words. Quotes do not make DuckDB mind a name's case."""
        return self.quote_identifier(ident)


class DuckDbDialect(DefaultDialect):
    name = "duckdb"
    driver = "stencil"
    type_compiler_cls = _Types
    preparer = _Names
    supports_native_boolean = True
    supports_statement_cache = True

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def connect(self, *_: Any, **options: Any) -> Any:
        """`options` are the URL's path and query."""
        path, schema = options.pop("database"), options.pop("schema", None)
        connection = duckdb.connect(path, read_only=options.pop("access_mode", "") == "read_only", config=options)
        if schema:
            connection.execute(f"USE {self.identifier_preparer.quote(schema)}")
        return _Connection(connection)

    def _get_default_schema_name(self, connection: Connection) -> str:
        return str(connection.scalar(text("SELECT current_schema()")))

    def get_schema_names(self, connection: Connection, **_: Any) -> list[str]:
        query = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        return list(connection.scalars(text(query)))

    def get_table_names(self, connection: Connection, schema: str | None = None, **_: Any) -> list[str]:
        query = f"SELECT table_name FROM duckdb_tables() WHERE {_IN_SCHEMA}"
        return list(connection.scalars(text(query), {"schema": schema}))

    def get_view_names(self, connection: Connection, schema: str | None = None, **_: Any) -> list[str]:
        query = f"SELECT view_name FROM duckdb_views() WHERE {_IN_SCHEMA} AND NOT internal"
        return list(connection.scalars(text(query), {"schema": schema}))

    def has_table(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> bool:
        names = [*self.get_table_names(connection, schema), *self.get_view_names(connection, schema)]
        return table_name.lower() in map(str.lower, names)

    def get_columns(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> list[Any]:
        query = f"SELECT column_name, data_type, column_default FROM duckdb_columns() WHERE {_OF_TABLE}"
        found = connection.execute(text(f"{query} ORDER BY column_index"), {"schema": schema, "name": table_name})
        return [
            {"name": name, "type": _TYPES.get(kind, NullType()), "default": default} for name, kind, default in found
        ]

    def get_pk_constraint(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> Any:
        keys = _constraints(connection, schema, table_name, "PRIMARY KEY")
        return {"constrained_columns": keys[0]["constrained_columns"] if keys else []}

    def get_foreign_keys(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> Any:
        # DuckDB allows no key to another schema.
        return [
            {**key, "referred_schema": schema} for key in _constraints(connection, schema, table_name, "FOREIGN KEY")
        ]


def _constraints(connection: Connection, schema: str | None, name: str, kind: str) -> Sequence[Any]:
    query = f"""
        SELECT constraint_column_names AS constrained_columns, referenced_table AS referred_table,
          referenced_column_names AS referred_columns
        FROM duckdb_constraints() WHERE {_OF_TABLE} AND constraint_type = :kind ORDER BY constraint_index
    """
    return connection.execute(text(query), {"schema": schema, "name": name, "kind": kind}).mappings().all()

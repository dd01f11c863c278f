"""The columns of a table that an export writes, and whether an existing table's can take its values."""

import warnings
from typing import Any, TypeAlias

from alembic.operations import Operations
from pgvector.sqlalchemy import VECTOR
from sqlalchemy import (
    ARRAY,
    JSON,
    NVARCHAR,
    REAL,
    Boolean,
    Column,
    Connection,
    Double,
    Float,
    Integer,
    String,
    Text,
    inspect,
    text,
)
from sqlalchemy.dialects.mysql import TINYINT
from sqlalchemy.exc import SAWarning

from stencil_tables.sources.backends.base import TableName

Row: TypeAlias = dict[str, Any]
Types: TypeAlias = dict[str, Any]
"""SQLAlchemy's, by column."""

_TYPES = {
    **dict.fromkeys(["rank", "cluster"], Integer()),
    **dict.fromkeys(["score", "probability", "value", "low", "high", "known_value"], Double()),
    **dict.fromkeys(["labels", "known_labels", "probabilities"], JSON()),
    **dict.fromkeys(["fitted_on_later_outcomes", "exists", "repeat"], Boolean()),
}
_TEXT = Text().with_variant(NVARCHAR(None), "mssql")
# For each type that is written, those of an existing column that can take it.
_TAKEN_BY = {
    Text: String,
    Integer: Integer,
    Double: Float,
    JSON: JSON | String,
    Boolean: Boolean | TINYINT,
    ARRAY: ARRAY,
}


def types_to_replace(connection: Connection, name: TableName, first: Row) -> Types:
    """Without the user's own columns that fill themselves, such as a serial number or the time of loading."""
    with warnings.catch_warnings(action="ignore", category=SAWarning):  # of types that it does not know
        columns = inspect(connection).get_columns(name.name, name.schema)
    types = {one["name"]: one["type"] for one in columns}
    if not set(first) <= set(types):
        return types
    filled = {one["name"] for one in columns if any(map(one.get, ("default", "identity", "computed", "autoincrement")))}
    return {column: kind for column, kind in types.items() if column in first or column not in filled}


def types_to_write(connection: Connection, first: Row, old_types: Types) -> Types:
    types = {column: type_of(column) for column in first}
    if "vector" in first:
        types["vector"] = _vector_type(connection, len(first["vector"]), old_types.get("vector"))
    return types


def type_of(column: str) -> Any:
    return _TYPES.get(column, _TEXT)


def _vector_type(connection: Connection, width: int, old_type: Any) -> Any:
    may_be_pgvector = connection.dialect.name == "postgresql" and not isinstance(old_type, ARRAY)
    if may_be_pgvector and connection.scalar(text("SELECT to_regtype('vector')::text")):
        return VECTOR(width)
    return ARRAY(REAL) if connection.dialect.name in ("postgresql", "duckdb") else JSON()


def _takes(old: Any, new: Any) -> bool:
    if isinstance(new, VECTOR):
        return isinstance(old, VECTOR) and old.dim in (None, new.dim)
    return isinstance(old, _TAKEN_BY[type(new)])


def all_take(old_types: Types, types: Types) -> bool:
    return set(old_types) == set(types) and all(_takes(old_types[column], types[column]) for column in types)


def alter_columns(operations: Operations, name: TableName, old_types: Types, types: Types) -> None:
    """Of an empty table."""
    for column, kind in types.items():
        if column not in old_types:
            operations.add_column(name.name, Column(column, kind), schema=name.schema)
        elif not _takes(old_types[column], kind):
            operations.alter_column(
                name.name, column, type_=kind, nullable=True, schema=name.schema, postgresql_using="NULL"
            )
    for column in old_types:
        if column not in types:
            operations.drop_column(name.name, column, schema=name.schema)

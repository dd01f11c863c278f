"""Writes rows as a table of a database. Whatever fails, the table that was there stays, with its views and grants.

A table that has the right columns only has its rows replaced, in one transaction, which all of these databases can do.
Other columns take a way for each database, since they differ in what a transaction covers and in what a view or a
grant is tied to.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from uuid import uuid4

import pyarrow as pa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Engine,
    MetaData,
    Table,
    inspect,
    literal_column,
    select,
    text,
)
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from stencil_cli.table_columns import Row, Types, all_take, alter_columns, types_to_replace, types_to_write
from stencil_core.errors import listing, quote
from stencil_tables import TableError
from stencil_tables.sources.backends import backend_of
from stencil_tables.sources.backends.base import TableName

VERSION = "stencil_version"

_ROWS_AT_ONCE = 2000
_MYSQL = ("mysql", "mariadb")
_ALTERED_IN_PLACE = ("postgresql", "mssql")
_MADE_AGAIN = ("sqlite", "duckdb")
# Servers may require a primary key, and text is too long for one. Versions that can hide the column do so.
_MYSQL_ROW_NUMBER = "stencil_row BIGINT NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */"

_POSTGRES_DEPENDANTS = """
SELECT conrelid::regclass::text FROM pg_constraint WHERE confrelid = to_regclass(:quoted) AND conrelid <> confrelid
UNION SELECT oid::regclass::text FROM pg_inherits JOIN pg_class ON oid = inhrelid
WHERE inhparent = to_regclass(:quoted) AND NOT relispartition
"""
_MYSQL_DEPENDANTS = """
SELECT table_name FROM information_schema.referential_constraints
WHERE unique_constraint_schema = :schema AND referenced_table_name = :name
"""
_MYSQL_HAS_TRANSACTIONS = """
SELECT transactions = 'YES' FROM information_schema.tables JOIN information_schema.engines USING (engine)
WHERE table_schema = :schema AND table_name = :name
"""
_VIEWS = {
    "sqlite": "SELECT NULL, name FROM sqlite_master WHERE type = 'view' AND instr(lower(sql), lower(:name))",
    "duckdb": "SELECT schema_name, view_name FROM duckdb_views() WHERE NOT internal AND sql ILIKE '%' || :name || '%'",
    # The text of a view is empty for a user who may only read it.
    "mysql": "SELECT table_schema, table_name FROM information_schema.views "
    "WHERE table_schema <> 'sys' AND (view_definition = '' OR instr(view_definition, :name))",
}


def name_in(connection: Connection, given: str) -> TableName:
    schema, _, name = given.rpartition(".")
    longest = connection.dialect.max_identifier_length
    if not name or len(name.encode()) > longest:  # Postgres would cut it short
        raise TableError(f"--table needs a name of 1 to {longest} bytes.")
    if connection.dialect.name in _MYSQL:
        schema = schema or inspect(connection).default_schema_name or ""
        if not schema:
            raise TableError("The URL names no database. End it with one, or give --table as DATABASE.TABLE.")
    return TableName(schema or None, name)


def require_writable(connection: Connection, table: TableName, *, replace: bool) -> bool:
    """Whether there is a table to replace."""
    title = quote(str(table))
    if not inspect(connection).has_table(table.name, table.schema):
        return False
    if not replace:
        raise TableError(f"The table {title} exists. Give another --table, or --replace.")
    if connection.dialect.name not in (*_MYSQL, *_ALTERED_IN_PLACE, *_MADE_AGAIN):
        raise TableError(f"On {connection.dialect.name}, a failure could lose the old {title}. Give a new --table.")
    # Through a view or a foreign key, deleting its rows could delete those of other tables.
    if table.name.lower() in map(str.lower, inspect(connection).get_view_names(table.schema)):
        raise TableError(f"{title} is a view. Give another --table.")
    dependants = _dependants(connection, table)
    if dependants:
        raise TableError(f"Rows of {listing(dependants)} depend on those of {title}. Give another --table.")
    return True


def _dependants(connection: Connection, table: TableName) -> list[str]:
    if connection.dialect.name == "postgresql":
        quoted = connection.dialect.identifier_preparer.format_table(_table(table)).replace("%%", "%")
        return list(connection.scalars(text(_POSTGRES_DEPENDANTS), {"quoted": quoted}))
    if connection.dialect.name in _MYSQL:
        return list(connection.scalars(text(_MYSQL_DEPENDANTS), table._asdict()))
    inspector = inspect(connection)
    return [
        other
        for other in inspector.get_table_names(table.schema)
        for key in inspector.get_foreign_keys(other, table.schema)
        if key["referred_table"].lower() == table.name.lower() != other.lower()
    ]


def write_table(engine: Engine, name: TableName, first: Row, rows: Iterator[Row], *, replace: bool) -> int:
    """Gives the number of `rows`, of which `first` shows the columns."""
    with engine.connect() as connection:
        _prepare(connection)
        exists = require_writable(connection, name, replace=replace)
        if exists:
            _lock(connection, name)
        old_types = types_to_replace(connection, name, first) if exists else {}
        types = types_to_write(connection, first, old_types)
        table = _table(name, types)

        is_mysql = connection.dialect.name in _MYSQL
        if exists and all_take(old_types, types) and _has_transactions(connection, name):
            connection.execute(table.delete())
        elif is_mysql:
            return _swap_in(connection, name, types, rows, exists=exists)
        elif not exists:
            table.create(connection)
        elif connection.dialect.name in _ALTERED_IN_PLACE:
            connection.execute(table.delete())
            _alter_in_place(connection, name, old_types, types)
        else:
            _make_again(connection, name, table)
        count = _fill(connection, table, rows)
        connection.commit()
        return count


def _prepare(connection: Connection) -> None:
    if connection.dialect.name in _MYSQL:
        # A URL or the server may set another level, at which two exports at once would mix their rows.
        connection.execution_options(isolation_level="REPEATABLE READ")
        # Otherwise a value that is too long for its column is cut short in silence.
        connection.execute(text("SET SESSION sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')"))


def _lock(connection: Connection, name: TableName) -> None:
    """Readers go on, and see the old rows. Another export waits."""
    if connection.dialect.name == "postgresql":
        quoted = connection.dialect.identifier_preparer.format_table(_table(name))
        connection.exec_driver_sql(f"LOCK TABLE {quoted} IN SHARE ROW EXCLUSIVE MODE", ())
        connection.execute(text("SET LOCAL row_security = off"))  # rows that a policy hides are an error, not left


def _has_transactions(connection: Connection, name: TableName) -> bool:
    """MySQL's MyISAM tables have none."""
    return connection.dialect.name not in _MYSQL or connection.scalar(text(_MYSQL_HAS_TRANSACTIONS), name._asdict())


def _table(name: TableName, types: Types | None = None) -> Table:
    columns = [Column(column, kind) for column, kind in (types or {}).items()]
    return Table(name.name, MetaData(), *columns, schema=name.schema)


# Three ways to give a table other columns


def _alter_in_place(connection: Connection, name: TableName, old_types: Types, types: Types) -> None:
    """Where views and grants are tied to the table itself, and a transaction covers changes to it."""
    operations = Operations(MigrationContext.configure(connection))
    try:
        alter_columns(operations, name, old_types, types)
    except DBAPIError as error:
        detail = getattr(getattr(error.orig, "diag", None), "message_detail", None)
        if not detail:
            raise
        raise _view_error(name, detail.partition("\n")[0]) from None


def _make_again(connection: Connection, name: TableName, table: Table) -> None:
    """Where a view finds its table by name, and a transaction covers DROP."""
    views = _working_views(connection, name)
    table.drop(connection)
    table.create(connection)
    _require_working(connection, name, views)


def _swap_in(connection: Connection, name: TableName, types: Types, rows: Iterator[Row], *, exists: bool) -> int:
    """MySQL commits each CREATE and DROP, but one RENAME can swap two tables. Views and grants go by name."""
    new = name._replace(name=f"stencil_new_{uuid4().hex[:16]}")
    old = name._replace(name=f"stencil_old_{uuid4().hex[:16]}")
    try:
        _create_on_mysql(connection, _table(new, types))
        count = _fill(connection, _table(new, types), rows)
        connection.commit()
        if not exists:
            _rename(connection, (new, name))
            return count
        views = _working_views(connection, name)
        _rename(connection, (name, old), (new, name))
        try:
            _require_working(connection, name, views)
        except TableError:
            _rename(connection, (name, new), (old, name))
            raise
    except BaseException:
        connection.invalidate()  # it may be broken, or in the middle of a statement
        _discard(connection.engine, new)
        raise
    connection.commit()
    _discard(connection.engine, old)
    return count


def _create_on_mysql(connection: Connection, table: Table) -> None:
    names = connection.dialect.identifier_preparer
    columns = [f"{names.format_column(column)} {column.type.compile(connection.dialect)}" for column in table.columns]
    parts = ", ".join([*columns, _MYSQL_ROW_NUMBER, "PRIMARY KEY (stencil_row)"])
    connection.exec_driver_sql(f"CREATE TABLE {names.format_table(table)} ({parts})", ())


def _rename(connection: Connection, *moves: tuple[TableName, TableName]) -> None:
    quoted = connection.dialect.identifier_preparer.format_table
    parts = [f"{quoted(_table(source))} TO {quoted(_table(target))}" for source, target in moves]
    connection.exec_driver_sql(f"RENAME TABLE {', '.join(parts)}", ())


def _discard(engine: Engine, name: TableName) -> None:
    with suppress(SQLAlchemyError):
        _table(name).drop(engine)


def _working_views(connection: Connection, name: TableName) -> list[TableName]:
    """Those that may read the table."""
    query = _VIEWS["mysql" if connection.dialect.name in _MYSQL else connection.dialect.name]
    views = [TableName(*view) for view in connection.execute(text(query), {"name": name.name}).all()]
    return [view for view in views if _works(connection, view)]


def _works(connection: Connection, view: TableName) -> bool:
    with backend_of(connection).tolerating_local_faults():
        connection.execute(select(literal_column("*")).select_from(_table(view)).limit(0)).all()
        return True
    connection.rollback()  # DuckDB's transaction cannot go on. Either nothing is changed yet, or it must be undone.
    return False


def _require_working(connection: Connection, name: TableName, views: list[TableName]) -> None:
    for view in views:
        if not _works(connection, view):
            raise _view_error(name, f"it would break the view {quote(view.name)}")


def _view_error(name: TableName, cause: str) -> TableError:
    return TableError(
        f"The table {quote(str(name))} stays as it was. This export has other columns, and {cause}. "
        "Change the view, or give another --table."
    )


def _fill(connection: Connection, table: Table, rows: Iterator[Row]) -> int:
    count = 0
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        if connection.dialect.name == "duckdb":
            _append_to_duckdb(connection, table, batch)
        else:
            connection.execute(table.insert(), batch)
        count += len(batch)
    return count


def _append_to_duckdb(connection: Connection, table: Table, batch: list[Row]) -> None:
    """As one Arrow table, since DuckDB is slow to take rows one by one."""
    columns = {}
    for column in table.columns:
        cells = [row[column.name] for row in batch]
        columns[column.name] = list(map(json.dumps, cells)) if isinstance(column.type, JSON) else cells
    connection.connection.register("stencil_batch", pa.table(columns))
    quoted = connection.dialect.identifier_preparer.format_table(table)
    connection.exec_driver_sql(f"INSERT INTO {quoted} BY NAME SELECT * FROM stencil_batch")

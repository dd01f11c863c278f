"""Streams a database's tables, views and queries, from a SQLite file or an open connection. Every cell becomes text."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Text,
    case,
    cast,
    column,
    func,
    inspect,
    literal_column,
    select,
    table,
    text,
)
from sqlalchemy.exc import SAWarning, SQLAlchemyError

from stencil_core.errors import quote
from stencil_tables.cells.values import as_cell
from stencil_tables.columns import TEXT, Column, Rows, tidied
from stencil_tables.counts import Tally
from stencil_tables.errors import ForbiddenTableError, TableError
from stencil_tables.headers import locate
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import SAMPLED_ROWS, ForeignKey, Place, Sample, Source, chosen_table
from stencil_tables.sources.connections import cause_of, connect_to_file
from stencil_tables.sources.handles import File

_ROWS_AT_ONCE, _ROW_OBJECTS, _GLANCE = 20_000, 600, 20
# Postgres's own codes.
_MOMENTS, _INTERVAL, _NO_PRIVILEGE = (1082, 1114, 1184), 1186, "42501"
_NUMERIC, _FIRST_WITH_TRIM_SCALE = 1700, (13,)
_PARTITIONS = "SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE pg_table_is_visible(oid)"


class Tables(Source):
    def tables(self, layout: Layout, place: Place) -> list[str]:
        """Without views and partitions, which repeat the tables."""
        with _connected(layout, place) as connection:
            partitions = connection.scalars(text(_PARTITIONS)).all() if _is_postgres(connection) else []
            return sorted(set(inspect(connection).get_table_names()) - set(partitions))

    def sample(self, layout: Layout, place: Place) -> Sample:
        # On Postgres, a table that may not be read would end the whole transaction.
        with (
            _connected(layout, place) as connection,
            connection.begin_nested() if _is_postgres(connection) else nullcontext(),
        ):
            rows, declared = _relation(layout, connection), _declared(layout, connection)
            names, cells = _header(connection, rows)
            first = connection.execute(select(*cells).select_from(rows).limit(_GLANCE)).all() if names else []
            keys = {*declared.get("primary_key", ()), *(n for k in declared.get("foreign_keys", ()) for n in k.columns)}
            opaque = {name for row in first for name, cell in zip(names, row, strict=True) if _is_opaque(cell)}
            binary = [name for name in names if name in (opaque | declared.get("binary", set())) - keys]
            kept = [name for name in names if name not in binary]
            query = select(*(cells[names.index(name)] for name in kept)).select_from(rows).limit(SAMPLED_ROWS)
            found = connection.execute(query).all() if kept else []
        columns = list(_block(layout, kept, list(chain.from_iterable(found)), 1).values())
        declared["binary"] = binary
        return Sample(columns, len(found) < SAMPLED_ROWS, **declared)

    def read(self, layout: Layout, place: Place, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        with _connected(layout, place) as connection:
            rows, start = _relation(layout, connection), 1
            names, cells = _header(connection, rows)
            stored = [cells[at] for at in locate(wanted, names, layout.title).values()]
            yield _block(layout, wanted, [], start)
            query = select(*stored).select_from(rows).execution_options(yield_per=_ROW_OBJECTS)
            with connection.execute(query) as result:
                # Thousands of row objects at once would set off the garbage collector, and take twice the time.
                found = chain.from_iterable(result.partitions())
                while batch := list(chain.from_iterable(islice(found, _ROWS_AT_ONCE))):
                    yield _block(layout, wanted, batch, start)
                    start += len(batch) // len(wanted)


@contextmanager
def _connected(layout: Layout, place: Place) -> Iterator[Connection]:
    with (
        connect_to_file(place, layout.file) if isinstance(place, File) else nullcontext(place) as database,
        warnings.catch_warnings(action="ignore", category=SAWarning),  # of types that it does not know
    ):
        try:
            yield database.connection
        except SQLAlchemyError as error:
            mend = "Check the query." if layout.query else "Check that the database is whole, and the user's rights."
            is_forbidden = getattr(getattr(error, "orig", None), "sqlstate", None) == _NO_PRIVILEGE
            kind = ForbiddenTableError if is_forbidden else TableError
            raise kind(f"{quote(layout.title)} cannot be read: {cause_of(error)}. {mend}") from None


def _is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def _version_of(connection: Connection) -> tuple[Any, ...]:
    return connection.dialect.server_version_info or ()


def _relation(layout: Layout, connection: Connection) -> FromClause:
    if layout.query:
        # SQLAlchemy would take :name for a parameter, and a comment at the end would take in what follows.
        query = layout.query.strip().rstrip(";").replace(":", r"\:")
        return text(f"{query}\n").columns().subquery("queried")
    schema, name = _table_name(layout, connection)
    return table(name, schema=schema)


def _table_name(layout: Layout, connection: Connection) -> tuple[str | None, str]:
    inspector = inspect(connection)
    if layout.table and inspector.has_table(layout.table):
        return None, layout.table
    schema, _, name = (layout.table or "").partition(".")
    if name and schema in inspector.get_schema_names() and inspector.has_table(name, schema):
        return schema, name
    return None, chosen_table(layout, [*inspector.get_table_names(), *inspector.get_view_names()])


def _declared(layout: Layout, connection: Connection) -> dict[str, Any]:
    if layout.query:
        return {}
    (schema, name), inspector = _table_name(layout, connection), inspect(connection)
    foreign = inspector.get_foreign_keys(name, schema)
    return {
        "primary_key": inspector.get_pk_constraint(name, schema)["constrained_columns"],
        "foreign_keys": [
            ForeignKey(
                k["constrained_columns"],
                ".".join(filter(None, [k["referred_schema"], k["referred_table"]])),
                k["referred_columns"],
            )
            for k in foreign
        ],
        "binary": {one["name"] for one in inspector.get_columns(name, schema) if _is_opaque_type(one["type"])},
    }


def _is_opaque_type(kind: Any) -> bool:
    return any(word in type(kind).__name__.upper() for word in ("BLOB", "BINARY", "BYTEA"))


def _is_opaque(cell: Any) -> bool:
    return isinstance(cell, bytes | memoryview | dict)


def _header(connection: Connection, rows: FromClause) -> tuple[list[str], list[ColumnElement[Any]]]:
    """The columns' names, and what to select for each."""
    everything: ColumnElement[Any] = literal_column("*")
    with connection.execute(select(everything).select_from(rows).limit(0)) as result:
        names, codes = list(result.keys()), [one[1] for one in result.cursor.description or ()]
    cells: list[ColumnElement[Any]] = []
    for number, (name, code) in enumerate(zip(names, codes, strict=True)):
        cell: ColumnElement[Any] = column(name)
        if _is_postgres(connection) and code in (*_MOMENTS, _INTERVAL):  # Python has no date for 'infinity'
            cell = case((func.isfinite(cell), func.date_part("epoch", cell) if code == _INTERVAL else cell))
        elif _is_postgres(connection) and code == _NUMERIC and _version_of(connection) >= _FIRST_WITH_TRIM_SCALE:
            cell = cast(func.trim_scale(cell), Text)  # as `as_cell` writes it, with no Decimal made for each cell
        cells.append(cell.label(f"c{number}"))
    return names, cells


def _block(layout: Layout, names: list[str], cells: list[Any], start: int) -> Rows:
    """`cells` holds one row after another."""
    rows = np.arange(start, start + len(cells) // max(1, len(names)))
    return {name: Column.of(layout, name, _texts(cells[at :: len(names)]), rows) for at, name in enumerate(names)}


def _texts(values: Sequence[Any]) -> pa.Array:
    """In SQLite, one column may hold values of every type."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        with suppress(OverflowError):
            return pa.array(values, pa.int64()).cast(TEXT)
    return tidied(pa.array(values if kinds <= {str} else list(map(as_cell, values)), TEXT))

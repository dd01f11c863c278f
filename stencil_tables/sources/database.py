"""Streams a database's tables, views and queries, from a file or an open connection. Every cell becomes text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from sqlalchemy.exc import DBAPIError, SAWarning, SQLAlchemyError

from stencil_core.errors import listing, quote
from stencil_tables.columns import Column, Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import OmittedTableError, TableError
from stencil_tables.headers import column_key, locate
from stencil_tables.mapping import Layout
from stencil_tables.sources.backends import backend_of
from stencil_tables.sources.backends.base import Backend
from stencil_tables.sources.base import SAMPLED_ROWS, Place, Sample, Source
from stencil_tables.sources.connections import Database, cause_of, connect_to_file
from stencil_tables.sources.handles import File
from stencil_tables.sources.selections import Selection, reason_for

_GLANCE = 20
_BINARY_TYPES = ("BLOB", "BINARY", "BYTEA")


class Tables(Source):
    def tables(self, layout: Layout, place: Place) -> list[str]:
        """Without views and partitions, which repeat the tables."""
        with _connected(layout, place) as database:
            backend = backend_of(database.connection)
            names = sorted(backend.table_names())
            if not names:
                raise TableError(f"{quote(layout.file)} has no tables{_where_else(backend)}")
            return names

    def sample(self, layout: Layout, place: Place) -> Sample:
        with _connected(layout, place) as database, backend_of(database.connection).attempt():
            selection = Selection(layout, database)
            try:
                return _sample(selection, database, {})
            except DBAPIError:
                faults = selection.faults_among(selection.names, SAMPLED_ROWS)
                if len(faults) in (0, len(selection.names)):
                    raise
            return _sample(selection, database, faults)

    def read(self, layout: Layout, place: Place, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        with _connected(layout, place) as database:
            selection = Selection(layout, database)
            keys = set(map(column_key, wanted))
            _refuse(layout, {name: why for name, why in selection.faults.items() if column_key(name) in keys})
            stored = {name: selection.names[at] for name, at in locate(wanted, selection.names, layout.title).items()}
            names = list(dict.fromkeys(stored.values()))
            try:
                for block in selection.blocks(names):
                    yield {name: replace(block[stored[name]], name=name) for name in wanted}
            except DBAPIError as error:
                if selection.backend.is_local(error) and not layout.query:
                    _refuse(layout, selection.faults_among(names))
                raise


@contextmanager
def _connected(layout: Layout, place: Place) -> Iterator[Database]:
    with (
        connect_to_file(place, layout.file) if isinstance(place, File) else nullcontext(place) as database,
        warnings.catch_warnings(action="ignore", category=SAWarning),  # of types that it does not know
    ):
        try:
            yield database
        except SQLAlchemyError as error:
            mend = "Check the query." if layout.query else "Check that the database is whole, and the user's rights."
            message = f"{quote(layout.title)} cannot be read: {cause_of(error)}. {mend}"
            backend = backend_of(database.connection)
            if layout.table and isinstance(error, DBAPIError) and backend.is_local(error):
                raise OmittedTableError(message, reason_for(error, backend)) from None
            raise TableError(message) from None


def _where_else(backend: Backend) -> str:
    schemas = backend.other_schemas()
    if schemas:
        advice = backend.schema_advice.format(schema=schemas[0])
        return f" in its default schema. These have some: {listing(schemas)}. {advice}"
    views = backend.view_names()
    if views:
        return f", and a draft passes over its views: {listing(views)}. Name them in a mapping, as 'table'."
    return ". Check its name, and the user's rights."


def _refuse(layout: Layout, faults: dict[str, str]) -> None:
    for name, reason in faults.items():
        raise TableError(
            f"{quote(layout.title)}, column {quote(name)}: {reason}. Leave it out of the mapping, or use a query."
        )


def _sample(selection: Selection, database: Database, faults: dict[str, str]) -> Sample:
    """Of the columns that are not among `faults`."""
    backend, table = selection.backend, selection.table
    primary_key = backend.primary_key(table) if table else []
    keys = {*primary_key, *(name for key in selection.foreign_keys for name in key.columns)}
    names = [name for name in dict.fromkeys(selection.names) if name not in faults]
    binary = [name for name in _opaque_columns(selection, names) if name not in keys]
    kept = [name for name in names if name not in binary]
    blocks = list(selection.blocks(kept, SAMPLED_ROWS)) if kept else []
    columns = [Column.joined([block[name] for block in blocks]) for name in kept]

    doubts = backend.doubts(table) if table else []
    if selection.has_hidden_columns:
        doubts.append("Some columns are left out, since this user may not read them.")
    if database.doubt:
        doubts.append(f"Unsure: {database.doubt}")
    return Sample(
        columns,
        is_whole=not columns or len(columns[0].rows) < SAMPLED_ROWS,
        primary_key=primary_key if set(primary_key) <= set(kept) else [],
        foreign_keys=[key for key in selection.foreign_keys if _are_among(key.columns, kept)],
        binary=binary,
        unreadable=selection.faults | faults,
        doubts=doubts,
        omission=backend.why_omitted(str(table)) if table else None,
    )


def _are_among(wanted: list[str], names: list[str]) -> bool:
    return set(map(column_key, wanted)) <= set(map(column_key, names))


def _opaque_columns(selection: Selection, names: list[str]) -> list[str]:
    """Those of bytes or documents, by their declared types or their first cells."""
    declared = selection.backend.column_types(selection.table) if selection.table else {}
    opaque = {name for name, kind in declared.items() if any(word in kind.upper() for word in _BINARY_TYPES)}
    json_texts = {name for name, code in selection.header if selection.backend.is_json_text(code)}
    others = [name for name in names if name not in opaque]
    for row in selection.first_rows(others, _GLANCE):
        opaque |= {name for name, cell in zip(others, row, strict=True) if _is_opaque(cell, name in json_texts)}
    return [name for name in names if name in opaque]


def _is_opaque(cell: Any, is_json_text: bool) -> bool:
    return isinstance(cell, bytes | memoryview | dict) or (is_json_text and str(cell).startswith("{"))

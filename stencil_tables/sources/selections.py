"""Selects the columns of a database's table or query, and turns their cells into text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, Select, column, func, literal_column, select, union
from sqlalchemy.exc import DBAPIError

from stencil_tables.cells.values import as_cell
from stencil_tables.columns import TEXT, Column, Rows, tidied
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.sources.backends import backend_of
from stencil_tables.sources.backends.base import Backend
from stencil_tables.sources.base import ForeignKey
from stencil_tables.sources.connections import Database, cause_of
from stencil_tables.sources.references import ColumnName

_ROWS_AT_ONCE = 20_000
_ROW_OBJECTS = 600


class Selection:
    def __init__(self, layout: Layout, database: Database) -> None:
        self._layout = layout
        self._database = database
        self.backend = backend_of(database.connection)
        self.table = None if layout.query else self.backend.name_of(layout)
        self._rows = self.backend.rows_of(layout)
        self.faults: dict[str, str] = {}
        """Why a column cannot be selected at all."""
        self.has_hidden_columns = False
        """Whether it has columns that the user may not even know of."""
        self.header = self._described()
        """Each other column's name, and the driver's code for its type."""
        self.backend.require_snapshot()

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.header]

    def _described(self) -> list[tuple[str, Any]]:
        if self.table is None:
            return self._describe(literal_column("*"))
        with self.backend.tolerating_local_faults():
            return self._describe(literal_column("*"))
        header = []
        for name in self.backend.column_types(self.table):
            try:
                with self.backend.attempt():
                    header += self._describe(column(name))
            except DBAPIError as error:
                self.faults[name] = reason_for(error, self.backend)
        self.has_hidden_columns = not self.faults
        return header or self._describe(literal_column("*"))  # which raises the table's own fault

    def _describe(self, columns: ColumnElement[Any]) -> list[tuple[str, Any]]:
        with self._database.connection.execute(select(columns).select_from(self._rows).limit(0)) as result:
            return [(name, one[1]) for name, one in zip(result.keys(), result.cursor.description or (), strict=True)]

    def first_rows(self, names: list[str], count: int) -> Sequence[Sequence[Any]]:
        with self.backend.attempt():
            return self._database.connection.execute(self._query(names).limit(count)).all() if names else []

    def faults_among(self, names: list[str], count: int | None = None) -> dict[str, str]:
        """Why columns cannot be read, in their first `count` rows. Each is tried alone."""
        faults = {}
        for name in names:
            try:
                with self.backend.attempt():
                    for _ in self._batches(self._query([name]).limit(count)):
                        pass
            except DBAPIError as error:
                faults[name] = reason_for(error, self.backend)
        return faults

    def blocks(self, names: list[str], count: int | None = None) -> Iterator[Rows]:
        """The first `count` rows, or all. The first block is empty."""
        spellings = {name: self._spellings(name) for name in names}
        start = 1
        with self.backend.attempt():
            for cells in chain([[]], self._batches(self._query(names).limit(count))):
                rows = np.arange(start, start + len(cells) // len(names))
                start += len(rows)
                texts = {name: _texts(cells[at :: len(names)]) for at, name in enumerate(names)}
                yield {n: Column.of(self._layout, n, _respelled(texts[n], *spellings[n]), rows) for n in names}

    def _query(self, names: list[str]) -> Select[Any]:
        codes = dict(self.header)
        cells = [self.backend.cell(column(name), codes[name]).label(f"c{at}") for at, name in enumerate(names)]
        return select(*cells).select_from(self._rows)

    def _batches(self, query: Select[Any]) -> Iterator[list[Any]]:
        """Each holds one row's cells after another's."""
        with self._database.connection.execute(query.execution_options(yield_per=_ROW_OBJECTS)) as result:
            # Thousands of row objects at once would set off the garbage collector, and take twice the time.
            rows = chain.from_iterable(result.partitions())
            while batch := list(chain.from_iterable(islice(rows, _ROWS_AT_ONCE))):
                yield batch

    # Keys that ignore letter case

    def _spellings(self, name: str) -> tuple[pa.Array, pa.Array]:
        """A key's values that the database takes for an id which is written otherwise, and those ids."""
        pairs: Sequence[Sequence[Any]] = []
        referred = self._referred_by(name)
        if referred and self.backend.exact(column(name)) is not None:
            with suppress(TableError), self.backend.tolerating_local_faults():  # the other table may be out of reach
                pairs = self._unlike_pairs(name, Selection(Layout(*referred.origin), self._database), referred.key)
        return _texts([given for given, _ in pairs]), _texts([meant for _, meant in pairs])

    def _referred_by(self, name: str) -> ColumnName | None:
        for key in self.foreign_keys:
            if len(key.columns) == len(key.referred) and name in key.columns:
                referred = key.referred[key.columns.index(name)]
                return ColumnName((self._layout.file, key.table, None), column_key(referred))
        return self._database.references.get(ColumnName(self._layout.origin, column_key(name)))

    @cached_property
    def foreign_keys(self) -> list[ForeignKey]:
        return self.backend.foreign_keys(self.table) if self.table else []

    def _unlike_pairs(self, name: str, listing: "Selection", id_key: str) -> Sequence[Sequence[Any]]:
        """A value that could mean two ids stays as it is."""
        id_name = next((one for one in listing.names if column_key(one) == id_key), None)
        if id_name is None or not (listing._holds_text(id_name) and listing._ignores_case(id_name)):
            return []
        if not self._holds_text(name):
            return []
        given = self._as_text_and_exact(name).distinct().subquery("given")
        listed = listing._as_text_and_exact(id_name).subquery("listed")
        query = (
            select(func.min(given.c.text), func.min(listed.c.text))
            .join_from(given, listed, listed.c.text == given.c.text)  # SQLite compares by the left column's rule
            .group_by(given.c.exact)
            .having(func.min(listed.c.exact) == func.max(listed.c.exact))
            .having(func.min(listed.c.exact) != func.min(given.c.exact))
        )
        return self._database.connection.execute(query).all()

    def _as_text_and_exact(self, name: str) -> "Select[Any, Any]":
        exact = self.backend.exact(column(name))
        assert exact is not None
        return select(column(name).label("text"), exact.label("exact")).select_from(self._rows)

    def _holds_text(self, name: str) -> bool:
        query: Select[Any] = select(column(name)).select_from(self._rows).where(column(name).is_not(None))
        return isinstance(self._database.connection.scalar(query.limit(1)), str)

    def _ignores_case(self, name: str) -> bool:
        """A union takes its column's type and collation."""
        no_rows: Select[Any] = select(column(name)).select_from(self._rows).where(literal_column("1") == 0)
        letters = union(no_rows, select(literal_column("'a'")), select(literal_column("'A'")))
        return len(self._database.connection.execute(letters).all()) == 1


def reason_for(error: DBAPIError, backend: Backend) -> str:
    """Why a table or a column is left out. A fault of the connection or of the file is raised again."""
    if not backend.is_local(error):
        raise error
    return "this user may not read it" if backend.is_forbidden(error) else f"it cannot be read ({cause_of(error)})"


def _texts(values: Sequence[Any]) -> pa.Array:
    """In SQLite, one column may hold values of every type."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        with suppress(OverflowError):
            return pa.array(values, pa.int64()).cast(TEXT)
    return tidied(pa.array(values if kinds <= {str} else list(map(as_cell, values)), TEXT))


def _respelled(texts: pa.Array, given: pa.Array, meant: pa.Array) -> pa.Array:
    return pc.coalesce(meant.take(pc.index_in(texts, given)), texts) if len(given) else texts

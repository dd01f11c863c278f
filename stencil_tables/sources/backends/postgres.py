"""Reading from Postgres."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import ColumnElement, Text, case, cast, func
from sqlalchemy.exc import DBAPIError, NotSupportedError, ProgrammingError

from stencil_core.errors import listing, quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.backends.base import Backend, TableName

# Postgres's own codes.
_MOMENTS = (1082, 1114, 1184)
_INTERVAL = 1186
_NUMERIC = 1700
_NO_PRIVILEGE = "42501"

_FIRST_WITH_TRIM_SCALE = (13,)
_SNAPSHOT_TRIES = 3

# Each lock takes a slot in a table that all clients share, so a very large schema is only checked.
_READABLE_TABLES = """
SELECT oid::regclass::text FROM pg_class
WHERE relkind IN ('r', 'p') AND NOT relispartition AND relnamespace <> 'pg_catalog'::regnamespace
  AND pg_table_is_visible(oid) AND has_any_column_privilege(oid, 'SELECT')
ORDER BY relname LIMIT 500
"""
# `pg_class` is read as of the snapshot, and the two functions answer as of now.
_REWRITTEN_TABLES = """
SELECT DISTINCT relation::regclass::text FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation
WHERE pid = pg_backend_pid() AND locktype = 'relation' AND (
  pg_class.oid IS NULL AND (pg_identify_object('pg_class'::regclass, relation, 0)).type <> 'index'
  OR relkind IN ('r', 'm') AND relfilenode NOT IN (0, pg_relation_filenode(relation))
)
"""
_INHERITANCE = """
SELECT parent.relname AS parent, child.relname AS child, child.relispartition AS is_partition,
  EXISTS (SELECT FROM pg_attribute WHERE attrelid = child.oid AND attnum > 0 AND NOT attisdropped AND attinhcount = 0)
    AS adds_columns
FROM pg_inherits JOIN pg_class parent ON parent.oid = inhparent JOIN pg_class child ON child.oid = inhrelid
WHERE pg_table_is_visible(parent.oid) AND pg_table_is_visible(child.oid)
"""


class Postgres(Backend):
    schema_advice = "To draft from one, end the URL with ?schema={schema}."

    def begin(self, layouts: Sequence[Layout] | None) -> None:
        """A snapshot does not keep the rows of a table that is truncated or rewritten later. Only a lock does."""
        self.connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        for _ in range(_SNAPSHOT_TRIES):
            self.connection.rollback()
            # The driver parses no other styles. The order of day and month in a user's query stays as it is set.
            self._ask("SET LOCAL DateStyle = ISO")
            self._ask("SET LOCAL IntervalStyle = postgres")
            if layouts is None:
                self._hold_default_schema()
            else:
                self.hold(layouts)
            if not self._rewritten_tables():  # between the snapshot and their locks
                return

    def _hold_default_schema(self) -> None:
        names = self._ask(_READABLE_TABLES).scalars().all()
        statements = "".join(f"SELECT FROM {name} LIMIT 0;" for name in names)
        with self.tolerating_local_faults():
            self.connection.exec_driver_sql(statements, execution_options={"no_parameters": True})

    def require_snapshot(self) -> None:
        names = self._rewritten_tables()
        if names:
            raise TableError(
                f"Another client truncated or replaced {listing(names)} after the read began. Run it again."
            )

    def _rewritten_tables(self) -> list[str]:
        return list(self._ask(_REWRITTEN_TABLES).scalars())

    def attempt(self) -> AbstractContextManager[Any]:
        return self.connection.begin_nested()

    def is_forbidden(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", None) == _NO_PRIVILEGE

    def is_local(self, error: DBAPIError) -> bool:
        return super().is_local(error) or isinstance(error, ProgrammingError | NotSupportedError)

    def table_names(self) -> list[str]:
        """Without partitions, whose rows are read with their table."""
        partitions = {pair.child for pair in self._ask(_INHERITANCE) if pair.is_partition}
        return [name for name in super().table_names() if name not in partitions]

    def why_omitted(self, name: str) -> str | None:
        """A child with no column of its own is a partition of the old kind. Any other is a table in its own right."""
        pairs = self._ask(_INHERITANCE).all()
        for pair in pairs:
            if pair.child == name and not pair.adds_columns:
                return f"its rows are read with {quote(pair.parent)}"
        children = [pair for pair in pairs if pair.parent == name]
        if children and all(pair.adds_columns for pair in children) and not self._has_own_rows(name):
            return "all its rows are those of the tables that inherit from it"
        return None

    def _has_own_rows(self, name: str) -> bool:
        quoted = self.connection.dialect.identifier_preparer.quote(name)
        return bool(self.connection.exec_driver_sql(f"SELECT EXISTS (SELECT FROM ONLY {quoted})", ()).scalar())

    def doubts(self, name: TableName) -> list[str]:
        children = [pair.child for pair in self._ask(_INHERITANCE) if pair.parent == str(name) and pair.adds_columns]
        if not children:
            return []
        return [f"Unsure: its rows include those of {listing(children)}. To leave them out, use a query with ONLY."]

    def cell(self, column: ColumnElement[Any], type_code: Any) -> ColumnElement[Any]:
        if type_code in _MOMENTS:  # Python has no date for 'infinity'
            return case((func.isfinite(column), column))
        if type_code == _INTERVAL:
            return case((func.isfinite(column), func.date_part("epoch", column)))
        if type_code == _NUMERIC and (self.connection.dialect.server_version_info or ()) >= _FIRST_WITH_TRIM_SCALE:
            return cast(func.trim_scale(column), Text)  # as `as_cell` writes it, with no Decimal made for each cell
        return column

    def exact(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return cast(column, Text).collate("C")

"""Reading from SQLite."""

import re
import sqlite3
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement
from sqlalchemy.exc import DBAPIError

from stencil_core.errors import quote
from stencil_tables.mapping import Layout
from stencil_tables.sources.backends.base import Backend, TableName

_VIRTUAL_TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage = 0"
_SQLITES_OWN_MODULE = re.compile(r"\bUSING\W+(fts\d|rtree|geopoly)", re.IGNORECASE)
_THEIR_SHADOWS = "config|content|data|docsize|idx|segdir|segments|stat|node|parent|rowid"
_HIDDEN = 1


class Sqlite(Backend):
    def begin(self, layouts: Sequence[Layout] | None) -> None:
        self._ask("BEGIN")
        self._ask("SELECT count(*) FROM sqlite_master").all()  # the snapshot is taken at the first read

    def is_local(self, error: DBAPIError) -> bool:
        # An error with no code is Python's own, about text that is not UTF-8.
        return getattr(error.orig, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR

    def why_omitted(self, name: str) -> str | None:
        for virtual, statement in self._ask(_VIRTUAL_TABLES).all():
            if name == virtual:
                return "it is a virtual table, such as a search index"
            endings = _THEIR_SHADOWS if _SQLITES_OWN_MODULE.search(statement) else ".+"
            if re.fullmatch(f"{re.escape(virtual)}_({endings})", name):
                return f"it belongs to the virtual table {quote(virtual)}"
        return None

    def column_types(self, name: TableName) -> dict[str, str]:
        quoted = self.connection.dialect.identifier_preparer.quote_identifier(name.name)
        columns = self.connection.exec_driver_sql(f"PRAGMA table_xinfo({quoted})")
        return {column.name: column.type for column in columns if column.hidden != _HIDDEN}

    def exact(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return column.collate("binary")

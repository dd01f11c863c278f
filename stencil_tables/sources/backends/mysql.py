"""Reading from MySQL and MariaDB.

The catalogue is read from `information_schema`. SQLAlchemy parses `SHOW CREATE TABLE`, which is refused to a user who
may read only some columns.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import BINARY, ColumnElement, Result, case, cast, func, inspect, literal_column
from sqlalchemy.exc import DBAPIError

from stencil_tables.mapping import Layout
from stencil_tables.sources.backends.base import Backend, TableName
from stencil_tables.sources.base import ForeignKey

# MySQL's own codes.
_NO_PRIVILEGE = (1142, 1143)
_BAD_TABLE_OR_COLUMN = (1054, 1146, 1267, 1271, 1356)
_MOMENTS = (7, 10, 12)
_BITS = 16
_VECTOR = 242
_JSON = 245

_PAUSE_SECONDS = 3600
_OF_TABLE = "table_schema = COALESCE(:schema, DATABASE()) AND table_name = :name"
_KEY_COLUMNS = f"""
SELECT constraint_name, column_name, NULLIF(referenced_table_schema, COALESCE(DATABASE(), '')),
  referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage WHERE {_OF_TABLE} ORDER BY constraint_name, ordinal_position
"""


class MySql(Backend):
    system_schemas = ("information_schema", "mysql", "performance_schema", "sys")
    schema_advice = "To draft from one, end the URL with its name, as in mysql://user@host/{schema}."

    def begin(self, layouts: Sequence[Layout] | None) -> None:
        # At any other level, the server takes a snapshot for each statement.
        self.connection.execution_options(isolation_level="REPEATABLE READ")
        # Rows are streamed, and by default the server hangs up on a client that pauses for a minute.
        self._ask(f"SET SESSION net_write_timeout = {_PAUSE_SECONDS}")
        self._ask("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        self.hold([Layout("", name) for name in self.table_names()] if layouts is None else layouts)

    def is_forbidden(self, error: DBAPIError) -> bool:
        return _code_of(error) in _NO_PRIVILEGE

    def is_local(self, error: DBAPIError) -> bool:
        return super().is_local(error) or _code_of(error) in _BAD_TABLE_OR_COLUMN

    def table_names(self) -> list[str]:
        return super().table_names() if inspect(self.connection).default_schema_name else []

    def view_names(self) -> list[str]:
        return super().view_names() if inspect(self.connection).default_schema_name else []

    def has_table(self, name: TableName) -> bool:
        return bool(self._ask_of(name, f"SELECT 1 FROM information_schema.tables WHERE {_OF_TABLE}").all())

    def primary_key(self, name: TableName) -> list[str]:
        return [column for constraint, column, *_ in self._ask_of(name, _KEY_COLUMNS) if constraint == "PRIMARY"]

    def foreign_keys(self, name: TableName) -> list[ForeignKey]:
        keys: dict[str, ForeignKey] = {}
        for constraint, column, schema, table, referred in self._ask_of(name, _KEY_COLUMNS):
            if table:
                key = keys.setdefault(constraint, ForeignKey([], str(TableName(schema, table)), []))
                key.columns.append(column)
                key.referred.append(referred)
        return list(keys.values())

    def column_types(self, name: TableName) -> dict[str, str]:
        query = f"SELECT column_name, data_type FROM information_schema.columns WHERE {_OF_TABLE}"
        return {column: kind for column, kind in self._ask_of(name, f"{query} ORDER BY ordinal_position")}  # noqa: C416

    def _ask_of(self, name: TableName, query: str) -> "Result[*tuple[Any, ...]]":
        return self._ask(query, **name._asdict())

    def cell(self, column: ColumnElement[Any], type_code: Any) -> ColumnElement[Any]:
        if type_code in _MOMENTS:  # 0000-00-00 stands for no date
            return case((func.month(column) * func.dayofmonth(column) > 0, column))
        if type_code == _BITS:  # which would come as bytes
            return column + literal_column("0")
        if type_code == _VECTOR:  # which the driver would try to decode as text
            return cast(column, BINARY)
        return column

    def is_json_text(self, type_code: Any) -> bool:
        return bool(type_code == _JSON)

    def exact(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return cast(column, BINARY)


def _code_of(error: DBAPIError) -> Any:
    return next(iter(getattr(error.orig, "args", ())), None)

"""Reading from DuckDB. It needs no transaction: while a file is open for reading, no process can write to it."""

from typing import Any

from sqlalchemy import ColumnElement, Double, Text, case, cast, func
from sqlalchemy.exc import DBAPIError, NotSupportedError, ProgrammingError

from stencil_tables.sources.backends.base import Backend


class DuckDb(Backend):
    schema_advice = "To draft from one, give the file as duckdb:///FILE?schema={schema}."

    def is_local(self, error: DBAPIError) -> bool:
        return super().is_local(error) or isinstance(error, ProgrammingError | NotSupportedError)

    def cell(self, column: ColumnElement[Any], type_code: Any) -> ColumnElement[Any]:
        kind = str(type_code)
        if kind == "TIMESTAMP WITH TIME ZONE":  # which the driver gives only where pytz is installed
            return case((func.isfinite(column), func.timezone("UTC", column)))
        if kind in ("DATE", "TIMESTAMP"):
            return case((func.isfinite(column), column))
        if kind == "INTERVAL":
            return func.epoch(column)
        if kind == "FLOAT":  # or 0.1 would be 0.10000000149
            return cast(cast(column, Text), Double)
        return column

    def is_json_text(self, type_code: Any) -> bool:
        return str(type_code) == "JSON"

    def exact(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return func.encode(column)

"""How any database is read, as far as SQLAlchemy alone can tell."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Result, inspect, literal_column, select, table, text
from sqlalchemy.exc import DataError, DBAPIError

from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import ForeignKey, chosen_table


class TableName(NamedTuple):
    schema: str | None
    """None for the default one."""
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


class Backend:
    system_schemas: Sequence[str] = ("information_schema",)
    schema_advice = "Name its tables in a mapping, as in `table: {schema}.orders`."
    """How to draft from another schema."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    # The transaction

    def begin(self, layouts: Sequence[Layout] | None) -> None:
        """Start to read at one moment. `layouts` are what will be read; by default, the default schema's tables."""

    def hold(self, layouts: Sequence[Layout]) -> None:
        """A table that a transaction has touched cannot be truncated or altered until it ends."""
        for layout in layouts:
            with suppress(TableError, DBAPIError), self.attempt():  # reading it will say what is wrong
                self.connection.execute(select(literal_column("1")).select_from(self.rows_of(layout)).limit(0)).all()

    def require_snapshot(self) -> None:
        """Raise if a table that has been touched is no longer as it was when the transaction began."""

    def attempt(self) -> AbstractContextManager[Any]:
        """Statements that may fail, after which the transaction goes on."""
        return nullcontext()

    def is_forbidden(self, error: DBAPIError) -> bool:
        return False

    def is_local(self, error: DBAPIError) -> bool:
        """Whether the fault lies in one table or column, and not in the connection or the file."""
        return isinstance(error, DataError) or self.is_forbidden(error)

    @contextmanager
    def tolerating_local_faults(self) -> Iterator[None]:
        try:
            with self.attempt():
                yield
        except DBAPIError as error:
            if not self.is_local(error):
                raise

    # Tables

    def table_names(self) -> list[str]:
        """Those of the default schema that a draft considers."""
        return inspect(self.connection).get_table_names()

    def view_names(self) -> list[str]:
        return inspect(self.connection).get_view_names()

    def other_schemas(self) -> list[str]:
        """Those that hold tables."""
        inspector = inspect(self.connection)
        schemas = set(inspector.get_schema_names()) - {inspector.default_schema_name, *self.system_schemas}
        return sorted(schema for schema in schemas if inspector.get_table_names(schema))

    def why_omitted(self, name: str) -> str | None:
        """Why a draft passes over one of `table_names`."""
        return None

    def doubts(self, name: TableName) -> list[str]:
        """What a draft should say of a table."""
        return []

    def name_of(self, layout: Layout) -> TableName:
        if layout.table and self.has_table(TableName(None, layout.table)):
            return TableName(None, layout.table)
        schema, _, name = (layout.table or "").partition(".")
        if name and schema in inspect(self.connection).get_schema_names() and self.has_table(TableName(schema, name)):
            return TableName(schema, name)
        return TableName(None, chosen_table(layout, [*self.table_names(), *self.view_names()]))

    def has_table(self, name: TableName) -> bool:
        return inspect(self.connection).has_table(name.name, name.schema)

    def rows_of(self, layout: Layout) -> FromClause:
        if layout.query:
            # SQLAlchemy would take :name for a parameter, and a comment at the end would take in what follows.
            query = layout.query.strip().rstrip(";").replace(":", r"\:")
            return text(f"{query}\n").columns().subquery("queried")
        schema, name = self.name_of(layout)
        return table(name, schema=schema)

    def primary_key(self, name: TableName) -> list[str]:
        return inspect(self.connection).get_pk_constraint(name.name, name.schema)["constrained_columns"]

    def foreign_keys(self, name: TableName) -> list[ForeignKey]:
        keys = []
        for key in inspect(self.connection).get_foreign_keys(name.name, name.schema):
            referred = TableName(key["referred_schema"], key["referred_table"])
            keys.append(ForeignKey(key["constrained_columns"], str(referred), key["referred_columns"]))
        return keys

    # Columns

    def column_types(self, name: TableName) -> dict[str, str]:
        """From the catalogue, which answers even where `SELECT *` fails."""
        columns = inspect(self.connection).get_columns(name.name, name.schema)
        return {one["name"]: type(one["type"]).__name__ for one in columns}

    def cell(self, column: ColumnElement[Any], type_code: Any) -> ColumnElement[Any]:
        """What to select for a column, given the driver's code for its type."""
        return column

    def is_json_text(self, type_code: Any) -> bool:
        """Whether the type is JSON that the driver leaves as text."""
        return False

    def exact(self, column: ColumnElement[Any]) -> ColumnElement[Any] | None:
        """The same text, compared letter for letter. None where it is not known how."""
        return None

    def _ask(self, query: str, **parameters: Any) -> "Result[*tuple[Any, ...]]":
        return self.connection.execute(text(query), parameters)

"""What a mapping says, once it has been checked."""

from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import PureWindowsPath
from typing import Any, TypeAlias

from stencil_tables.headers import column_key

Key: TypeAlias = str | tuple[str, ...]
"""A column, or several that together hold one id."""
Condition: TypeAlias = dict[str, Any]
"""Operators, each with a text, or for `in` a list of them."""
Origin: TypeAlias = tuple[str, str | None, str | None]
"""A file, with the table or the query in it."""


def parts_of(*keys: Key | None) -> list[str]:
    """The columns in these keys, each once."""
    return list(dict.fromkeys(name for key in keys if key for name in ([key] if isinstance(key, str) else key)))


@dataclass(frozen=True)
class Layout:
    """Which rows to read, and how they are written. What is None is worked out from the file."""

    file: str
    """Or a database's URL, which has no password."""
    table: str | None = None
    """A table, a view or a sheet in the file."""
    query: str | None = None
    member: str | None = None
    """A file in the zip that `file` is."""
    where: dict[str, Condition] = field(default_factory=dict)
    join: "Join | None" = None
    format: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    quote: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    time_unit: str | None = None
    zones: dict[str, str] | None = None
    missing: list[str] | None = None
    missing_in: dict[str, list[str]] = field(default_factory=dict)
    """By column, more values that stand for nothing there, such as the id 0."""
    short_rows: bool | None = None
    """Whether a row may leave out the empty cells at its end."""
    skip_rows: int = 0
    columns: list[str] | None = None
    """Names for the columns of a file with no header."""
    table_name: str | None = None
    """`parse_mapping` always sets it, so that the table keeps its name when its rows come in another file."""
    copy_of: str | None = None
    """For rows that a command copied from a database, the `identity` of the table or the query that they are from."""

    @property
    def path(self) -> str:
        """The file's name, with that of any member."""
        return f"{self.file}/{self.member}" if self.member else self.file

    @property
    def identity(self) -> str:
        """Tells its table from those of other databases, without naming the database."""
        digest = sha256(repr(self.origin).encode()).hexdigest()[:16]
        return self.copy_of or f"{'query' if self.query else 'table'} {digest}"

    @property
    def is_query(self) -> bool:
        return self.identity.startswith("query")

    @property
    def name(self) -> str:
        """What its events and its cell rules are stored under."""
        return self.table_name or self.default_name

    @property
    def default_name(self) -> str:
        """Its name in the database, or its file's name up to the first dot."""
        if self.query:
            return "query"
        file_name = PureWindowsPath(self.path).name
        return self.table or file_name.partition(".")[0] or file_name

    @property
    def origin(self) -> Origin:
        """The same for all layouts that read one table."""
        return self.path, self.table, self.query

    @property
    def title(self) -> str:
        """What messages call it."""
        if self.copy_of:  # the user has never seen the copy's file
            return self.name
        return self.path if self.table is None else f"{self.path.rpartition('/')[2]}: {self.table}"

    def blanked_beside(self, columns: list[str]) -> list[str]:
        """The other columns that `missing_in` names. They are looked for too, so that a misspelt one is refused."""
        keys = set(map(column_key, columns))
        return [name for name in self.missing_in if column_key(name) not in keys]

    def own_columns(self, wanted: list[str]) -> list[str]:
        """What must be read from this table itself, to give the wanted columns."""
        if self.join is None:
            return parts_of(*wanted, *self.where)
        return [name for name in parts_of(*wanted, *self.where, self.join.by) if name not in self.join.take]


@dataclass(frozen=True)
class Join:
    """Each row gets the columns `take` from the other table's row whose `id` is its own `by`."""

    layout: Layout
    by: Key
    id: Key
    take: list[str]

    @property
    def used_columns(self) -> list[str]:
        return parts_of(self.id, *self.take)


@dataclass(frozen=True)
class Link:
    relation: str
    type: str
    columns: list[Key]


@dataclass(frozen=True)
class Feature:
    column: str
    kind: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class NodeTable:
    layout: Layout
    type: str
    id: Key | None = None
    name: Key | None = None
    label: str | None = None
    links: list[Link] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    split: dict[str, str] = field(default_factory=dict)
    label_kind: str = "class"
    alias: Key | None = None
    """A column of second ids, by which links and edges may also name these nodes. Several are run together."""
    attributes: dict[str, str | None] = field(default_factory=dict)
    """Columns, each with its kind where that is given."""
    time: str | None = None
    """When each node came to exist."""
    label_time: str | None = None
    """The moment from which each row's label is to be predicted."""
    label_within: str | None = None
    """How long after that the label became known, such as "30 days"."""

    @property
    def types(self) -> list[str]:
        return [self.type, *(link.type for link in self.links)]

    @property
    def training_columns(self) -> list[str]:
        return parts_of(*(key for link in self.links for key in link.columns), *(one.column for one in self.features))

    @property
    def used_columns(self) -> list[str]:
        described = self.id, self.name, self.label, self.alias
        return parts_of(*described, *self.training_columns, *self.attributes, self.time, self.label_time)


@dataclass(frozen=True)
class EdgeTable:
    layout: Layout
    source: Key
    target: Key
    source_types: list[str]
    """Of several, an end has the one that lists its id."""
    target_types: list[str]
    relation: str
    relation_column: str | None = None
    """Names each row's relation, in place of `relation`."""
    weight: str | None = None
    time: str | None = None
    count_repeats: bool = False
    damp: str | None = None
    split: dict[str, str] = field(default_factory=dict)
    id: Key | None = None
    """The table's key, by which an update knows a row."""
    attributes: dict[str, str | None] = field(default_factory=dict)
    """Other columns to keep with each row, with their kinds where those are given."""
    repeats: str = "sum"
    """How the weights of a pair become one: `sum`, `net` or `latest`."""

    @property
    def types(self) -> list[str]:
        return [*self.source_types, *self.target_types]

    @property
    def edge_columns(self) -> list[str]:
        return parts_of(self.source, self.target, self.relation_column, self.weight, self.time)

    @property
    def used_columns(self) -> list[str]:
        return parts_of(*self.edge_columns, self.id, *self.attributes)


@dataclass(frozen=True)
class Mapping:
    """Make one with `parse_mapping`."""

    tables: list[NodeTable | EdgeTable]
    target: str | None = None
    predict: str | None = None

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(layout.file for layout, _ in self._uses()))

    def columns_by_origin(self) -> dict[Origin, list[str]]:
        """All that is read from each table, by its entries and by joins."""
        columns: dict[Origin, list[str]] = {}
        for layout, wanted in self._uses():
            own = parts_of(*columns.get(layout.origin, ()), *layout.own_columns(wanted))
            columns[layout.origin] = own + layout.blanked_beside(own)
        return columns

    def _uses(self) -> list[tuple[Layout, list[str]]]:
        uses = [(table.layout, table.used_columns) for table in self.tables]
        joins = [table.layout.join for table in self.tables if table.layout.join]
        return uses + [(join.layout, join.used_columns) for join in joins]

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `parse_mapping` reads back. Order lies in lists, so a store may sort the keys."""
        tables = [_table_dict(table) for table in self.tables]
        return _given({"target": self.target, "predict": self.predict, "tables": tables})


def _table_dict(table: NodeTable | EdgeTable) -> dict[str, Any]:
    fields = asdict(table)
    del fields["layout"]
    fields["attributes"] = [{name: kind} if kind else name for name, kind in table.attributes.items()]
    if isinstance(table, NodeTable):
        del fields["label_kind"]
        if table.label and table.label_kind != "class":
            fields["label"] = {table.label: table.label_kind}
        fields["links"] = [{link.pop("relation"): link} for link in fields["links"]]
        fields["features"] = [{feature.pop("column"): _given(feature)} for feature in fields["features"]]
    else:
        for end in "source", "target":
            types = fields.pop(f"{end}_types")
            fields[f"{end}_type"] = types if len(types) > 1 else types[0]
        if table.repeats == "sum":
            del fields["repeats"]
        if column := fields.pop("relation_column"):
            fields["relation"] = {"column": column}
    return _layout_dict(table.layout) | _given(fields)


def _layout_dict(layout: Layout) -> dict[str, Any]:
    fields = asdict(layout)
    if layout.name == layout.default_name and not layout.query:
        del fields["table_name"]
    if join := layout.join:
        fields["join"] = _layout_dict(join.layout) | {"by": join.by, "id": join.id, "take": join.take}
    return _given(fields)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in fields.items() if value not in (None, {}) and (value != [] or key == "missing")
    }

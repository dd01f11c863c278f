"""What every source of rows does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from stencil_core.errors import choices, quote
from stencil_tables.columns import Column, Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.sources.handles import File

if TYPE_CHECKING:
    from stencil_tables.sources.connections import Database

Place: TypeAlias = "File | Database"
Places: TypeAlias = Mapping[str, Place]

SAMPLED_ROWS = 50_000


class ForeignKey(NamedTuple):
    columns: list[str]
    table: str
    referred: list[str]


@dataclass(frozen=True)
class Sample:
    """The first rows of a table that no mapping describes yet, and what its source declares."""

    columns: list[Column]
    is_whole: bool
    has_header: bool = True
    names: list[str] = field(default_factory=list)
    """With no header, those that its format gives its first columns."""
    layout: dict[str, Any] = field(default_factory=dict)
    """Keys that a mapping needs to read it."""
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    binary: list[str] = field(default_factory=list)
    """Columns that hold bytes or documents, which are not among `columns` unless they are keys."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Other columns that are not among `columns`, each with the reason."""
    doubts: list[str] = field(default_factory=list)
    """What its source has to say in a draft."""
    omission: str | None = None
    """Why a draft passes over it, as it does a search index."""

    @property
    def comments(self) -> list[str]:
        left_out = [f"{quote(name)} is left out, since {reason}." for name, reason in self.unreadable.items()]
        return [*left_out, *self.doubts]


class Source(Protocol):
    def tables(self, layout: Layout, place: Any) -> list[str]:
        """Their names, where a file holds several."""
        return []

    def sample(self, layout: Layout, place: Any) -> Sample: ...

    def read(self, layout: Layout, place: Any, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        """The wanted columns, a block at a time. There is at least one block."""


def chosen_table(layout: Layout, names: list[str]) -> str:
    """An exact name wins over a like one. A lone table needs none."""
    if layout.table is None:
        if len(names) == 1:
            return names[0]
        raise TableError(f"{quote(layout.file)} has {len(names)} tables. Name one in 'table'. {choices('', names)}")
    alike = [name for name in names if column_key(name) == column_key(layout.table)]
    if layout.table not in names and len(alike) != 1:
        raise TableError(f"{quote(layout.file)} has no table {quote(layout.table)}. {choices(layout.table, names)}")
    return layout.table if layout.table in names else alike[0]

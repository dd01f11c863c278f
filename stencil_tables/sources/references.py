"""Opens a mapping's databases, and tells each which of its columns name the rows of which table."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Key, Layout, Mapping, NodeTable, Origin, parts_of
from stencil_tables.sources.base import Places
from stencil_tables.sources.handles import File
from stencil_tables.sources.registry import is_database, is_zip


class ColumnName(NamedTuple):
    origin: Origin
    key: str
    """As `column_key` gives it."""


References: TypeAlias = dict[ColumnName, ColumnName]


@contextmanager
def with_databases_open(mapping: Mapping, places: Places) -> Iterator[Places]:
    """A database's file is opened once, so that its tables are of one moment."""
    opened = dict(places)
    layouts = {table.layout.file: table.layout for table in mapping.tables}
    with ExitStack() as stack:
        for name, place in places.items():
            if name not in layouts or not is_database(layouts[name], place):
                continue
            if isinstance(place, File) and is_zip(layouts[name], place):
                continue
            from stencil_tables.sources.connections import connect_to_file  # most mappings need no SQLAlchemy

            database = stack.enter_context(connect_to_file(place, name)) if isinstance(place, File) else place
            opened[name] = replace(database, references=_references_in(mapping))
        yield opened


def doubts_of(places: Places) -> dict[str, str]:
    """By name, why a database may lack rows."""
    return {name: place.doubt for name, place in places.items() if not isinstance(place, File) and place.doubt}


def _references_in(mapping: Mapping) -> References:
    """Without a column that names rows of several tables, or of a table elsewhere."""
    found: dict[ColumnName, set[ColumnName]] = defaultdict(set)
    for layout, key, listing, ids in _keys_in(mapping):
        for own, referred in zip(parts_of(key), parts_of(ids), strict=False):
            found[ColumnName(layout.origin, column_key(own))].add(ColumnName(listing.origin, column_key(referred)))
    references = {own: referred.pop() for own, referred in found.items() if len(referred) == 1}
    return {own: other for own, other in references.items() if own != other and own.origin[0] == other.origin[0]}


def _keys_in(mapping: Mapping) -> Iterator[tuple[Layout, Key, Layout, Key | None]]:
    """Each table and key, with the table and the id that it refers to: for a node, the first that lists its type."""
    listings: dict[str, NodeTable] = {}
    for table in mapping.tables:
        if isinstance(table, NodeTable):
            listings.setdefault(table.type, table)
    for table in mapping.tables:
        for node_type, key in _node_keys(table):
            if node_type in listings:
                yield table.layout, key, listings[node_type].layout, listings[node_type].id
        join = table.layout.join
        if join:
            yield table.layout, join.by, join.layout, join.id


def _node_keys(table: NodeTable | EdgeTable) -> list[tuple[str, Key]]:
    if isinstance(table, EdgeTable):
        sources = [(node_type, table.source) for node_type in table.source_types]
        return sources + [(node_type, table.target) for node_type in table.target_types]
    links = [(link.type, key) for link in table.links for key in link.columns]
    return [*links, (table.type, table.id)] if table.id else links

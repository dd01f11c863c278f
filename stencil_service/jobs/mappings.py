"""The mapping for the tables of an extension or an update, where none came with them."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from stencil_core.errors import listing, quote
from stencil_service.errors import InvalidError
from stencil_service.store.graphs import layers_of
from stencil_service.store.models import Job
from stencil_service.store.store import Store
from stencil_tables import Mapping, parse_mapping
from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Key, Layout, NodeTable, parts_of
from stencil_tables.parents import without_unsent_parents
from stencil_tables.sources.files import bare_name
from stencil_tables.sources.registry import format_of
from stencil_tables.sources.rows import read_sample

_OF_ONE_TABLE = "csv", "tsv", "parquet"


def first_mapping(store: Store, parent: Job, sent: dict[str, Path]) -> Mapping:
    """The mapping that the graph came with, for the files that were sent again.

    A lone file may have any name. Any table may come as a file that is named after it, in another format.
    """
    if (stored := layers_of(store, parent.graph_id)[0].mapping) is None:
        raise InvalidError("The form lacks the field 'mapping'. Add it, since the job's graph did not come as tables.")
    mapping = parse_mapping(stored)
    flat = [name for name, path in sent.items() if format_of(Layout(name), path) in _OF_ONE_TABLE]
    known = {bare for file in mapping.files for bare in (file, PureWindowsPath(file).name)}
    named = {_stem(name): name for name in flat if name not in known}
    has_several = len({table.layout.table for table in mapping.tables}) > 1
    lone = next(iter(sent)) if len(sent) == len(mapping.files) == 1 and not (flat and has_several) else None

    def moved(layout: Layout) -> Layout:
        layout = replace(layout, join=layout.join and replace(layout.join, layout=moved(layout.join.layout)))
        if lone and not (layout.table and flat):
            return replace(layout, file=lone)
        name = lone or named.get(column_key(layout.table) if layout.table else _stem(layout.file))
        return replace(layout, file=name, table=None, format=None) if name else layout

    tables = [replace(table, layout=moved(table.layout)) for table in mapping.tables]
    tables = without_unsent_parents(Mapping(tables), sent).tables
    tables = [table for table in tables if {table.layout.file, PureWindowsPath(table.layout.file).name} & set(sent)]
    if not tables or len(Mapping(tables).files) < len(sent):
        names = [*mapping.files, *dict.fromkeys(f"{t.layout.table}.csv" for t in mapping.tables if t.layout.table)]
        raise InvalidError(
            f"Send files under the names that the graph's mapping has ({listing(names)}), or add a mapping."
        )
    return Mapping(tables)


def _stem(file: str) -> str:
    return column_key(PureWindowsPath(bare_name(file)[0]).stem)


def for_columns_sent(mapping: Mapping, files: dict[str, Path], *, is_update: bool) -> tuple[Mapping, list[str]]:
    """With a warning, new rows may lack the label, the name and attributes; changed rows, all but the id."""
    warnings: list[str] = []
    tables = [_as_sent(table, files[table.layout.file], warnings, is_update) for table in mapping.tables]
    return Mapping(tables), warnings


def _as_sent(table: NodeTable | EdgeTable, path: Path, warnings: list[str], is_update: bool) -> NodeTable | EdgeTable:
    if not isinstance(table, NodeTable) or table.layout.columns or table.layout.join:
        return table
    if not (sample := read_sample(table.layout, path)).has_header:
        return table
    header, file = {column_key(column.name) for column in sample.columns}, quote(table.layout.file)

    def absent(*keys: Key | None) -> list[str]:
        return [name for name in parts_of(*keys) if column_key(name) not in header]

    attributes = {name: kind for name, kind in table.attributes.items() if not absent(name)}
    left_out: dict[str, Any] = {key: None for key in ("label", "name", "time") if absent(getattr(table, key))}
    sent = replace(table, attributes=attributes, **left_out)
    if is_update:
        # Half of a link's columns would drop the links of the other half.
        links = [link for link in table.links if len(absent(*link.columns)) < len(parts_of(*link.columns))]
        features = [feature for feature in table.features if not absent(feature.column)]
        sent = replace(sent, links=links, features=features, alias=None if absent(table.alias) else table.alias)
        if lacking := [name for name in table.used_columns if name not in sent.used_columns]:
            warnings.append(f"{file} lacks the columns {listing(lacking)}, so its nodes keep what they had of those.")
            used = set(map(column_key, [*table.used_columns, *table.layout.where]))
            if unused := [column.name for column in sample.columns if column_key(column.name) not in used]:
                warnings.append(f"{file} has the columns {listing(unused)}, which the job does not use.")
    else:
        warnings += [
            f"{file} has no column {quote(absent(getattr(table, key))[0])}, so its nodes get no {key}."
            for key in left_out
        ]
        if lacking := absent(*table.attributes):
            warnings.append(f"{file} lacks the columns {listing(lacking)}, so its nodes get no such attributes.")
    lists = {*sent.training_columns, *sent.attributes, sent.label}
    return replace(sent, split={name: mark for name, mark in table.split.items() if name in lists})

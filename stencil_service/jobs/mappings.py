"""The mapping for the tables of an extension or an update, where none came with them."""

from collections import abc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath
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
from stencil_tables.sources.handles import File
from stencil_tables.sources.registry import format_of
from stencil_tables.sources.rows import read_sample

_FLAT_FORMATS = "csv", "tsv", "parquet", "jsonl"
_OPTIONAL_ROLES = "label", "name", "time"

_Files = abc.Mapping[str, File]
_Header = dict[str, str]
"""The names of a file's columns, by the keys under which their spellings are compared."""


def first_mapping(store: Store, parent: Job, sent: _Files) -> Mapping:
    """The mapping that the graph came with, for the files that were sent again.

    A lone file may have any name. Any table may come as a file that is named after it, in another format.
    """
    stored = layers_of(store, parent.graph_id)[0].mapping
    if stored is None:
        raise InvalidError("The form lacks the field 'mapping'. Add it, since the job's graph did not come as tables.")
    mapping = parse_mapping(stored)
    sent_files = _SentFiles(mapping, sent)
    redirected = [replace(table, layout=sent_files.redirect(table.layout)) for table in mapping.tables]
    tables = []
    for table in without_unsent_parents(Mapping(redirected), sent).tables:
        if table.layout.file in sent or _without_folder(table.layout.file) in sent:
            tables.append(table)

    is_a_file_unused = len(Mapping(tables).files) < len(sent)
    if not tables or is_a_file_unused:
        table_files = [f"{table.layout.table}.csv" for table in mapping.tables if table.layout.table]
        names = [*mapping.files, *dict.fromkeys(table_files)]
        raise InvalidError(
            f"Send files under the names that the graph's mapping has ({listing(names)}), or add a mapping."
        )
    return Mapping(tables)


class _SentFiles:
    """Finds, for each table of a mapping, the sent file that now holds its rows."""

    def __init__(self, mapping: Mapping, sent: _Files) -> None:
        # A flat file holds one table, where a database, a workbook or a zip may hold several.
        self._formats = {name: format_of(Layout(name), file) for name, file in sent.items()}
        flat_files = [name for name in sent if self._formats[name] in _FLAT_FORMATS]
        self._has_flat_file = bool(flat_files)
        mapped_names = {*mapping.files, *map(_without_folder, mapping.files)}
        self._by_stem = {_stem(name): name for name in flat_files if name not in mapped_names}

        # One file stands for the mapping's only one, unless it is flat and that one held several tables.
        has_several_tables = len({(table.layout.member, table.layout.table) for table in mapping.tables}) > 1
        is_one_for_one = len(sent) == 1 and len(mapping.files) == 1
        self._lone_file = None
        if is_one_for_one and not (flat_files and has_several_tables):
            (self._lone_file,) = sent

    def redirect(self, layout: Layout) -> Layout:
        """It is left as it is, if no file of another name stands for its own."""
        layout = replace(layout, copy_of=None)  # whatever its name, a sent file may hold only some rows
        if layout.join:
            join = replace(layout.join, layout=self.redirect(layout.join.layout))
            layout = replace(layout, join=join)
        has_become_flat = layout.table and self._has_flat_file
        if self._lone_file and not has_become_flat:
            member = layout.member if self._formats[self._lone_file] == "zip" else None
            return replace(layout, file=self._lone_file, member=member)
        stem = column_key(layout.table) if layout.table else _stem(layout.path)
        if flat_file := self._lone_file or self._by_stem.get(stem):
            return replace(layout, file=flat_file, member=None, table=None, format=None)
        return layout


def _without_folder(file: str) -> str:
    return PureWindowsPath(file).name


def _stem(file: str) -> str:
    return column_key(PureWindowsPath(bare_name(file)[0]).stem)


def for_columns_sent(mapping: Mapping, files: _Files, *, is_update: bool) -> tuple[Mapping, list[str]]:
    """The mapping without the columns that the files lack and may lack, and a warning of those.

    New rows may lack the label, the name, the time and attributes. Changed rows may lack all but the id.
    """
    warnings: list[str] = []
    tables = [_as_sent(table, files[table.layout.file], warnings, is_update) for table in mapping.tables]
    return Mapping(tables), warnings


def _as_sent(table: NodeTable | EdgeTable, path: File, warnings: list[str], is_update: bool) -> NodeTable | EdgeTable:
    if not isinstance(table, NodeTable) or table.layout.columns or table.layout.join:
        return table
    sample = read_sample(table.layout, path)
    if not sample.has_header:
        return table
    header = {column_key(column.name): column.name for column in sample.columns}

    attributes = {name: kind for name, kind in table.attributes.items() if not _absent(header, name)}
    left_out: dict[str, Any] = {role: None for role in _OPTIONAL_ROLES if _absent(header, getattr(table, role))}
    sent = replace(table, attributes=attributes, **left_out)
    if is_update:
        sent = _without_absent_inputs(sent, header)
        warnings.extend(_warn_of_update(table, sent, header))
    else:
        warnings.extend(_warn_of_extension(table, header))

    splittable = {*sent.training_columns, *sent.attributes, sent.label}
    return replace(sent, split={name: mark for name, mark in table.split.items() if name in splittable})


def _without_absent_inputs(table: NodeTable, header: _Header) -> NodeTable:
    # A link that has some of its columns stays, and so is refused: reading half would drop the links of the other half.
    links = [link for link in table.links if len(_absent(header, *link.columns)) < len(parts_of(*link.columns))]
    features = [feature for feature in table.features if not _absent(header, feature.column)]
    alias = None if _absent(header, table.alias) else table.alias
    return replace(table, links=links, features=features, alias=alias)


def _warn_of_update(table: NodeTable, sent: NodeTable, header: _Header) -> Iterator[str]:
    lacking = [name for name in table.used_columns if name not in sent.used_columns]
    if not lacking:
        return
    file = quote(table.layout.file)
    yield f"{file} lacks the columns {listing(lacking)}, so its nodes keep what they had of those."
    used = {column_key(name) for name in [*table.used_columns, *table.layout.where]}
    if unused := [name for key, name in header.items() if key not in used]:  # which may be those, misspelt
        yield f"{file} has the columns {listing(unused)}, which the job does not use."


def _warn_of_extension(table: NodeTable, header: _Header) -> Iterator[str]:
    file = quote(table.layout.file)
    for role in _OPTIONAL_ROLES:
        if lacking := _absent(header, getattr(table, role)):
            yield f"{file} has no column {quote(lacking[0])}, so its nodes get no {role}."
    if lacking := _absent(header, *table.attributes):
        yield f"{file} lacks the columns {listing(lacking)}, so its nodes get no such attributes."


def _absent(header: _Header, *keys: Key | None) -> list[str]:
    """Those of the keys' columns that the header lacks."""
    return [name for name in parts_of(*keys) if column_key(name) not in header]

"""Edges, from edge tables and from the link columns of node tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import listing
from stencil_core.graph.derivation import standing_edges
from stencil_core.graph.events import pair_codes
from stencil_core.graph.relations import EdgeList, EdgeType
from stencil_core.graph.times import Times
from stencil_core.linalg.sets import sorted_unique
from stencil_tables.cells.gaps import gaps_in
from stencil_tables.cells.keys import key_column, key_text
from stencil_tables.cells.lists import with_lists_read
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.cells.times import read_times
from stencil_tables.columns import TEXT, Column, Rows, flags, readable
from stencil_tables.counts import Tally
from stencil_tables.mapping import EdgeTable, Key, NodeTable, parts_of
from stencil_tables.nodes import NodeGatherer
from stencil_tables.sources.rows import with_ids

Gatherers: TypeAlias = dict[str, NodeGatherer]
Indices: TypeAlias = NDArray[np.int64]
Selection: TypeAlias = slice | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Edges:
    """All that one entry of a mapping names, with repeats, and with those that their weights leave out."""

    entry: EdgeTable
    tally: Tally
    edge_types: list[EdgeType]
    type_numbers: NDArray[np.integer]
    """Each edge's, in `edge_types`."""
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    file_rows: NDArray[np.int32]
    """The row that each is from; empty unless that was asked for."""
    weights: NDArray[np.float64] | None
    times: Times | None

    @cached_property
    def is_kept(self) -> NDArray[np.bool_]:
        """For each edge, whether its weight bears on its pair's. A return or a dislike may, by the entry's rule."""
        if self.weights is None:
            return np.ones(len(self.source), dtype=bool)
        if self.entry.repeats == "sum":
            return self.weights > 0
        return ~np.isnan(self.weights) if self.entry.repeats == "latest" else np.abs(self.weights) > 0

    def by_type(self, *, only_kept: bool) -> Iterator[tuple[EdgeType, Selection]]:
        """Each relation's edges."""
        selections: list[Selection] = [slice(None)]
        if len(self.edge_types) != 1:
            counts = np.bincount(self.type_numbers, minlength=len(self.edge_types))
            selections = [*np.split(np.argsort(self.type_numbers, kind="stable"), counts.cumsum())[:-1]]
        for edge_type, chosen in zip(self.edge_types, selections, strict=True):
            yield edge_type, self._kept(chosen) if only_kept else chosen

    def _kept(self, chosen: Selection) -> Selection:
        if self.weights is None:
            return chosen
        is_kept = self.is_kept[chosen]
        if is_kept.all():
            return chosen
        return is_kept if isinstance(chosen, slice) else chosen[is_kept]

    def as_lists(self) -> list[tuple[EdgeType, EdgeList]]:
        """For a table of nothing but pairs."""
        lists = []
        for edge_type, chosen in self.by_type(only_kept=True):
            weights = None if self.weights is None else self.weights[chosen]
            lists.append((edge_type, _merged(self.source[chosen], self.target[chosen], weights, self.tally)))
        return lists

    def count_pairs(self, chosen: Selection) -> None:
        """Counts what merging these edges will give."""
        pairs = pair_codes(self.source[chosen], self.target[chosen])
        pairs.sort()
        repeats = int(np.count_nonzero(pairs[1:] == pairs[:-1]))
        standing = len(pairs) - repeats
        if self.entry.repeats != "sum" and self.weights is not None:
            times = None if self.times is None else self.times[chosen]
            edges = EdgeList(self.source[chosen], self.target[chosen], self.weights[chosen], times)
            standing = len(standing_edges(edges, self.entry.repeats).source)
        self.tally.add("edges", standing)
        self.tally.add("undone_edges", len(pairs) - repeats - standing)
        self.tally.add("repeated_edges", repeats)


def read_links(
    table: NodeTable, rows: Rows, owners: Indices, nodes: Gatherers, tally: Tally
) -> Iterator[tuple[EdgeType, EdgeList]]:
    """`owners` gives the node of each row."""
    for link in table.links:
        sources, targets = [], []
        for key in link.columns:
            items, cells = _ids_in(key_column(rows, key), _split(table, key), [nodes[link.type]], tally)
            tally.add("empty_links", len(owners) - len(sorted_unique(cells)), items.name)
            sources.append(owners[cells])
            targets.append(nodes[link.type].add_ends(items, tally))
        edges = _merged(np.concatenate(sources), np.concatenate(targets), None, tally)
        if len(owners) and not len(edges.source):
            tally.remark(f"there are no links in {listing(parts_of(*link.columns))}")
        yield EdgeType(table.type, link.relation, link.type), edges


def read_edges(entry: EdgeTable, slabs: Iterator[Rows], nodes: Gatherers, tally: Tally, *, with_rows: bool) -> Edges:
    """Ids become numbers a slab at a time. Weights and times wait, since all of them decide how they are written."""
    parts = _Parts(entry, nodes, tally, with_rows=with_rows)
    parts.add_all(slabs)
    source = _drained(parts.sources)
    target = _drained(parts.targets)
    file_rows = _drained(parts.file_rows)
    type_numbers = _drained(parts.type_numbers)
    times = _times(_drained_cells(parts.time_cells), tally) if entry.time else None
    weights = _weights(_drained_cells(parts.weight_cells), entry.repeats, tally) if entry.weight else None
    return Edges(entry, tally, list(parts.edge_types), type_numbers, source, target, file_rows, weights, times)


class _Parts:
    """An entry's edges, in a part for each slab."""

    def __init__(self, entry: EdgeTable, nodes: Gatherers, tally: Tally, *, with_rows: bool) -> None:
        self._entry = entry
        self._nodes = nodes
        self._tally = tally
        self._with_rows = with_rows
        self.edge_types: dict[EdgeType, int] = {}
        self.type_numbers: list[NDArray[np.integer]] = []
        self.sources: list[NDArray[np.int32]] = []
        self.targets: list[NDArray[np.int32]] = []
        self.file_rows: list[NDArray[np.int32]] = [np.empty(0, dtype=np.int32)]
        self.weight_cells: list[Column] = []
        self.time_cells: list[Column] = []

    def add_all(self, slabs: Iterator[Rows]) -> None:
        entry = self._entry
        for slab in slabs:
            rows = with_ids(slab, parts_of(entry.source, entry.target, entry.relation_column), self._tally)
            source_ids, target_ids, cells = _ends(entry, rows, self._nodes, self._tally)
            source, source_types = _typed(source_ids, entry.source_types, self._nodes, self._tally)
            target, target_types = _typed(target_ids, entry.target_types, self._nodes, self._tally)
            self.sources.append(source.astype(np.int32))
            self.targets.append(target.astype(np.int32))
            relations = rows[entry.relation_column].take(cells) if entry.relation_column else None
            self.type_numbers.append(self._type_numbers(source_types, relations, target_types))
            if self._with_rows:
                self.file_rows.append(target_ids.rows.astype(np.int32))
            if entry.weight:
                self.weight_cells.append(rows[entry.weight].take(cells))
            if entry.time:
                self.time_cells.append(rows[entry.time].take(cells))

    def _type_numbers(
        self, source_types: NDArray[np.integer], relations: Column | None, target_types: NDArray[np.integer]
    ) -> NDArray[np.integer]:
        """Each edge's number in `edge_types`, which this fills."""
        entry = self._entry
        count = len(source_types)
        if relations is None and len(entry.types) == 2:
            self.edge_types[EdgeType(entry.source_types[0], entry.relation, entry.target_types[0])] = 0
            return np.zeros(count, dtype=np.int8)
        texts = pa.repeat(pa.scalar(entry.relation, TEXT), count) if relations is None else relations.text()
        names = pc.dictionary_encode(texts)
        written = readable(names.dictionary).to_pylist()
        shape = len(entry.source_types), max(1, len(written)), len(entry.target_types)
        codes = np.ravel_multi_index((source_types, names.indices.to_numpy(), target_types), shape)
        distinct_codes, places = np.unique(codes, return_inverse=True)
        numbers = []
        for source, name, target in zip(*np.unravel_index(distinct_codes, shape), strict=True):
            edge_type = EdgeType(entry.source_types[source], written[name], entry.target_types[target])
            numbers.append(self.edge_types.setdefault(edge_type, len(self.edge_types)))
        return np.array(numbers, dtype=np.int32)[places]


def _times(column: Column, tally: Tally) -> Times:
    times = read_times(column)
    tally.add_rows("rows_without_time", np.unique(column.rows[np.isnan(times)]))
    return times


def _weights(column: Column, repeats: str, tally: Tally) -> NDArray[np.float64]:
    weights = read_numbers(column)
    tally.add_rows("rows_without_weight", np.unique(column.rows[np.isnan(weights)]))
    if repeats != "latest":
        tally.add_rows("zero_weights", column.rows[weights == 0])
    if repeats == "sum":
        tally.add_rows("negative_weights", column.rows[weights < 0])
    return weights


def _split(table: NodeTable | EdgeTable, key: Key) -> str | None:
    return table.split.get(key) if isinstance(key, str) else None


def _ids_in(column: Column, split: str | None, types: list[NodeGatherer], tally: Tally) -> tuple[Column, Indices]:
    """The ids in the cells, and the cell that each is from."""
    known = pa.concat_arrays([one.ids.known for one in types])
    is_gap = gaps_in(column, known)
    tally.add_rows("gap_words", column.rows[is_gap], column.name)
    column = column.without(is_gap)
    lists = column if split else with_lists_read(column)
    # An id may look like a printed list.
    if lists is not column and not flags(pc.is_in(column.values, known)).any():
        column = lists
    return column.items(split)


def _ends(entry: EdgeTable, rows: Rows, nodes: Gatherers, tally: Tally) -> tuple[Column, Column, Indices]:
    """For each edge: its source's id, its target's, and its place among the rows."""
    source_column = key_column(rows, entry.source)
    source_types = [nodes[node_type] for node_type in entry.source_types]
    source, source_cells = _ids_in(source_column, _split(entry, entry.source), source_types, tally)

    target_column = key_column(rows, entry.target).take(source_cells)
    target_types = [nodes[node_type] for node_type in entry.target_types]
    target, target_cells = _ids_in(target_column, _split(entry, entry.target), target_types, tally)

    cells = source_cells[target_cells]
    edges_by_row = np.bincount(cells, minlength=len(source_column.rows))
    tally.add_rows("rows_without_id", source_column.rows[edges_by_row == 0])
    return source.take(target_cells), target, cells


def _typed(ids: Column, types: list[str], nodes: Gatherers, tally: Tally) -> tuple[Indices, NDArray[np.integer]]:
    """Each id's node, and its type's place in `types`. The last type takes the rest, if it has no table of its own."""
    if len(types) == 1:
        return nodes[types[0]].add_ends(ids, tally), np.zeros(len(ids.rows), dtype=np.int8)
    as_written = ids.text()
    as_key = key_text(ids)
    known_ids = (nodes[node_type].ids.known for node_type in types)
    is_listed = np.array([flags(pc.is_in(as_written, known)) | flags(pc.is_in(as_key, known)) for known in known_ids])
    listings = np.count_nonzero(is_listed, axis=0)
    ids.refuse(listings > 1, f"is an id in more than one of {listing(types)}. Give the end one type.")
    if nodes[types[-1]].is_listed:
        ids.refuse(listings == 0, f"is in no table of {listing(types)}, so it has no type. List the node.")
    places = np.where(listings > 0, is_listed.argmax(axis=0), len(types) - 1)
    found = np.empty(len(ids.rows), dtype=np.int64)
    for place, node_type in enumerate(types):
        is_of_type = places == place
        found[is_of_type] = nodes[node_type].add_ends(ids.where(is_of_type), tally)
    return found, places


def _drained(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """The parts as one array. They are let go at once, as each list may take a hundred megabytes."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def _drained_cells(parts: list[Column]) -> Column:
    whole = Column.joined(parts)
    parts.clear()
    return whole


def _merged(source: NDArray[Any], target: NDArray[Any], weights: NDArray[np.float64] | None, tally: Tally) -> EdgeList:
    """Each edge once, with its weights summed."""
    if not len(source):
        return EdgeList(source.astype(np.int64), target.astype(np.int64), weights)
    values = np.ones(len(source), dtype=bool) if weights is None else weights
    matrix = sparse.coo_array((values, (source, target))).tocsr().tocoo(copy=False)
    tally.add("edges", matrix.nnz)
    tally.add("repeated_edges", len(source) - matrix.nnz)
    summed = None if weights is None else np.asarray(matrix.data, dtype=np.float64)
    return EdgeList(np.asarray(matrix.row, dtype=np.int64), np.asarray(matrix.col, dtype=np.int64), summed)

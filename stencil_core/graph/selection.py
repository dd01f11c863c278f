"""Parts of a graph: as it was at a moment, without some events, or among some of its nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.graph.derivation import changed_edge_types, derived_again
from stencil_core.graph.events import EventTable, fed_edge_types, pair_codes
from stencil_core.graph.relations import EdgeType, Relation
from stencil_core.linalg.sets import sorted_unique

Edges: TypeAlias = tuple[list[Relation], list[EventTable]]
"""A graph's relations, and the tables that some of them are derived from."""


def until(edges: Edges, moment: float) -> Edges:
    """Without what came after the moment. An event with no time counts as older than all others."""
    relations, tables = edges
    fed = fed_edge_types(tables)
    earlier_relations = [
        relation
        if relation.times is None or relation.edge_type in fed
        else relation.without_entries(np.flatnonzero(relation.times > moment))
        for relation in relations
    ]
    earlier_tables = [table if table.times is None else table.where(~(table.times > moment)) for table in tables]
    return _with_tables(earlier_relations, tables, earlier_tables)


def without_events(edges: Edges, edge_type: EdgeType, source: NDArray[Any], target: NDArray[Any]) -> Edges:
    """Without every event that gives one of these edges, and so without its edges in all other relations."""
    relations, tables = edges
    if edge_type not in fed_edge_types(tables):
        return without_edges(edges, edge_type, source, target)
    unwanted = pair_codes(source, target)
    kept_tables = []
    for table in tables:
        is_kept = np.ones(table.count, dtype=bool)
        for links in table.links:
            if links.edge_type == edge_type:
                is_unwanted = np.isin(pair_codes(links.source, links.target), unwanted)
                is_kept[links.events[is_unwanted]] = False
        kept_tables.append(table.where(is_kept))
    return _with_tables(relations, tables, kept_tables)


def without_edges(edges: Edges, edge_type: EdgeType, source: NDArray[Any] | None, target: NDArray[Any] | None) -> Edges:
    """Without these pairs; or with one end None, without all that have the other. Their events keep any other edges."""
    relations, tables = edges
    if edge_type not in fed_edge_types(tables):
        return [
            relation.without_entries(relation.entries(source, target)) if relation.edge_type == edge_type else relation
            for relation in relations
        ], tables

    def is_named(sources: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.bool_]:
        if source is not None and target is not None:
            return np.isin(pair_codes(sources, targets), pair_codes(source, target))
        return np.isin(sources, source) if source is not None else np.isin(targets, np.asarray(target))

    kept_tables = []
    for table in tables:
        are_kept = [
            ~is_named(links.source, links.target) if links.edge_type == edge_type else np.ones(len(links), dtype=bool)
            for links in table.links
        ]
        kept_tables.append(table.with_links_where(are_kept))
    return _with_tables(relations, tables, kept_tables)


def among(edges: Edges, new_rows: Mapping[str, NDArray[Any]], node_counts: Mapping[str, int]) -> Edges:
    """For nodes that keep their order. `new_rows` has each one's row, or -1, for the types that lose some."""
    relations, tables = edges
    kept_relations = [_renumbered(relation, new_rows, node_counts) for relation in relations]
    return kept_relations, [table.renumbered(new_rows) for table in tables]


def new_rows_of(kept: NDArray[np.intp], count: int) -> NDArray[np.int32]:
    """For each of `count` nodes, its place among the `kept` ones, or -1."""
    new_rows = np.full(count, -1, dtype=np.int32)
    new_rows[kept] = np.arange(len(kept))
    return new_rows


def entries_of_removed(relation: Relation, new_rows: Mapping[str, NDArray[Any]]) -> NDArray[np.intp]:
    """The places in the relation's matrix of the edges whose source or target has the row -1."""
    entries = [np.empty(0, dtype=np.intp)]
    if relation.source_type in new_rows:
        entries.append(relation.entries(np.flatnonzero(new_rows[relation.source_type] < 0), None))
    if relation.target_type in new_rows:
        entries.append(relation.entries(None, np.flatnonzero(new_rows[relation.target_type] < 0)))
    return sorted_unique(np.concatenate(entries))


def _renumbered(relation: Relation, new_rows: Mapping[str, NDArray[Any]], node_counts: Mapping[str, int]) -> Relation:
    source_rows = new_rows.get(relation.source_type)
    target_rows = new_rows.get(relation.target_type)
    if source_rows is None and target_rows is None:
        return relation
    relation = relation.without_entries(entries_of_removed(relation, new_rows))
    matrix = relation.matrix
    indptr = matrix.indptr if source_rows is None else matrix.indptr[np.append(source_rows >= 0, True)]
    indices = matrix.indices if target_rows is None else target_rows.take(matrix.indices)
    shape = node_counts[relation.source_type], node_counts[relation.target_type]
    return replace(relation, matrix=sparse.csr_array((matrix.data, indices, indptr), shape=shape))


def _with_tables(relations: list[Relation], before: Sequence[EventTable], after: list[EventTable]) -> Edges:
    return derived_again(relations, after, changed_edge_types(before, after)), after

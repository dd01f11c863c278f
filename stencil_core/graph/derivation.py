"""From events to relations: the edges of a pair are merged, their weights made one, and that one damped."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from stencil_core.graph.events import EventLinks, EventTable, fed_edge_types, pair_codes
from stencil_core.graph.relations import EdgeList, EdgeType, Matrix, Relation, merge_reverses, times_in

Source: TypeAlias = EventTable | tuple[EdgeType, EdgeList]
"""A table of events, or some edges with no more to them."""

Shape: TypeAlias = tuple[int, int]
_Feed: TypeAlias = tuple[EventTable, EventLinks]

_ROUNDING_ERROR = 1e-9  # as a share of all that was added and taken away


class Derived(NamedTuple):
    relations: list[Relation]
    warnings: list[str]
    tables: list[EventTable]


def as_sources(edges: Mapping[EdgeType, Sequence[EdgeList]]) -> list[Source]:
    return [(edge_type, edge_list) for edge_type, lists in edges.items() for edge_list in lists]


def derive_relations(sources: Sequence[Source], node_counts: Mapping[str, int]) -> Derived:
    """A relation for each edge type, in the order in which they first come. One that reverses another joins it."""
    tables = [source for source in sources if isinstance(source, EventTable)]
    tables += _tables_of_edge_lists([source for source in sources if not isinstance(source, EventTable)], tables)

    plain: dict[EdgeType, list[EdgeList]] = defaultdict(list)
    fed: dict[EdgeType, list[_Feed]] = defaultdict(list)
    edge_types: list[EdgeType] = []
    for source in sources:
        if isinstance(source, EventTable):
            for links in source.links:
                fed[links.edge_type].append((source, links))
                edge_types.append(links.edge_type)
        else:
            edge_type, edge_list = source
            plain[edge_type].append(edge_list)
            edge_types.append(edge_type)

    relations, warnings = [], []
    for edge_type in dict.fromkeys(edge_types):
        shape = _shape(edge_type, node_counts)
        lists = [*plain[edge_type], *_edge_lists(fed[edge_type], shape)]
        matrix = _summed(lists, shape)
        is_weighted = any(part.weights is not None for part in lists)
        repeats = sum(len(part.source) for part in lists) - matrix.nnz
        if repeats:
            noun = "edge" if repeats == 1 else "edges"
            outcome = "their weights were summed" if is_weighted else "each counts once"
            warnings.append(f"{edge_type} has {repeats} repeated {noun}; {outcome}.")
        matrix.eliminate_zeros()
        relations.append(Relation(*edge_type, matrix, times=times_in(matrix, lists), is_weighted=is_weighted))

    merged, mirrored = merge_reverses(relations)
    return Derived(merged, warnings, _with_mirrors(tables, relations, mirrored))


def derived_again(
    relations: Sequence[Relation], tables: Sequence[EventTable], edge_types: Collection[EdgeType]
) -> list[Relation]:
    """The relations, with those of these types derived from the tables as they now are. Each keeps its shape."""
    return [_derived(relation, tables) if relation.edge_type in edge_types else relation for relation in relations]


def changed_edge_types(before: Sequence[EventTable], after: Sequence[EventTable]) -> set[EdgeType]:
    """For tables that have only lost edges."""
    return {
        old.edge_type
        for old_table, new_table in zip(before, after, strict=True)
        for old, new in zip(old_table.links, new_table.links, strict=True)
        if len(old) != len(new)
    }


def standing_edges(edges: EdgeList, repeats: str) -> EdgeList:
    """Of edges whose weights may be 0 or less: each pair that ends above 0, once, with its latest time above 0.

    Args:
        edges: In the order in which they were given, which settles a tie between times.
        repeats: `net` sums a pair's weights, and `latest` takes that of its last edge.
    """
    assert edges.weights is not None
    if not len(edges.source):
        return edges
    pairs = pair_codes(edges.source, edges.target)
    if edges.times is None:
        order = np.argsort(pairs, kind="stable")
    else:
        order = np.lexsort((np.nan_to_num(edges.times, nan=-np.inf), pairs))
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    lasts = order[np.append(starts[1:], len(order)) - 1]

    ordered_weights = edges.weights[order]
    if repeats == "latest":
        weights = edges.weights[lasts]
        stands = weights > 0
    else:
        weights = np.add.reduceat(ordered_weights, starts)
        stands = weights > _ROUNDING_ERROR * np.add.reduceat(np.abs(ordered_weights), starts)
    times = None
    if edges.times is not None:
        times = np.fmax.reduceat(np.where(ordered_weights > 0, edges.times[order], np.nan), starts)[stands]
    return EdgeList(edges.source[lasts[stands]], edges.target[lasts[stands]], weights[stands], times)


def _derived(relation: Relation, tables: Sequence[EventTable]) -> Relation:
    shape = relation.matrix.shape
    feeds = [(table, links) for table in tables for links in table.links if links.edge_type == relation.edge_type]
    lists = _edge_lists([(table, links) for table, links in feeds if not links.is_mirror], shape)
    mirror_lists = _edge_lists([(table, links) for table, links in feeds if links.is_mirror], shape)
    matrix = _summed(lists, shape)
    if mirror_lists:
        matrix = matrix.maximum(_summed(mirror_lists, shape)).tocsr()
    matrix.eliminate_zeros()
    return replace(relation, matrix=matrix, times=times_in(matrix, [*lists, *mirror_lists]))


def _edge_lists(feeds: Sequence[_Feed], shape: Shape) -> list[EdgeList]:
    """Any rule but a plain sum applies to all tables at once, so that it is no matter how rows are cut into files."""
    lists = []
    feeds_by_rule: dict[tuple[str, str | None], list[_Feed]] = defaultdict(list)
    for table, links in feeds:
        if links.merge_rule == ("sum", None):
            lists.append(_merged_edges([(table, links)], shape))
        else:
            feeds_by_rule[links.merge_rule].append((table, links))
    for (repeats, damp), alike in feeds_by_rule.items():
        merged = _merged_edges(alike, shape) if repeats == "sum" else standing_edges(_all_edges(alike), repeats)
        if damp and merged.weights is not None:
            np.log1p(merged.weights, out=merged.weights)
        lists.append(merged)
    return lists


def _all_edges(feeds: Sequence[_Feed]) -> EdgeList:
    """With repeats, and a weight for each."""
    source = np.concatenate([links.source for _, links in feeds])
    target = np.concatenate([links.target for _, links in feeds])
    weights = np.concatenate([np.ones(len(links)) if links.weights is None else links.weights for _, links in feeds])
    if all(table.times is None for table, _ in feeds):
        return EdgeList(source, target, weights)
    return EdgeList(source, target, weights, np.concatenate([table.times_of(links) for table, links in feeds]))


def _merged_edges(feeds: Sequence[_Feed], shape: Shape) -> EdgeList:
    """Each pair once, with the sum of its weights and its latest time."""
    lists = []
    for table, links in feeds:
        times = None if table.times is None else table.times_of(links)
        lists.append(EdgeList(links.source, links.target, links.weights, times))
    matrix = _summed(lists, shape)
    has_weights = any(edges.weights is not None for edges in lists)
    source, target = matrix.tocoo(copy=False).coords
    return EdgeList(source, target, matrix.data if has_weights else None, times_in(matrix, lists))


def _summed(lists: Sequence[EdgeList], shape: Shape) -> Matrix:
    """A pair counts once if no list has weights. Otherwise they are summed, and an edge with none has 1."""
    if not lists:
        return sparse.csr_array(shape)
    source = np.concatenate([part.source for part in lists])
    target = np.concatenate([part.target for part in lists])
    weights = np.concatenate([np.ones(len(part.source)) if part.weights is None else part.weights for part in lists])
    matrix: Matrix = sparse.coo_array((weights, (source, target)), shape=shape).tocsr()
    if all(part.weights is None for part in lists):
        matrix.data[:] = 1
    return matrix


def _tables_of_edge_lists(lists: list[tuple[EdgeType, EdgeList]], given: list[EventTable]) -> list[EventTable]:
    """Tables for the lists that their relation could not stand for: those with times, and those beside a table."""
    needed = fed_edge_types(given) | {edge_type for edge_type, edges in lists if edges.times is not None}
    weighted = {edge_type for edge_type, edges in lists if edges.weights is not None}
    weighted |= {links.edge_type for table in given for links in table.links if links.weights is not None}
    tables: dict[EdgeType, EventTable] = {}
    for edge_type, edges in lists:
        if edge_type not in needed:
            continue
        count = len(edges.source)
        # Beside edges with weights, each one without counts 1.
        weights = np.ones(count) if edges.weights is None and edge_type in weighted else edges.weights
        links = EventLinks(edge_type, np.arange(count), edges.source, edges.target, weights)
        table = EventTable(str(edge_type), count, [links], edges.times)
        tables[edge_type] = tables[edge_type].followed_by(table) if edge_type in tables else table
    return list(tables.values())


def _with_mirrors(
    tables: list[EventTable], relations: Sequence[Relation], mirrored: Mapping[EdgeType, Relation]
) -> list[EventTable]:
    """With the edges of each relation that has joined its reverse put under that one."""
    fed = fed_edge_types(tables)
    unmerged = {relation.edge_type: relation for relation in relations}
    for mirror_type, relation in mirrored.items():
        unfed = [edge_type for edge_type in (relation.edge_type, mirror_type) if edge_type not in fed]
        if len(unfed) == 1:  # a relation is derived from tables wholly, or not at all
            tables = [*tables, EventTable.of_relation(unmerged[unfed[0]])]

    def turned(links: EventLinks) -> EventLinks:
        if links.edge_type not in mirrored:
            return links
        return replace(links.along(mirrored[links.edge_type], is_reversed=True), is_mirror=True)

    return [replace(table, links=list(map(turned, table.links))) for table in tables]


def _shape(edge_type: EdgeType, node_counts: Mapping[str, int]) -> Shape:
    return node_counts[edge_type.source_type], node_counts[edge_type.target_type]

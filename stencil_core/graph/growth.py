"""Adds nodes and edges to a graph. Earlier nodes keep their rows, and all that was said of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import GraphError, choices, listing, quote
from stencil_core.graph.assembly import assemble
from stencil_core.graph.columns import rows_of
from stencil_core.graph.derivation import as_sources, derived_again
from stencil_core.graph.event_log import EventLog
from stencil_core.graph.events import EventLinks, EventTable, fed_edge_types
from stencil_core.graph.graph import Graph
from stencil_core.graph.io.dicts import read_graph
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import RETRAIN_TO_ADD, EdgeList, EdgeType, Matrix, Relation, match_relation, times_in
from stencil_core.linalg.sparse import resized

NodeRows: TypeAlias = Mapping[str, NDArray[np.intp]]
"""By type, the row in the whole graph of each of an addition's nodes."""


def read_addition(graph: Graph, value: Any) -> Graph:
    """Read a `graph` object whose edges may also name the nodes of `graph`."""
    nodes, edges = read_graph(value, earlier=graph.nodes)
    addition = assemble(nodes, as_sources(edges))
    addition.warnings.extend(warn_of_earlier(graph, addition, listed_in(value)))
    return addition


def listed_in(value: Any) -> dict[str, int]:
    """For a `graph` object that has been read: how many nodes of each type it lists, and not only names in an edge."""
    given = {str(kind): (fields or {}).get("ids") for kind, fields in (value.get("nodes") or {}).items()}
    return {kind: len(ids) for kind, ids in given.items() if ids is not None}


def warn_of_earlier(graph: Graph, addition: Graph, listed: Mapping[str, int]) -> Iterator[str]:
    """`listed` counts, for each type, the addition's first nodes: those that it describes, and not only names."""
    for kind, count in listed.items():
        if kind not in graph.nodes:
            continue
        again = list(rows_of(graph.nodes[kind].ids, addition.nodes[kind].ids[:count]))
        if again:
            yield (
                f"These {quote(kind)} nodes were there already, and keep their names, features, labels and vectors: "
                f"{listing(again)}. To change them, send an update."
            )


def grown(graph: Graph, *additions: Graph, replace_known: bool = False) -> Graph:
    """The graph with each addition in turn. An edge that is given again counts once, or has its weights summed.

    With `replace_known`, an event that the graph has already takes the place of that one.
    """
    nodes, rows_by_addition = _with_nodes(graph, additions)
    relations = {relation.edge_type: _resized(relation, nodes) for relation in graph.relations}
    log = EventLog(graph.events)
    # Edges with no more to them go straight to their relation, all at once, unless a table feeds it.
    waiting: dict[EdgeType, list[_PlainEdges]] = {edge_type: [] for edge_type in relations}

    for addition, rows in zip(additions, rows_by_addition, strict=True):
        tables = tables_in_whole(graph, addition, rows)
        for table in tables:
            for edge_type in dict.fromkeys(links.edge_type for links in table.links):
                if not log.feeds(relations[edge_type]):
                    log.take_over(_with_edges(relations[edge_type], waiting.pop(edge_type)), table)
        for edge_type, edges in _plain_edges_in_whole(graph, addition, rows, nodes).items():
            if edge_type in waiting and not log.feeds(relations[edge_type]):
                waiting[edge_type].append(edges)
            else:
                tables.append(edges.as_table(relations[edge_type]))
        log.add(tables, replace_known=replace_known)

    for edge_type, plain_edges in waiting.items():
        relations[edge_type] = _with_edges(relations[edge_type], plain_edges)
    warnings = additions[-1].warnings if additions else graph.warnings
    return Graph(nodes, derived_again(list(relations.values()), log.tables, log.changed), warnings, log.tables)


class _PlainEdges(NamedTuple):
    """What one addition gives a relation with no table, in the whole graph's rows and the relation's direction."""

    matrix: Matrix
    has_weights: bool
    timed: list[EdgeList]
    """The same edges with their times, which only an addition that an earlier release stored has."""

    def as_table(self, relation: Relation) -> EventTable:
        times = times_in(self.matrix, self.timed)
        return EventTable.of_relation(replace(relation, matrix=self.matrix, times=times, is_weighted=self.has_weights))


def _with_nodes(graph: Graph, additions: Sequence[Graph]) -> tuple[dict[str, Nodes], list[NodeRows]]:
    nodes = dict(graph.nodes)
    rows_by_addition: list[dict[str, NDArray[np.intp]]] = [{} for _ in additions]
    for kind in dict.fromkeys(kind for addition in additions for kind in addition.nodes):
        if kind not in nodes:
            raise GraphError(f"The graph has no node type {quote(kind)}. {choices(kind, graph.nodes)} {RETRAIN_TO_ADD}")
        nodes[kind], rows = _add_nodes(kind, nodes[kind], [part.nodes.get(kind, Nodes([])) for part in additions])
        for of_addition, of_kind in zip(rows_by_addition, rows, strict=True):
            of_addition[kind] = of_kind
    return nodes, list(rows_by_addition)


def tables_in_whole(graph: Graph, addition: Graph, rows: NodeRows) -> list[EventTable]:
    """The addition's tables, with the whole graph's rows and relations."""
    matches = {given: match_relation(graph.relations, given) for given in fed_edge_types(addition.events)}
    given_forwards = {relation for relation, is_reversed in matches.values() if not is_reversed}

    def in_whole(links: EventLinks) -> EventLinks:
        relation, is_reversed = matches[links.edge_type]
        is_mirror = links.is_mirror or (is_reversed and relation in given_forwards)  # an edge may be given both ways
        return replace(links.along(relation, is_reversed=is_reversed), is_mirror=is_mirror)

    tables = [table.renumbered(rows) for table in addition.events]
    return [replace(table, links=list(map(in_whole, table.links))) for table in tables]


def _plain_edges_in_whole(
    graph: Graph, addition: Graph, rows: NodeRows, nodes: Mapping[str, Nodes]
) -> dict[EdgeType, _PlainEdges]:
    found: dict[EdgeType, _PlainEdges] = {}
    fed = fed_edge_types(addition.events)
    for given in addition.relations:
        if given.edge_type in fed:
            continue
        relation, is_reversed = match_relation(graph.relations, given.edge_type)
        edges = given.edges()
        edges = edges._replace(
            source=rows[given.source_type][edges.source], target=rows[given.target_type][edges.target]
        )
        if is_reversed:
            edges = edges.reverse
        shape = len(nodes[relation.source_type]), len(nodes[relation.target_type])
        matrix = sparse.csr_array((given.matrix.data, (edges.source, edges.target)), shape=shape)
        plain = _PlainEdges(matrix, given.has_weights, [edges])
        if (other_way := found.get(relation.edge_type)) is not None:  # an edge may be given both ways
            has_weights = plain.has_weights or other_way.has_weights
            plain = _PlainEdges(matrix.maximum(other_way.matrix), has_weights, [*other_way.timed, edges])
        found[relation.edge_type] = plain
    return found


def _add_nodes(kind: str, earlier: Nodes, parts: Sequence[Nodes]) -> tuple[Nodes, list[NDArray[np.intp]]]:
    """All the nodes, and for each part the rows that its own got."""
    row_of = rows_of(earlier.ids, (node for part in parts for node in part.ids))
    count = len(earlier)
    fresh, rows = [], []
    for part in parts:
        new_places = [place for place, node in enumerate(part.ids) if node not in row_of]
        if new_places:
            new_nodes = part.take(np.array(new_places, dtype=np.intp))
            _require_same_width(kind, earlier, new_nodes)
            row_of.update(zip(new_nodes.ids, range(count, count + len(new_nodes)), strict=True))
            count += len(new_nodes)
            fresh.append(new_nodes)
        rows.append(np.array([row_of[node] for node in part.ids], dtype=np.intp))
    whole = Nodes.joined([earlier, *fresh]) if fresh else earlier
    return whole, rows


def _require_same_width(kind: str, earlier: Nodes, new: Nodes) -> None:
    wanted = earlier.feature_width
    found = new.feature_width
    if found != wanted:
        mend = "List it under nodes with those features, or check its id." if wanted else "Leave them out."
        raise GraphError(
            f"The new {quote(kind)} {quote(new.ids[0])} has {found} feature columns, "
            f"but the graph's have {wanted}. {mend}"
        )


def _resized(relation: Relation, nodes: Mapping[str, Nodes]) -> Relation:
    shape = len(nodes[relation.source_type]), len(nodes[relation.target_type])
    return replace(relation, matrix=resized(relation.matrix, shape))


def _with_edges(relation: Relation, added: Sequence[_PlainEdges]) -> Relation:
    if not added:
        return relation
    matrix = relation.matrix + sum((edges.matrix for edges in added[1:]), added[0].matrix)
    is_weighted = relation.has_weights or any(edges.has_weights for edges in added)
    if not is_weighted:
        matrix.data[:] = 1
    timed = [edge_list for edges in added for edge_list in edges.timed]
    times = times_in(matrix, list(_dated(relation, timed)))
    return replace(relation, matrix=matrix, times=times, is_weighted=is_weighted)


def _dated(relation: Relation, added: list[EdgeList]) -> Iterator[EdgeList]:
    """The edges with their times. Those that are added with none, after some that had them, count as the latest."""
    latest = np.nan
    if relation.times is not None:
        latest = np.nanmax(relation.times)
        yield relation.edges()
    for edges in added:
        if edges.times is not None:
            latest = np.fmax(latest, np.nanmax(edges.times))
            yield edges
        elif not np.isnan(latest):
            latest = np.nextafter(latest, np.inf)
            yield edges._replace(times=np.full(len(edges.source), latest))

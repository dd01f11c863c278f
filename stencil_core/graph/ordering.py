"""A graph with each type's nodes in the order of their ids, so that no result depends on a table's order."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.columns import Ids, order_of
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.relations import Matrix, Relation
from stencil_core.graph.views import View
from stencil_core.linalg import scratch
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sparse import stacked

_ENTRIES_AT_ONCE = 2**19


class Ordered(NamedTuple):
    graph: Graph
    views: list[View]
    rows: NDArray[np.intp]
    """For each target node as it was given, its row here."""


def in_order_of_ids(graph: Graph, views: list[View]) -> Ordered:
    """Only ids, features and weights are kept. The views are permuted, which costs less than building them again."""
    orders = {kind: order_of(nodes.ids) for kind, nodes in graph.nodes.items()}
    places = {kind: _inverse(order) for kind, order in orders.items()}
    in_order = {kind for kind, order in orders.items() if (np.diff(order) > 0).all()}

    def permuted(matrix: Matrix, source_type: str, target_type: str) -> Matrix:
        if {source_type, target_type} <= in_order and matrix.has_sorted_indices:
            return matrix

        def block(rows: slice) -> Matrix:
            part = matrix[orders[source_type][rows]]
            part.indices, part.has_sorted_indices = places[target_type][part.indices].astype(part.indices.dtype), False
            part.sort_indices()
            return part

        blocks = map(block, row_blocks(matrix.shape[0], _ENTRIES_AT_ONCE * matrix.shape[0] // max(1, matrix.nnz)))
        whole: Matrix = stacked(blocks, matrix.shape, matrix.nnz, matrix.dtype)
        return whole

    bare = {kind: replace(graph.nodes[kind], names=None, labels=None, attributes={}) for kind in sorted(orders)}
    nodes = {kind: group if kind in in_order else group.take(orders[kind]) for kind, group in bare.items()}
    for group in nodes.values():
        if isinstance(group.ids, Ids) and not group.ids.is_indexed:
            group.ids.order = np.arange(len(group), dtype=orders[views[0].metapath.target_type].dtype)

    def ordered(relation: Relation) -> Relation:
        matrix = permuted(relation.matrix, relation.source_type, relation.target_type)
        # One that is in order already keeps its transpose.
        return relation if matrix is relation.matrix else replace(relation, matrix=matrix, times=None)

    by_name = sorted(graph.relations, key=lambda one: (one.source_type, one.name, one.target_type))
    relations = {old: ordered(old) for old in by_name}
    shared: dict[int, Matrix] = {}
    order, ordered_views = orders[views[0].metapath.target_type], []
    for view in views:
        for hop, matrix in zip(view.metapath.hops, view.transitions, strict=True):
            if id(matrix) not in shared:
                shared[id(matrix)] = permuted(matrix, *hop.step[:2])
        metapath = Metapath(tuple(Hop(relations[hop.relation], hop.direction) for hop in view.metapath.hops), view.name)
        transitions = [shared[id(matrix)] for matrix in view.transitions]
        ordered_views.append(View(metapath, transitions, scratch.take(view.degrees, order), view.linked[order]))
    return Ordered(Graph(nodes, list(relations.values())), ordered_views, places[views[0].metapath.target_type])


def _inverse(order: NDArray[Any]) -> NDArray[Any]:
    places = scratch.empty(len(order), order.dtype)
    places[order] = np.arange(len(order), dtype=order.dtype)
    return places

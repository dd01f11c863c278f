"""Vectors for the other node types, in the target's space: each node lies among its neighbours."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import Rows, Vectors, blank_value
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.graph.subgraph import k_hop_subgraph
from stencil_core.graph.views import ViewCache
from stencil_core.linalg import scratch
from stencil_core.linalg.rows import normalise_rows, row_norms
from stencil_core.propagation.products import Product, scipy_product
from stencil_core.tuning import analysis as tuned


def spread(
    graph: Graph,
    target_type: str,
    vectors: Vectors,
    view_cache: ViewCache | None = None,
    product: Product = scipy_product,
) -> dict[str, Vectors]:
    """Give the other node types vectors in the target's space, in which each node lies among its neighbours:

        Z_t = normalise(Σ_r D_r⁻¹ A_r Z_s)

    `r` runs over the relations from the type `t` to a type `s` that is nearer to the target. This is a step of label
    propagation (Zhu and Ghahramani, 2002) with vectors for labels, in which a node that has a vector keeps it.

    Args:
        graph: The graph that the vectors are for.
        target_type: The node type that has vectors.
        vectors: `[target nodes, d]`, as from `Stencil.embed`.
        view_cache: Holds transition matrices that a fit has built already.
        product: Multiplies a transition matrix by vectors. A job gives torch's, which is faster than SciPy's.

    Returns:
        Unit vectors, `[nodes, d]`, for every other type that edges lead to from the target. The nodes that no path
        reaches all get the same one.
    """
    order = types_around(graph, target_type)
    width = vectors.shape[1]
    others = {node_type: scratch.zeros((len(graph.nodes[node_type]), width), np.float32) for node_type in order}
    _fill_types(graph, order, others | {target_type: vectors}, view_cache or ViewCache(), product)
    return {node_type: unit_rows(filled) for node_type, filled in others.items()}


def spread_to_rows(
    graph: Graph, starts: Mapping[str, Rows], read: Callable[[str, Rows], Vectors], width: int
) -> dict[str, Vectors]:
    """As `spread`, for some rising rows of each type. `read` gives the others' vectors by row.

    `starts` has the target type first, and then the others as from `types_around`.
    """
    subgraph, rows = k_hop_subgraph(graph, starts, ([hop] for hop in undirected_hops(graph)))
    is_wanted = {node_type: np.isin(rows[node_type], wanted) for node_type, wanted in starts.items()}
    vectors = {}
    for node_type, mask in is_wanted.items():
        vectors[node_type] = np.zeros((len(mask), width), dtype=np.float32)
        vectors[node_type][~mask] = read(node_type, rows[node_type][~mask])
    _fill_types(subgraph, list(starts)[1:], vectors, ViewCache(), scipy_product)
    return {node_type: unit_rows(vectors[node_type][mask]) for node_type, mask in is_wanted.items() if mask.any()}


def types_around(graph: Graph, target_type: str) -> list[str]:
    """The other types that edges lead to, nearest first."""
    steps = [hop.step for hop in undirected_hops(graph) if hop.relation.matrix.nnz]
    order = [target_type]
    for node_type in order:  # which grows, as the queue of a breadth-first search
        for step in steps:
            if step.source_type == node_type and step.target_type not in order:
                order.append(step.target_type)
    return order[1:]


def unit_rows(vectors: Vectors) -> Vectors:
    """In place. Rows with no direction all get the same one."""
    normalise_rows(vectors)
    vectors[row_norms(vectors) == 0] = blank_value(vectors.shape[1])
    return vectors


def _fill_types(
    graph: Graph, order: list[str], vectors: dict[str, Vectors], view_cache: ViewCache, product: Product
) -> None:
    """Fill the rows of zeros: from the types that are nearer to the target, and in later passes from any."""
    hops = [hop for hop in undirected_hops(graph) if hop.step.target_type in vectors]
    for pass_number in range(tuned.PROPAGATION_PASSES):
        for index, node_type in enumerate(order):
            unfilled = order[index:] if pass_number == 0 else []
            leaving = [hop for hop in hops if hop.step.source_type == node_type]
            usable = [hop for hop in leaving if hop.step.target_type not in unfilled]
            is_empty = row_norms(vectors[node_type]) == 0
            if usable and is_empty.any():
                rows = slice(None) if is_empty.all() else is_empty  # a slice is quicker to write to
                vectors[node_type][rows] = _neighbour_means(usable, is_empty, vectors, view_cache, product)


def _neighbour_means(
    hops: list[Hop], is_wanted: NDArray[np.bool_], vectors: dict[str, Vectors], view_cache: ViewCache, product: Product
) -> Vectors:
    """`normalise(Σ_r D_r⁻¹ A_r Z_s)`, for the wanted rows."""

    def mean_along(hop: Hop) -> Vectors:
        (transition,) = view_cache.transitions([hop])
        if not is_wanted.all():
            transition = transition[is_wanted]
        return product(transition, vectors[hop.step.target_type])

    total = mean_along(hops[0])
    for hop in hops[1:]:
        total += mean_along(hop)
    return normalise_rows(total)

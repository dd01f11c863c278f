"""Vectors for the other node types, in the target's space: each node lies among its neighbours."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import blank_value
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import undirected_hops
from stencil_core.graph.relations import Matrix
from stencil_core.graph.subgraph import k_hop_subgraph
from stencil_core.graph.views import ViewCache
from stencil_core.linalg import scratch
from stencil_core.linalg.rows import normalise_rows, row_norms
from stencil_core.propagation.products import Product, scipy_product
from stencil_core.tuning import analysis as tuned

Vectors: TypeAlias = NDArray[np.float32]


def spread(
    graph: Graph,
    target_type: str,
    vectors: Vectors,
    view_cache: ViewCache | None = None,
    product: Product = scipy_product,
) -> dict[str, Vectors]:
    """Unit vectors, `[nodes, d]`, for every other type that edges lead to from the target:

        Z_t = normalise(Σ_r D_r⁻¹ A_r Z_s)

    `r` runs over the relations from the type `t` to a type `s` that is nearer to the target. This is a step of label
    propagation (Zhu and Ghahramani, 2002) with vectors for labels, in which a node that has a vector keeps it.
    """
    order = types_around(graph, target_type)
    known = {kind: scratch.zeros((len(graph.nodes[kind]), vectors.shape[1]), np.float32) for kind in order}
    _propagate(graph, order, known | {target_type: vectors}, view_cache or ViewCache(), product)
    return {kind: unit_rows(rows) for kind, rows in known.items()}


def spread_to_rows(
    graph: Graph, starts: Mapping[str, NDArray[np.intp]], read: Callable[[str, NDArray[np.intp]], Vectors], width: int
) -> dict[str, Vectors]:
    """As `spread`, for some rising rows of each type. `read` gives the others' vectors by row.

    `starts` has the target type first, and then the others as from `types_around`.
    """
    subgraph, rows = k_hop_subgraph(graph, starts, ([hop] for hop in undirected_hops(graph)))
    known = {kind: np.zeros((len(rows[kind]), width), dtype=np.float32) for kind in starts}
    is_wanted = {kind: np.isin(rows[kind], wanted) for kind, wanted in starts.items()}
    for kind, mask in is_wanted.items():
        known[kind][~mask] = read(kind, rows[kind][~mask])
    _propagate(subgraph, list(starts)[1:], known, ViewCache(), scipy_product)
    return {kind: unit_rows(known[kind][mask]) for kind, mask in is_wanted.items() if mask.any()}


def types_around(graph: Graph, target_type: str) -> list[str]:
    """The other types that edges lead to, nearest first."""
    order, hops = [target_type], [hop.step for hop in undirected_hops(graph) if hop.relation.matrix.nnz]
    for here in order:
        order += dict.fromkeys(
            hop.target_type for hop in hops if hop.source_type == here and hop.target_type not in order
        )
    return order[1:]


def unit_rows(vectors: Vectors) -> Vectors:
    """In place. Rows with no direction all get the same one."""
    vectors[row_norms(normalise_rows(vectors)) == 0] = blank_value(vectors.shape[1])
    return vectors


def _propagate(
    graph: Graph, order: list[str], vectors: dict[str, Vectors], view_cache: ViewCache, product: Product
) -> None:
    """Fill the rows of zeros: from the types that are nearer to the target, and failing that from any."""
    hops = [hop for hop in undirected_hops(graph) if hop.step.target_type in vectors]
    for number in range(tuned.PROPAGATION_PASSES):
        for place, kind in enumerate(order):
            later = () if number else order[place:]
            leaving = [hop for hop in hops if hop.step.source_type == kind and hop.step.target_type not in later]
            if (is_empty := row_norms(vectors[kind]) == 0).any() and leaving:
                sources = [(view_cache.transitions([hop])[0], vectors[hop.step.target_type]) for hop in leaving]
                _fill(vectors[kind], is_empty, sources, product)


def _fill(
    vectors: Vectors, is_empty: NDArray[np.bool_], sources: list[tuple[Matrix, Vectors]], product: Product
) -> None:
    """All from the vectors as they were, which may be among the sources."""
    are_all = is_empty.all()
    parts = (product(transition if are_all else transition[is_empty], theirs) for transition, theirs in sources)
    vectors[slice(None) if are_all else is_empty] = normalise_rows(reduce(operator.iadd, parts))

"""The k-hop subgraph of a few nodes, so that work on those nodes costs only the part of the graph that they reach."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.sets import sorted_unique

Rows: TypeAlias = dict[str, NDArray[np.intp]]
"""By node type, in rising order."""


def k_hop_subgraph(
    graph: Graph, starts: Mapping[str, NDArray[np.intp]], paths: Iterable[Sequence[Hop]]
) -> tuple[Graph, Rows]:
    """What `paths` reach from `starts`, with only their relations and no times; and its nodes' rows in the whole."""
    kept = {kind: np.zeros(len(nodes), dtype=bool) for kind, nodes in graph.nodes.items()}
    for kind, rows in starts.items():
        kept[kind][rows] = True
    used = set()
    for path in filter(None, paths):
        here = starts.get(path[0].step.source_type, np.empty(0, dtype=np.intp))
        for hop in path:
            here = _step(hop, here)
            kept[hop.step.target_type][here] = True
            used.add(hop.relation)
    for relation in used:  # one edge of each, since an empty relation would count as missing
        if (matrix := relation.matrix).nnz:
            kept[relation.source_type][np.searchsorted(matrix.indptr, 0, side="right") - 1] = True
            kept[relation.target_type][matrix.indices[0]] = True
    whole = {kind: np.flatnonzero(is_kept) for kind, is_kept in kept.items()}
    relations = [
        replace(
            relation, matrix=relation.matrix[whole[relation.source_type]][:, whole[relation.target_type]], times=None
        )
        for relation in graph.relations
        if relation in used
    ]
    return Graph({kind: nodes.take(whole[kind]) for kind, nodes in graph.nodes.items()}, relations), whole


def _step(hop: Hop, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    matrix: Any = hop.relation.matrix
    reached = []
    if hop.direction != "backward":
        reached.append(matrix[rows].indices)
    if hop.direction != "forward":
        is_here = np.zeros(matrix.shape[1])
        is_here[rows] = 1
        reached.append(np.flatnonzero(matrix @ is_here))
    return sorted_unique(np.concatenate(reached)).astype(np.intp)

"""Takes links out of a graph so that nothing which is left tells of them."""

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.links import Links, same_hop_in
from stencil_core.evaluation.restatements import Edges, Restatements
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.times import Times
from stencil_core.linalg.sparse import entry_rows, kept_entries


def without_links(
    graph: Graph, hop: Hop, links: Links, is_hidden: NDArray[np.bool_], restatements: Restatements
) -> Graph:
    """The graph without the whole events that give some links, and without the edges that restate those links.

    Args:
        graph: The graph of the links, or a part of it in which every node has the same row.
        hop: What the links lie along.
        links: All of them.
        is_hidden: For each link, whether it is to go.
        restatements: Those of the links.
    """
    hidden = kept_entries(links.binary, is_hidden)
    known = kept_entries(links.binary, ~is_hidden)
    graph = without_edges(graph, Edges(hop, entry_rows(hidden), hidden.indices))
    for edges in restatements.edges_telling_of(hidden, known):
        graph = without_edges(graph, edges)
    return graph


def without_edges(graph: Graph, edges: Edges) -> Graph:
    """The graph without every event that gives one of the edges."""
    if not len(edges.starts):
        return graph
    relation, direction = same_hop_in(graph, edges.hop)
    if direction == "forward":
        return graph.without_events(relation, edges.starts, edges.ends)
    if direction == "backward":
        return graph.without_events(relation, edges.ends, edges.starts)
    one_end = np.concatenate([edges.starts, edges.ends])
    other_end = np.concatenate([edges.ends, edges.starts])
    return graph.without_events(relation, one_end, other_end)


def moment_before_latest(times: Times, share: float) -> float | None:
    """The moment that about a share of the times come after. None if ties leave only an early one, or none."""
    times = times[~np.isnan(times)]
    earlier = times[times < times.max(initial=-np.inf)]
    if len(earlier) <= len(times) / 2:
        return None
    return float(min(np.quantile(times, 1 - share, method="lower"), earlier.max()))

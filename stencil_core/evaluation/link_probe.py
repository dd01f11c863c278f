"""Judges vectors with no labels: is a node nearer to the other end of a hidden link than to unlinked nodes?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.hiding import moment_before_latest, without_edges, without_links
from stencil_core.evaluation.links import Links, is_within_type, same_hop_in
from stencil_core.evaluation.restatements import Edges, find_restatements
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.linalg.rows import normalise_rows, row_stochastic
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import column_lengths, entry_rows, row_lengths, values_at
from stencil_core.tuning import analysis as tuned


def sample_subgraph(graph: Graph, target_type: str, size: int) -> Graph:
    """The graph; or if it has more target nodes, `size` that lie together, and the other nodes within two hops."""
    count = len(graph.nodes[target_type])
    if count <= size:
        return graph
    walks: list[tuple[str, str, Any]] = [
        (hop.step.source_type, hop.step.target_type, row_stochastic(hop.matrix())) for hop in undirected_hops(graph)
    ]
    # Personalised PageRank from a few nodes finds their communities, where a random sample would have hardly a link.
    ranks = {kind: np.zeros(len(nodes)) for kind, nodes in graph.nodes.items()}
    ranks[target_type][sample_rows(count, tuned.SUBGRAPH_SEEDS)] = 1
    for _ in range(tuned.SUBGRAPH_ROUNDS):
        for start_type, end_type, walk in walks:
            ranks[end_type] += ranks[start_type] @ walk / 2
    tie_breakers = np.random.default_rng(0).random(count)
    best_first = np.lexsort((tie_breakers, -ranks[target_type]))

    is_kept = {kind: np.zeros(len(nodes), dtype=bool) for kind, nodes in graph.nodes.items()}
    is_kept[target_type][best_first[:size]] = True
    for _ in range(2):
        for start_type, end_type, walk in walks:
            if end_type != target_type:
                is_kept[end_type] |= is_kept[start_type] @ walk > 0
    return graph.subgraph({kind: np.flatnonzero(mask) for kind, mask in is_kept.items()})


def hide_links(graph: Graph, hops: Sequence[Hop], rng: np.random.Generator) -> tuple[Graph, list[Edges]]:
    """The graph without a few links along each hop, and those links. Both ends of each have others.

    With times, the graph is cut at one moment, unless too few links could then be asked about.
    """
    times = [hop.relation.times for hop in hops if hop.relation.times is not None]
    moment = moment_before_latest(np.concatenate(times), tuned.HIDDEN_SHARE) if times else None
    if moment is not None:
        rest, hidden = _hide(graph, graph.as_of(moment, keep_nodes=True), hops, rng)
        if sum(len(edges.starts) for edges in hidden if edges.hop.relation.times is not None) >= tuned.FEWEST_NODES:
            return rest, hidden
    return _hide(graph, graph, hops, rng)


def _hide(graph: Graph, past: Graph, hops: Sequence[Hop], rng: np.random.Generator) -> tuple[Graph, list[Edges]]:
    """Along each hop: the links that the past lacks, or if it has them all, random ones."""
    most = tuned.HIDDEN_LINKS // len(hops) + 1
    degrees = sum(row_lengths(hop.matrix()) for hop in hops)
    rest = past
    hidden = []
    for hop in hops:
        links = Links.of(hop)
        is_hidden = ~links.are_among(Links.of(same_hop_in(past, hop)))
        if not is_hidden.any():
            is_hidden = _random_links(hop, links, degrees, most, rng)
        if not is_hidden.any():
            continue
        rest = without_links(rest, hop, links, is_hidden, find_restatements(graph, hop, links))
        hidden.append(Edges(hop, entry_rows(links.matrix)[is_hidden], links.matrix.indices[is_hidden].astype(np.intp)))

    # Vectors do not tell relations apart, so a hidden pair goes from every relation between its two types.
    for hop in hops:
        alike = [edges for edges in hidden if edges.hop != hop and edges.hop.step[:2] == hop.step[:2]]
        if alike:
            starts = np.concatenate([edges.starts for edges in alike])
            ends = np.concatenate([edges.ends for edges in alike])
            rest = without_edges(rest, Edges(hop, starts, ends))

    degrees_left = sum(row_lengths(same_hop_in(rest, hop).matrix()) for hop in hops)
    asked = [_between_linked_nodes(rest, edges, degrees_left, most, rng) for edges in hidden]
    return rest, [edges for edges in asked if len(edges.starts)]


def _random_links(hop: Hop, links: Links, degrees: Any, most: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """For each link, whether it is drawn. One that holds both ways is drawn from its lower row."""
    starts = entry_rows(links.matrix)
    ends = links.matrix.indices
    can_go = (degrees[starts] > 1) & (links.item_degrees[ends] > 1)
    if hop.direction == "both":
        can_go &= starts < ends
    able = np.flatnonzero(can_go)
    size = min(most, int(tuned.HIDDEN_SHARE * len(able)))
    is_drawn = np.zeros(len(starts), dtype=bool)
    is_drawn[able[sample_rows(len(able), size, rng)]] = True
    return is_drawn


def _between_linked_nodes(rest: Graph, edges: Edges, degrees: Any, most: int, rng: np.random.Generator) -> Edges:
    """Up to `most` of them. A node that is left with no link has no vector to speak of."""
    end_degrees = column_lengths(same_hop_in(rest, edges.hop).matrix())
    able = np.flatnonzero((degrees[edges.starts] > 0) & (end_degrees[edges.ends] > 0))
    if len(able) > most:
        able = able[sample_rows(len(able), most, rng)]
    return Edges(edges.hop, edges.starts[able], edges.ends[able])


def link_aucs(
    graph: Graph, hidden: Sequence[Edges], vectors: Mapping[str, NDArray[np.float32]], rng: np.random.Generator
) -> dict[str, NDArray[np.float64]]:
    """For each set of vectors, and for `popular`: the share of random unlinked nodes that each link's end outscores.

    The score is the cosine. A node of another type lies at the mean of its target neighbours.
    """
    aucs: dict[str, list[NDArray[np.float64]]] = {name: [] for name in (*vectors, "popular")}
    for hop, starts, ends in hidden:
        matrix = same_hop_in(graph, hop).matrix()
        degrees = column_lengths(matrix)
        drawn = rng.choice(np.flatnonzero(degrees), (len(starts), tuned.NEGATIVES))
        compared = np.column_stack([ends, drawn])
        is_negative = (values_at(matrix[starts], compared) == 0) & (compared != ends[:, None])
        if is_within_type(hop):
            is_negative &= compared != starts[:, None]
        aucs["popular"].append(_aucs(degrees[compared], is_negative))
        for name, of_targets in vectors.items():
            of_ends = of_targets if is_within_type(hop) else normalise_rows(matrix.T @ of_targets)
            cosines = np.einsum("nd,ncd->nc", of_targets[starts], of_ends[compared])
            aucs[name].append(_aucs(cosines, is_negative))
    return {name: np.concatenate(parts) for name, parts in aucs.items()}


def _aucs(scores: NDArray[Any], is_negative: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The true end is in the first column. A tie counts half."""
    signs = np.where(is_negative, np.sign(scores[:, :1] - scores), 0)
    negative_counts = np.count_nonzero(is_negative, axis=1).clip(min=1)
    return np.asarray(0.5 + signs.sum(axis=1) / negative_counts / 2)

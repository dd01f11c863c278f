"""Small graphs, and short ways to write more."""

import numpy as np

from stencil_core import Graph
from stencil_core.graph.metapaths import resolve_metapath
from stencil_core.graph.views import build_view

PAP, PVP = "paper-author-paper", "paper-venue-paper"


def edges(source_type, target_type, pairs, **more):
    source, target = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return {"source_type": source_type, "target_type": target_type, "source": source, "target": target, **more}


def graph_of(*blocks, **nodes):
    return Graph.from_dict({"nodes": nodes, "edges": list(blocks)})


def weighted_edges(source_type, target_type, matrix, **more):
    pairs = np.argwhere(matrix)
    return edges(source_type, target_type, pairs.tolist(), weights=matrix[*pairs.T].tolist(), **more)


def view_of(graph, metapath=PAP):
    return build_view(resolve_metapath(graph, metapath))


def chain_view(*matrices):
    """The view that walks these dense matrices in turn."""
    types = [f"t{hop}" for hop in range(len(matrices))] + ["t0"]
    blocks = [weighted_edges(*types[hop : hop + 2], matrix, relation=f"r{hop}") for hop, matrix in enumerate(matrices)]
    nodes = {f"t{hop}": {"ids": range(len(matrix))} for hop, matrix in enumerate(matrices)}
    triples = [(types[hop], f"r{hop}", types[hop + 1]) for hop in range(len(matrices))]
    return view_of(graph_of(*blocks, **nodes), triples)


def random_weights(rows, columns, seed=0):
    """A sparse table of weights with no empty row."""
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(0.5, 4, (rows, columns)) * (rng.random((rows, columns)) < 0.3)
    matrix[np.arange(rows), np.arange(rows) % columns] = 1
    return matrix


AUTHORS, VENUES = random_weights(12, 7), random_weights(12, 3, seed=1)
DENSE = np.random.default_rng(2).normal(size=(12, 5)).astype(np.float32)
SPARSE = (random_weights(12, 20, seed=3) * 0.7).astype(np.float32)


def library(authors=AUTHORS, venues=VENUES, **paper):
    """Twelve papers with authors and venues. `paper` replaces the fields of their node type."""
    return graph_of(
        weighted_edges("paper", "author", authors),
        weighted_edges("paper", "venue", venues),
        paper={"ids": range(len(authors)), "features": DENSE, **paper},
    )


def contents(graph):
    """All that a graph holds, by id, in a form that compares equal whatever the order of its nodes."""

    def described(nodes):
        features = nodes.features.toarray() if hasattr(nodes.features, "toarray") else nodes.features
        columns = nodes.names, nodes.labels, None if features is None else features.tolist()
        return {node: [column and column[row] for column in columns] for row, node in enumerate(nodes.ids)}

    return (
        {kind: described(nodes) for kind, nodes in graph.nodes.items()},
        {(r.source_type, r.name, r.target_type, r.reverse_name): weights_of(graph, r) for r in graph.relations},
    )


def weights_of(graph, relation):
    sources, targets = graph.nodes[relation.source_type].ids, graph.nodes[relation.target_type].ids
    return {(sources[i], targets[j]): weight for (i, j), weight in relation.matrix.todok().items()}

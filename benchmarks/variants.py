"""Graphs made harder on purpose. Every seed of a benchmark sees the same variant."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from benchmarks.datasets import Dataset
from stencil_core import Graph
from stencil_core.graph.features import Features
from stencil_core.graph.metapath_syntax import write_steps
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import Relation

RANDOM = "random"
"""The name of the added relation and of the added node type."""

_LINKS_A_NODE = 5
_NODES_A_GROUP = 50
_NOISE_COLUMNS = 128


def random_links(dataset: Dataset) -> Dataset:
    """One more metapath, which links each node straight to five others."""
    target = dataset.target_type
    graph = _with_random_relation(dataset, target, _LINKS_A_NODE)
    # The added relation would make a bare `paper-paper` ambiguous, so each hop is written in full.
    metapaths = [write_steps([hop.step for hop in view.metapath.hops], graph.nodes) for view in dataset.views()]
    return Dataset(graph, [*metapaths, f"{target}-[{RANDOM}]-{target}"])


def random_groups(dataset: Dataset) -> Dataset:
    """One more metapath, through a new type that puts the nodes in groups of about fifty."""
    target = dataset.target_type
    groups = Nodes([f"r{row}" for row in range(len(dataset.targets) // _NODES_A_GROUP + 1)])
    graph = _with_random_relation(_with_nodes(dataset, RANDOM, groups), RANDOM, 1)
    return Dataset(graph, [*dataset.metapaths, f"{target}-{RANDOM}-{target}"])


def has_random_metapath(dataset: Dataset) -> bool:
    """If it has, that metapath is the last."""
    return RANDOM in dataset.metapaths[-1]


def no_features(dataset: Dataset) -> Dataset:
    return _with_features(dataset, dataset.target_type, None)


def noise_features(dataset: Dataset) -> Dataset:
    noise = np.random.default_rng(0).standard_normal((len(dataset.targets), _NOISE_COLUMNS), dtype=np.float32)
    return _with_features(dataset, dataset.target_type, noise)


def paper_features(dblp: Dataset) -> Dataset:
    """The authors have no features, and the papers have their terms."""
    (terms,) = (relation.matrix for relation in dblp.graph.relations if relation.target_type == "term")
    return _with_features(no_features(dblp), "paper", terms.astype(np.float32))


VARIANTS: dict[str, Callable[[Dataset], Dataset]] = {
    "random links": random_links,
    "random groups": random_groups,
    "no features": no_features,
    "noise features": noise_features,
    "features on papers": paper_features,
}


def _with_nodes(dataset: Dataset, node_type: str, nodes: Nodes) -> Dataset:
    return replace(dataset, graph=replace(dataset.graph, nodes=dataset.graph.nodes | {node_type: nodes}))


def _with_features(dataset: Dataset, node_type: str, features: "Features | None") -> Dataset:
    return _with_nodes(dataset, node_type, replace(dataset.graph.nodes[node_type], features=features))


def _with_random_relation(dataset: Dataset, end_type: str, links_a_node: int) -> Graph:
    shape = len(dataset.targets), len(dataset.graph.nodes[end_type])
    starts = np.repeat(np.arange(shape[0]), links_a_node)
    ends = np.random.default_rng(0).integers(shape[1], size=len(starts))
    matrix = sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=shape)
    matrix.data[:] = 1
    relation = Relation(dataset.target_type, RANDOM, end_type, matrix)
    return replace(dataset.graph, relations=[*dataset.graph.relations, relation])

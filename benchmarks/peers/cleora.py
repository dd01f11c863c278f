"""Rychalska et al., "Cleora: A Simple, Strong and Scalable Graph Embedding Scheme" (ICONIP 2021)."""

from collections.abc import Iterator

import numpy as np
import pycleora
from pycleora.pycleora import SparseMatrix

from benchmarks.datasets import Dataset
from benchmarks.peers.base import DIMENSIONS, Budget, Vectors, centred_unit
from stencil_core import Graph


def embed(dataset: Dataset, seed: int, budget: Budget) -> Vectors:
    """pycleora's quick start, with its defaults, on every edge of the graph. It reads no features or metapaths."""
    return centred_unit(embed_all(dataset.graph, seed, budget)[dataset.target_type])


def embed_all(graph: Graph, seed: int, budget: Budget) -> dict[str, Vectors]:
    matrix = SparseMatrix.from_iterator(_lines(graph), "complex::reflexive::node", num_workers=budget.threads)
    vectors = pycleora.embed(matrix, feature_dim=DIMENSIONS, seed=seed, num_workers=budget.threads)
    found = dict(zip(matrix.entity_ids, vectors, strict=True))
    unlinked = np.zeros(DIMENSIONS, dtype=np.float32)
    return {
        kind: np.array([found.get(f"{kind}_{row}", unlinked) for row in range(len(nodes))])
        for kind, nodes in graph.nodes.items()
    }


def _lines(graph: Graph) -> Iterator[str]:
    for relation in graph.relations:
        for source, target in zip(*relation.matrix.nonzero(), strict=True):
            yield f"{relation.source_type}_{source} {relation.target_type}_{target}"

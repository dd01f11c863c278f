import numpy as np
import pytest
import torch

from stencil_core import Graph, Stencil
from stencil_core.graph import relations
from stencil_core.graph.example import example_job
from stencil_core.linalg import sparse
from stencil_core.propagation.random_walk import RandomWalkOperator, hops_of
from tests.stencil_core.graphs import graph_of, random_weights, weighted_edges
from tests.stencil_core.models import CPU

NODES = 12


def plain_walk(within, outward, is_end):
    """`Q`, a node at a time."""
    walk = np.zeros((NODES, NODES))
    for node in range(NODES):
        is_other_end = is_end & (np.arange(NODES) != node)
        choices = [(matrix[node] * is_end, np.eye(NODES)) for matrix in within]
        for matrix in outward:
            back = matrix.T * is_end
            back = back / back.sum(axis=1, keepdims=True).clip(min=1e-300)
            choices.append((matrix[node] * matrix[is_other_end].any(axis=0), back))
        for weights, back in choices:
            if weights.any():
                walk[node] += np.count_nonzero(weights) ** 0.5 * (weights / weights.sum()) @ back
        walk[node] = walk[node] / walk[node].sum() if walk[node].any() else np.eye(NODES)[node]
    return walk


@pytest.mark.parametrize("entries_at_once", [7, 1000])
@pytest.mark.parametrize("is_end", [None, np.arange(NODES) % 3 > 0], ids=["all", "some"])
def test_the_walk_over_all_relations_is_the_plain_one(monkeypatch, is_end, entries_at_once):
    monkeypatch.setattr(sparse, "_ENTRIES_AT_ONCE", entries_at_once)
    within = [random_weights(NODES, NODES, seed) for seed in (1, 2)]
    outward = [random_weights(NODES, 20, 3) * 1e-50, random_weights(NODES, 5, 4) * 1e37]
    graph = graph_of(
        *(weighted_edges("a", "a", matrix, relation=f"r{number}") for number, matrix in enumerate(within)),
        weighted_edges("a", "b", outward[0]),
        weighted_edges("c", "a", outward[1].T),
        a={"ids": range(NODES)},
    )
    found = RandomWalkOperator(hops_of(graph, "a"), CPU, is_end)(torch.eye(NODES))
    symmetric = [np.maximum(matrix, matrix.T) for matrix in within]
    expected = plain_walk(symmetric, outward, np.ones(NODES, dtype=bool) if is_end is None else is_end)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_fit_transposes_each_relation_once(monkeypatch):
    job, shapes = example_job(60), []
    graph = Graph.from_dict(job["graph"])
    for nodes in graph.nodes.values():  # so that the fit needs no copy in the order of ids
        nodes.ids[:] = map(str, range(len(nodes)))
    monkeypatch.setattr(
        relations, "transposed", lambda matrix: shapes.append(matrix.shape) or sparse.transposed(matrix)
    )
    Stencil(job["metapaths"], steps=1).fit(graph)
    assert sorted(shapes) == sorted(relation.matrix.shape for relation in graph.relations)

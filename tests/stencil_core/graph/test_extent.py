from functools import reduce

import numpy as np
import pytest

from stencil_core.graph.extent import Extent, measure_view
from tests.stencil_core.graphs import chain_view, edges, graph_of, view_of


def links(rows, columns, share, seed):
    return (np.random.default_rng(seed).random((rows, columns)) < share).astype(float)


def dense_extent(*matrices):
    reached = reduce(np.matmul, matrices) > 0
    others = reached & ~np.eye(len(reached), dtype=bool)
    return others.any(axis=1).mean(), others.sum(axis=1).mean(), reached.sum()


@pytest.mark.parametrize("sizes", [[9], [30, 12], [200, 90, 70], [256, 300, 8, 300]], ids=str)
def test_a_small_view_is_measured_exactly(sizes):
    shapes = zip(sizes, [*sizes[1:], sizes[0]], strict=True)
    matrices = [links(rows, columns, 1.5 / columns, seed) for seed, (rows, columns) in enumerate(shapes)]
    extent = measure_view(chain_view(*matrices))
    assert (extent.coverage, extent.neighbours, extent.pairs) == pytest.approx(dense_extent(*matrices))


@pytest.mark.parametrize("hub_size", [0, 40, 1000])
def test_a_large_view_is_estimated_closely(hub_size):
    member = links(1000, 600, 0.002, seed=0)
    member[:hub_size, 0] = 1
    extent = measure_view(chain_view(member, member.T))
    coverage, neighbours, pairs = dense_extent(member, member.T)
    assert extent.coverage == pytest.approx(coverage)
    assert (extent.neighbours, extent.pairs) == pytest.approx((neighbours, pairs), rel=0.05)
    assert extent.edges == 2 * member.sum()


def test_nodes_that_reach_only_themselves_have_no_neighbours():
    view = view_of(graph_of(edges("paper", "author", [(1, 1), (2, 2)])))
    assert measure_view(view) == Extent(coverage=0, edges=4, neighbours=0, pairs=2)


def test_a_view_of_dead_ends_is_empty():
    view = chain_view(np.array([[1.0, 0], [1, 0]]), np.array([[0.0, 0], [1, 1]]))
    assert (measure_view(view).neighbours, measure_view(view).pairs) == (0, 0)

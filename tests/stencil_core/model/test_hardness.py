import numpy as np
import pytest
import torch
from scipy import linalg

from stencil_core.model.hardness import Distance, PageRank, Positional, create_measure
from stencil_core.model.sampling import Walker
from stencil_core.model.spectral import laplacian_eigenvectors
from tests.stencil_core import reference
from tests.stencil_core.graphs import AUTHORS, chain_view, random_weights
from tests.stencil_core.models import CPU, seeded

RING = sum(np.roll(np.diag(np.random.default_rng(shift).uniform(1, 3, 60)), shift, axis=1) for shift in range(3))


def table(measure, count):
    nodes, scores = measure(torch.arange(count), seeded())
    return torch.zeros(count, count).scatter_add(1, nodes, scores).numpy()


def off_diagonal(matrix):
    return matrix - np.diag(np.diag(matrix))


def adjacency(*hops):
    flow = hops[0].sum(axis=1, keepdims=True) * reference.walk_matrix(*hops)
    return (flow + flow.T) / 2


@pytest.mark.parametrize(
    "hops",
    [(AUTHORS, AUTHORS.T), (np.array([[0, 1, 3, 0], [1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]),)],
    ids=["two hops", "directed"],
)
def test_ppr_converges_to_the_exact_page_rank(hops):
    measure = PageRank(Walker(chain_view(*hops), CPU), walks=2000, length=40)
    expected = reference.page_rank(reference.staying_put(reference.walk_matrix(*hops)))
    np.testing.assert_allclose(table(measure, len(expected)), off_diagonal(expected), atol=0.01)


def test_de_converges_to_the_mean_landing_probability():
    walk = reference.walk_matrix(AUTHORS, AUTHORS.T)
    expected = np.mean([np.linalg.matrix_power(walk, steps) for steps in (1, 2, 3)], axis=0)
    measure = Distance(Walker(chain_view(AUTHORS, AUTHORS.T), CPU), walks=10_000)
    np.testing.assert_allclose(table(measure, 12), off_diagonal(expected), atol=0.015)


@pytest.mark.parametrize(
    "hops",
    [(RING, RING.T), (RING + RING.T,), (RING, RING), (random_weights(60, 40), random_weights(60, 40).T)],
    ids=["two hops", "one hop", "directed", "random"],
)
def test_pe_equals_the_inner_product_of_scipys_eigenvectors(hops):
    positions = reference.laplacian_positions(adjacency(*hops), 16)
    found = table(Positional(chain_view(*hops), seeded()), 60)
    np.testing.assert_allclose(found, off_diagonal(positions @ positions.T), atol=1e-3)


def test_eigenvectors_come_lowest_first_in_a_graph_smaller_than_their_count():
    found = laplacian_eigenvectors(chain_view(RING[:6], RING[:6].T), 16, seeded()).numpy()
    expected = reference.laplacian_positions(RING[:6] @ (RING[:6] / RING[:6].sum(axis=0).clip(1e-9)).T, 16)
    np.testing.assert_allclose(abs(found.T @ expected), np.eye(5), atol=1e-3)


@pytest.mark.parametrize("name", ["ppr", "pe", "de"])
def test_the_hardest_nodes_are_the_others_in_the_anchors_own_group(name):
    groups = linalg.block_diag(*[np.ones((3, 1))] * 17)
    view = chain_view(groups, groups.T)
    candidates = create_measure(name, view, Walker(view, CPU), seeded())(torch.tensor([0, 4, 50]), seeded())
    assert candidates.hardest(2).nodes.sort().values.tolist() == [[1, 2], [3, 5], [48, 49]]


@pytest.mark.parametrize("name", ["ppr", "pe", "de"])
def test_a_node_that_nothing_reaches_has_no_candidates(name):
    authors = np.vstack([np.zeros(7), AUTHORS])
    view = chain_view(authors, authors.T)
    scores = table(create_measure(name, view, Walker(view, CPU), seeded()), 13)
    assert scores[0].max() <= 0

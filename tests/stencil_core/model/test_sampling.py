import numpy as np
import pytest
import torch
import torch.nn.functional as F

from stencil_core.model.sampling import Walker
from tests.stencil_core import reference
from tests.stencil_core.graphs import AUTHORS, VENUES, chain_view
from tests.stencil_core.models import CPU, seeded

DEAD_ENDS = np.array([[0, 0, 0], [1, 9, 2], [0, 5, 0], [0, 0, 0]]), np.array([[1, 0, 0, 3], [0] * 4, [0, 1, 1, 0]])
CHAINS = {
    "unweighted": (np.sign(AUTHORS), np.sign(AUTHORS.T)),
    "weighted": (AUTHORS, AUTHORS.T),
    "four hops": (AUTHORS, AUTHORS.T, VENUES, VENUES.T),
    "dead ends": DEAD_ENDS,
    "unweighted dead ends": tuple(map(np.sign, DEAD_ENDS)),
    "one directed hop": (np.array([[0, 1, 3], [0, 1, 1], [0, 0, 0]]),),
    "extreme weights": (np.array([[1e-300, 3e-300], [1e38, 3e38]]), np.array([[1e38, 1e-38], [1e-9, 1e-9]])),
}
chains = pytest.mark.parametrize("hops", CHAINS.values(), ids=CHAINS)


@chains
@pytest.mark.parametrize("even", [False, True], ids=["random", "even"])
def test_walks_end_as_often_as_the_dense_walk_matrix_says(hops, even):
    walker, count, walks = Walker(chain_view(*hops), CPU), len(hops[0]), 2**14
    draws = walker.even_draws(0, walks) if even else walker.random_draws(seeded(), count, walks)
    ends = walker.walk(torch.arange(count)[:, None], draws)
    expected = reference.staying_put(reference.walk_matrix(*hops))
    # Four standard deviations of a frequency, at their widest.
    np.testing.assert_allclose(F.one_hot(ends, count).sum(dim=1) / walks, expected, atol=2 / walks**0.5)


@chains
@pytest.mark.parametrize("draw", [0, 1 - 2**-24])
def test_the_lowest_and_highest_draws_follow_real_edges(hops, draw):
    nodes = torch.arange(len(hops[0]))
    ends = Walker(chain_view(*hops), CPU).walk(nodes, torch.full((len(hops), 1), float(draw)))
    assert reference.staying_put(reference.walk_matrix(*hops))[nodes, ends].all()


def test_a_node_is_its_own_first_neighbour():
    walker = Walker(chain_view(np.array([[0, 1], [1, 0]])), CPU)
    assert walker.neighbours(torch.tensor([1, 0]), walker.random_draws(seeded(), 2, 2)).tolist() == [
        [1, 0, 0],
        [0, 1, 1],
    ]

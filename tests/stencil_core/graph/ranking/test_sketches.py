import numpy as np

from stencil_core.graph.ranking.sketches import sample_walks
from tests.stencil_core.graphs import chain_view


def test_walks_follow_the_weights_and_leave_out_returns():
    weights = np.zeros((200, 200))
    weights[3:, 0], weights[3:, 1] = 3, 1
    weights[range(2, 200), range(2, 200)] = 2
    starts, ends = sample_walks(chain_view(weights), np.random.default_rng(0))
    assert starts.tolist() == list(range(3, 200))
    np.testing.assert_allclose(ends.mean(axis=0), [0.75, 0.25] + [0] * 198, atol=0.02)

import numpy as np
import pytest

from benchmarks.peers.base import Budget
from benchmarks.sections import PEERS
from benchmarks.variants import no_features, random_links

ONE_STEP = Budget(cap=0, threads=1)

pytestmark = pytest.mark.parametrize("peer", PEERS, ids=lambda peer: peer.name)


def test_a_peer_gives_finite_vectors(example, peer):
    vectors = peer.embed(random_links(example), 0, ONE_STEP)
    assert vectors.shape == (120, 64)
    assert np.isfinite(vectors).all()


def test_a_seed_fixes_the_vectors(example, peer):
    np.testing.assert_allclose(peer.embed(example, 1, ONE_STEP), peer.embed(example, 1, ONE_STEP), atol=1e-4)


def test_only_the_peers_that_need_features_decline_a_graph_with_none(example, peer):
    declined = peer.embed(no_features(example), 0, ONE_STEP) is None
    assert declined == (peer.name in {"raw-features", "propagation"})

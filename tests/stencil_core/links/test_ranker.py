from itertools import pairwise

import numpy as np

from stencil_core.links.ranker import Ranker


def test_the_mean_of_rankers_gives_the_mean_of_their_scores():
    rng = np.random.default_rng(0)

    def drawn(*shape):
        return rng.standard_normal(shape, dtype=np.float32)

    def ranker(*widths):
        return Ranker(drawn(5), [drawn(*shape) for shape in pairwise(widths)], [drawn(width) for width in widths[1:]])

    members, inputs = [ranker(5, 4, 3, 1), ranker(), ranker(5, 4, 3, 1)], drawn(2, 7, 5)
    expected = np.mean([member(inputs) for member in members], axis=0)
    np.testing.assert_allclose(Ranker.mean(members)(inputs), expected, atol=1e-5)
    np.testing.assert_allclose(Ranker.mean(members[1:2])(inputs), members[1](inputs))

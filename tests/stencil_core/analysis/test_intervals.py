import numpy as np
import pytest

from stencil_core.analysis.intervals import Intervals


@pytest.mark.parametrize(
    ("count", "are_amounts", "top_share"), [(300, True, 0.02), (20_000, True, 0.001), (20_000, False, 0.01)]
)
def test_intervals_cover_among_the_highest_of_skewed_amounts(count, are_amounts, top_share):
    rng = np.random.default_rng(0)

    def amounts(size):
        predicted = np.sort(rng.lognormal(3, 1.3, size))
        return predicted, predicted * rng.gamma(4, 1 / 4, size)

    coverages = []
    for _ in range(10):
        intervals = Intervals.fit(*amounts(count), are_amounts=are_amounts)
        predicted, truth = amounts(20_000)
        _, low, high = intervals.around(predicted).T
        is_covered = (low <= truth) & (truth <= high)
        coverages.append([is_covered.mean(), is_covered[-int(top_share * len(truth)) :].mean()])
    overall, at_top = np.mean(coverages, axis=0)
    assert overall == pytest.approx(0.9, abs=0.03)
    assert at_top > 0.85

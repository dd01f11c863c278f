import pytest
import torch
import torch.nn.functional as F
from scipy import stats
from torch.testing import assert_close

from stencil_core.model.hardness import Candidates
from stencil_core.model.mixup import mix_negatives
from tests.stencil_core.models import seeded

CANDIDATES = Candidates(
    nodes=torch.tensor([[1, 2, 3, 4, 5], [5, 4, 3, 2, 0], [0, 1, 3, 4, 5]]),
    scores=torch.tensor([[0.1, 0.5, 0.2, 0.4, 0.3], [0, 0.2, -1, 0.1, 0], [0, 0, 0, 0, 0]]),
)


def mix(top, count=400):
    # With one-hot vectors, a mixed negative spells out its nodes and their shares.
    return mix_negatives(CANDIDATES.hardest(top), count, lambda nodes: F.one_hot(nodes, 6).float(), seeded())


def test_a_negative_lies_on_the_segment_between_two_nodes():
    shares = mix(3).vectors
    assert shares.min() >= 0
    assert shares.count_nonzero(dim=2).max() == 2
    assert_close(shares.sum(dim=2), torch.ones(3, 400))


@pytest.mark.parametrize(
    ("top", "expected"), [(1, [[2], [4]]), (3, [[2, 4, 5], [2, 4]]), (100, [[1, 2, 3, 4, 5], [2, 4]])]
)
def test_negatives_are_mixed_from_all_of_the_hardest_and_no_others(top, expected):
    assert [shares.any(dim=0).nonzero().flatten().tolist() for shares in mix(top).vectors[:2]] == expected


def test_an_anchor_with_no_candidate_has_no_negatives():
    assert mix(3).present.tolist() == [True, True, False]


def test_the_mixing_share_is_uniform():
    shares = mix(2, count=4000).vectors[0, :, 2]
    assert stats.kstest(shares[(shares > 0) & (shares < 1)], "uniform").pvalue > 0.01

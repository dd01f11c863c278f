import pytest
import torch
from torch.testing import assert_close

from stencil_core.model.agreement.encoder import Encoder
from stencil_core.model.sampling import Walker
from stencil_core.propagation.metapath import MetapathOperator
from tests.stencil_core import reference
from tests.stencil_core.graphs import AUTHORS, chain_view
from tests.stencil_core.models import CPU, normal, seeded

VIEW, Z = chain_view(AUTHORS, AUTHORS.T), normal(12, 4)
OPERATOR = MetapathOperator(VIEW, seeded(), CPU)


@pytest.fixture
def encoder():
    encoder = Encoder(1, 6, 4, 2, seeded()).requires_grad_(False)
    encoder.node_attention.copy_(0.5 * normal(1, 2, 2, 2, seed=1))
    return encoder


def test_untrained_it_changes_nothing():
    encoder, prior = Encoder(2, 6, 4, 2, seeded()), torch.tensor([0.3, 0.7])
    assert_close(encoder.projection(), torch.eye(6, 4))
    assert_close(encoder.attend_to_all(0, Z, OPERATOR), OPERATOR(Z))
    assert_close(encoder.view_weights(normal(2, 12, 4), prior), prior)


def test_attention_over_all_paths_equals_the_dense_equation(encoder):
    walk, heads = torch.tensor(reference.walk_matrix(AUTHORS, AUTHORS.T)).float(), []
    for z, own, other in zip(Z.chunk(2, dim=1), *encoder.node_attention[0], strict=True):
        logits = (z @ own)[:, None] + (z @ other)[None]
        alpha = walk * (logits.exp() + (0.2 * logits).exp())
        heads.append((alpha / alpha.sum(dim=1, keepdim=True)).fill_diagonal_(0) @ z)
    assert_close(encoder.attend_to_all(0, Z, OPERATOR), torch.cat(heads, dim=1))


def test_attention_over_many_walks_tends_to_that_over_all_paths(encoder):
    walker, nodes = Walker(VIEW, CPU), torch.arange(12)[:, None]
    ends = walker.walk(nodes, walker.even_draws(0, 4096))
    sampled = encoder(0, Z, Z, ends, ends != nodes)
    assert_close(sampled, encoder.attend_to_all(0, Z, OPERATOR), atol=0.02, rtol=0)

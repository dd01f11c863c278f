import numpy as np
import pytest
import torch

from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.propagation.metapath import MetapathOperator
from tests.stencil_core import reference
from tests.stencil_core.graphs import AUTHORS, chain_view, random_weights

TERMS = random_weights(7, 5)


@pytest.mark.parametrize(
    ("hops", "tolerance"),
    [((random_weights(12, 12),), 1e-6), ((AUTHORS, AUTHORS.T), 1e-6), ((AUTHORS, TERMS, TERMS.T, AUTHORS.T), 0.08)],
    ids=["one hop", "two hops", "estimated"],
)
def test_it_is_the_dense_walk_matrix_without_its_diagonal(hops, tolerance):
    walk = reference.walk_matrix(*hops)
    found = MetapathOperator(chain_view(*hops), seeded(CPU, 0, Use.PROBES), CPU)(torch.eye(12))
    np.testing.assert_allclose(found, walk - np.diag(np.diag(walk)), atol=tolerance)

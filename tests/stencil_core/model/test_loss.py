import pytest
import torch
from torch.testing import assert_close

from stencil_core.model.loss import Negatives, contrastive_loss
from tests.stencil_core import reference
from tests.stencil_core.models import normal


@pytest.mark.parametrize("temperature", [0.01, 0.5, 100])
@pytest.mark.parametrize("present", [None, [True] * 4, [True, False, False, True], [False] * 4], ids=str)
def test_the_loss_and_its_gradients_equal_equations_3_and_5(temperature, present):
    view, fused = inputs = [normal(4, 3, seed=seed).double().requires_grad_() for seed in (0, 1)]
    negatives = mixed = None
    if present:
        negatives = Negatives(normal(4, 2, 3, seed=2).double(), torch.tensor(present))
        mixed = [vectors if here else [] for vectors, here in zip(*negatives, strict=True)]
    found = contrastive_loss(view, fused, temperature, negatives)
    expected = reference.contrastive_loss(view, fused, temperature, mixed)
    assert_close((found, torch.autograd.grad(found, inputs)), (expected, torch.autograd.grad(expected, inputs)))


def test_a_vector_of_zeros_gives_a_finite_loss():
    assert contrastive_loss(torch.zeros(2, 3), normal(2, 3), 0.01).isfinite()

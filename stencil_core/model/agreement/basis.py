"""The directions on which nodes agree with their neighbours: the contrastive objective, made linear."""

import torch
from torch import Tensor

from stencil_core.model.agreement.algebra import gain, sample, top_eigenpairs, widened
from stencil_core.model.agreement.neighbourhood import Neighbourhood

_FEWEST_AXES = 256
_COLUMNS_AT_ONCE = 64
_LEAST_VARIANCE = 1e-6
_LEAST_AGREEMENT = 0.01


def axes_for(dimensions: int) -> int:
    """How many directions are weighed, of which the best `dimensions` are kept."""
    return max(dimensions, _FEWEST_AXES)


def agreement_basis(
    x: Tensor, neighbourhoods: list[Neighbourhood], dimensions: int, whitening: float, sharpening: float
) -> Tensor:
    """Centred `x` times this is partly whitened, then ordered and scaled by how well neighbours agree."""
    variance, axes = top_eigenpairs(x.T @ x, axes_for(dimensions))
    basis = axes * variance.clamp(min=_LEAST_VARIANCE) ** (-whitening / 2)
    covariances = []
    for columns in torch.split(basis, _COLUMNS_AT_ONCE, dim=1):
        z = x @ columns
        around = neighbourhoods[0](z)
        for neighbourhood in neighbourhoods[1:]:
            around += neighbourhood(z)
        covariances.append(x.T @ around)
    agreement, axes = top_eigenpairs(basis.T @ torch.cat(covariances, dim=1), basis.shape[1])
    basis = widened(basis @ axes * agreement.clamp(min=_LEAST_AGREEMENT) ** sharpening, dimensions)
    return basis * gain(sample(x) @ basis[:, :dimensions])

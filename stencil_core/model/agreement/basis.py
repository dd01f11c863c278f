"""The directions on which nodes agree with their neighbours: the contrastive objective, made linear."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from stencil_core.model.agreement.algebra import gain, sample_of, top_eigenpairs, widened
from stencil_core.model.agreement.neighbourhood import Neighbourhood
from stencil_core.model.table import Table

_FEWEST_AXES = 256
_COLUMNS_AT_ONCE = 64
_LEAST_VARIANCE = 1e-6
_LEAST_AGREEMENT = 0.01
_LITTLE_DISAGREEMENT = 0.25
_MANY_DIRECTIONS = 32
_CLEAR_LEAD = 1.25


class Basis(NamedTuple):
    matrix: Tensor
    is_above_chance: bool


def axes_for(dimensions: int) -> int:
    """How many directions are weighed, of which the best `dimensions` are kept."""
    return max(dimensions, _FEWEST_AXES)


def agreement_basis(
    x: Table[Tensor], neighbourhoods: list[Neighbourhood], dimensions: int, whitening: float, sharpening: float
) -> Basis:
    """Centred `x` times the basis is partly whitened, then ordered and scaled by how well neighbours agree.

    Where they agree no more than by chance, that would only amplify noise, so the principal components are kept.
    """
    variance, components = top_eigenpairs(_total(block.T @ block for _, block in x.blocks()), axes_for(dimensions))
    whitened = components * variance.clamp(min=_LEAST_VARIANCE) ** (-whitening / 2)
    shared = _covariance_with_neighbours(x, whitened, neighbourhoods)
    basis = components
    if is_above_chance := _is_above_chance(shared, x, whitened, neighbourhoods):
        agreement, axes = top_eigenpairs(shared, len(shared))
        basis = whitened @ axes * agreement.clamp(min=_LEAST_AGREEMENT) ** sharpening
    basis = widened(basis, dimensions)
    return Basis(basis * gain(sample_of(x) @ basis[:, :dimensions]), is_above_chance)


def _is_above_chance(shared: Tensor, x: Table[Tensor], basis: Tensor, neighbourhoods: list[Neighbourhood]) -> bool:
    """Whether the best agreement clearly beats what the same rows reach when dealt to the nodes at random."""
    found = torch.linalg.eigvalsh(shared)
    # Among many directions, chance gives as much disagreement as agreement, so most graphs need no shuffle.
    if len(found) >= _MANY_DIRECTIONS and -found[0] < _LITTLE_DISAGREEMENT * found[-1]:
        return True
    generator = torch.Generator().manual_seed(0)
    for _ in range(math.ceil(_MANY_DIRECTIONS / len(found))):  # with few, one shuffle could be unlucky
        shuffled = Table.of(x.values[torch.randperm(len(x), generator=generator).to(x.values.device)], x.device)
        chance = torch.linalg.eigvalsh(_covariance_with_neighbours(shuffled, basis, neighbourhoods)).abs().max()
        if found[-1] <= _CLEAR_LEAD * chance:
            return False
    return True


def _covariance_with_neighbours(x: Table[Tensor], basis: Tensor, neighbourhoods: list[Neighbourhood]) -> Tensor:
    blocks = []
    for columns in torch.split(basis, _COLUMNS_AT_ONCE, dim=1):
        z = x @ columns
        around = _total(neighbourhood(z) for neighbourhood in neighbourhoods)
        blocks.append(_total(block.T @ around[rows] for rows, block in x.blocks()))
    covariance = basis.T @ torch.cat(blocks, dim=1)
    return covariance + covariance.T


def _total(parts: Iterable[Tensor]) -> Tensor:
    """Summed into the first part."""
    return reduce(Tensor.add_, parts)

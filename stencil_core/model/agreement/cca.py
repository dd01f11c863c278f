"""The directions on which nodes agree with their neighbours, by canonical correlation analysis (CCA)."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.decompositions import top_eigenpairs
from stencil_core.linalg.tensors.group import all_reduce, broadcast
from stencil_core.linalg.tensors.memory import row_blocks, rows_at
from stencil_core.linalg.tensors.scaling import inverse_rms
from stencil_core.model.feature_store import FeatureStore
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.tuning import model as tuning


class Basis(NamedTuple):
    matrix: Tensor
    """`B`, of `[width, dimensions or more]`, with the best directions first."""
    is_above_chance: bool


def components_for(dimensions: int) -> int:
    """How many principal components enter the CCA, whose best `dimensions` directions are kept."""
    return max(dimensions, tuning.FEWEST_COMPONENTS)


def cca_basis(
    x: FeatureStore[Tensor], operators: list[MetapathOperator], dimensions: int, whitening: float, sharpening: float
) -> Basis:
    """A regularised CCA between a centred `X` of `[nodes, width]` and `Σ_p Â_p X`, with one projection for both.

        XᵀX = U Λ Uᵀ,            W = U Λ^(−whitening / 2)
        C = Wᵀ Xᵀ Σ_p Â_p X W,   C + Cᵀ = V Γ Vᵀ
        B = W V Γ^sharpening

    Where neighbours agree no more than by chance, that would only amplify noise, so `B = U`, which is PCA. In a large
    graph, both covariances are those of a sample of the nodes, each with all its neighbours.
    """
    shard = operators[0].shard
    sample = shard.sample(x.values).to(x.device)
    is_large = shard.count > tuning.LARGE_GRAPH
    gram = sample.T @ sample if is_large else all_reduce(_sum(rows.T @ rows for _, rows in x.blocks()))
    variances, components = top_eigenpairs(gram, components_for(dimensions))
    whitener = components * variances.clamp(min=tuning.LEAST_VARIANCE) ** (-whitening / 2)
    covariance = _cross_covariance(x, whitener, operators)
    basis = components
    if is_above_chance := _is_above_chance(covariance, x, whitener, operators):
        agreement, directions = top_eigenpairs(covariance, len(covariance))
        basis = whitener @ directions * agreement.clamp(min=tuning.LEAST_AGREEMENT) ** sharpening
    basis = F.pad(basis, (0, max(0, dimensions - basis.shape[1])))
    return Basis(basis * inverse_rms(sample @ basis[:, :dimensions]), is_above_chance)


def _is_above_chance(
    covariance: Tensor, x: FeatureStore[Tensor], whitener: Tensor, operators: list[MetapathOperator]
) -> bool:
    """A permutation test: whether the best agreement clearly beats that of the same rows, dealt out at random."""
    found = broadcast(torch.linalg.eigvalsh(covariance))
    # Among many directions, chance gives as much disagreement as agreement, so most graphs need no permutation.
    if len(found) >= tuning.MANY_DIRECTIONS and -found[0] < tuning.LITTLE_DISAGREEMENT * found[-1]:
        return True
    generator = torch.Generator().manual_seed(0)
    for _ in range(math.ceil(tuning.MANY_DIRECTIONS / len(found))):  # with few, one permutation could be unlucky
        order = torch.randperm(len(x), generator=generator).to(x.values.device)
        shuffled = FeatureStore.of(rows_at(x.values, order), x.device)
        chance = broadcast(torch.linalg.eigvalsh(_cross_covariance(shuffled, whitener, operators))).abs().max()
        if found[-1] <= tuning.LEAD_OVER_CHANCE * chance:
            return False
    return True


def _cross_covariance(x: FeatureStore[Tensor], whitener: Tensor, operators: list[MetapathOperator]) -> Tensor:
    """`C + Cᵀ`"""
    if operators[0].shard.count > tuning.LARGE_GRAPH and whitener.shape[1] == len(whitener) and x.is_on_device:
        covariance = whitener.T @ _with_neighbours(x, x.values, operators) @ whitener  # which spares making `X W`
    else:
        chunks = torch.split(whitener, tuning.CCA_COLUMNS_AT_ONCE, dim=1)
        covariance = whitener.T @ torch.cat([_with_neighbours(x, x @ one, operators) for one in chunks], dim=1)
    return covariance + covariance.T


def _with_neighbours(x: FeatureStore[Tensor], z: Tensor, operators: list[MetapathOperator]) -> Tensor:
    """`Xᵀ Σ_p Â_p Z`, in which the last hop is taken a row block at a time."""
    products = [operator.lazy(z) for operator in operators]
    shard = operators[0].shard
    if shard.count > tuning.LARGE_GRAPH:
        return shard.sample(x.values).to(x.device).T @ _sum(one.sample for one in products)
    blocks = row_blocks(len(x), z.shape[1], x.device)
    return all_reduce(_sum(x.values[rows].to(x.device).T @ _sum(one[rows] for one in products) for rows in blocks))


def _sum(parts: Iterable[Tensor]) -> Tensor:
    """Written over the first part."""
    return reduce(Tensor.add_, parts)

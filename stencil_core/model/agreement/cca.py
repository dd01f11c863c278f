"""The directions on which nodes agree with their neighbours, by canonical correlation analysis (CCA)."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.decompositions import top_eigenpairs
from stencil_core.linalg.tensors.group import all_reduce, broadcast
from stencil_core.linalg.tensors.memory import row_blocks, rows_at
from stencil_core.linalg.tensors.scaling import inverse_rms, sum_in_place
from stencil_core.model.feature_store import FeatureStore
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.tuning import model as tuning


class Basis(NamedTuple):
    matrix: Tensor
    """`B`, of `[width, dimensions or more]`, with the best directions first."""
    lead: float
    """How many times better neighbours agree than nodes that are paired at random. Infinite where it is plain."""

    @property
    def is_above_chance(self) -> bool:
        return self.lead > tuning.LEAD_OVER_CHANCE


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

    # U, Λ and W
    if shard.count > tuning.LARGE_GRAPH:
        gram = sample.T @ sample
    else:
        gram = all_reduce(sum_in_place(block.T @ block for _, block in x.blocks()))
    variances, components = top_eigenpairs(gram, components_for(dimensions))
    whitener = components * variances.clamp(min=tuning.LEAST_VARIANCE) ** (-whitening / 2)

    # V, Γ and B
    covariance = _cross_covariance(x, whitener, operators)
    lead = _lead_over_chance(covariance, x, whitener, operators)
    if lead > tuning.LEAD_OVER_CHANCE:
        agreements, directions = top_eigenpairs(covariance, len(covariance))
        sharpener = agreements.clamp(min=tuning.LEAST_AGREEMENT) ** sharpening
        basis = whitener @ directions * sharpener
    else:
        basis = components

    # `Z = X B` is to have all its columns, and a root mean square of 1.
    missing_columns = max(0, dimensions - basis.shape[1])
    basis = F.pad(basis, (0, missing_columns))
    scale = inverse_rms(sample @ basis[:, :dimensions])
    return Basis(basis * scale, lead)


def _lead_over_chance(
    covariance: Tensor, x: FeatureStore[Tensor], whitener: Tensor, operators: list[MetapathOperator]
) -> float:
    """A permutation test: the best agreement, as a multiple of that of the same rows when dealt out at random."""
    agreements = broadcast(torch.linalg.eigvalsh(covariance))  # in rising order
    best_agreement = agreements[-1]
    worst_disagreement = -agreements[0]
    # Among many directions, chance gives as much disagreement as agreement, so most graphs need no permutation.
    if len(agreements) >= tuning.MANY_DIRECTIONS and worst_disagreement < tuning.LITTLE_DISAGREEMENT * best_agreement:
        return math.inf

    lead = math.inf
    generator = torch.Generator().manual_seed(0)
    permutations = math.ceil(tuning.MANY_DIRECTIONS / len(agreements))  # with few directions, one could be unlucky
    if operators[0].shard.count <= tuning.FEW_NODES:  # or with few nodes
        permutations = max(permutations, tuning.PERMUTATIONS_OF_FEW)
    for _ in range(permutations):
        order = torch.randperm(len(x), generator=generator).to(x.values.device)
        shuffled = FeatureStore.of(rows_at(x.values, order), x.device)
        shuffled_covariance = _cross_covariance(shuffled, whitener, operators)
        chance = broadcast(torch.linalg.eigvalsh(shuffled_covariance)).abs().max()
        lead = min(lead, float(best_agreement / chance.clamp(min=1e-30)))
        if lead <= tuning.LEAD_OVER_CHANCE:
            break
    return lead


def _cross_covariance(x: FeatureStore[Tensor], whitener: Tensor, operators: list[MetapathOperator]) -> Tensor:
    """`C + Cᵀ`, where `C = Wᵀ Xᵀ Σ_p Â_p X W`."""
    is_large = operators[0].shard.count > tuning.LARGE_GRAPH
    narrows = whitener.shape[1] < x.width
    if is_large and not narrows and x.is_on_device:
        # Propagating `X` itself spares making `X W`.
        covariance = whitener.T @ _with_neighbours(x, x.values, operators) @ whitener
    else:
        chunks = torch.split(whitener, tuning.CCA_COLUMNS_AT_ONCE, dim=1)
        products = [_with_neighbours(x, x @ chunk, operators) for chunk in chunks]
        covariance = whitener.T @ torch.cat(products, dim=1)
    return covariance + covariance.T


def _with_neighbours(x: FeatureStore[Tensor], z: Tensor, operators: list[MetapathOperator]) -> Tensor:
    """`Xᵀ Σ_p Â_p Z`: over the sample in a large graph, and otherwise over all nodes, a row block at a time."""
    propagated = [operator.lazy(z) for operator in operators]
    shard = operators[0].shard
    if shard.count > tuning.LARGE_GRAPH:
        x_sample = shard.sample(x.values).to(x.device)
        return x_sample.T @ sum_in_place(view.sample for view in propagated)

    def of_block(rows: slice) -> Tensor:
        neighbours = sum_in_place(view[rows] for view in propagated)
        return x.values[rows].to(x.device).T @ neighbours

    blocks = row_blocks(len(x), z.shape[1], x.device)
    return all_reduce(sum_in_place(of_block(rows) for rows in blocks))

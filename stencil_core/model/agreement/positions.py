"""The positional encoding: where each node lies in the graph, from structure alone."""

import torch
from torch import Tensor

from stencil_core.linalg.tensors.group import all_reduce
from stencil_core.linalg.tensors.memory import empty_like, row_blocks
from stencil_core.linalg.tensors.sampling import normal_rows
from stencil_core.linalg.tensors.scaling import inverse_rms, weighted_sum
from stencil_core.model.agreement.cca import cca_basis
from stencil_core.model.feature_store import FeatureStore
from stencil_core.propagation.metapath import LazyProduct, MetapathOperator
from stencil_core.tuning import model as tuning


def positional_encoding(
    operators: list[MetapathOperator],
    weights: Tensor,
    dimensions: int,
    recipe: tuning.Recipe,
    generator: torch.Generator,
) -> Tensor:
    """`S = E B`, of `[nodes, dimensions or more]`: a FastRP embedding in its own CCA basis, best columns first."""
    columns = max(recipe.position_columns, dimensions)
    smoothed = fastrp(operators, weights, columns, recipe.position_rounds, generator, recipe.position_self_weight)
    embedding = FeatureStore(smoothed, weights.device)
    return embedding @ cca_basis(embedding, operators, dimensions, tuning.POSITION_WHITENING, recipe.sharpening).matrix


def fastrp(
    operators: list[MetapathOperator],
    weights: Tensor,
    columns: int,
    rounds: int,
    generator: torch.Generator,
    self_weight: float = tuning.Recipe.position_self_weight,
) -> Tensor:
    """`[nodes, columns]`: a random projection, propagated and summed over rounds, as in FastRP (arXiv:1908.11512).

    E₀ is Gaussian
    E_{k+1} = the centred unit rows of  s · std(E_k) + std(Σ_p β_p std(P_p E_k))
    E = std(E_last) + w · std(E_early)
    """
    # Isolated nodes stay at zero and out of the means, or being isolated would become the main direction.
    connected = torch.stack([operator.connected for operator in operators]).amax(dim=0)
    shard = operators[0].shard
    x = normal_rows(shard.count, columns, generator, weights.device, shard.rows).mul_(connected)
    # A view of one hop reads the rows of `x` to the end of a round, so they cannot be overwritten as it goes.
    spare = empty_like(x) if any(len(operator.walk.factors) == 1 for operator in operators) else x
    products = [LazyProduct(operator) for operator in operators]
    for number in range(1, rounds + 1):
        self_scale = self_weight * shard.inverse_rms(x)
        x, spare = _round(x, [product.of(x) for product in products], weights, self_scale, connected, out=spare), x
        if number == tuning.EARLY_ROUND:
            early = torch.mul(x, tuning.EARLY_ROUND_WEIGHT * shard.inverse_rms(x), out=empty_like(x))
    return x.mul_(shard.inverse_rms(x)).add_(early)


def _round(
    x: Tensor, propagated: list[LazyProduct], weights: Tensor, self_scale: Tensor, connected: Tensor, out: Tensor
) -> Tensor:
    """`E_{k+1}`. Every scale comes from a sample first, so that each row block is then finished in one visit."""
    scales = weights * torch.stack([inverse_rms(part.sample) for part in propagated])
    overall = inverse_rms(weighted_sum((part.sample for part in propagated), scales))
    scales *= overall
    shift = -weighted_sum((part.mean() for part in propagated), scales)
    # If propagation gives every node the same, a node's own row is only noise.
    self_scale = self_scale * (overall > 0)
    total = torch.zeros_like(shift)
    for rows in row_blocks(len(x), x.shape[1], x.device):
        block = torch.mul(x[rows], self_scale, out=out[rows]).add_(shift)
        for part, scale in zip(propagated, scales, strict=True):
            block.addcmul_(part[rows], scale)
        block *= connected[rows] / block.norm(dim=1, keepdim=True).clamp(min=1e-6)
        total += block.sum(dim=0)
    return out.addcmul_(connected, all_reduce(total) / all_reduce(connected.sum()).clamp(min=1), value=-1)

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
    basis = cca_basis(embedding, operators, dimensions, tuning.POSITION_WHITENING, recipe.sharpening)
    return embedding @ basis.matrix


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

    `P_p` is a view's random walk, `β` the `weights` and `s` the `self_weight`. `std` centres and scales to an RMS of 1.
    """
    shard = operators[0].shard
    # Isolated nodes stay at zero and out of the means, or being isolated would become the main direction.
    connected = torch.stack([operator.connected for operator in operators]).amax(dim=0)
    current = normal_rows(shard.count, columns, generator, weights.device, shard.rows).mul_(connected)

    # A round is written over the last, unless a view of one hop reads those rows to the end of it.
    has_single_hop = any(len(operator.walk.factors) == 1 for operator in operators)
    following = empty_like(current) if has_single_hop else current
    products = [LazyProduct(operator) for operator in operators]
    for number in range(1, rounds + 1):
        self_scale = self_weight * shard.inverse_rms(current)
        propagated = [product.of(current) for product in products]
        _write_round(current, propagated, weights, self_scale, connected, out=following)
        current, following = following, current
        if number == tuning.EARLY_ROUND:
            early_scale = tuning.EARLY_ROUND_WEIGHT * shard.inverse_rms(current)
            early = torch.mul(current, early_scale, out=empty_like(current))
    return current.mul_(shard.inverse_rms(current)).add_(early)


def _write_round(
    current: Tensor, propagated: list[LazyProduct], weights: Tensor, self_scale: Tensor, connected: Tensor, out: Tensor
) -> None:
    """`E_{k+1}`. Every scale comes from a sample first, so that each row block is then finished in one visit."""
    # std(Σ_p β_p std(P_p E_k)) = Σ_p view_scales[p] · P_p E_k − mean
    view_scales = weights * torch.stack([inverse_rms(view.sample) for view in propagated])
    sum_scale = inverse_rms(weighted_sum((view.sample for view in propagated), view_scales))
    view_scales *= sum_scale
    mean = weighted_sum((view.mean() for view in propagated), view_scales)
    # If propagation gives every node the same, a node's own row is only noise.
    self_scale = torch.where(sum_scale > 0, self_scale, 0)

    column_sums = torch.zeros_like(mean)
    for rows in row_blocks(len(current), current.shape[1], current.device):
        block = torch.mul(current[rows], self_scale, out=out[rows])
        block.sub_(mean)
        for view, scale in zip(propagated, view_scales, strict=True):
            block.addcmul_(view[rows], scale)
        lengths = block.norm(dim=1, keepdim=True).clamp(min=1e-6)
        block *= connected[rows] / lengths
        column_sums += block.sum(dim=0)

    column_means = all_reduce(column_sums) / all_reduce(connected.sum()).clamp(min=1)
    out.addcmul_(connected, column_means, value=-1)

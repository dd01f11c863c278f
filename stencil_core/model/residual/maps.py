"""Fits the residual: the principal components of what the head leaves unexplained in the diffused inputs.

    S = [X ‖ D ‖ E]            the sources: features, log degrees and spectral coordinates
    F = [X ‖ D ‖ Q S ‖ …]      the sources and their diffusions, in blocks, as in SIGN
    B = argmin ‖F − u B‖²      a ridge regression of `F` on the head `u`, times the trust in the links
    W = PCA(F − u B)
    v = (F − u B) W

`F` is only ever held for a sample of the nodes. Since `v` is linear in it, `W` is folded into `Maps`.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.memory import copy_of, side_by_side
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.method import Encoding, fuse
from stencil_core.model.residual.diffusion import Block, Source, messages, sampled_diffusion
from stencil_core.model.residual.network import SHORTEST, Maps
from stencil_core.model.residual.ranks import quantiles_of, with_normal_scores
from stencil_core.model.residual.trust import telling_blocks
from stencil_core.propagation.random_walk import RandomWalkOperator
from stencil_core.tuning import model as tuning

# The numbers of the first two sources.
_FEATURES = 0
_DEGREES = 1


class _Features(NamedTuple):
    """`values = X axes − mean`: the features as they are diffused."""

    values: Tensor
    axes: Tensor
    mean: Tensor


class _Residual(NamedTuple):
    """`v = (F − u B − intercept) W`"""

    coefficients: Tensor
    """`B`"""
    intercept: Tensor
    axes: Tensor
    """`W`"""
    natural_weight: float
    """The length of `v` in `F`, beside 1 for what the head explains there."""


def fit_maps(
    head: Encoding,
    view_weights: Tensor,
    x: FeatureStore[Tensor],
    spectral: Tensor,
    walk: RandomWalkOperator,
    *,
    width: int,
    neighbours_agree: bool,
    trust: float,
    recipe: tuning.Recipe,
    generator: torch.Generator,
) -> Maps:
    """For a residual of `width` columns. `spectral`, which is `E`, is centred in place."""
    shard = walk.shard

    # u, for the sampled nodes
    view_means = torch.stack([shard.mean(view) for view in head.views])
    own_mean = shard.mean(head.own)
    views = torch.stack([shard.sample(view) for view in head.views]) - view_means[:, None]
    u = F.normalize(fuse(views, view_weights) + shard.sample(head.own) - own_mean, eps=SHORTEST)

    # S = [X ‖ D ‖ E], centred
    quantiles = quantiles_of(shard.sample(x.values)).to(x.device)
    if trust == 0:  # the vector is to be the features as they are
        quantiles = quantiles[:0]
    x = with_normal_scores(x, quantiles)
    features = _features_to_diffuse(x, width, shard)
    degree_mean = shard.mean(walk.log_degrees)
    degrees = copy_of(walk.log_degrees).sub_(degree_mean)
    _centre_spectral(spectral, walk)
    sources = _weighted_sources(features.values, degrees, spectral, walk, trust, recipe)

    # F, for the sampled nodes
    blocks, chance = sampled_diffusion(walk, sources, recipe, generator)
    shared = _shared_beyond_head(u, blocks, chance)
    if trust < 1:  # which takes features, so the first block is a node's own
        blocks += telling_blocks(blocks[0], walk, 1 - trust, generator)
    f = side_by_side([u.new_empty(len(u), 0), *(block.sample for block in blocks)])
    blocks = [block.without_sample() for block in blocks]

    # B and W, and each block's rows of W
    residual = _fit_residual(f, u, width, trust)
    block_maps = torch.split(residual.axes, [block.width for block in blocks]) if blocks else ()

    # w
    if neighbours_agree:
        growth = 1 + (residual_growth(shard.count) - 1) * shared
        weight = recipe.residual * growth
    else:
        # The head then holds only the features' top components, and gets no more than their share of the length.
        weight = min(residual.natural_weight, tuning.MOST_RESIDUAL_WEIGHT)
    if trust < 1:
        head_share = trust / (1 + weight**2)  # of a vector's squared length
        weight = (1 / max(head_share, tuning.LEAST_HEAD_SHARE) - 1) ** 0.5

    # v = X W_x + D W_d + Q M − u B W − shift, where X and D are as they come, not centred
    feature_map = f.new_zeros(features.values.shape[1], width)
    diffused_feature_map = torch.zeros_like(feature_map)
    degree_map = f.new_zeros(degrees.shape[1], width)
    for block, block_map in zip(blocks, block_maps, strict=True):
        if block.source == _FEATURES and block.round == 0:
            feature_map += block.map_of_source(block_map)
        elif block.source == _FEATURES:
            diffused_feature_map += block.map_of_source(block_map)
        elif block.source == _DEGREES and block.round == 0:
            degree_map += block.map_of_source(block_map)
    return Maps(
        view_weights=view_weights,
        view_means=view_means,
        own_mean=own_mean,
        quantiles=quantiles,
        features=features.axes @ feature_map,
        unlinked_features=features.axes @ diffused_feature_map,
        degrees=degree_map,
        messages=messages(walk, blocks, block_maps, width),
        head=residual.coefficients @ residual.axes,
        shift=residual.intercept @ residual.axes + features.mean @ feature_map + degree_mean @ degree_map,
        weight=torch.tensor(weight, device=shard.device),
    )


def residual_growth(node_count: int) -> float:
    """How much more the residual counts in a large graph, whose nodes lie closer and differ in finer things."""
    size = max(1, node_count / tuning.SMALL_GRAPH)
    return float(min(tuning.MOST_RESIDUAL_GROWTH, size**0.5))


def _centre_spectral(spectral: Tensor, walk: RandomWalkOperator) -> None:
    """In place. For a typed walk the rows are also of one length, or nodes of a rare kind would pass on nothing."""
    if walk.is_typed:
        spectral.sub_(walk.shard.mean(spectral))
        spectral.div_(spectral.norm(dim=1, keepdim=True).clamp_(min=SHORTEST))
    spectral.sub_(walk.shard.mean(spectral))


def _weighted_sources(
    features: Tensor, degrees: Tensor, spectral: Tensor, walk: RandomWalkOperator, trust: float, recipe: tuning.Recipe
) -> list[Source]:
    """All but a node's own features come from the links, and count as far as those are trusted."""
    link_weight = max(trust, tuning.LEAST_LINK_WEIGHT)
    degree_weight = link_weight * recipe.degrees
    if walk.is_typed and features.shape[1] == 0:
        degree_weight *= tuning.TYPED_DEGREES_WEIGHT
    return [
        Source(features, own_weight=tuning.OWN_FEATURES_WEIGHT, diffused_weight=link_weight),
        Source(degrees, own_weight=degree_weight, diffused_weight=degree_weight * tuning.DIFFUSED_DEGREES_WEIGHT),
        Source(spectral, own_weight=0, diffused_weight=link_weight * recipe.spectral, is_smooth=True),
    ]


def _features_to_diffuse(x: FeatureStore[Tensor], width: int, shard: Shard) -> _Features:
    """Their principal components. A large `X` that needs no narrowing serves as it is, which saves a copy."""
    most_columns = max(tuning.DIFFUSED_COLUMNS, width)
    if shard.count > tuning.LARGE_GRAPH and x.width <= most_columns and x.is_on_device:
        identity = torch.eye(x.width, device=x.device)
        return _Features(x.values, axes=identity, mean=x.values.new_zeros(x.width))
    axes = principal_axes(shard.sample(x.values).to(x.device), most_columns)
    components = x @ axes
    mean = shard.mean(components)
    return _Features(components.sub_(mean), axes, mean)


def _fit_residual(f: Tensor, u: Tensor, width: int, trust: float) -> _Residual:
    """Regress `F` on `u`, and take the PCA of what is left. `f` is overwritten.

    A head that is little trusted is faint in the vector, so as little of what it explains is taken out.
    """
    f_mean = f.mean(dim=0)
    u_mean = u.mean(dim=0)
    f.sub_(f_mean)

    # Rows count alike, or a few small components, in which nothing averages out, would take the leading axes.
    # That is a fault of diffusion, so the features alone need no such weights.
    row_weights = f.norm(dim=1, keepdim=True).clamp(min=1e-6) ** (-trust / 2)
    u = (u - u_mean) * row_weights
    f.mul_(row_weights)

    # Among a handful of nodes, the head would explain away what tells them apart.
    ridge_share = max(tuning.HEAD_RIDGE, (tuning.HANDFUL / len(u)) ** 2)
    ridge = ridge_share * u.square().sum().clamp(min=1e-6)
    identity = torch.eye(u.shape[1], device=u.device)
    coefficients = trust * torch.linalg.solve(u.T @ u + ridge * identity, u.T @ f)

    whole_variance = total_variance(f)
    unexplained = f.addmm_(u, coefficients, alpha=-1)
    axes = principal_axes(unexplained, width)
    axes = F.pad(axes, (0, width - axes.shape[1]))

    kept_variance = total_variance(unexplained @ axes)
    explained_variance = max(whole_variance - total_variance(unexplained), 1e-6)
    return _Residual(
        coefficients=coefficients,
        intercept=f_mean - u_mean @ coefficients,
        axes=axes,
        natural_weight=(kept_variance / explained_variance) ** 0.5,
    )


def _shared_beyond_head(u: Tensor, blocks: list[Block], chance: dict[int, float]) -> float:
    """From 0 to 1: how far neighbours share what the head leaves of the features. Noise must not grow."""
    by_round = {block.round: block for block in blocks if block.source == _FEATURES}
    if 0 not in by_round or not chance:  # there are no features, or no rounds to judge them by
        return 1.0
    if 1 not in by_round:  # it was dropped, as no better than chance
        return 0.0

    u = u - u.mean(dim=0)
    inverse_gram = torch.linalg.pinv(u.T @ u, rtol=tuning.HEAD_RIDGE, hermitian=True)

    def unexplained_variance(block: Block) -> float:
        coefficients = inverse_gram @ (u.T @ block.sample)
        return total_variance(block.sample - u @ coefficients) / block.scale**2

    own_variance = unexplained_variance(by_round[0])
    kept_share = unexplained_variance(by_round[1]) / max(own_variance, 1e-12)
    past_chance = max(0, kept_share - chance[1])
    return min(1, past_chance / tuning.FULL_SHARED_VARIANCE)

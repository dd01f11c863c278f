"""Two layers of propagation and a PCA. All but the first layer is linear, and is folded into the network's matrices.

`std(Z)` is `Z` with centred columns, divided by their joint root mean square. `inverse_rms(Z)` is that factor.
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from stencil_core.linalg.tensors.decompositions import top_eigenpairs
from stencil_core.linalg.tensors.scaling import inverse_rms, weighted_sum
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.agreement.mixing import Mixing
from stencil_core.propagation.metapath import MetapathOperator


class LinearLayer(NamedTuple):
    """`Y = own_scale · Z + Σ_p β_p view_scales[p] · Â_p H`. Only a sample of its rows and their mean are computed."""

    sample: Tensor
    mean: Tensor
    view_scales: Tensor
    own_scale: Tensor | float = 0


class OutputMaps(NamedTuple):
    own: Tensor
    """`[dimensions, width]`, for `Z`."""
    views: Tensor
    """`[views, 2 · dimensions, width]`, for each `Â_p [H ‖ S]`."""
    centre: Tensor


def first_layer(z: Tensor, aggregated: Iterable[Tensor], mixing: Mixing, shard: Shard) -> Tensor:
    """`H = std(α std(Z) + std(Σ_p β_p std(Â_p Z)))`, of `[nodes, dimensions]`. `aggregated` gives each `Â_p Z`.

    Both layers add `Z` back, as APPNP's teleport does (arXiv:1810.05997).
    """
    # Σ_p β_p std(Â_p Z), written over the first view's matrix. One centring at the end serves for all the terms.
    views = iter(aggregated)
    neighbours = next(views)
    neighbours.mul_(mixing.views[0] * shard.inverse_rms(neighbours))
    for view, weight in zip(views, mixing.views[1:], strict=True):
        neighbours.addcmul_(view, weight * shard.inverse_rms(view))

    if mixing.is_homophilous:
        neighbours.mul_(shard.inverse_rms(neighbours))
    else:
        neighbours.zero_()
    h = neighbours.addcmul_(z, mixing.own * shard.inverse_rms(z))
    return shard.standardise(h)


def second_layer(hidden: Tensor, operators: list[MetapathOperator], view_weights: Tensor, rms: float) -> LinearLayer:
    """`Y = rms · std(Σ_p β_p std(Â_p H))`, but for its centring."""
    propagated = [operator.lazy(hidden) for operator in operators]
    view_scales = torch.stack([inverse_rms(view.sample) for view in propagated])
    sample = weighted_sum((view.sample for view in propagated), view_weights * view_scales)

    scale = rms * inverse_rms(sample)
    sample *= scale
    view_scales *= scale
    mean = weighted_sum((view.mean() for view in propagated), view_weights * view_scales)
    return LinearLayer(sample, mean, view_scales)


def with_skip_connection(layer: LinearLayer, z: Tensor, own_weight: float, shard: Shard) -> LinearLayer:
    """`std(Y + α std(Z))`, but for its centring. The layer's sample is overwritten."""
    z_sample = shard.sample(z)
    own_scale = own_weight * inverse_rms(z_sample)
    sample = layer.sample.addcmul_(z_sample, own_scale)
    mean = layer.mean + shard.mean(z) * own_scale

    scale = inverse_rms(sample)
    return LinearLayer(
        sample=sample.mul_(scale),
        mean=mean * scale,
        view_scales=layer.view_scales * scale,
        own_scale=own_scale * scale,
    )


def output_maps(content: LinearLayer, structure: LinearLayer, width: int) -> OutputMaps:
    """The PCA of `[content ‖ structure]` down to `width` columns, with both layers' scales folded in."""
    dimensions = len(content.mean)
    mean = torch.cat([content.mean, structure.mean])
    centred = torch.cat([content.sample, structure.sample], dim=1).sub_(mean)
    _, components = top_eigenpairs(centred.T @ centred, width)
    components = components.contiguous()

    # [views, 2 · dimensions]: a view's scale in each column of `[H ‖ S]`
    view_scales = torch.stack([content.view_scales, structure.view_scales], dim=1)
    column_scales = view_scales.repeat_interleave(dimensions, dim=1)
    return OutputMaps(
        own=components[:dimensions] * content.own_scale,
        views=column_scales[..., None] * components,
        centre=mean @ components,
    )

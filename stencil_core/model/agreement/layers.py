"""Two layers of propagation and a PCA. All but the first layer is linear, and is folded into the network's matrices."""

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
    """`[dimensions, dimensions]`, for `Z`."""
    views: Tensor
    """`[views, 2 · dimensions, dimensions]`, for each `Â_p [H ‖ S]`."""
    centre: Tensor


def first_layer(z: Tensor, aggregated: Iterable[Tensor], mixing: Mixing, shard: Shard) -> Tensor:
    """`H = std(α std(Z) + std(Σ_p β_p std(Â_p Z)))`, of `[nodes, dimensions]`. `aggregated` gives each `Â_p Z`.

    Both layers add `Z` back, as APPNP's teleport does (arXiv:1810.05997).
    """
    scaled = ((part, weight * shard.inverse_rms(part)) for part, weight in zip(aggregated, mixing.views, strict=True))
    neighbours = Tensor.mul_(*next(scaled))
    for part, scale in scaled:
        neighbours.addcmul_(part, scale)
    neighbours *= shard.inverse_rms(neighbours) * mixing.is_homophilous
    return shard.standardise(neighbours.addcmul_(z, mixing.own * shard.inverse_rms(z)))


def second_layer(hidden: Tensor, operators: list[MetapathOperator], weights: Tensor, rms: float) -> LinearLayer:
    """`Y = rms · std(Σ_p β_p std(Â_p H))`, but for its centring."""
    propagated = [operator.lazy(hidden) for operator in operators]
    scales = torch.stack([inverse_rms(part.sample) for part in propagated])
    total = weighted_sum((part.sample for part in propagated), weights * scales)
    overall = rms * inverse_rms(total)
    scales *= overall
    mean = weighted_sum((part.mean() for part in propagated), weights * scales)
    return LinearLayer(total.mul_(overall), mean, scales)


def with_skip_connection(layer: LinearLayer, z: Tensor, weight: float, shard: Shard) -> LinearLayer:
    """`std(Y + α std(Z))`, but for its centring. The layer's sample is overwritten."""
    own_scale = weight * inverse_rms(sample := shard.sample(z))
    overall = inverse_rms(layer.sample.addcmul_(sample, own_scale))
    mean = layer.mean + shard.mean(z) * own_scale
    return LinearLayer(layer.sample.mul_(overall), mean * overall, layer.view_scales * overall, own_scale * overall)


def output_maps(content: LinearLayer, structure: LinearLayer, width: int) -> OutputMaps:
    """The PCA of `[content ‖ structure]` down to `width` columns, with both layers' scales folded in."""
    dimensions, mean = len(content.mean), torch.cat([content.mean, structure.mean])
    joined = torch.cat([content.sample, structure.sample], dim=1).sub_(mean)
    components = top_eigenpairs(joined.T @ joined, width)[1].contiguous()
    scales = torch.stack([content.view_scales, structure.view_scales], dim=1).repeat_interleave(dimensions, dim=1)
    return OutputMaps(components[:dimensions] * content.own_scale, scales[..., None] * components, mean @ components)

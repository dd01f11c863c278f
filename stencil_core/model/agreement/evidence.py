"""How far the features bear the views out. The residual's trust in the links rests on it."""

import math
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.group import broadcast_number
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.feature_store import FeatureStore
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.tuning import model as tuning


class Agreement(NamedTuple):
    lead: float
    """The CCA's best agreement, as a multiple of what chance gives."""
    correlation: float
    """Of `Z` with `Â_p Z`, in the best view."""
    likeness: float
    """As from `likeness`, in the best view."""
    are_features_shapeless: bool
    """Whether they are numbers that show no groups of their own: for all that can be told, they may be noise."""


def best_likeness(x: FeatureStore[Tensor], operators: list[MetapathOperator]) -> float:
    """Infinite with no features, and among so many nodes that any correlation of note is far past chance."""
    shard = operators[0].shard
    if x.width == 0 or shard.count > tuning.SAMPLE_ROWS:
        return math.inf
    z = x @ leading_axes(shard.sample(x.values).to(x.device))
    return max(likeness(shard.sample(z), operator.lazy(z).sample) for operator in operators)


def are_uncorrelated(x: FeatureStore[Tensor], shard: Shard) -> bool:
    """John's test of sphericity, for standardised columns. Among many nodes, the other tests suffice."""
    if x.width == 0 or shard.count > tuning.SAMPLE_ROWS:
        return False
    sample = shard.sample(x.values).to(x.device)
    gram = sample.T @ sample
    spread = x.width * gram.square().sum() / gram.diagonal().sum().square() - 1
    standard_errors = (len(sample) * float(spread) - x.width - 1) / 2
    return broadcast_number(standard_errors) < tuning.CLEAR_CORRELATIONS


def leading_axes(sample: Tensor) -> Tensor:
    """So few principal axes that this many rows can show their correlations. Unlike the CCA's, they fit no links."""
    count = math.ceil(len(sample) ** 0.5 / 3)
    return principal_axes(sample, min(count, tuning.MOST_LEADING_AXES))


def likeness(own: Tensor, neighbours: Tensor) -> float:
    """The correlation of some centred rows with their neighbours' means, in standard errors."""
    correlation = F.cosine_similarity(own.flatten(), neighbours.flatten(), dim=0)
    standard_error = (2 / own.numel()) ** 0.5  # each link counts at both its ends
    return broadcast_number(float(correlation) / standard_error)

"""How much each view counts, and a node's own features, judged without labels."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.model.agreement.algebra import sample, standardise
from stencil_core.model.agreement.neighbourhood import Neighbourhood
from stencil_core.model.agreement.recipe import Recipe

_LEAST_OWN_WEIGHT = 0.25
_FIXED_OWN_WEIGHT = 0.8
_TWIN_CORRELATION = 0.85
_NOISE = 0.05


class Balance(NamedTuple):
    weights: Tensor
    """By view, with a sum of 1."""
    own: float
    """The weight of a node's own features, against 1 for all views together."""
    agrees: bool
    """Whether neighbours are alike in any view. If not, averaging over them would only blur a node's features."""


def weigh(z: Tensor, neighbourhoods: list[Neighbourhood], trust: Tensor, recipe: Recipe) -> Balance:
    """From the correlations among `z` and its mean over the neighbours in each view."""
    parts = torch.stack([sample(z), *(around.lazily(z).sample for around in neighbourhoods)])
    for part in parts:
        standardise(part)
    parts = parts.flatten(1)
    correlations = (parts @ parts.T / parts.shape[1]).double()
    agreeing = correlations[0] > 0
    correlations *= agreeing * agreeing[:, None]
    agrees = bool(agreeing[1:].any())
    weights = torch.ones_like(trust)
    if agrees and recipe.weigh_views:
        # A view weighs as much as it agrees with the rest, so one of random links gets next to nothing.
        centrality = torch.linalg.eigh(correlations.clamp(min=0).fill_diagonal_(0)).eigenvectors[1:, -1].abs()
        weights = centrality.float() * agreeing[1:] * trust
    own = _LEAST_OWN_WEIGHT + _novelty(correlations) if recipe.adapt_own_weight else _FIXED_OWN_WEIGHT
    return Balance(F.normalize(weights, p=1, dim=0), own, agrees)


def _novelty(correlations: Tensor) -> float:
    """How much of what the features say of a view the other views do not say already, for the view where it is least.

    It is low where the features only repeat the graph, as an author's words repeat the terms of her papers.
    """
    precision = torch.linalg.inv(correlations + 1e-3 * torch.eye(len(correlations), device=correlations.device))
    partial = (-precision[0, 1:] / precision.diag()[1:]).clamp(min=0)
    # A view with a near twin is explained by it, whatever the features say.
    has_twin = correlations[1:, 1:].clone().fill_diagonal_(0).amax(dim=1) > _TWIN_CORRELATION
    shares = ((partial + _NOISE) / (correlations[0, 1:] + _NOISE)).masked_fill(has_twin, 1)
    return float(shares.min().clamp(max=1))

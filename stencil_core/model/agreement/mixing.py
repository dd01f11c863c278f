"""How much each view counts, and a node's own features and position, judged without labels."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.group import broadcast
from stencil_core.linalg.tensors.scaling import inverse_rms
from stencil_core.model.agreement.priors import are_rare, limit_rare_views, prior_weights, views_agree
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.tuning import model as tuning


class Mixing(NamedTuple):
    views: Tensor
    """`β`, of `[views]`, with a sum of 1."""
    own: float
    """`α`: the weight of a node's own features, against 1 for all views together."""
    position: float
    """`ω`: the weight of the positional encoding, against 1 for the propagated features."""
    is_homophilous: bool
    """Whether neighbours are alike in any view. If not, averaging over them would only blur a node's features."""
    best_correlation: float
    """The greatest of `Z` with any `Â_p Z`."""


def mixing_weights(
    z: Tensor, operators: list[MetapathOperator], prior: Tensor, position: float, recipe: tuning.Recipe
) -> Mixing:
    """From `R`, of `[1 + views, 1 + views]`: the correlations among `Z` and each `Â_p Z`.

    `β ∝ prior ⊙` the views' eigenvector centrality in `R`, so that a view of random links gets next to nothing.
    """
    correlations = _correlations(z, operators)

    # A view in which neighbours are unlike a node has no say.
    agrees = correlations[0] > 0
    view_agrees = agrees[1:]
    correlations = torch.where(agrees & agrees[:, None], correlations, 0)
    is_homophilous = bool(view_agrees.any())

    view_weights = torch.ones_like(prior)
    if is_homophilous and recipe.weigh_views:
        view_centrality = _centrality(correlations)[1:].float()
        view_weights = torch.where(view_agrees, view_centrality, 0) * prior
        # Rare views give way to the others, unless those are no better than random links.
        is_rare = are_rare(operators)
        if (correlations[0, 1:] * ~is_rare).max() > tuning.LEAST_VIEW_AGREEMENT:
            view_weights = limit_rare_views(view_weights, is_rare)

    own_weight = tuning.FIXED_OWN_WEIGHT
    if recipe.adapt_own_weight:
        own_weight = tuning.LEAST_OWN_WEIGHT + _direct_share(correlations)
    best_correlation = float(correlations[0, 1:].max())
    return Mixing(F.normalize(view_weights, p=1, dim=0), own_weight, position, is_homophilous, best_correlation)


def _correlations(z: Tensor, operators: list[MetapathOperator]) -> Tensor:
    """`R`, over all the entries of the sampled rows. `Z` has its first row and column."""
    shard = operators[0].shard
    samples = torch.stack([shard.sample(z), *(operator.lazy(z).sample for operator in operators)])
    for sample in samples:
        sample.mul_(inverse_rms(sample))
        sample.sub_(sample.mean(dim=0))
    flat = samples.flatten(1)
    correlations = flat @ flat.T / flat.shape[1]
    return broadcast(correlations.double())


def _centrality(correlations: Tensor) -> Tensor:
    """The leading eigenvector of the graph whose edges are the positive correlations."""
    adjacency = correlations.clamp(min=0).fill_diagonal_(0)
    leading: Tensor = torch.linalg.eigh(adjacency).eigenvectors[:, -1]
    return leading.abs()


def reweigh_by_structure(
    mixing: Mixing, operators: list[MetapathOperator], recipe: tuning.Recipe, generator: torch.Generator
) -> Mixing:
    """For features that neighbours do not share. If the views agree, the features are the noise; if not, the views."""
    if len(operators) == 1 or not recipe.position:
        return mixing
    if recipe.weigh_views:  # the weights so far rest on the features' noise
        prior = prior_weights(operators, generator)
        mixing = mixing._replace(views=prior / prior.sum())
    if views_agree(operators, generator):
        return mixing._replace(position=1.0)
    return mixing._replace(position=recipe.position, is_homophilous=False)


def _direct_share(correlations: Tensor) -> float:
    """`min_p b_p / R_0p`, where `b_p` is the coefficient of `Z` when `Â_p Z` is regressed on it and the other views.

    It is low where the features only repeat the graph, as an author's words repeat the terms of her papers.
    """
    # The regression coefficients of each variable on the rest can be read off the inverse of `R`.
    ridge = 1e-3 * torch.eye(len(correlations), device=correlations.device)
    precision = torch.linalg.inv(correlations + ridge)
    coefficients = (-precision[0, 1:] / precision.diag()[1:]).clamp(min=0)
    shares = (coefficients + tuning.CORRELATION_NOISE) / (correlations[0, 1:] + tuning.CORRELATION_NOISE)

    # Two views that are nearly the same explain each other, whatever the features say.
    between_views = correlations[1:, 1:].clone().fill_diagonal_(0)
    has_twin = between_views.amax(dim=1) > tuning.TWIN_CORRELATION
    return float(shares.masked_fill(has_twin, 1).min().clamp(max=1))

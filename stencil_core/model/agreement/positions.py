"""Where each node lies in the graph, from structure alone."""

import torch
from torch import Tensor

from stencil_core.model.agreement.algebra import blend, gain, standardised
from stencil_core.model.agreement.basis import agreement_basis
from stencil_core.model.agreement.neighbourhood import Neighbourhood

_COLUMNS, _ROUNDS, _WHITENING = 128, 16, 0.8
_TRUST_COLUMNS, _TRUST_ROUNDS = 32, 8
_TRUSTED_SHARE = 0.5
_CONCURRENCE = 0.1


def positions(
    neighbourhoods: list[Neighbourhood], weights: Tensor, dimensions: int, sharpening: float, generator: torch.Generator
) -> Tensor:
    """`[nodes, dimensions or more]`, with the most telling columns first."""
    x = _communities(neighbourhoods, weights, max(_COLUMNS, dimensions), _ROUNDS, generator)
    return x @ agreement_basis(x, neighbourhoods, dimensions, _WHITENING, sharpening).matrix


def trust(neighbourhoods: list[Neighbourhood], generator: torch.Generator) -> Tensor:
    """With no features to judge by: how far each view can be trusted, from 0 to 1."""
    if len(neighbourhoods) < 3:  # two views that disagree cannot say which is wrong
        return neighbourhoods[0].own_share.new_ones(len(neighbourhoods))
    agreement = _agreement_with_others(neighbourhoods, generator).clamp(min=0) + 1e-3
    return (agreement / (_TRUSTED_SHARE * agreement.max())).clamp(max=1)


def concur(neighbourhoods: list[Neighbourhood], generator: torch.Generator) -> bool:
    """Whether two or more views bear one another out, which views of random links would not."""
    return bool(_agreement_with_others(neighbourhoods, generator).max() > _CONCURRENCE)


def _agreement_with_others(neighbourhoods: list[Neighbourhood], generator: torch.Generator) -> Tensor:
    """For each view, the correlation between its neighbours in the communities of the other views."""
    agreements, ones = [], neighbourhoods[0].own_share.new_ones(len(neighbourhoods) - 1)
    for judged in neighbourhoods:
        others = [other for other in neighbourhoods if other is not judged]
        x = _communities(others, ones, _TRUST_COLUMNS, _TRUST_ROUNDS, generator)
        agreements.append((standardised(x) * standardised(judged(x))).mean())
    return torch.stack(agreements)


def _communities(
    neighbourhoods: list[Neighbourhood], weights: Tensor, columns: int, rounds: int, generator: torch.Generator
) -> Tensor:
    """Random columns, smoothed through the views until only what whole communities share is left."""
    x = torch.randn(len(neighbourhoods[0].own_share), columns, generator=generator).to(weights.device)
    for _ in range(rounds):
        x = blend((neighbourhood.walk @ x for neighbourhood in neighbourhoods), weights)
        x /= x.norm(dim=1, keepdim=True).clamp(min=1e-6)
        x -= x.mean(dim=0)
    return x.mul_(gain(x))

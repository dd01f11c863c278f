"""Where each node lies in the graph, from structure alone."""

import torch
from torch import Tensor

from stencil_core.model.agreement.algebra import blend, gain, standardised
from stencil_core.model.agreement.basis import agreement_basis
from stencil_core.model.agreement.neighbourhood import Neighbourhood

_COLUMNS, _ROUNDS, _WHITENING = 128, 24, 0.9
_TRUST_COLUMNS, _TRUST_ROUNDS = 32, 8
_STAY = 0.2
_EARLY_ROUND, _EARLY_SHARE = 4, 0.15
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
    """Random columns smoothed through the views, until mostly what whole communities share is left."""
    # Isolated nodes stay at zero and out of the means, or being isolated would become the main direction.
    involved = torch.stack([neighbourhood.involved for neighbourhood in neighbourhoods]).amax(dim=0)
    shares = involved.T / involved.sum().clamp(min=1)
    x = torch.randn(len(involved), columns, generator=generator).to(weights.device).mul_(involved)
    for stage in range(1, rounds + 1):
        heard = blend((neighbourhood.walk @ x for neighbourhood in neighbourhoods), weights)
        # A node keeps some of its own, or all would drain away along directed edges, and flip along bipartite ones.
        # If all hear the same, though, its own is only noise.
        scale = gain(heard)
        x = heard.mul_(scale).addcmul_(x, _STAY * gain(x) * (scale > 0)).mul_(involved)
        x /= x.norm(dim=1, keepdim=True).clamp(min=1e-6)
        x.addmm_(involved, shares @ x, alpha=-1)
        if stage == _EARLY_ROUND:  # small groups still show here, which a coarse view later wipes out
            early = x * (_EARLY_SHARE * gain(x))
    return x.mul_(gain(x)).add_(early)

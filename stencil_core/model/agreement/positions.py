"""Where each node lies in the graph, from structure alone."""

import torch
from torch import Tensor

from stencil_core.model.agreement.algebra import gain, normal_rows, standardise, weighted_sum
from stencil_core.model.agreement.basis import agreement_basis
from stencil_core.model.agreement.neighbourhood import Heard, Neighbourhood
from stencil_core.model.table import Table
from stencil_core.model.tall import empty_like, row_blocks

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
    x = Table(_communities(neighbourhoods, weights, max(_COLUMNS, dimensions), _ROUNDS, generator), weights.device)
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
        heard = standardise(judged(x))
        agreements.append(heard.mul_(standardise(x)).mean())
    return torch.stack(agreements)


def _communities(
    neighbourhoods: list[Neighbourhood], weights: Tensor, columns: int, rounds: int, generator: torch.Generator
) -> Tensor:
    """Random columns smoothed through the views, until mostly what whole communities share is left."""
    # Isolated nodes stay at zero and out of the means, or being isolated would become the main direction.
    involved = torch.stack([neighbourhood.involved for neighbourhood in neighbourhoods]).amax(dim=0)
    x = normal_rows(len(involved), columns, generator, weights.device).mul_(involved)
    # A view of one hop reads the rows of `x` to the end of a round, so they cannot be overwritten as it goes.
    spare = empty_like(x) if any(len(around.walk.factors) == 1 for around in neighbourhoods) else x
    heard = [Heard(around) for around in neighbourhoods]
    for stage in range(1, rounds + 1):
        x, spare = _smooth(x, [part.of(x) for part in heard], weights, involved, out=spare), x
        if stage == _EARLY_ROUND:  # small groups still show here, which a coarse view later wipes out
            early = torch.mul(x, _EARLY_SHARE * gain(x), out=empty_like(x))
    return x.mul_(gain(x)).add_(early)


def _smooth(x: Tensor, heard: list[Heard], weights: Tensor, involved: Tensor, out: Tensor) -> Tensor:
    """One round. Every scale comes from a sample first, so that each block of rows is then finished in one visit."""
    scales = weights * torch.stack([gain(part.sample) for part in heard])
    overall = gain(weighted_sum((part.sample for part in heard), scales))
    scales *= overall
    shift = -weighted_sum((part.mean() for part in heard), scales)
    # A node keeps some of its own, or all would drain away along directed edges, and flip along bipartite ones.
    # If all hear the same, though, its own is only noise.
    stay = _STAY * gain(x) * (overall > 0)
    total = torch.zeros_like(shift)
    for rows in row_blocks(len(x), x.shape[1], x.device):
        block = torch.mul(x[rows], stay, out=out[rows]).add_(shift)
        for part, scale in zip(heard, scales, strict=True):
            block.addcmul_(part[rows], scale)
        block *= involved[rows] / block.norm(dim=1, keepdim=True).clamp(min=1e-6)
        total += block.sum(dim=0)
    return out.addcmul_(involved, total / involved.sum().clamp(min=1), value=-1)

"""Judges the views by one another, where there are no features to judge them by."""

import torch
from torch import Tensor

from stencil_core.linalg.tensors.group import broadcast
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.agreement.positions import fastrp
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.tuning import model as tuning


def prior_weights(operators: list[MetapathOperator], generator: torch.Generator) -> Tensor:
    """`[views]`, from 0 to 1: each view's agreement with the others, against that of the best."""
    if len(operators) < 3:  # two views that disagree cannot say which is wrong
        return torch.ones(len(operators), device=operators[0].shard.device)
    agreement = _agreement_with_others(operators, generator).clamp(min=0) + 1e-3
    full_agreement = tuning.FULL_PRIOR_AGREEMENT * agreement.max()
    return limit_rare_views((agreement / full_agreement).clamp(max=1), are_rare(operators))


def are_rare(operators: list[MetapathOperator]) -> Tensor:
    """`[views]`: whether each covers few nodes, beside the widest."""
    coverages = torch.cat([operator.shard.mean(operator.connected) for operator in operators])
    return coverages < tuning.RARE_COVERAGE * coverages.max()


def limit_rare_views(weights: Tensor, is_rare: Tensor) -> Tensor:
    """Scale down the rare views until they have no more than a fixed share of all the weight.

    A few nodes can agree very well among themselves, and that says nothing of all the others.
    """
    rare_weight = (weights * is_rare).sum()
    allowed = (weights * ~is_rare).sum() * tuning.MOST_RARE_SHARE / (1 - tuning.MOST_RARE_SHARE)
    return torch.where(is_rare & (rare_weight > allowed), weights * allowed / rare_weight, weights)


def views_agree(operators: list[MetapathOperator], generator: torch.Generator) -> bool:
    """Whether two or more views bear one another out, which views of random links would not."""
    return bool(_agreement_with_others(operators, generator).max() > tuning.LEAST_VIEW_AGREEMENT)


def _agreement_with_others(operators: list[MetapathOperator], generator: torch.Generator) -> Tensor:
    """`[views]`: `corr(E, Â_p E)`, where `E` is a FastRP embedding from all views but `p`."""
    shard = operators[0].shard
    equal_weights = torch.ones(len(operators) - 1, device=shard.device)
    agreements = []
    for judged in operators:
        others = [other for other in operators if other is not judged]
        embedding = fastrp(others, equal_weights, tuning.PRIOR_COLUMNS, tuning.PRIOR_ROUNDS, generator)
        agreements.append(_correlation(judged(embedding), embedding, shard))
    return broadcast(torch.stack(agreements))


def _correlation(first: Tensor, second: Tensor, shard: Shard) -> Tensor:
    """Over all their entries. Both are overwritten."""
    products = shard.standardise(first).mul_(shard.standardise(second))
    return shard.mean(products).mean()

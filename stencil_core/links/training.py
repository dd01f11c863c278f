"""Trains the ranker, and finds how much each signal adds to it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking_groups import RankingGroups
from stencil_core.tuning import links as tuned


class _Network(nn.Module):
    """`Ranker`, on centred inputs. Untrained, it ranks as the prior does."""

    centre: Tensor

    def __init__(self, prior: Ranker, centre: Tensor, generator: torch.Generator) -> None:
        super().__init__()
        self.register_buffer("centre", centre)
        self.linear = nn.Parameter(torch.tensor(prior.linear))
        shapes = list(pairwise([len(centre), *tuned.HIDDEN, 1]))
        self.weights = nn.ParameterList(torch.randn(shape, generator=generator) / shape[0] ** 0.5 for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(width) for _, width in shapes)
        nn.init.zeros_(self.weights[-1])

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs = inputs - self.centre
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = nn.functional.linear(hidden.relu() if number else hidden, weight.T, bias)
        return inputs @ self.linear + hidden[..., 0]

    @torch.no_grad()
    def frozen(self) -> Ranker:
        weights, biases = ([part.numpy().copy() for part in parts] for parts in (self.weights, self.biases))
        biases[0] -= self.centre.numpy() @ weights[0]
        return Ranker(self.linear.numpy().copy(), weights, biases)


def train_ranker(prior: Ranker, lists: RankingGroups, rng: np.random.Generator) -> tuple[Ranker, RankingGroups]:
    """The ranker that did best on the lists of some sources that it was not trained on; and those lists."""
    sources = rng.permutation(np.unique(lists.sources))
    share = min(tuned.VALIDATION_SHARE, tuned.MOST_VALIDATED / len(lists.sources))
    is_validated = np.isin(lists.sources, sources[: max(2, int(share * len(sources)))])
    validation, trained = lists.take(is_validated), np.flatnonzero(~is_validated)

    generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
    network = _Network(prior, torch.tensor(validation.inputs.mean(axis=(0, 1), dtype=np.float32)), generator)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=tuned.WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, tuned.LEARNING_RATE, total_steps=tuned.STEPS)
    inputs = validation.inputs.astype(np.float32)
    best, lowest = prior, _loss_of(prior, inputs, validation)
    for step in range(1, tuned.STEPS + 1):
        batch = lists.take(rng.choice(trained, tuned.LISTS_A_STEP))
        optimizer.zero_grad()
        _loss(network(torch.from_numpy(batch.inputs).float()), batch).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
        if step % tuned.VALIDATE_EVERY == 0:
            ranker = network.frozen()
            if (loss := _loss_of(ranker, inputs, validation)) < lowest:
                best, lowest = ranker, loss
    return best, validation


def shares(ranker: Ranker, lists: RankingGroups, groups: Mapping[str, NDArray[np.bool_]]) -> dict[str, float]:
    """The rise in the loss when a group of inputs is made the same throughout a list, as a share of all such rises."""
    inputs = lists.inputs.astype(np.float32)
    weights = lists.sampling_weights[:, : tuned.CANDIDATES, None]
    means = (inputs[:, : tuned.CANDIDATES] * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    whole = _loss_of(ranker, inputs, lists)
    rises = {name: _loss_of(ranker, np.where(mask, means, inputs), lists) - whole for name, mask in groups.items()}
    total = sum(max(0, rise) for rise in rises.values()) or 1
    return {name: max(0, rises[name]) / total for name in sorted(rises, key=rises.__getitem__, reverse=True)}


def _loss_of(ranker: Ranker, inputs: NDArray[np.float32], lists: RankingGroups) -> float:
    return float(_loss(torch.from_numpy(ranker(inputs)), lists))


def _loss(scores: Tensor, lists: RankingGroups) -> Tensor:
    """ListNet's cross-entropy (Cao et al., 2007): `−Σ_j t_j (s_j − log Σ_k n_k exp s_k)`, per unit of `t`."""
    targets, sampling_weights = torch.from_numpy(lists.targets), torch.from_numpy(lists.sampling_weights)
    normaliser = (scores + sampling_weights.log()).logsumexp(dim=1, keepdim=True)
    return (targets * (normaliser - scores)).sum() / targets.sum()

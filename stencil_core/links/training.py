"""Trains the ranker, and finds how much each signal adds to it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking_groups import RankingGroups
from stencil_core.links.signals import Signal
from stencil_core.tuning import links as tuned


class _Network(nn.Module):
    """`Ranker`, on centred inputs. Untrained, it ranks as the prior does."""

    centre: Tensor

    def __init__(self, prior: Ranker, centre: Tensor, generator: torch.Generator) -> None:
        super().__init__()
        self.register_buffer("centre", centre)
        self.linear = nn.Parameter(torch.tensor(prior.linear))
        self.weights = nn.ParameterList()
        self.biases = nn.ParameterList()
        for fan_in, fan_out in pairwise([len(centre), *tuned.HIDDEN, 1]):
            self.weights.append(torch.randn((fan_in, fan_out), generator=generator) / fan_in**0.5)
            self.biases.append(torch.zeros(fan_out))
        nn.init.zeros_(self.weights[-1])

    def forward(self, inputs: Tensor) -> Tensor:
        centred = inputs - self.centre
        hidden = centred
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer > 0:
                hidden = hidden.relu()
            hidden = nn.functional.linear(hidden, weight.T, bias)
        return centred @ self.linear + hidden[..., 0]

    @torch.no_grad()
    def frozen(self) -> Ranker:
        """A copy in NumPy, with the centring folded into the first layer."""
        weights = [weight.numpy().copy() for weight in self.weights]
        biases = [bias.numpy().copy() for bias in self.biases]
        biases[0] -= self.centre.numpy() @ weights[0]
        return Ranker(self.linear.numpy().copy(), weights, biases)


def train_ranker(prior: Ranker, groups: RankingGroups, rng: np.random.Generator) -> tuple[Ranker, RankingGroups]:
    """The ranker that did best on the groups of some sources that it was not trained on; and those groups."""
    is_validated = _draw_validation(groups, rng)
    trained_groups = np.flatnonzero(~is_validated)
    validation = groups.take(is_validated)
    validation_inputs = validation.inputs.astype(np.float32)

    generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
    centre = torch.tensor(validation.inputs.mean(axis=(0, 1), dtype=np.float32))
    network = _Network(prior, centre, generator)
    decay = min(tuned.MOST_WEIGHT_DECAY, tuned.WEIGHT_DECAY * tuned.TRAINING_GROUPS / len(groups.sources))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, tuned.LEARNING_RATE, total_steps=tuned.STEPS)

    best = prior
    lowest_loss = _loss_of(prior, validation_inputs, validation)
    for step in range(1, tuned.STEPS + 1):
        batch = groups.take(rng.choice(trained_groups, tuned.GROUPS_A_STEP))
        optimizer.zero_grad()
        scores = network(torch.from_numpy(batch.inputs).float())
        _listwise_loss(scores, batch).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
        if step % tuned.VALIDATE_EVERY == 0:
            ranker = network.frozen()
            loss = _loss_of(ranker, validation_inputs, validation)
            if loss < lowest_loss:
                best = ranker
                lowest_loss = loss
    return best, validation


def signal_shares(ranker: Ranker, groups: RankingGroups, owners: Sequence[Signal]) -> dict[str, float]:
    """How much the ranker relies on the signals of each name. `owners` has the signal of each of its inputs."""
    names = [signal.name for signal in owners if signal.relations]
    return _shares(ranker, groups, {name: np.array([signal.name == name for signal in owners]) for name in names})


def relation_shares(ranker: Ranker, groups: RankingGroups, owners: Sequence[Signal]) -> dict[str, float]:
    """Likewise on all the signals that each relation takes part in."""
    names = [name for signal in owners for name in signal.relations]
    return _shares(ranker, groups, {name: np.array([name in signal.relations for signal in owners]) for name in names})


def _shares(ranker: Ranker, groups: RankingGroups, masks: Mapping[str, NDArray[np.bool_]]) -> dict[str, float]:
    """The rise in the loss when a mask's inputs are made the same throughout a group, as a share of all such rises."""
    inputs = groups.inputs.astype(np.float32)
    proposed = slice(-2 * tuned.TAIL_SAMPLES)
    proposed_inputs = inputs[:, proposed]
    weights = groups.sampling_weights[:, proposed, None]
    means = (proposed_inputs * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    loss = _loss_of(ranker, inputs, groups)
    rises = {name: _loss_of(ranker, np.where(mask, means, inputs), groups) - loss for name, mask in masks.items()}
    total = sum(max(0, rise) for rise in rises.values()) or 1
    largest_first = sorted(rises, key=rises.__getitem__, reverse=True)
    return {name: max(0, rises[name]) / total for name in largest_first}


def _draw_validation(groups: RankingGroups, rng: np.random.Generator) -> NDArray[np.bool_]:
    """For each group, whether it validates. All of a source's groups go the same way, since they are much alike."""
    sources = rng.permutation(np.unique(groups.sources))
    share = min(tuned.VALIDATION_SHARE, tuned.MOST_VALIDATED / len(groups.sources))
    return np.isin(groups.sources, sources[: max(2, int(share * len(sources)))])


def _loss_of(ranker: Ranker, inputs: NDArray[np.float32], groups: RankingGroups) -> float:
    return float(_listwise_loss(torch.from_numpy(ranker(inputs)), groups))


def _listwise_loss(scores: Tensor, groups: RankingGroups) -> Tensor:
    """ListNet's cross-entropy (Cao et al., 2007): `−Σ_j t_j (s_j − log Σ_k w_k exp s_k)`, per unit of `t`."""
    targets = torch.from_numpy(groups.targets)
    sampling_weights = torch.from_numpy(groups.sampling_weights)
    normaliser = (scores + sampling_weights.log()).logsumexp(dim=1, keepdim=True)
    return (targets * (normaliser - scores)).sum() / targets.sum()

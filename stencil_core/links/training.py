"""Trains the ranker, and finds how much each signal adds to it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.linalg.blocks import Mapper
from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking_groups import RankingGroups
from stencil_core.links.signals import Signal
from stencil_core.tuning import links as tuned

_NO_WEIGHT = 1e-12


class _Network(nn.Module):
    """`Ranker`, on centred and whitened inputs. Untrained, it ranks as the prior does.

    Many signals say much the same. Whitened, they are learned from far fewer examples.
    """

    centre: Tensor
    whitener: Tensor

    def __init__(self, prior: Ranker, sample: Tensor, generator: torch.Generator) -> None:
        super().__init__()
        variances, axes = torch.linalg.eigh(sample.T.cov())
        scales = (variances + tuned.WHITENING_FLOOR).sqrt()
        self.register_buffer("centre", sample.mean(dim=0))
        self.register_buffer("whitener", axes / scales @ axes.T)
        self.linear = nn.Parameter(axes * scales @ axes.T @ torch.tensor(prior.linear))
        self.weights = nn.ParameterList()
        self.biases = nn.ParameterList()
        for fan_in, fan_out in pairwise([len(self.centre), *tuned.HIDDEN, 1]):
            self.weights.append(torch.randn((fan_in, fan_out), generator=generator) / fan_in**0.5)
            self.biases.append(torch.zeros(fan_out))
        nn.init.zeros_(self.weights[-1])

    def forward(self, inputs: Tensor) -> Tensor:
        """`[items, inputs]` to `[items]`, up to a constant, which no softmax sees."""
        linear, (*weights, last), biases = self._folded()
        hidden = inputs
        for weight, bias in zip(weights, biases, strict=False):
            hidden = torch.addmm(bias, hidden, weight).relu_()
        return torch.addmv(inputs @ linear, hidden, last[:, 0])

    def _folded(self) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The first layer takes in the centring and the whitening, which spares a pass over the inputs."""
        (first_weight, *weights), (first_bias, *biases) = self.weights, self.biases
        first_weight = self.whitener @ first_weight
        return self.whitener @ self.linear, [first_weight, *weights], [first_bias - self.centre @ first_weight, *biases]

    @torch.no_grad()
    def frozen(self) -> Ranker:
        """A copy in NumPy."""
        linear, weights, biases = self._folded()
        return Ranker(linear.numpy(), [one.numpy().copy() for one in weights], [one.numpy().copy() for one in biases])


def train_ranker(prior: Ranker, groups: RankingGroups, rng: np.random.Generator) -> tuple[Ranker, RankingGroups]:
    """The ranker that did best on the groups of some sources that it was not trained on; and those groups."""
    is_validated = _draw_validation(groups, rng)
    trained_groups = np.flatnonzero(~is_validated)
    validation = groups.take(is_validated)
    validation_inputs = validation.inputs.astype(np.float32)

    generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
    network = _Network(prior, torch.from_numpy(validation_inputs[validation.sampling_weights > 0]), generator)
    decay = min(tuned.MOST_WEIGHT_DECAY, tuned.WEIGHT_DECAY * tuned.TRAINING_GROUPS / len(groups.sources))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    steps = max(tuned.FEWEST_STEPS, tuned.EPOCHS * len(trained_groups) // tuned.GROUPS_A_STEP)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, tuned.LEARNING_RATE, total_steps=steps)

    best = prior
    lowest_loss = _loss_of(prior, validation_inputs, validation)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss_of_batch = _loss_of_batch(network, groups, rng.choice(trained_groups, tuned.GROUPS_A_STEP))
        loss_of_batch.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
        if (steps - step) % (steps // tuned.CHECKS) == 0:  # counted from the end, so that the last step is checked
            ranker = network.frozen()
            loss = _loss_of(ranker, validation_inputs, validation)
            if loss < lowest_loss:
                best = ranker
                lowest_loss = loss
    return best, validation


def _loss_of_batch(network: _Network, groups: RankingGroups, batch: NDArray[np.intp]) -> Tensor:
    """A quarter of the places in a group hold no item, and are not scored."""
    weights = groups.sampling_weights[batch]
    rows, places = np.nonzero(weights)
    _, width, input_count = groups.inputs.shape
    inputs = groups.inputs.reshape(-1, input_count).take(batch[rows] * width + places, axis=0)
    of_items = network(torch.from_numpy(inputs).float())
    scores = torch.zeros(weights.size).index_copy(0, torch.from_numpy(rows * width + places), of_items)
    return _listwise_loss(scores.view(weights.shape), groups.targets[batch], weights)


def signal_shares(ranker: Ranker, groups: RankingGroups, owners: Sequence[Signal], mapper: Mapper) -> dict[str, float]:
    """How much the ranker relies on the signals of each name. `owners` has the signal of each of its inputs."""
    names = [signal.name for signal in owners if signal.relations]
    masks = {name: np.array([signal.name == name for signal in owners]) for name in names}
    return _shares(ranker, groups, masks, mapper)


def relation_shares(
    ranker: Ranker, groups: RankingGroups, owners: Sequence[Signal], mapper: Mapper
) -> dict[str, float]:
    """Likewise on all the signals that each relation takes part in."""
    names = [name for signal in owners for name in signal.relations]
    masks = {name: np.array([name in signal.relations for signal in owners]) for name in names}
    return _shares(ranker, groups, masks, mapper)


def _shares(
    ranker: Ranker, groups: RankingGroups, masks: Mapping[str, NDArray[np.bool_]], mapper: Mapper
) -> dict[str, float]:
    """The rise in the loss when a mask's inputs are made the same throughout a group, as a share of all such rises."""
    inputs = groups.inputs.astype(np.float32)
    proposed = slice(-2 * tuned.TAIL_SAMPLES)
    proposed_inputs = inputs[:, proposed]
    weights = groups.sampling_weights[:, proposed, None]
    means = (proposed_inputs * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    loss = _loss_of(ranker, inputs, groups)

    def rise_without(mask: NDArray[np.bool_]) -> float:
        levelled = inputs.copy()
        levelled[..., mask] = means[..., mask]
        return _loss_of(ranker, levelled, groups) - loss

    rises = dict(zip(masks, mapper(rise_without, masks.values()), strict=True))
    total = sum(max(0, rise) for rise in rises.values()) or 1
    largest_first = sorted(rises, key=rises.__getitem__, reverse=True)
    return {name: max(0, rises[name]) / total for name in largest_first}


def _draw_validation(groups: RankingGroups, rng: np.random.Generator) -> NDArray[np.bool_]:
    """For each group, whether it validates. All of a source's groups go the same way, since they are much alike."""
    sources = rng.permutation(np.unique(groups.sources))
    share = min(tuned.VALIDATION_SHARE, tuned.MOST_VALIDATED / len(groups.sources))
    return np.isin(groups.sources, sources[: max(2, int(share * len(sources)))])


def _loss_of(ranker: Ranker, inputs: NDArray[np.float32], groups: RankingGroups) -> float:
    return float(_listwise_loss(torch.from_numpy(ranker(inputs)), groups.targets, groups.sampling_weights))


def _listwise_loss(scores: Tensor, targets: NDArray[np.float32], sampling_weights: NDArray[np.float32]) -> Tensor:
    """ListNet's cross-entropy (Cao et al., 2007): `−Σ_j t_j (s_j − log Σ_k w_k exp s_k)`, per unit of `t`."""
    # The logarithm of 0, and the exponential of what that gives, are many times slower than those of other numbers.
    offsets = torch.from_numpy(np.log(sampling_weights.clip(min=_NO_WEIGHT)))
    log_shares = (scores + offsets).log_softmax(dim=1) - offsets
    return -(torch.from_numpy(targets / targets.sum()) * log_shares).sum()

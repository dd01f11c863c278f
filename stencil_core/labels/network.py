"""The neural candidate: an MLP on aggregated inputs, as in SIGN, with the neighbours' labels among them."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.labels.examples import Examples, Inputs, Model
from stencil_core.labels.targets import Targets
from stencil_core.tuning import labels as tuned

_MASK_PLACES = 2**16


class _Masks(NamedTuple):
    """Of one step's dropout."""

    inputs: Tensor
    hidden: Tensor


class _Network(nn.Module):
    """`W₂ relu(W₁ [x ‖ l]) + Σ_k a_k l_k Cᵀ`, where `l_k` is a channel of labels and `C` their code.

    The second term is a plain vote, so a class with few labels is found without learning a weight for it.
    """

    code: Tensor

    def __init__(self, inputs: Inputs, targets: Targets, generator: torch.Generator) -> None:
        super().__init__()
        width = inputs.features.shape[1] + inputs.labels[0].numel()
        channels = inputs.labels.shape[1]
        # Not `nn.Linear`, which would draw from the global generator.
        self.hidden = nn.Parameter(torch.randn(tuned.HIDDEN, width, generator=generator) / (3 * width) ** 0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(tuned.HIDDEN))
        self.output = nn.Parameter(torch.zeros(targets.width, tuned.HIDDEN))
        self.output_bias = nn.Parameter(torch.zeros(targets.width))
        self.votes = nn.Parameter(torch.full((channels,), 0.0 if targets.task == "regression" else 1 / channels))
        self.register_buffer("code", torch.from_numpy(targets.code))

    def forward(self, features: Tensor, labels: Tensor, masks: _Masks | None = None) -> Tensor:
        features = features.float() if masks is None else features * masks.inputs
        x = torch.cat([features, labels.flatten(1)], dim=1)
        hidden = F.linear(x, self.hidden, self.hidden_bias).relu()
        if masks is not None:
            hidden = hidden * masks.hidden
        votes = torch.einsum("k,nkc->nc", 3 * self.votes, labels[..., :-1]) @ self.code.T
        return F.linear(hidden, self.output, self.output_bias) + votes


def fit_network(
    targets: Targets,
    training: Examples,
    validation: Examples,
    log_prior: NDArray[np.float32],
    device: torch.device,
    seed: int,
) -> Model:
    """`log_prior` is added to its outputs in the loss. The weights that do best on `validation` are kept."""
    network = _Network(training.inputs, targets, torch.Generator().manual_seed(seed)).to(device)
    batches = _batches(len(training.indices), seed)
    masks = _masks(min(len(training.indices), tuned.BATCH_SIZE), training.inputs.features.shape[1], device, seed)
    steps = int(np.clip(tuned.EPOCHS * len(training.indices) / tuned.BATCH_SIZE, tuned.FEWEST_STEPS, tuned.MOST_STEPS))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=tuned.WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, tuned.LEARNING_RATE, total_steps=steps, pct_start=0.1)

    prior = torch.tensor(log_prior, device=device)

    def loss(examples: Examples, dropout: _Masks | None) -> Tensor:
        features, labels = examples.inputs.features, examples.inputs.labels
        outputs = network(features.to(device), labels.to(device), dropout) + prior
        y = torch.tensor(targets.dense(examples.indices), device=device)
        weights = torch.tensor(examples.weights / examples.weights.sum(), dtype=torch.float32, device=device)
        return _losses(targets, outputs, y) @ weights

    best = copy.deepcopy(network)
    lowest_loss = np.inf
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss(training.take(next(batches)), next(masks)).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
        if (steps - step) % (steps // tuned.CHECKS) == 0:  # counted from the end, so that the last step is checked
            with torch.no_grad():
                validation_loss = float(loss(validation, None))
            if validation_loss < lowest_loss:
                best = copy.deepcopy(network)
                lowest_loss = validation_loss
    best.requires_grad_(False).zero_grad()
    return lambda inputs: best(inputs.features.to(device), inputs.labels.to(device)).cpu().numpy()


def _batches(count: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """Shuffled epochs without end. An epoch's short last batch is dropped, unless it is the only one."""
    rng = np.random.default_rng(seed)
    while True:
        order = rng.permutation(count)
        for batch in range(max(1, count // tuned.BATCH_SIZE)):
            yield order[batch * tuned.BATCH_SIZE : (batch + 1) * tuned.BATCH_SIZE]


def _losses(targets: Targets, outputs: Tensor, y: Tensor) -> Tensor:
    if targets.task == "multiclass":
        return F.cross_entropy(outputs, y, reduction="none")
    if targets.task == "multilabel":
        return F.binary_cross_entropy_with_logits(outputs, y, reduction="none").sum(dim=1)
    return (outputs - y).square()[:, 0]


def _masks(rows: int, input_width: int, device: torch.device, seed: int) -> Iterator[_Masks]:
    """Windows at random places in one long draw, since fresh draws would take a quarter of a step's time."""
    generator = torch.Generator(device).manual_seed(seed)  # `F.dropout` would use the global one
    rng = np.random.default_rng(seed)
    draws = torch.rand(rows * max(input_width, tuned.HIDDEN) + _MASK_PLACES, generator=generator, device=device)
    of_inputs, of_hidden = ((draws > share) / (1 - share) for share in (tuned.INPUT_DROPOUT, tuned.DROPOUT))

    def window(scales: Tensor, width: int) -> Tensor:
        start = int(rng.integers(_MASK_PLACES))
        return scales[start : start + rows * width].view(rows, width)

    while True:
        yield _Masks(window(of_inputs, input_width), window(of_hidden, tuned.HIDDEN))

"""Mini-batch training. A step touches only its anchors, which are the batch's nodes, and those that they walk to."""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from statistics import fmean, variance
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import StencilError
from stencil_core.graph.views import View
from stencil_core.linalg.tensors import group
from stencil_core.model.devices import CPU, Use, choose, is_asynchronous, seeded
from stencil_core.model.formats import CheckpointKeys, Keys, arrays_of, fields_in, prefixed, tensors_in
from stencil_core.model.hardness import create_measure
from stencil_core.model.loss import Negatives
from stencil_core.model.mixup import mix_negatives
from stencil_core.model.sampling import Walker
from stencil_core.model.storage import OTHER_GRAPH
from stencil_core.tuning import model as tuning

ParameterGroup: TypeAlias = dict[str, Any]
"""As `torch.optim.AdamW` takes it."""


@dataclass(frozen=True)
class Progress:
    phase: Literal["preparing", "training", "embedding"]
    step: int
    steps: int
    """The most that may be taken; once training has ended, how many were."""
    loss: float | None = None
    seconds_left: float | None = None


class Trainer(ABC):
    """Steps, hard negatives, stopping and checkpoints. A method supplies the loss."""

    def __init__(
        self,
        encoder: nn.Module,
        groups: list[ParameterGroup],
        keys: Keys,
        views: list[View],
        config: Config,
        mixed_precision: bool = False,
    ) -> None:
        """`keys` are those that a checkpoint stores the encoder's weights under."""
        self.config = config
        self._encoder = encoder
        self._keys = keys
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self._mixed_precision = mixed_precision
        self.batch_size = config.batch_size
        """Halved whenever a step runs out of device memory."""
        self.device = next(encoder.parameters()).device
        self.walkers = [Walker(view, self.device) for view in views]
        hardness = config.hardness if config.mixed_negatives else "none"
        generator = seeded(self.device, config.seed, Use.HARDNESS)
        self._measures = [
            create_measure(hardness, view, walker, generator) for view, walker in zip(views, self.walkers, strict=True)
        ]
        self.average = copy.deepcopy(encoder).requires_grad_(False)
        """A moving average of the weights, which evens out the noise of sampling. It is the trained model."""
        self.losses: list[float] = []

    @abstractmethod
    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        """In a group, each process encodes its share of the anchors, and contrasts it with all."""

    @property
    def is_done(self) -> bool:
        if len(self.losses) >= self.config.steps:
            return True
        return self.config.early_stopping and has_settled(self.losses)

    @property
    def warnings(self) -> list[str]:
        if self.batch_size == self.config.batch_size:
            return []
        return [
            f"Training ran out of device memory, so its batch went from {self.config.batch_size} nodes to "
            f"{self.batch_size}. Lower config.batch_size or config.walks, or use a device with more free memory."
        ]

    def run(self, on_progress: Callable[[Progress], None]) -> None:
        """Take the steps that are left."""
        started = time.monotonic()
        resumed_at = len(self.losses)
        while not self.is_done:
            self.advance()
            step = len(self.losses)
            steps = step if self.is_done else self.config.steps
            seconds_per_step = (time.monotonic() - started) / (step - resumed_at)
            seconds_left = seconds_per_step * (steps - step)
            on_progress(Progress("training", step, steps, self.losses[-1], seconds_left))

    def advance(self) -> None:
        """Take one step; on a GPU, all the steps until training could next stop, whose losses are read together."""
        taken = len(self.losses)
        count = 1
        if is_asynchronous(self.device):
            left_in_window = tuning.STOPPING_WINDOW - taken % tuning.STOPPING_WINDOW
            count = min(left_in_window, self.config.steps - taken)
        losses = [self.step(number) for number in range(taken, taken + count)]
        for loss in torch.stack(losses).tolist():
            self.losses.append(loss)
            if not math.isfinite(loss):
                raise StencilError(f"Training diverged at step {len(self.losses)}. Lower config.learning_rate.")

    def step(self, number: int) -> Tensor:
        """Take the step that follows `number` others, and give its loss. Nothing here waits for the device."""
        while (loss := self._backpropagate(number)) is None:
            self._halve_batch()
        if group.size() > 1:
            self._average_over_group(loss)
        self.optimizer.step()
        self._update_average(number + 1)
        return loss

    def _backpropagate(self, number: int) -> Tensor | None:
        """None if memory ran out. The error is dropped here, since its traceback holds the failed step's tensors."""
        generator = seeded(self.device, self.config.seed, Use.STEP, number)
        precision = torch.autocast(self.device.type, torch.bfloat16) if self._mixed_precision else nullcontext()
        self._encoder.zero_grad()
        try:
            with precision:
                anchors = choose(self.walkers[0].node_count, self.batch_size, generator)
                if group.size() > 1:  # all have the same anchors, but each draws walks of its own
                    generator = seeded(self.device, self.config.seed, Use.SHARE, number * group.size() + group.rank())
                loss = self.loss(anchors, generator)
            loss.backward()  # type: ignore[no-untyped-call]
        except torch.OutOfMemoryError:
            if group.size() > 1:  # whose other processes are in the middle of the step
                raise
            return None
        return loss.detach()

    def _average_over_group(self, loss: Tensor) -> None:
        """Replace the loss and each gradient by its mean over the processes, in a single exchange."""
        gradients = [weight.grad for weight in self._encoder.parameters() if weight.grad is not None]
        tensors = [loss, *gradients]
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        means = group.all_reduce(flat) / group.size()
        sizes = [tensor.numel() for tensor in tensors]
        for tensor, mean in zip(tensors, torch.split(means, sizes), strict=True):
            tensor.copy_(mean.view_as(tensor))

    @torch.no_grad()
    def _update_average(self, steps_taken: int) -> None:
        """An exponential moving average with Adam's bias correction, so that the initial weights have no part in it."""
        share = (1 - tuning.AVERAGE_DECAY) / (1 - tuning.AVERAGE_DECAY**steps_taken)
        torch._foreach_lerp_(list(self.average.parameters()), list(self._encoder.parameters()), share)

    def _halve_batch(self) -> None:
        used = min(self.batch_size, self.walkers[0].node_count)
        if used // 2 < tuning.SMALLEST_BATCH:
            raise StencilError(
                f"Training ran out of memory on {self.device}, even with a batch of {used} nodes. Lower "
                "config.dimensions, config.walks or config.mixed_negatives, free the device, or set config.device "
                "to 'cpu'."
            )
        self.batch_size = used // 2

    @torch.no_grad()
    def negatives(
        self, view: int, anchors: Tensor, encode: Callable[[Tensor], Tensor], generator: torch.Generator
    ) -> Negatives | None:
        """Hard negatives for each anchor in one view, whose vectors `encode` gives. None if they are turned off."""
        measure = self._measures[view]
        if measure is None:
            return None
        hardest = measure(group.share_of(anchors), generator).hardest(self.config.hard_candidates)
        mixed = mix_negatives(hardest, self.config.mixed_negatives, encode, generator)
        vectors = group.whole_batch(mixed.vectors, len(anchors))
        present = group.whole_batch(mixed.present, len(anchors))
        return Negatives(vectors, present)

    def state(self) -> Arrays:
        """All that a resumed run needs to take the same steps as an unbroken one."""
        progress = SimpleNamespace(losses=np.array(self.losses, dtype=np.float32), batch_size=np.array(self.batch_size))
        arrays = arrays_of(progress, CheckpointKeys.PROGRESS)
        arrays |= arrays_of(self._encoder, prefixed(CheckpointKeys.CURRENT, self._keys))
        arrays |= arrays_of(self.average, prefixed(CheckpointKeys.AVERAGE, self._keys))
        for number, name in enumerate(self._keys.values()):
            if moments := self.optimizer.state.get(self._encoder.get_parameter(name)):
                arrays |= arrays_of(SimpleNamespace(**moments), CheckpointKeys.OPTIMIZER, number)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Go on from a `state`."""
        saved = tensors_in(arrays, prefixed(CheckpointKeys.CURRENT, self._keys), CPU)
        # A checkpoint of version 3 has no fingerprint of its graph, so only its weights can tell.
        weight_keys = [key for key in arrays if key.startswith(CheckpointKeys.CURRENT)]
        if len(weight_keys) != len(saved) or shapes_of(saved) != shapes_of(self._encoder.state_dict()):
            raise StencilError(OTHER_GRAPH)
        self._encoder.load_state_dict(saved)
        self.average.load_state_dict(tensors_in(arrays, prefixed(CheckpointKeys.AVERAGE, self._keys), CPU))
        for number, name in enumerate(self._keys.values()):
            moments = tensors_in(arrays, CheckpointKeys.OPTIMIZER, self.device, number)
            self.optimizer.state[self._encoder.get_parameter(name)] = moments
        progress = fields_in(arrays, CheckpointKeys.PROGRESS)
        self.losses = progress["losses"].tolist()
        self.batch_size = int(progress["batch_size"])


def has_settled(losses: list[float]) -> bool:
    """Whether the last whole window's mean loss is not a standard error below that of the window before."""
    window = tuning.STOPPING_WINDOW
    if len(losses) % window != 0:
        return False
    if len(losses) < 3 * window:  # the first window's steep fall would pass for noise
        return False
    before = losses[-2 * window : -window]
    latest = losses[-window:]
    improvement = fmean(before) - fmean(latest)
    standard_error = ((variance(before) + variance(latest)) / window) ** 0.5
    return bool(improvement <= standard_error)


def shapes_of(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}

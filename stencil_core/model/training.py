"""Mini-batch training. A step touches only its anchors and the nodes that their walks reach."""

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
        self.config, self._encoder, self._keys = config, encoder, keys
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self._mixed_precision = mixed_precision
        self.batch_size = config.batch_size
        """Halved whenever a step runs out of device memory."""
        self.device = next(encoder.parameters()).device
        self.walkers = [Walker(view, self.device) for view in views]
        hardness = config.hardness if config.mixed_negatives else "none"
        generator = seeded(self.device, config.seed, Use.HARDNESS)
        self._measures = [create_measure(hardness, *pair, generator) for pair in zip(views, self.walkers, strict=True)]
        self.average = copy.deepcopy(encoder).requires_grad_(False)
        """A moving average of the weights, which evens out the noise of sampling. It is the trained model."""
        self.losses: list[float] = []

    @abstractmethod
    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        """In a group, each process encodes its share of the anchors, and contrasts it with all."""

    @property
    def is_done(self) -> bool:
        return len(self.losses) >= self.config.steps or (self.config.early_stopping and has_settled(self.losses))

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
        started, resumed_at = time.monotonic(), len(self.losses)
        while not self.is_done:
            self.advance()
            step = len(self.losses)
            steps = step if self.is_done else self.config.steps
            pace = (time.monotonic() - started) / (step - resumed_at)
            on_progress(Progress("training", step, steps, self.losses[-1], pace * (steps - step)))

    def advance(self) -> None:
        """Take one step; on a GPU, all the steps until training could next stop, whose losses are read together."""
        taken, window = len(self.losses), tuning.STOPPING_WINDOW
        count = min(window - taken % window, self.config.steps - taken) if is_asynchronous(self.device) else 1
        for loss in torch.stack([self.step(number) for number in range(taken, taken + count)]).tolist():
            self.losses.append(loss)
            if not math.isfinite(loss):
                raise StencilError(f"Training diverged at step {len(self.losses)}. Lower config.learning_rate.")

    def step(self, number: int) -> Tensor:
        """Take the step that follows `number` others, and give its loss. Nothing here waits for the device."""
        while (loss := self._backpropagate(number)) is None:
            self._halve_batch()
        loss = self._averaged(loss)
        self.optimizer.step()
        share = (1 - tuning.AVERAGE_DECAY) / (1 - tuning.AVERAGE_DECAY ** (number + 1))
        with torch.no_grad():
            torch._foreach_lerp_(list(self.average.parameters()), list(self._encoder.parameters()), share)
        return loss

    def _backpropagate(self, number: int) -> Tensor | None:
        """None if memory ran out. The error is dropped here, since its traceback holds the failed step's tensors."""
        generator = seeded(self.device, self.config.seed, Use.STEP, number)
        self._encoder.zero_grad()
        try:
            with torch.autocast(self.device.type, torch.bfloat16) if self._mixed_precision else nullcontext():
                anchors = choose(self.walkers[0].node_count, self.batch_size, generator)
                if group.size() > 1:  # each draws walks of its own
                    generator = seeded(self.device, self.config.seed, Use.SHARE, number * group.size() + group.rank())
                loss = self.loss(anchors, generator)
            loss.backward()  # type: ignore[no-untyped-call]
        except torch.OutOfMemoryError:
            if group.size() > 1:  # whose other processes are in the middle of the step
                raise
            return None
        return loss.detach()

    def _averaged(self, loss: Tensor) -> Tensor:
        """With the gradients, over the group, in which each process has taken a part of the batch."""
        if group.size() > 1:
            parts = [loss, *(weight.grad for weight in self._encoder.parameters() if weight.grad is not None)]
            means = group.all_reduce(torch.cat([part.flatten() for part in parts])) / group.size()
            for part, mean in zip(parts, torch.split(means, [part.numel() for part in parts]), strict=True):
                part.copy_(mean.view_as(part))
        return loss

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
        if (measure := self._measures[view]) is None:
            return None
        hardest = measure(group.share_of(anchors), generator).hardest(self.config.hard_candidates)
        mixed = mix_negatives(hardest, self.config.mixed_negatives, encode, generator)
        return Negatives(*(group.whole_batch(part, len(anchors)) for part in mixed))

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
        saved = tensors_in(arrays, prefixed(CheckpointKeys.CURRENT, self._keys), CPU)
        # A checkpoint of version 3 has no fingerprint of its graph, so only its weights can tell.
        count = sum(key.startswith(CheckpointKeys.CURRENT) for key in arrays)
        if count != len(saved) or shapes_of(saved) != shapes_of(self._encoder.state_dict()):
            raise StencilError(OTHER_GRAPH)
        self._encoder.load_state_dict(saved)
        self.average.load_state_dict(tensors_in(arrays, prefixed(CheckpointKeys.AVERAGE, self._keys), CPU))
        for number, name in enumerate(self._keys.values()):
            moments = tensors_in(arrays, CheckpointKeys.OPTIMIZER, self.device, number)
            self.optimizer.state[self._encoder.get_parameter(name)] = moments
        progress = fields_in(arrays, CheckpointKeys.PROGRESS)
        self.losses, self.batch_size = progress["losses"].tolist(), int(progress["batch_size"])


def has_settled(losses: list[float]) -> bool:
    """Whether the last whole window's mean loss is not a standard error below that of the window before."""
    window = tuning.STOPPING_WINDOW
    if len(losses) % window or len(losses) < 3 * window:  # the first window's steep fall would pass for noise
        return False
    before, latest = losses[-2 * window : -window], losses[-window:]
    return bool(fmean(before) - fmean(latest) <= ((variance(before) + variance(latest)) / window) ** 0.5)


def shapes_of(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}

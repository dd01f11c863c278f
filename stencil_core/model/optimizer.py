"""AdamW through torch's functional form. Its class imports the compiler on first use, which takes seconds."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from stencil_core.archive import Arrays
from stencil_core.model.state import arrays_of, tensors_in


class Group(NamedTuple):
    parameters: list[nn.Parameter]
    rate: float
    decay: float


class AdamW:
    def __init__(self, *groups: Group) -> None:
        self._groups = groups
        self._moments: dict[Tensor, dict[str, Tensor]] = {
            weight: {
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
                "step": weight.new_zeros(()),
            }
            for group in groups
            for weight in group.parameters
        }

    @torch.no_grad()
    def step(self) -> None:
        for group in self._groups:
            weights: list[Tensor] = [weight for weight in group.parameters if weight.grad is not None]
            means, squares, steps = (
                [self._moments[weight][name] for weight in weights] for name in ("exp_avg", "exp_avg_sq", "step")
            )
            adamw(
                weights,
                [weight.grad for weight in weights if weight.grad is not None],
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=group.rate,
                weight_decay=group.decay,
                eps=1e-8,
                maximize=False,
            )

    def state(self) -> Arrays:
        arrays: Arrays = {}
        for number, moments in enumerate(self._moments.values()):
            arrays |= arrays_of(f"optimizer{number}", moments)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        for number, moments in enumerate(self._moments.values()):
            for name, saved in tensors_in(f"optimizer{number}", arrays).items():
                moments[name].copy_(saved)

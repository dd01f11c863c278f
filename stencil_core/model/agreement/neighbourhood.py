"""The mean over a node's neighbours in one view, taken a hop at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from stencil_core.graph.views import View
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.sparse import Propagator

_PROBES = 128
_PROBES_AT_ONCE = 32


class Neighbourhood:
    def __init__(self, view: View, seed: int, device: torch.device, *, drop_own_share: bool = True) -> None:
        self.walk = Propagator(view.transitions, device)
        heard: Any = view.linked.astype(np.float64)
        for hop in view.transitions:
            heard = heard @ hop
        self.involved = torch.as_tensor(view.linked | (heard > 0), dtype=torch.float32, device=device)[:, None]
        """1 for each node that reaches another, or that another reaches."""
        self.own_share = torch.zeros(len(view.linked), 1, device=device)
        """The chance that a walk ends where it began."""
        if drop_own_share:
            self.own_share[:, 0] = self._returns(view, seed)

    def __call__(self, z: Tensor) -> Tensor:
        """Without its own share, or a node with few neighbours would agree mostly with itself."""
        return (self.walk @ z).addcmul_(self.own_share, z, value=-1)

    def _returns(self, view: View, seed: int) -> Tensor:
        match view.transitions:
            case [hop]:
                return torch.as_tensor(hop.diagonal())
            case [out, back]:
                return torch.as_tensor(out.multiply(back.T).sum(axis=1))
        # Longer paths may pass through hubs, so their diagonal is estimated, by Hutchinson's method.
        generator, total = seeded(CPU, seed, Use.PROBES), torch.zeros_like(self.own_share[:, 0])
        for _ in range(_PROBES // _PROBES_AT_ONCE):
            bits = torch.randint(2, (len(total), _PROBES_AT_ONCE), generator=generator, dtype=torch.int8)
            signs = bits.to(total.device).float().mul_(2).sub_(1)
            total += (self.walk @ signs).mul_(signs).sum(dim=1)
        return (total / _PROBES).clamp_(0, 1)

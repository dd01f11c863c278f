"""The mean over a node's neighbours in one view, taken a hop at a time."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from stencil_core.graph.views import View
from stencil_core.model.agreement.algebra import sample, sample_rows
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.sparse import Propagator, SparseRows

_PROBES = 128
_PROBES_AT_ONCE = 32


class Neighbourhood:
    def __init__(self, view: View, seed: int, device: torch.device, *, drop_own_share: bool = True) -> None:
        self.walk = Propagator(view.transitions, device)
        first = view.transitions[0]
        self.mean_hop = torch.as_tensor(first.sum(axis=0) / first.shape[0], dtype=torch.float32, device=device)
        """The mean row of the hop that leaves the target nodes."""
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

    def lazily(self, z: Tensor) -> "Heard":
        return Heard(self, self.own_share).of(z)

    @cached_property
    def sampled_hop(self) -> SparseRows:
        """The sampled nodes' rows of the hop that leaves them."""
        hop = self.walk.factors[-1]
        return hop[sample_rows(len(hop), hop.device)]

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


class Heard:
    """A neighbourhood's mean of `z`, with one hop still to take: a sample, a block or the mean costs only itself."""

    def __init__(self, around: Neighbourhood, own_share: Tensor | None = None) -> None:
        """`own_share` is left out, if given."""
        *self._inner_hops, self._hop = around.walk.factors
        self._around, self._own_share = around, own_share
        self._products: dict[int, Tensor] = {}

    def of(self, z: Tensor) -> Self:
        """Hear `z`, in the memory of whatever was heard before."""
        self._z, self._inner = z, z.contiguous()
        for number, hop in enumerate(self._inner_hops):
            self._inner = self._products[number] = hop.times(self._inner, self._products.get(number))
        self.sample = self._around.sampled_hop @ self._inner
        if self._own_share is not None:
            self.sample.addcmul_(sample(self._own_share), sample(z), value=-1)
        return self

    def __getitem__(self, rows: slice) -> Tensor:
        if len(self.sample) == len(self._z):
            return self.sample[rows]
        block = self._hop[rows] @ self._inner
        return block if self._own_share is None else block.addcmul_(self._own_share[rows], self._z[rows], value=-1)

    def mean(self) -> Tensor:
        if len(self.sample) == len(self._z):
            return self.sample.mean(dim=0)
        mean = self._around.mean_hop @ self._inner
        return mean if self._own_share is None else mean - self._own_share[:, 0] @ self._z / len(self._z)

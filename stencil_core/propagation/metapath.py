"""The propagation operator of one view: the mean over a node's neighbours, taken a hop at a time."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.graph.relations import Matrix
from stencil_core.graph.views import View
from stencil_core.linalg.sparse import column_slice, entry_blocks, row_slice, transposed
from stencil_core.linalg.tensors.entries import Entries, device_blocks
from stencil_core.linalg.tensors.group import all_reduce
from stencil_core.linalg.tensors.memory import empty
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.linalg.tensors.sparse import SparseChain, SparseRows
from stencil_core.tuning import model as tuning


class MetapathOperator:
    """`Â = P − diag(P)`, where `P = T₁ ⋯ T_k` of `[nodes, nodes]` is the view's random walk. Neither is ever formed.

    `Â Z` is one step of SGC's feature propagation (arXiv:1902.07153), with the walk's normalisation and no self-loops.
    """

    def __init__(
        self, view: View, generator: torch.Generator, device: torch.device, *, remove_self_loops: bool = True
    ) -> None:
        """`generator` is on the CPU, and serves to estimate `diag(P)` for a view of over two hops."""
        self.shard = shard = Shard(len(view.linked), device)
        """The rows that every node matrix here has."""
        self.walk = SparseChain(view.transitions, device, is_divided=True)
        """`P`"""
        first = view.transitions[0]
        self.mean_first_hop = torch.as_tensor(first.sum(axis=0) / first.shape[0], dtype=torch.float32, device=device)
        """The mean row of `T₁`."""
        arrivals: Any = view.linked.astype(np.float64)
        for hop in view.transitions:
            arrivals = arrivals @ hop
        self.connected = empty(len(shard), 1, device=device)
        """`[nodes, 1]`: 1 for each node that reaches another, or that another reaches."""
        self.connected[:, 0] = torch.from_numpy((view.linked | (arrivals > 0))[shard.rows])
        self.diagonal = empty(len(shard), 1, device=device).zero_()
        """`[nodes, 1]`: `diag(P)`, the probability that a walk returns to its start; 0 if self-loops stay."""
        if remove_self_loops:
            self.diagonal[:, 0] = self._return_probabilities(view, generator)

    def __call__(self, z: Tensor) -> Tensor:
        """`Â Z`, from and to `[nodes, width]`."""
        return (self.walk @ z).addcmul_(self.diagonal, z, value=-1)

    def lazy(self, z: Tensor) -> "LazyProduct":
        return LazyProduct(self, self.diagonal).of(z)

    @cached_property
    def sampled_first_hop(self) -> SparseRows:
        """The sampled nodes' rows of `T₁`."""
        first: SparseRows = self.walk.factors[-1]
        return first[self.shard.sample.local]

    def _return_probabilities(self, view: View, generator: torch.Generator) -> Tensor:
        """Exact for up to two hops. Longer paths may pass through hubs, so there it is Hutchinson's estimator:

        `diag(P) ≈ mean_s (s ⊙ P s)`, over vectors `s` of random signs.
        """
        own = self.shard.rows
        match view.transitions:
            case [hop]:
                return torch.as_tensor(hop.diagonal()[own])
            case [out, _] if view.metapath.hops[1] == view.metapath.hops[0].reverse:
                return self._returns_by_the_same_edge(out, view.degrees)
            case [out, back]:
                ways = row_slice(out, own), transposed(column_slice(back, own))
                products = (row_slice(ways[0], rows).multiply(row_slice(ways[1], rows)) for rows in entry_blocks(*ways))
                return torch.as_tensor(np.concatenate([part.sum(axis=1) for part in products]))
        total = torch.zeros_like(self.diagonal[:, 0])
        for _ in range(tuning.DIAGONAL_PROBES // tuning.DIAGONAL_PROBES_AT_ONCE):
            shape = self.shard.count, tuning.DIAGONAL_PROBES_AT_ONCE
            bits = torch.randint(2, shape, generator=generator, dtype=torch.int8)[own]
            signs = empty(*bits.shape, device=total.device).copy_(bits).mul_(2).sub_(1)
            total += (self.walk @ signs).mul_(signs).sum(dim=1)
        return (total / tuning.DIAGONAL_PROBES).clamp_(0, 1)

    def _returns_by_the_same_edge(self, out: Matrix, degrees: NDArray[np.float64]) -> Tensor:
        """`Σ_j T_ij · A_ij / c_j`, where `A_ij = T_ij · degree_i` is an edge's weight, and `c_j` its far end's total.

        The second factor is the step back, which is then not looked up in a transpose.
        """
        device, own = self.shard.device, self.shard.rows
        far_totals = torch.as_tensor(degrees @ out, device=device)
        own_steps, own_degrees = row_slice(out, own), torch.as_tensor(degrees[own], device=device)
        returns = []
        for rows in device_blocks([own_steps], device):
            steps = Entries.of(own_steps, rows, device)
            steps_back = steps.values * steps.at_rows(own_degrees[rows]) / steps.at_columns(far_totals)
            returns.append(steps.with_values(steps.values * steps_back).row_sums())
        return torch.cat(returns)


class LazyProduct:
    """`P Z` with the product by `T₁` still to take, so that a sample, a row block or the mean costs only itself."""

    def __init__(self, operator: MetapathOperator, diagonal: Tensor | None = None) -> None:
        """Given a `diagonal`, it is `Â Z`."""
        *self._inner_hops, self._first_hop = operator.walk.factors
        self._operator, self._diagonal = operator, diagonal
        self._buffers: dict[int, Tensor] = {}

    def of(self, z: Tensor) -> Self:
        """Become the product with `z`, in the memory of the last one."""
        self._z, self._inner = z, z.contiguous()
        for number, hop in enumerate(self._inner_hops):
            self._inner = self._buffers[number] = hop.times(self._inner, self._buffers.get(number))
        sample = self._operator.shard.sample
        self._own_sample = self._operator.sampled_first_hop @ self._inner
        if self._diagonal is not None:
            self._own_sample.addcmul_(self._diagonal[sample.local], z.index_select(0, sample.local), value=-1)
        self.sample = sample.join(self._own_sample)
        return self

    def __getitem__(self, rows: slice) -> Tensor:
        if self._operator.shard.sample.is_all:
            return self._own_sample[rows]
        block: Tensor = self._first_hop[rows] @ self._inner
        return block if self._diagonal is None else block.addcmul_(self._diagonal[rows], self._z[rows], value=-1)

    def mean(self) -> Tensor:
        if (shard := self._operator.shard).sample.is_all:
            return self.sample.mean(dim=0)
        mean = self._operator.mean_first_hop @ self._inner
        return mean if self._diagonal is None else mean - all_reduce(self._diagonal[:, 0] @ self._z) / shard.count

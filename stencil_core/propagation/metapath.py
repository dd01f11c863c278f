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
        self.shard = Shard(len(view.linked), device)
        """The rows that every node matrix here has."""
        self.walk = SparseChain(view.transitions, device, is_divided=True)
        """`P`"""
        first_hop = view.transitions[0]
        mean_row = first_hop.sum(axis=0) / first_hop.shape[0]
        self.mean_first_hop = torch.as_tensor(mean_row, dtype=torch.float32, device=device)
        """The mean row of `T₁`."""
        self.connected = empty(len(self.shard), 1, device=device)
        """`[nodes, 1]`: 1 for each node that reaches another, or that another reaches."""
        self.connected[:, 0] = torch.from_numpy(_is_connected(view)[self.shard.rows])
        self.diagonal = empty(len(self.shard), 1, device=device).zero_()
        """`[nodes, 1]`: `diag(P)`, the probability that a walk returns to its start; 0 if self-loops stay."""
        if remove_self_loops:
            self.diagonal[:, 0] = self._return_probabilities(view, generator)

    def __call__(self, z: Tensor) -> Tensor:
        """`Â Z`, from and to `[nodes, width]`."""
        return (self.walk @ z).addcmul_(self.diagonal, z, value=-1)

    def lazy(self, z: Tensor) -> "LazyProduct":
        """`Â Z`, for a caller that needs only a sample, the mean, or a row block at a time."""
        return LazyProduct(self, self.diagonal).of(z)

    @cached_property
    def sampled_first_hop(self) -> SparseRows:
        """The sampled nodes' rows of `T₁`."""
        first_hop: SparseRows = self.walk.factors[-1]  # which is applied last
        return first_hop[self.shard.sample.local]

    def _return_probabilities(self, view: View, generator: torch.Generator) -> Tensor:
        """Exact for up to two hops. Longer paths may pass through hubs, so theirs are estimated."""
        match view.transitions:
            case [hop]:
                return torch.as_tensor(hop.diagonal()[self.shard.rows])
            case [out, _] if view.metapath.hops[1] == view.metapath.hops[0].reverse:
                return self._returns_by_the_same_edge(out, view.degrees)
            case [out, back]:
                return self._returns_in_two_hops(out, back)
        return self._estimated_returns(generator)

    def _returns_in_two_hops(self, out: Matrix, back: Matrix) -> Tensor:
        """`Σ_j out_ij · back_ji`"""
        steps_out = row_slice(out, self.shard.rows)
        steps_back = transposed(column_slice(back, self.shard.rows))
        returns = []
        for rows in entry_blocks(steps_out, steps_back):
            round_trips = row_slice(steps_out, rows).multiply(row_slice(steps_back, rows))
            returns.append(round_trips.sum(axis=1))
        return torch.as_tensor(np.concatenate(returns))

    def _estimated_returns(self, generator: torch.Generator) -> Tensor:
        """Hutchinson's estimator: `diag(P) ≈ mean_s (s ⊙ P s)`, over vectors `s` of random signs."""
        total = torch.zeros_like(self.diagonal[:, 0])
        shape = (self.shard.count, tuning.DIAGONAL_PROBES_AT_ONCE)
        for _ in range(tuning.DIAGONAL_PROBES // tuning.DIAGONAL_PROBES_AT_ONCE):
            bits = torch.randint(2, shape, generator=generator, dtype=torch.int8)[self.shard.rows]
            signs = empty(*bits.shape, device=total.device).copy_(bits).mul_(2).sub_(1)
            total += (self.walk @ signs).mul_(signs).sum(dim=1)
        return (total / tuning.DIAGONAL_PROBES).clamp_(0, 1)

    def _returns_by_the_same_edge(self, out: Matrix, degrees: NDArray[np.float64]) -> Tensor:
        """`Σ_j T_ij · A_ij / c_j`, where `A_ij = T_ij · degree_i` is an edge's weight, and `c_j` its far end's total.

        The second factor is the step back, which is then not looked up in a transpose.
        """
        device = self.shard.device
        far_totals = torch.as_tensor(degrees @ out, device=device)
        own_steps = row_slice(out, self.shard.rows)
        own_degrees = torch.as_tensor(degrees[self.shard.rows], device=device)
        returns = []
        for rows in device_blocks([own_steps], device):
            steps = Entries.of(own_steps, rows, device)
            steps_back = steps.values * steps.at_rows(own_degrees[rows]) / steps.at_columns(far_totals)
            returns.append(steps.with_values(steps.values * steps_back).row_sums())
        return torch.cat(returns)


def _is_connected(view: View) -> NDArray[np.bool_]:
    """Whether a node reaches another, or another's walks arrive at it."""
    arrivals: Any = view.linked.astype(np.float64)
    for transition in view.transitions:
        arrivals = arrivals @ transition
    return np.asarray(view.linked | (arrivals > 0))


class LazyProduct:
    """`P Z` with the product by `T₁` still to take, so that a sample, a row block or the mean costs only itself."""

    def __init__(self, operator: MetapathOperator, diagonal: Tensor | None = None) -> None:
        """Given a `diagonal`, it is `Â Z`."""
        *self._inner_hops, self._first_hop = operator.walk.factors
        self._operator = operator
        self._diagonal = diagonal
        self._buffers: dict[int, Tensor] = {}

    def of(self, z: Tensor) -> Self:
        """Become the product with `z`, in the memory of the last one."""
        self._z = z
        self._inner = z.contiguous()
        """`T₂ ⋯ T_k Z`"""
        for number, hop in enumerate(self._inner_hops):
            self._inner = hop.times(self._inner, spare=self._buffers.get(number))
            self._buffers[number] = self._inner

        sample = self._operator.shard.sample
        self._own_sample = self._operator.sampled_first_hop @ self._inner
        if self._diagonal is not None:
            self._own_sample.addcmul_(self._diagonal[sample.local], z.index_select(0, sample.local), value=-1)
        self.sample = sample.join(self._own_sample)
        """The product's sampled rows, from all workers."""
        return self

    def __getitem__(self, rows: slice) -> Tensor:
        if self._operator.shard.sample.is_all:
            return self._own_sample[rows]
        block: Tensor = self._first_hop[rows] @ self._inner
        if self._diagonal is not None:
            block.addcmul_(self._diagonal[rows], self._z[rows], value=-1)
        return block

    def mean(self) -> Tensor:
        """Of all rows: `mean(T₁) T₂ ⋯ T_k Z`, less the mean of `diag(P) Z`."""
        shard = self._operator.shard
        if shard.sample.is_all:
            return self.sample.mean(dim=0)
        mean = self._operator.mean_first_hop @ self._inner
        if self._diagonal is None:
            return mean
        return mean - all_reduce(self._diagonal[:, 0] @ self._z) / shard.count

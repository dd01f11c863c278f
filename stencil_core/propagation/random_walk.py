"""What all the relations of the target type say of a node, whichever metapaths were chosen."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.linalg.sparse import row_lengths
from stencil_core.linalg.tensors.decompositions import leading_subspace, principal_axes
from stencil_core.linalg.tensors.group import all_reduce, broadcast
from stencil_core.linalg.tensors.memory import contiguous, copy_of, empty, empty_like, product, row_blocks
from stencil_core.linalg.tensors.shards import Selection, Shard
from stencil_core.linalg.tensors.sparse import SparseColumns
from stencil_core.propagation.transitions import transition_matrices, transpose_relations, unit_lists
from stencil_core.tuning import model as tuning


def hops_of(graph: Graph, target_type: str) -> list[Hop]:
    return [hop for hop in undirected_hops(graph) if hop.step.source_type == target_type and hop.relation.matrix.nnz]


def degrees_in(hops: list[Hop]) -> list[NDArray[Any]]:
    """In each relation, and within one type in each direction."""
    columns = []
    for relation, direction in hops:
        columns += [row_lengths(relation.matrix)] if direction != "backward" else []
        columns += [row_lengths(relation.transposed)] if direction != "forward" else []
    return columns


class RandomWalkOperator:
    """The walk `Q`, of `[nodes, nodes]`: one hop within the type, or out to another type and back. It is never formed.

    A node picks a relation by the root of its degree in it, so that a large one does not drown the rest. It does not go
    where no other node leads, and if it can go nowhere it stays. Given `is_fitted`, a walk ends only at those nodes, so
    that new ones change nothing for the others.
    """

    def __init__(self, hops: list[Hop], device: torch.device, is_fitted: NDArray[np.bool_] | None = None) -> None:
        self.hops, self._device = hops, device
        self.shard = Shard(hops[0].matrix().shape[0], device)
        """The rows that every node matrix here has."""
        transpose_relations([hop.relation for hop in hops], device)
        is_end = None if is_fitted is None else torch.as_tensor(is_fitted, device=device)
        self._within, self._out, self._back = transition_matrices(hops, self.shard.rows, is_end, device)
        self._first_hops = [matrix for matrix in (self._within, self._out) if matrix is not None]
        self.is_linked = np.asarray(sum(np.diff(matrix.host_offsets) for matrix in self._first_hops)) > 0
        """Whether a node can go anywhere."""
        self._stays = torch.as_tensor(~self.is_linked, device=device)[:, None] if not self.is_linked.all() else None
        self._stayers = torch.as_tensor(np.flatnonzero(~self.is_linked), device=device)

    def __call__(self, z: Tensor) -> Tensor:
        """`Q Z`"""
        rows_of = self.rows_of_product(z)
        if z.requires_grad:
            return rows_of(slice(0, len(z)))
        moved = empty_like(z)
        for rows in row_blocks(len(z), z.shape[1], z.device):
            moved[rows] = rows_of(rows)
        return moved

    def at(self, rows: Selection, z: Tensor) -> Tensor:
        """`(Q Z)[rows]`, which spares the last hop of all the others."""
        return rows.join(self.rows_of_product(z)(rows.local))

    def lazy_step(self, z: Tensor, laziness: float) -> None:
        """`Z ← λ Z + (1 − λ) Q Z`, with each row block finished while it is in the cache."""
        if self._within is None and self._out is not None and self._back is not None:
            staying = z[self._stayers]
            self._out.blend(self._back @ z, z, keep=laziness)
            z[self._stayers] = staying
            return
        rows_of = self.rows_of_product(copy_of(z) if self.shard.is_whole else z)
        for rows in row_blocks(len(z), z.shape[1], z.device):
            z[rows].lerp_(rows_of(rows), 1 - laziness)

    def rows_of_product(self, z: Tensor) -> Callable[[Tensor | slice], Tensor]:
        """What gives rows of `Q Z`."""
        z = contiguous(z)
        last_hops = [] if self._within is None else [(self._within, self.shard.whole(z))]
        if self._out is not None and self._back is not None:
            last_hops.append((self._out, self._back @ z))

        def rows_of(rows: Tensor | slice) -> Tensor:
            moved = reduce(Tensor.add_, (hop[rows] @ reached for hop, reached in last_hops))
            return moved if self._stays is None else moved.addcmul_(self._stays[rows], z[rows])

        return rows_of

    @cached_property
    def log_degrees(self) -> Tensor:
        """`ln(1 + degree)`"""
        columns = degrees_in(self.hops)
        logs = empty(len(self.shard), len(columns), device=self._device)
        for number, column in enumerate(columns):
            logs[:, number] = torch.from_numpy(np.log1p(column[self.shard.rows], dtype=np.float32))
        return logs

    def spectral_coordinates(self, generator: torch.Generator, recipe: tuning.Recipe) -> Tensor:
        """`[nodes, columns]`: a truncated SVD of the nodes' lists of neighbours, in unit rows.

        With no IDF, which would sink a coarse relation under the noise of the fine ones.
        """
        shard, count, iterations = self.shard, recipe.spectral_columns, recipe.spectral_iterations
        widths = [] if self._within is None else [shard.count]
        if self._back is not None:
            widths.append(len(self._back))
        rows = unit_lists(self._first_hops, widths)
        columns = SparseColumns.of(rows.transposed(sum(widths)))
        # The subspace is found among the nodes, unless they are many and their neighbours fewer.
        if shard.count > max(len(columns), tuning.LARGE_GRAPH):
            basis = leading_subspace(rows, columns, count, generator, row_count=shard.count, iterations=iterations)
            return rows @ product(basis, principal_axes(shard.sample.join(rows[shard.sample.local] @ basis), count))
        basis = leading_subspace(columns, rows, count, generator, shard=shard, iterations=iterations)
        smoothed = rows @ (columns @ basis)
        values, rotation = map(broadcast, torch.linalg.eigh(all_reduce(basis.T @ smoothed).double()))
        whitener = (rotation * values.clamp(min=1e-6) ** -0.5).float()
        return product(smoothed, whitener @ principal_axes(shard.sample(smoothed) @ whitener, count))
